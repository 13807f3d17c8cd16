/* A long sum in a replica. Each addition rounds a term to the last place of the partial sum. On
 * most data those errors are independent. They agree where terms are equal, are absorbed or are
 * truncated, and that *bias* is found by rounding the terms themselves. */
#include "lib/evaluate/totals.h"
#include "oracles/verdicts/composed/flow_sums.h"
#include "oracles/verdicts/loops/ranges.h"
#include "oracles/verdicts/replicas/replica.h"

/* The worst case of a shorter sum is as good. */
enum { FEWEST_TERMS = 9 };

/* A tensor core truncates its total after each block of terms. These are the shortest blocks. */
enum { BLOCK = 4, FP8_BLOCK = 16, FP8_PRECISION = 14 };

/* One kind of adder that a kernel may use. */
typedef struct {
    int precision;
    bool truncates;
    /* Matrix units take the terms in their order. Any other code may take any order, in which a
     * partial sum can reach the total of all the terms of one sign. */
    bool keeps_order;
    int block;
    double share;     /* of its peak that a partial sum has, where the sum is made in runs */
    double additions; /* if 0, one for each term */
    /* By element. */
    double *places, *gains;
} adder;

typedef struct {
    nh_walker *walker;
    const nh_node *node;
    const nh_flow *flow;
    nh_noise noise;
    int count;
    double terms;
    double least_place;
    double least_peak; /* a tensor core aligns a subnormal factor as the smallest normal */
    double largest_factor;
    nh_partial_sums sums;
    double *ramps; /* by element of a mean: 1 if its terms rise or fall steadily */
    adder adders[3];
    int adder_count;
    double *values[2]; /* of factors that are not exact */
} workspace;

static void add_adder(workspace *it, adder kind)
{
    adder *to = &it->adders[it->adder_count++];
    kind.places = to->places;
    kind.gains = to->gains;
    *to = kind;
}

static void choose_adders(workspace *it)
{
    const nh_flow *flow = it->flow;
    const nh_step *step = flow->step;
    const int precision = flow->accumulator->precision;
    const bool is_narrow = precision < FLT_MANT_DIG && nh_step_multiplies_matrices(step);
    const bool has_cores = flow->contract->tensor_cores && !flow->contract->pedantic;
    const double run = step->hints.is_quantised        ? (double)step->hints.fp8_run
                       : nh_is_fp8(step->converted[0]) ? it->terms
                                                       : 0;
    it->adder_count = 0;
    add_adder(it, (adder){precision, .keeps_order = is_narrow, .share = 1});
    const int64_t stored = nh_flow_stored_sums(flow, (int64_t)it->terms);
    if (stored > 0)
        add_adder(it, (adder){nh_dtypes[flow->dtype].format.precision, .keeps_order = true,
                              .share = 1, .additions = (double)stored});
    if (!nh_flow_truncated_factors(flow, step) && !(step->hints.is_quantised && has_cores))
        return;
    add_adder(it, run > 0 ? (adder){FP8_PRECISION, true, true, FP8_BLOCK,
                                    .share = sqrt(fmin(run / it->terms, 1))}
                          : (adder){FLT_MANT_DIG, true, true, BLOCK, .share = 1});
}

static bool start_array(double **array, const workspace *it)
{
    if (!nh_element_room(array, it->walker, it->node))
        return false;
    memset(*array, 0, (size_t)it->count * sizeof **array);
    return true;
}

static bool start_arrays(workspace *it)
{
    bool has_room = start_array(&it->sums.total, it) && start_array(&it->sums.size, it) &&
                    start_array(&it->sums.peak, it) && start_array(&it->ramps, it);
    for (adder *to = it->adders; to < it->adders + it->adder_count; to++)
        has_room &= start_array(&to->places, it) && start_array(&to->gains, it);
    return has_room;
}

/* The largest partial sum of element i, if the terms so far are one in `growth` of them all. */
static double reach_of(const workspace *it, const adder *by, int i, double growth)
{
    if (!by->keeps_order)
        return (it->sums.size[i] + fabs(it->sums.total[i])) / 2 * growth;
    const double peak = it->sums.peak[i] * by->share;
    return by->truncates && peak < it->least_peak ? it->least_peak : peak;
}

/* A sum that cancels comes near its reach only in an order that is sorted by sign, and then its
 * places are on the whole about a third of the one there. */
static double usual_reach(const workspace *it, const adder *by, int i)
{
    const double reach = reach_of(it, by, i, 1);
    return by->keeps_order ? reach : fmax(reach / 3, fmin(it->sums.peak[i], reach));
}

static double place_at(const workspace *it, const adder *by, double reach)
{
    const double place = nh_scaled(reach, 1 - by->precision);
    const double least =
        by->additions > 0 ? 2 * nh_flow_smallest_kept(it->flow, &nh_dtypes[it->flow->dtype].format)
                          : 0;
    return fmax(place, fmax(least, it->least_place));
}

/* A kernel's terms may be these, so some replicas round to a power of two, at one of the last three
 * that the sum passes. Or they may be scaled, so the others round to any place. */
static void set_places(workspace *it, adder *by, double growth)
{
    const nh_noise *noise = &it->noise;
    const double finer = noise->phase < 0.5 ? 1 : noise->phase < 0.75 ? 0.5 : 0.25;
    for (int i = 0; i < it->count; i++) {
        const double place = place_at(it, by, reach_of(it, by, i, growth));
        by->places[i] = nh_binade_of(place) * (noise->is_odd ? 1.5 * noise->scale : finer);
    }
}

/* Whether places that were set from the first chunk suit all the terms. */
static bool places_fit(workspace *it, adder *by, double *room)
{
    bool fit = true;
    memcpy(room, by->places, (size_t)it->count * sizeof *room);
    set_places(it, by, 1);
    for (int i = 0; i < it->count; i++)
        fit &= !(room[i] < by->places[i] / 2 || room[i] > by->places[i] * 2);
    return fit;
}

/* Of those that are numbers: a NaN or an Inf leaves its own sums to the envelopes. */
static double largest_size(const nh_tile *factor)
{
    int64_t rank = 0;
    NH_LOOP(nh_rank_terms)(&rank, factor->low, (nh_chunk_size){1, 1, 1, factor->count}, 1, true);
    if (isfinite(nh_rank_value(rank)))
        return nh_rank_value(rank);
    double largest = 0;
    for (int i = 0; i < factor->count; i++)
        largest = isfinite(factor->low[i]) ? fmax(largest, fabs(factor->low[i])) : largest;
    return largest;
}

static void note_factors(workspace *it, const nh_chunk *chunk)
{
    const nh_format *cut = nh_flow_truncated_factors(it->flow, it->flow->step);
    const bool has_subnormals = cut && cut->min_exponent > FLT_MIN_EXP;
    const bool has_scale = nh_step_op(it->flow->step)->sum->scale != NH_NO_OPERAND;
    if (!has_subnormals && !has_scale)
        return;
    const double largest =
        fmax(chunk->left ? largest_size(chunk->left) : 0, largest_size(chunk->right));
    it->largest_factor = fmax(it->largest_factor, largest);
    if (has_subnormals)
        it->least_peak = fmax(it->least_peak, nh_format_min_normal(cut) * fmin(largest, cut->max));
}

/* A term that is still a range counts as NaN, which leaves its sum to the envelopes. */
static const double *values_of(workspace *it, const nh_tile *tile, int k)
{
    if (!tile || tile->is_exact || !nh_factor_room(&it->values[k], it->walker, it->node, k))
        return tile ? tile->low : NULL;
    for (int i = 0; i < tile->count; i++)
        it->values[k][i] = nh_replica_value(tile, i);
    return it->values[k];
}

static nh_term_chunk terms_of(workspace *it, const nh_chunk *chunk)
{
    return (nh_term_chunk){values_of(it, chunk->left, 0), values_of(it, chunk->right, 1),
                           chunk->size, nh_step_op(it->flow->step)->sum->cofactor != NH_NO_OPERAND};
}

/* A running mean, as Welford's is, adds the same amount for each term of a ramp. */
static void find_ramps(workspace *it, const nh_term_chunk *chunk)
{
    enum { MOST_COMPARED = 32 };
    const nh_chunk_size size = chunk->size;
    const ptrdiff_t spacing = size.terms / MOST_COMPARED + 1;
    for (int i = 0; i < it->count; i++) {
        const double *terms = chunk->right +
                              (ptrdiff_t)(i / size.columns) * size.terms * size.columns +
                              i % size.columns;
        bool rises = false;
        bool falls = false;
        for (ptrdiff_t t = spacing; t < size.terms && !(rises && falls); t += spacing) {
            rises |= terms[t * size.columns] > terms[(t - spacing) * size.columns];
            falls |= terms[t * size.columns] < terms[(t - spacing) * size.columns];
        }
        it->ramps[i] = rises != falls;
    }
}

/* `room` has an array by element. */
static void take_terms(workspace *it, double *room)
{
    const int adders = it->noise.gain > 0 ? it->adder_count : 0;
    for (nh_chunk chunk = {0}; nh_chunk_next(&chunk, it->walker, it->node);) {
        const nh_term_chunk terms = terms_of(it, &chunk);
        NH_LOOP(nh_follow_terms)(&it->sums, &terms);
        note_factors(it, &chunk);
        if (chunk.number == 1 && nh_step_op(it->flow->step)->sum->finish == NH_FINISH_MEAN)
            find_ramps(it, &terms);
        for (adder *by = it->adders; by < it->adders + adders; by++) {
            if (by->keeps_order || chunk.number == 1)
                set_places(it, by, it->terms / chunk.size.terms);
            NH_LOOP(nh_round_terms)(by->gains, by->places, by->truncates, &terms);
        }
    }
    adder *first = it->adders;
    if (adders == 0 || first->keeps_order || places_fit(it, first, room))
        return;
    memset(first->gains, 0, (size_t)it->count * sizeof *first->gains);
    for (nh_chunk chunk = {0}; nh_chunk_next(&chunk, it->walker, it->node);) {
        const nh_term_chunk terms = terms_of(it, &chunk);
        NH_LOOP(nh_round_terms)(first->gains, first->places, false, &terms);
    }
}

/* A range whose radius is 1.4 standard deviations gives a replica about one. A bias is what chance
 * does not account for. In the terms' own order it is nearly the worst that any kernel has, so a
 * replica takes half. A sorted order rounds each value to another place, and undoes what cancels
 * among them here. */
static void add_errors(nh_tile *out, const workspace *it, const adder *by)
{
    const double additions =
        by->additions > 0 ? by->additions : it->terms + (double)it->flow->step->hints.roundings;
    const double gain = it->noise.gain * it->noise.lean * (by->keeps_order ? 0.5 : 1);
    for (int i = 0; i < it->count; i++) {
        const double place = place_at(it, by, usual_reach(it, by, i));
        const double count = fmin(additions, 4 * it->sums.size[i] / place);
        const double deviation = place * sqrt(count / (by->truncates ? 3 : 12));
        const double blocks = by->truncates ? place * count / by->block / 2 : 0;
        const double drift = it->ramps[i] * place * count / 8;
        const double chance = 2.5 * deviation * fmax(by->places[i] / place, 1);
        const double bias = copysign(fmax(fabs(by->gains[i]) - chance, drift), by->gains[i]);
        out->low[i] += gain * bias - (1.4 * deviation + blocks);
        out->high[i] += gain * bias + (1.4 * deviation + blocks);
    }
}

static void raise_to(_Atomic double *most, double value)
{
    for (double seen = *most; value > seen && !atomic_compare_exchange_weak(most, &seen, value);)
        continue;
}

/* Welford's variance takes each term's distance from a running mean, so that mean's drift is in it
 * to the first order. Any later sum of one sign may be such a variance. */
static void add_drift(nh_tile *out, const workspace *it)
{
    nh_replica *replica = it->flow->context;
    const double drift = replica->drift;
    for (int i = 0; i < it->count; i++) {
        const double total = it->sums.total[i];
        if (replica->number == NH_IDEAL && it->ramps[i] > 0) {
            const nh_step *none = NULL;
            atomic_compare_exchange_strong(&replica->first_ramp, &none, it->flow->step);
            raise_to(&replica->drift, place_at(it, it->adders, fabs(total)) / 4);
        }
        if (drift > 0 && it->flow->step != replica->first_ramp && total == it->sums.size[i]) {
            const double move =
                it->noise.gain * it->noise.offset * drift * sqrt(total * it->terms) / 2;
            out->low[i] += move;
            out->high[i] += move;
        }
    }
}

/* scale * total + addend_scale * addend. The addend may have started the sum. The scale may go
 * to one factor first, and the other then magnifies what that loses to underflow. */
static void add_addends(nh_tile *out, const workspace *it)
{
    const nh_flow *flow = it->flow;
    const nh_sum *form = nh_step_op(flow->step)->sum;
    const nh_tile *x[NH_MOST_READ] = {0};
    nh_walker_operands(x, it->walker, it->node, ~it->node->per_term);
    const double alpha = nh_replica_value(x[form->scale], 0);
    const double beta =
        form->addend_scale == NH_NO_OPERAND ? 1 : nh_replica_value(x[form->addend_scale], 0);
    const double share =
        nh_keeping_of(flow->accumulator, 2 + nh_flow_joining(flow, flow->step), false).relative;
    const double lost = it->terms * nh_flow_smallest_kept(flow, flow->accumulator) *
                        (fabs(alpha) == 1 ? 1 : 1 + it->largest_factor);
    for (int i = 0; i < out->count; i++) {
        const double addend = beta == 0 ? 0 : beta * nh_replica_value(x[form->addend], i);
        const double centre = alpha * (out->low[i] + out->high[i]) / 2 + addend;
        const double radius = fabs(alpha) * (out->high[i] - out->low[i]) / 2 +
                              (addend == 0 ? 0 : share * fabs(addend)) + lost;
        out->low[i] = centre - radius;
        out->high[i] = centre + radius;
    }
}

/* A sum that can overflow, or has a NaN or an Inf, is left to the envelopes. */
static void finish(nh_tile *out, const workspace *it)
{
    const nh_flow *flow = it->flow;
    const nh_sum *form = nh_step_op(flow->step)->sum;
    const double most = flow->accumulator->max / 4 / nh_flow_sums_joined(flow, (int64_t)it->terms);
    for (int i = 0; i < out->count; i++) {
        nh_range range = {.low = out->low[i], .high = out->high[i]};
        if (form->finish == NH_FINISH_MEAN)
            range = (nh_range){.low = range.low / it->terms, .high = range.high / it->terms};
        if (form->finish == NH_FINISH_ROOT)
            range = (nh_range){.low = sqrt(fmax(range.low, 0)), .high = sqrt(fmax(range.high, 0))};
        const bool is_ordinary =
            reach_of(it, it->adders, i, 1) < most && nh_range_is_finite(&range);
        nh_ranges_set(out, i, is_ordinary ? range : nh_any_value);
    }
    nh_flow_store(out, flow, NH_ROUNDINGS_OF_A_MAP, false);
}

bool nh_replica_may_estimate(const nh_flow *flow)
{
    const nh_step *step = flow->step;
    return nh_step_multiplies_matrices(step) && (flow->narrow || flow->left_narrowings > 0) &&
           flow->accumulator == flow->working && !nh_is_fp8(step->converted[0]) &&
           !step->hints.is_quantised && step->hints.stored_sums == 0 && nh_is_half(flow->dtype);
}

bool nh_replica_follows(const nh_flow *flow, const nh_node *node)
{
    const nh_step *step = node->step;
    return node->kind == NH_COMPUTES && nh_step_op(step)->form == NH_SUM && flow->has_loops &&
           !flow->is_estimated && nh_is_float(step->dtype) && !node->indexed &&
           !step->access.running_stride && nh_shape_count(&step->access.terms) >= FEWEST_TERMS;
}

void nh_replica_sum(nh_tile *out, nh_walker *walker, const nh_node *node, nh_noise noise)
{
    const nh_flow *flow = nh_flow_of(walker->domain, node->step);
    const nh_sum *form = nh_step_op(node->step)->sum;
    workspace *it = nh_walker_state(walker, node, sizeof *it);
    if (!it)
        return;
    it->walker = walker;
    it->node = node;
    it->flow = flow;
    it->noise = noise;
    it->count = out->count;
    it->terms = (double)nh_shape_count(&node->step->access.terms);
    /* A running mean divides every term, and each quotient may underflow. */
    it->least_place = fmax(2 * nh_flow_smallest_kept(flow, flow->accumulator), 0x1p-1000) *
                      (form->finish == NH_FINISH_MEAN ? it->terms : 1);
    it->least_peak = it->largest_factor = 0;
    choose_adders(it);
    if (!start_arrays(it))
        return;
    take_terms(it, out->low);
    NH_LOOP(nh_cover)(out->low, out->high, it->sums.total, true, it->count);
    for (int k = 0; k < it->adder_count; k++)
        add_errors(out, it, &it->adders[k]);
    add_drift(out, it);
    if (form->addend != NH_NO_OPERAND)
        add_addends(out, it);
    finish(out, it);
}
