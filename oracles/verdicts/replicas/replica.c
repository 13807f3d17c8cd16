#include "oracles/verdicts/replicas/replica.h"

#include "lib/base/random.h"
#include "oracles/verdicts/composed/ties.h"

/* The envelope of a shorter sum is within a few times its likely error. */
enum { FEWEST_TERMS = 64 };

/* The uses of a step. An operand's are counted on from OF_OPERAND. */
enum { OF_RESULT, OF_SUM, OF_NARROWING, OF_OPERAND, USES_OF_AN_OPERAND = OF_OPERAND };
enum { OF_LAST_ROUNDING = 255 };

static bool is_long_sum(const nh_step *step)
{
    return nh_step_op(step)->form == NH_SUM && !step->access.running_stride &&
           !step->access.has_segments && nh_shape_count(&step->access.terms) >= FEWEST_TERMS;
}

/* The ideal run is in f64, which cannot judge f64. The last rounding to fp8 hides all others. A
 * range that is stated for a whole transform, or for a sum of unknown splits, is no step's error.
 * Products that are taken in another order round other values than a replica does. */
bool nh_has_replicas(const nh_trace *trace, const nh_step *step, const nh_contract *contract)
{
    if (!nh_fits_f32(step->dtype) || nh_is_fp8(step->dtype) || contract->splits_in_output ||
        nh_step_element_count(step) == 0)
        return false;
    if (!step->body)
        return is_long_sum(step) && nh_is_float(step->converted[0]);
    for (int i = step->first_inner; i <= step->index; i++) {
        const nh_step *part = trace->program->steps[i];
        if ((nh_step_op(part)->manner & NH_NORMWISE) ||
            nh_step_op(part)->error_class == NH_RESIDUAL ||
            (part->hints.has_any_order && nh_is_half(step->dtype)) ||
            (part->hints.is_convolution && (contract->winograd || contract->fft)))
            return false;
    }
    return !nh_exact_composite_of(trace, step);
}

static double around_one(nh_random *random)
{
    const double size = 0.5 + nh_random_fraction(random);
    return nh_random_one_in(random, 2) ? size : -size;
}

/* It depends on nothing else, so neither do verdicts. */
static nh_noise draw_noise(int number, int step, int use)
{
    nh_random random = {(uint64_t)number << 40 | (uint64_t)step << 8 | (uint64_t)use};
    nh_noise noise = {number == NH_IDEAL        ? 0
                      : nh_is_amplified(number) ? NH_AMPLIFICATION
                                                : 1,
                      .is_odd = number / 2 % 2};
    random.state = nh_random_bits(&random);
    noise.scale = 2 * (1 + nh_random_fraction(&random)) / 3;
    noise.phase = nh_random_fraction(&random);
    noise.lean = around_one(&random);
    noise.offset = around_one(&random);
    return noise;
}

nh_noise nh_last_noise_of(int number)
{
    nh_noise noise = draw_noise(number, 0, OF_LAST_ROUNDING);
    noise.gain = 1;
    return noise;
}

/* Steps count from the region's first, so a call has the same replicas wherever it stands. */
static nh_noise noise_of(const nh_flow *flow, int use)
{
    const nh_replica *it = flow->context;
    return draw_noise(it->number, flow->step->index - it->region.first_inner, use);
}

static bool makes_weights(const nh_flow *flow)
{
    return nh_step_has(flow->step, NH_SHIFTS) || nh_step_has(flow->owner, NH_SHIFTS) ||
           nh_step_op(flow->step)->map == &nh_map_exp;
}

/* A rounding to a narrow format is made in earnest, since its errors are the largest, and how they
 * agree with one another matters most.
 *
 * A value that rounds onto a jump's threshold has crossed it from one side only, so to the jump all
 * values seem moved one way. An online softmax narrows each block's weights under another maximum,
 * so there equal values need not move alike. */
static void narrow(nh_tile *ranges, const nh_flow *flow, const nh_format *format, int which)
{
    const nh_replica *it = flow->context;
    nh_noise noise = noise_of(flow, OF_NARROWING + (which + 1) * USES_OF_AN_OPERAND);
    const bool is_own = which == NH_OWN_RESULT;
    if (is_own && it->jumps.is_read[flow->step->index - it->region.first_inner])
        noise.shift = noise.offset / 2;
    if (is_own ? makes_weights(flow) : flow->left_narrowings > 1)
        noise.scatter = 0.7;
    nh_ranges_spread(ranges);
    NH_LOOP(nh_round_shifted)(ranges->low, ranges->high, &noise, format, !is_own, ranges->count);
}

static bool is_computed(const nh_replica *it, const nh_step *step)
{
    return step->storage->index >= it->region.first_inner &&
           nh_op_computes(nh_step_op(step->storage)) && !nh_step_has(step->storage, NH_CASTS);
}

/* Whether its own rounding to that format has been made, or there is none to make. */
static bool is_held_in(const nh_format *format, const nh_replica *it, const nh_step *step)
{
    return !is_computed(it, step) || nh_flow_of(&it->flow->domain, step->storage)->narrow == format;
}

/* A sum of two narrow values errs by no more than the smaller. But kernels rearrange sums:
 * (x - m) * s becomes x * s - m * s, and Welford's mean drifts as it goes. So each addend has a
 * rounding or two of its own in the working format, which does not cancel with it. */
static void treat_addition(nh_tile *out, nh_walker *walker, const nh_node *node,
                           const nh_flow *flow)
{
    const nh_replica *it = flow->context;
    const nh_step *const *addends = node->step->operands;
    const nh_tile *x[NH_MOST_READ] = {0};
    nh_walker_operands(x, walker, node, ~0U);
    nh_ranges_spread(out);
    if (flow->narrow && x[0]->is_exact && x[1]->is_exact && !flow->contract->flushes &&
        is_held_in(flow->narrow, it, addends[0]) && is_held_in(flow->narrow, it, addends[1]))
        NH_LOOP(nh_keep_near_sums)
    (out->low, out->high, x[0]->low, x[1]->low, nh_step_has(node->step, NH_COMMUTES) ? 1 : -1,
     noise_of(flow, OF_RESULT).gain, out->count);
    const double share = nh_scaled(2, -flow->working->precision);
    if (is_computed(it, addends[0]) || is_computed(it, addends[1]))
        NH_LOOP(nh_widen_by_addends)
    (out->low, out->high, x[0]->low, x[1]->low, share, out->count);
}

/* What may be NaN or Inf stays a range, and the elements that it feeds are left to the envelopes.
 */
static void pick_values(nh_tile *out, const nh_noise *noise)
{
    if (out->is_exact)
        return;
    const bool has_ranges = NH_LOOP(nh_pick_in_ranges)(out->low, out->high, noise, out->count);
    for (int i = 0; out->has_flags && i < out->count; i++)
        out->flags[i] &= (uint8_t)~NH_LEFT_RANGE;
    out->has_flags = nh_tile_all_flags(out);
    if (has_ranges || out->has_flags)
        nh_ranges_collapse(out);
    else
        out->is_exact = true;
}

/* A kernel takes one of the positions that tie, and most take the first. */
static void break_ties(nh_tile *out, const nh_flow *flow)
{
    const nh_replica *it = flow->context;
    if (!out->is_exact && nh_is_amplified(it->number) && noise_of(flow, OF_RESULT).is_odd)
        memcpy(out->low, out->high, (size_t)out->count * sizeof *out->low);
    out->is_exact = true;
}

static bool has_error_for_jump(const nh_replica *it, const nh_step *operand)
{
    const int place = operand->storage->index - it->region.first_inner;
    return place >= 0 && it->jumps.is_read[place];
}

/* A kernel's values lie on a grid, so two that are near may be equal, as when it computes again
 * what it has saved. A replica's never would be. The margin leaves room for the error of a long
 * sum. */
static void equate_neighbours(nh_tile *out, nh_walker *walker, const nh_node *node,
                              const nh_replica *it)
{
    const nh_step *step = node->step;
    const nh_tile *x[NH_MOST_READ] = {0};
    if (step->is_hidden || !nh_is_float(step->converted[0]) ||
        !(has_error_for_jump(it, step->operands[0]) || has_error_for_jump(it, step->operands[1])))
        return;
    nh_walker_operands(x, walker, node, ~0U);
    const double share =
        fmax(0x1p-14, nh_scaled(2, -nh_dtypes[step->converted[0]].format.precision));
    const double of_equals = nh_step_op(step)->map->real((const double[]){0, 0});
    for (int i = 0; i < out->count; i++) {
        const double a = nh_replica_value(x[0], i);
        if (fabs(a - nh_replica_value(x[1], i)) < share * fabs(a))
            out->low[i] = out->high[i] = of_equals;
    }
}

static void evaluate(nh_tile *out, nh_walker *walker, const nh_node *node)
{
    const nh_flow *flow = nh_flow_of(walker->domain, node->step);
    const nh_replica *it = flow->context;
    const bool converts = node->kind == NH_CONVERTS;
    if (nh_replica_follows(flow, node))
        nh_replica_sum(out, walker, node, noise_of(flow, OF_SUM));
    else
        it->find_ranges(out, walker, node);
    if (!converts && nh_step_op(node->step)->form == NH_PICK && node->step->args.has_open_ties)
        break_ties(out, flow);
    if (!converts && nh_step_has(node->step, NH_TESTS_EQUALITY) && nh_is_amplified(it->number))
        equate_neighbours(out, walker, node, it);
    if (!nh_is_float(converts ? node->step->converted[node->k] : node->step->dtype))
        return;
    if (!converts && nh_step_op(node->step)->form == NH_MAP && nh_step_has(node->step, NH_ADDS))
        treat_addition(out, walker, node, flow);
    const nh_noise noise =
        noise_of(flow, converts ? OF_OPERAND + node->k * USES_OF_AN_OPERAND : OF_RESULT);
    pick_values(out, &noise);
}

nh_status nh_replica_new(nh_replica **out, const nh_trace *trace, const nh_step *step,
                         const nh_contract *contract, nh_error *err)
{
    static const nh_formula sole_op;
    nh_replica *it = NULL;
    NH_TRY(NH_NEW(it, 1, trace->arena, err));
    it->region =
        step->body
            ? *step
            : (nh_step){NH_OP_FUSED,          .args.formula = &sole_op,   .index = step->index + 1,
                        .dtype = step->dtype, .first_inner = step->index, .body = step};
    NH_TRY(nh_flow_domain_new(&it->flow, trace, &it->region, contract, true, true, err));
    it->find_ranges = it->flow->domain.evaluate;
    it->flow->domain.evaluate = evaluate;
    it->flow->domain.follows_terms = true;
    for (int i = 0; i < it->region.index - it->region.first_inner; i++) {
        nh_flow *flow = &it->flow->flows[i];
        flow->narrows = narrow;
        flow->context = it;
        flow->is_estimated = flow->step && nh_replica_may_estimate(flow);
    }
    *out = it;
    return nh_find_jumps(&it->jumps, trace, &it->region, contract->flushes, err);
}

nh_status nh_replica_evaluate(double *out, nh_replica *replica, int number, const nh_layout *box,
                              nh_error *err)
{
    nh_evaluator *evaluator = &replica->flow->evaluator;
    nh_arena *arena = evaluator->domain->trace->arena;
    const nh_arena_mark mark = nh_arena_here(arena);
    nh_tile values;
    replica->number = number;
    for (int i = 0; i < replica->region.index - replica->region.first_inner; i++)
        replica->flow->flows[i].tie_order = 1 + (nh_is_amplified(number) ? number : 0);
    NH_TRY(nh_evaluate_box(&values, evaluator, replica->region.body, box, arena, err));
    for (int i = 0; i < values.count; i++)
        out[i] = nh_replica_value(&values, i);
    nh_evaluator_clear(evaluator);
    nh_arena_rewind(arena, mark);
    return NH_OK;
}

nh_status nh_replica_cost(double *out, const nh_replica *replica, const nh_layout *box,
                          nh_error *err)
{
    return nh_evaluation_cost(out, &replica->flow->domain, replica->region.body, box, err);
}
