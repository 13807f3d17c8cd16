#include "lib/evaluate/ideal_sums.h"

/* Neighbouring elements are summed together, so that a matrix is read along its rows. */
enum { LANES = 128, FEWEST_TERMS = 4 };

nh_estimate nh_ideal_finish_sum(const nh_ideal *ideal, const nh_feeds *feeds, nh_estimate total)
{
    const nh_sum *sum = nh_step_op(feeds->in->step)->sum;
    const double count = (double)nh_feeds_end(feeds, sum->factor);
    if (sum->scale != NH_NO_OPERAND && count > 0)
        total = nh_estimate_multiply(total, nh_ideal_feed(ideal, feeds, sum->scale, 0));
    if (nh_feeds_read(feeds, sum->addend))
        total = nh_estimate_add(
            total, nh_estimate_multiply(nh_ideal_feed(ideal, feeds, sum->addend, 0),
                                        nh_ideal_feed(ideal, feeds, sum->addend_scale, 0)));
    if (sum->finish == NH_FINISH_MEAN)
        return nh_estimate_multiply(total,
                                    (nh_estimate){1 / count, count > 0 ? DBL_EPSILON / count : 0});
    if (sum->finish != NH_FINISH_ROOT || nh_estimate_is_zero(total) || !isfinite(total.value))
        return total;
    const double root = sqrt(total.value);
    return (nh_estimate){root, total.error / root + root * DBL_EPSILON};
}

nh_estimate nh_ideal_sum(const nh_ideal *ideal, const nh_feeds *feeds)
{
    const nh_step *step = feeds->in->step;
    const nh_sum *sum = nh_step_op(step)->sum;
    const int64_t end = nh_feeds_end(feeds, sum->factor);
    nh_estimate total = {0, 0};
    if (feeds->previous >= 0)
        total = nh_ideal_at(ideal, step->first_element + feeds->previous);
    for (int64_t term = feeds->first_term; term < end; term++) {
        nh_estimate part = nh_ideal_feed(ideal, feeds, sum->factor, term);
        part.value = sum->absolute ? fabs(part.value) : part.value;
        if (sum->cofactor != NH_NO_OPERAND)
            part = nh_estimate_multiply(part, nh_ideal_feed(ideal, feeds, sum->cofactor, term));
        total = nh_estimate_add(total, part);
        if (isnan(total.value) && total.error == 0) /* a true NaN, which no later term can undo */
            break;
    }
    return nh_ideal_finish_sum(ideal, feeds, total);
}

typedef struct {
    int count;
    nh_feeds feeds[LANES];
    int64_t origins[NH_MAX_OPERANDS][LANES]; /* those of `feeds`, side by side */
    double total[LANES];
    double rounded[LANES]; /* the sum of the sizes of all that was rounded */
    double brought[LANES]; /* the sum of the squares of the terms' own errors */
} lanes;

static void start_lanes(lanes *sums, const nh_operands *in, int64_t first)
{
    const int64_t left = in->walk.elements.count - first;
    sums->count = left < LANES ? (int)left : LANES;
    for (int lane = 0; lane < sums->count; lane++) {
        sums->feeds[lane] = nh_feeds_of(in, first + lane);
        for (int k = 0; k < in->step->operand_count; k++)
            sums->origins[k][lane] = sums->feeds[lane].origins[k];
        sums->total[lane] = sums->rounded[lane] = sums->brought[lane] = 0;
    }
}

static void add_term(lanes *restrict sums, const nh_ideal *ideal, const nh_operands *in,
                     int64_t term)
{
    const nh_sum *sum = nh_step_op(in->step)->sum;

    const bool is_product = sum->cofactor != NH_NO_OPERAND;
    const int j = sum->factor;
    const int k = is_product ? sum->cofactor : j;
    const nh_snapshot *operands = nh_trace_record(ideal->trace, in->step)->operands;
    const int64_t j_offset = nh_loop_offset(&in->walk.terms, j, term);
    const int64_t k_offset = nh_loop_offset(&in->walk.terms, k, term);
    for (int lane = 0; lane < sums->count; lane++) {
        const nh_estimate a = nh_ideal_at(
            ideal, nh_snapshot_element(&operands[j], sums->origins[j][lane] + j_offset));
        const nh_estimate b =
            is_product ? nh_ideal_at(ideal, nh_snapshot_element(&operands[k],
                                                                sums->origins[k][lane] + k_offset))
                       : (nh_estimate){1, 0};
        const double product = a.value * b.value;
        const double error = a.error * (fabs(b.value) + b.error) + b.error * fabs(a.value);
        sums->total[lane] += product;
        sums->rounded[lane] += fabs(product) + fabs(sums->total[lane]);
        sums->brought[lane] += error * error;
    }
}

/* With something above 2^-400 rounded, the spare half of DBL_EPSILON covers all that underflowed,
 * in a product or in the square of an error. A NaN or an overflow makes the error NaN or Inf. */
static nh_estimate lane_estimate(const nh_ideal *ideal, const lanes *sums, int lane)
{
    const double brought = sqrt(sums->brought[lane]);
    const double error = brought + sums->rounded[lane] * DBL_EPSILON;
    if (!isfinite(error) || sums->rounded[lane] < 0x1p-400)
        return NH_ESTIMATE_UNKNOWN;
    return nh_ideal_finish_sum(ideal, &sums->feeds[lane], (nh_estimate){sums->total[lane], error});
}

bool nh_ideal_quick_sums(nh_ideal *ideal, const nh_operands *in)
{
    const nh_step *step = in->step;
    const nh_sum *sum = nh_step_op(step)->sum;
    const int64_t count = nh_step_element_count(step);
    if (!sum || sum->absolute || in->walk.running_stride || step->access.has_segments ||
        in->walk.terms.count < FEWEST_TERMS || step->dtype == NH_BOOL)
        return false;
    const nh_feeds any = nh_feeds_of(in, 0);
    if (!nh_feeds_read(&any, sum->factor)) /* a zero scale, which is one for all elements */
        return false;
    for (int64_t first = 0; first < count; first += LANES) {
        lanes sums;
        start_lanes(&sums, in, first);
        for (int64_t term = 0; term < in->walk.terms.count; term++)
            add_term(&sums, ideal, in, term);
        for (int lane = 0; lane < sums.count; lane++) {
            const int64_t element = step->first_element + first + lane;
            nh_ideal_set(ideal, element,
                         nh_trace_is_undefined(ideal->trace, element)
                             ? NH_ESTIMATE_UNKNOWN
                             : lane_estimate(ideal, &sums, lane));
        }
    }
    return true;
}
