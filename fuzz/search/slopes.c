#include "fuzz/search/slopes.h"

#include <math.h>

#include "lib/reference/reference.h"

/* Stands for the slope of a jump to an infinity. */
static const long double steepest = 1e300L;

nh_status nh_slopes_init(nh_slopes *slopes, const nh_space *space, nh_arena *arena, nh_error *err)
{
    slopes->space = space;
    NH_TRY(NH_NEW(slopes->weights, space->program->element_count, arena, err));
    return NH_NEW(slopes->matters, space->program->element_count, arena, err);
}

void nh_slopes_reset(nh_slopes *slopes)
{
    const size_t count = (size_t)slopes->space->program->element_count;
    memset(slopes->weights, 0, count * sizeof *slopes->weights);
    memset(slopes->matters, 0, count * sizeof *slopes->matters);
}

void nh_slopes_add(nh_slopes *slopes, int64_t element, long double weight)
{
    slopes->matters[element] = true;
    if (isfinite(weight))
        slopes->weights[element] += weight;
}

/* One result element, whose weight is being handed to what feeds it. */
typedef struct {
    nh_slopes *slopes;
    const nh_trace *trace;
    const nh_step *step;
    bool sees_far;
    nh_feeds feeds;
    long double weight;
} handover;

static bool varies(const handover *it, int k)
{
    return k != NH_NO_OPERAND && it->slopes->space->varies[it->step->operands[k]->storage->index];
}

static void hand(const handover *it, int k, int64_t term, long double slope)
{
    if (varies(it, k))
        nh_slopes_add(it->slopes, nh_trace_feed(it->trace, &it->feeds, k, term),
                      it->weight * (isinf(slope) ? copysignl(steepest, slope) : slope));
}

static double map_at(const nh_step *step, const double *x, int k, double value)
{
    const nh_map *map = nh_step_op(step)->map;
    double moved[NH_MAX_OPERANDS];
    memcpy(moved, x, sizeof moved);
    moved[k] = value;
    if (nh_step_has(step, NH_REINTERPRETS)) /* a slope of bits would lead nowhere */
        return 0;
    if (map->real)
        return map->real(moved);
    return nh_reference_exactly(map, moved, step->operand_count, &nh_dtypes[NH_F64].format)
        .value.real;
}

/* The step widens until the change stands out from f64's rounding. A side that leaves the domain is
 * left out. */
static long double map_slope(const handover *it, const double *x, int k)
{
    enum { MOST_WIDENINGS = 14 };
    const nh_op_info *op = nh_step_op(it->step);
    if (op->map->branches && k == 0)
        return (long double)x[1] - x[2];
    const bool may_be_flat = (op->traits & (NH_SELECTS | NH_DISCRETE)) != 0;
    const double here = map_at(it->step, x, k, x[k]);
    double reach = x[k] == 0 ? 0x1p-30 : fmax(fabs(x[k]) * 0x1p-20, DBL_TRUE_MIN);
    for (int i = 0; i < MOST_WIDENINGS && isfinite(reach); i++) {
        const double above = map_at(it->step, x, k, x[k] + reach);
        const double below = map_at(it->step, x, k, x[k] - reach);
        const int sides = isfinite(above) + isfinite(below);
        const long double change =
            (long double)(isfinite(above) ? above : here) - (isfinite(below) ? below : here);
        if (sides > 0 && fabsl(change) > fabs(here) * 0x1p-40)
            return change / reach / sides;
        if (may_be_flat && !it->sees_far)
            break;
        reach = fmax(reach * 16, i >= MOST_WIDENINGS / 3 ? 0x1p-20 : 0);
    }
    return 0;
}

static void hand_map(const handover *it)
{
    double x[NH_MAX_OPERANDS] = {0};
    for (int k = 0; k < it->step->operand_count; k++)
        x[k] = nh_feeds_real(&it->feeds, k, 0);
    for (int k = 0; k < it->step->operand_count; k++) {
        if (varies(it, k))
            hand(it, k, 0, it->weight == 0 ? 0 : map_slope(it, x, k));
    }
}

static void hand_sum(const handover *it, double result)
{
    const nh_sum *sum = nh_step_op(it->step)->sum;
    const nh_feeds *feeds = &it->feeds;
    long double scale = nh_feeds_factor(feeds, sum->scale, 0);
    long double total = 0;
    if (sum->finish == NH_FINISH_MEAN)
        scale /= (long double)feeds->term_count;
    if (sum->finish == NH_FINISH_ROOT)
        scale /= result == 0 ? 1 : 2.0L * result;
    for (int64_t term = feeds->first_term; term < feeds->term_count; term++) {
        const long double factor = nh_feeds_real(feeds, sum->factor, term);
        const long double cofactor = nh_feeds_factor(feeds, sum->cofactor, term);
        hand(it, sum->factor, term, scale * (sum->absolute && factor < 0 ? -cofactor : cofactor));
        hand(it, sum->cofactor, term, scale * factor);
        total += factor * cofactor;
    }
    hand(it, sum->scale, 0, total);
    if (sum->addend != NH_NO_OPERAND) {
        hand(it, sum->addend, 0, nh_feeds_factor(feeds, sum->addend_scale, 0));
        hand(it, sum->addend_scale, 0, nh_feeds_real(feeds, sum->addend, 0));
    }
    if (feeds->previous >= 0)
        nh_slopes_add(it->slopes, it->step->first_element + feeds->previous, it->weight);
}

/* Terms that tie with the winner must move with it, and from afar all the others too. */
static void hand_pick(const handover *it, double result)
{
    const bool selects = (nh_step_op(it->step)->traits & NH_SELECTS) != 0;
    for (int64_t term = 0; term < it->feeds.term_count; term++)
        hand(it, 0, term,
             selects && (it->sees_far || nh_feeds_real(&it->feeds, 0, term) == result));
}

static void hand_product(const handover *it)
{
    long double product = 1;
    int64_t zeros = 0;
    for (int64_t term = 0; term < it->feeds.term_count; term++) {
        const double factor = nh_feeds_real(&it->feeds, 0, term);
        zeros += factor == 0;
        product *= factor == 0 ? 1 : factor;
    }
    for (int64_t term = 0; term < it->feeds.term_count; term++) {
        const double factor = nh_feeds_real(&it->feeds, 0, term);
        hand(it, 0, term, zeros > (factor == 0) ? 0 : product / (factor == 0 ? 1 : factor));
    }
}

static void hand_element(const handover *it)
{
    const nh_op_info *op = nh_step_op(it->step);
    const int64_t index = it->feeds.index;
    const double result = nh_tensor_value(&nh_trace_record(it->trace, it->step)->result, index);
    if (it->step->body)
        nh_slopes_add(it->slopes, it->step->body->first_element + index, it->weight);
    else if (op->map)
        hand_map(it);
    else if (op->sum)
        hand_sum(it, result);
    else if (op->pick)
        hand_pick(it, result);
    else if (op->form == NH_GATHER)
        hand(it, it->feeds.copied, 0, 1);
    else if (op->form == NH_ORDER)
        hand(it, 0, 0, 0);
    else
        hand_product(it);
}

/* What feeds an element has a lower number, so one pass from the end is enough. */
void nh_slopes_spread(nh_slopes *slopes, const nh_trace *trace, const nh_step *last, bool sees_far)
{
    for (int s = last->index; s >= 0; s--) {
        handover it = {slopes, trace, trace->program->steps[s], .sees_far = sees_far};
        if (!slopes->space->varies[s] || !nh_op_computes(nh_step_op(it.step)))
            continue;
        nh_operands in;
        nh_trace_operands(&in, trace, it.step);
        for (int64_t i = nh_step_element_count(it.step) - 1; i >= 0; i--) {
            if (!slopes->matters[it.step->first_element + i])
                continue;
            it.feeds = nh_feeds_of(&in, i);
            it.weight = slopes->weights[it.step->first_element + i];
            hand_element(&it);
        }
    }
}
