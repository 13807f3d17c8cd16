/* The ranges of an inner step that is elementwise. */
#include "lib/evaluate/loops/estimates.h"
#include "oracles/verdicts/composed/flow.h"
#include "oracles/verdicts/loops/ranges.h"

/* What a format that clamps rounds in place of `range`. A NaN may give any e2m1. A number that is
 * not above zero gives its magnitude in e8m0, or NaN. */
static nh_range before_clamping(const nh_format *format, nh_range range)
{
    if (format->lacks_nan && range.may_be_nan)
        return (nh_range){-format->max, .high = format->max};
    if (format->is_positive && range.low < FLT_TRUE_MIN)
        return (nh_range){fmax(fmax(range.low, -range.high), 0), fmax(-range.low, range.high),
                          .may_be_nan = true};
    return range;
}

/* Rounding is monotonic, so the ends give the ends. */
static nh_range cast_one(const nh_flow *flow, nh_range given)
{
    const nh_step *step = flow->step;
    const nh_range range = before_clamping(&nh_dtypes[step->dtype].format, given);
    nh_range cast = nh_is_fp8(step->dtype) ? nh_no_values : range;
    cast.may_be_nan = range.may_be_nan;
    if (!nh_range_has_numbers(&range))
        return range;
    const double ends[] = {range.low, range.high};
    const bool may_go_either_way =
        nh_is_fp8(step->dtype) &&
        (flow->contract->saturates_fp8 || !nh_dtypes[step->dtype].format.has_inf);
    for (int i = 0; i < 2 * NH_COUNT(ends); i++) {
        const nh_number end =
            nh_real_number(i % 2 ? nh_round(flow->working, ends[i / 2]).value.real : ends[i / 2]);
        if (!step->args.saturate || may_go_either_way)
            nh_range_add(&cast, nh_convert(step->dtype, end).value.real);
        if (step->args.saturate || may_go_either_way)
            nh_range_add(&cast, nh_convert_saturating(step->dtype, end).value.real);
    }
    return cast;
}

/* A fused kernel may leave out a cast between the usual floats, which only makes it more accurate;
 * one to fp8 is the point of its formula. */
static void cast_to_float(nh_tile *ranges, const nh_flow *flow)
{
    const nh_step *step = flow->step;
    const nh_format *format = &nh_dtypes[step->dtype].format;
    nh_ranges_spread(ranges);
    const bool is_plain = !nh_is_fp8(step->dtype) && !step->args.saturate;
    if (is_plain && flow->narrows && flow->narrow == format)
        nh_flow_narrow(ranges, flow, format, 1, NH_OWN_RESULT);
    else if (is_plain && !(flow->narrows && nh_is_half(step->dtype)))
        nh_ranges_cover_rounded(ranges, format, true);
    for (int i = 0; !is_plain && i < ranges->count; i++)
        nh_ranges_set(ranges, i, cast_one(flow, nh_ranges_at(ranges, i)));
    if (flow->contract->flushes)
        nh_ranges_keep(ranges, nh_flushing_of(format));
}

/* A formula's own values may be wider than their dtype, so only its operands are surely held. */
bool nh_flow_cast_changes(const nh_flow *flow)
{
    const nh_step *step = flow->step;
    const nh_step *operand = step->operands[0];
    const bool is_entry = operand->storage->index < flow->owner->first_inner;
    if (!(nh_step_op(step)->traits & NH_CASTS))
        return false;
    if (nh_flow_enters_fp8_core(flow))
        return true;
    if (nh_flow_is_built_in(flow))
        return nh_is_float(step->dtype) ? operand->index < flow->owner->first_inner && flow->is_wide
                                        : operand->dtype != step->dtype;
    return !is_entry || !nh_is_float(step->dtype) || flow->contract->flushes ||
           step->args.saturate || nh_is_fp8(step->dtype) ||
           !nh_format_holds(&nh_dtypes[step->dtype].format, operand->dtype);
}

static void cast(nh_tile *out, const nh_flow *flow, const nh_tile *x)
{
    const nh_range zero = nh_range_of(0);
    nh_tile_copy(out, x);
    if (!nh_flow_cast_changes(flow))
        return;
    if (nh_flow_is_built_in(flow) && nh_is_float(flow->step->dtype)) {
        if (nh_flow_enters_fp8_core(flow))
            nh_flow_align_subnormals(out, flow);
        nh_flow_fold(out, flow);
    } else if (flow->step->dtype == NH_BOOL) {
        out->is_exact = false;
        for (int i = 0; i < out->count; i++) {
            const nh_range range = nh_ranges_at(x, i);
            nh_ranges_set(out, i, nh_flow_apply(flow, NH_OP_NE, &range, &zero));
        }
    } else if (nh_is_float(flow->step->dtype)) {
        cast_to_float(out, flow);
    }
    nh_ranges_collapse(out);
}

static bool applies_mask(const nh_flow *flow)
{
    return nh_step_op(flow->step)->map->branches && nh_step_has(flow->owner, NH_MASKS_TO_ZERO);
}

/* A mask may be added to what it hides, in place of being chosen over it. */
static bool leaks_through_mask(const nh_range *hidden, const nh_range *mask)
{
    return hidden->may_be_nan || (hidden->high == INFINITY && mask->low == -INFINITY);
}

static bool is_formulas_addition(const nh_flow *flow, const nh_step *step)
{
    return !nh_flow_is_built_in(flow) && step->index >= flow->owner->first_inner &&
           nh_step_op(step)->form == NH_MAP && nh_step_has(step, NH_ADDS) &&
           nh_is_float(step->dtype);
}

/* Counts no further than `most`, since a sum that is read twice doubles the count. */
static int count_addends(const nh_flow *flow, const nh_step *step, int most)
{
    if (most < 2 || !is_formulas_addition(flow, step))
        return 1;
    const int left = count_addends(flow, step->operands[0], most - 1);
    return left + count_addends(flow, step->operands[1], most - left);
}

/* Of x + x * w, or of x * (1 + w), each of which a kernel may compute for the other. */
static bool may_be_distributed(const nh_flow *flow)
{
    const nh_step *step = flow->step;
    for (int k = 0; k < 2; k++) {
        const nh_step *one = step->operands[k];
        const nh_step *other = step->operands[!k];
        if (other->index >= flow->owner->first_inner &&
            nh_op_multiplies_elements(nh_step_op(other)) &&
            (other->operands[0] == one || other->operands[1] == one))
            return true;
        const bool adds_one = nh_step_is_literal(one) &&
                              other->storage->index < flow->owner->first_inner &&
                              nh_scalar_real(one->args.number.dtype, one->args.number.value) == 1;
        for (int i = step->index + 1; adds_one && i < flow->owner->index; i++) {
            const nh_step *reader = flow->trace->program->steps[i];
            if (nh_op_multiplies_elements(nh_step_op(reader)) &&
                (reader->operands[0]->storage == step || reader->operands[1]->storage == step))
                return true;
        }
    }
    return false;
}

/* A chain such as a + b + c is a sum, so it may be taken in any order. Then each addend can meet
 * every rounding but the last, whatever it cancels with in the formula's order. */
static int reordered_roundings(const nh_flow *flow)
{
    enum { LONGEST_CHAIN = 16 };
    const nh_step *last = flow->step;
    if (!is_formulas_addition(flow, last))
        return 0;
    for (int i = last->index + 1; i < flow->owner->index; i++) {
        const nh_step *reader = flow->trace->program->steps[i];
        if (is_formulas_addition(flow, reader) &&
            (reader->operands[0] == last || reader->operands[1] == last))
            last = reader;
    }
    return count_addends(flow, last, LONGEST_CHAIN) - 2 + may_be_distributed(flow);
}

void nh_flow_prepare_map(nh_flow *flow)
{
    flow->reordered = reordered_roundings(flow);
}

static bool is_square(const nh_step *step)
{
    return step->operand_count > 1 && step->operands[0] == step->operands[1] &&
           step->access.follows[0][0] == step->access.follows[1][0];
}

/* In another order some partial sum may overflow, but only if an addend is past its share. */
bool nh_flow_treat_addend(nh_tile *ranges, const nh_flow *flow, int k)
{
    const nh_step *step = flow->step;
    if (!(nh_step_op(step)->traits & NH_ADDS) || !nh_is_float(step->dtype))
        return false;
    const double joined = nh_flow_joining(flow, step->operands[!k]->storage);
    const bool is_reordered = flow->reordered > 0 && !is_formulas_addition(flow, step->operands[k]);
    if (ranges && joined >= 0) {
        nh_keeping how = nh_keeping_of(flow->accumulator, joined, false);
        how.max /= nh_flow_is_built_in(flow) ? 2 : 1; /* the terms have the other half */
        nh_ranges_keep(ranges, how);
    }
    if (ranges && is_reordered) {
        const nh_format *format = flow->narrow ? flow->narrow : &nh_dtypes[step->dtype].format;
        nh_keeping how = nh_keeping_of(format, flow->reordered, false);
        how.max /= flow->reordered + 1;
        nh_ranges_keep(ranges, how);
    }
    return joined >= 0 || is_reordered;
}

/* 1 + erf(x) is erfc(-x), and 1 + tanh(x) is twice a sigmoid. A kernel that computes either as one
 * function has that function's ULPs of the sum, which near x = 0 are far more than the term's.
 * oneDNN's gelu has a polynomial for the sum, which docs/your-kernels.md measures. */
static void allow_one_function(nh_tile *sums, const nh_flow *flow, const nh_tile *const *x, int k)
{
    static const nh_op with_one[NH_OP_COUNT] = {
        [NH_OP_ERF] = NH_OP_ERF, [NH_OP_TANH] = NH_OP_SIGMOID};
    static const double near_zero[NH_LONGEST_RUN];
    const nh_step *term = flow->step->operands[k];
    const nh_op function = with_one[term->op];
    const nh_dtype working = nh_working_dtype(flow->dtype);
    nh_reaching how = {.allows_any_inf = true, .at_high = true};
    if (!function || nh_step_op(flow->step)->map != &nh_map_add ||
        term->index < flow->owner->first_inner || flow->contract->ulps_of_result)
        return;
    nh_accuracy_as_reach(&how.reach, flow->contract, function, working);
    if (function == term->op && flow->contract->approximates && working == NH_F32)
        how.reach = (nh_reach){.absolute = 0x1p-20};
    const bool are_ones =
        x[!k]->is_exact && NH_LOOP(nh_are_within)(x[!k]->low, 1, 1, false, sums->count);
    for (int first = 0, count = 1; first < sums->count; first += count) {
        int64_t marks[NH_LONGEST_RUN];
        count = are_ones ? nh_run_length(first, sums->count) : 1;
        if (x[!k]->low[first] == 1 && nh_ranges_high(x[!k])[first] == 1)
            NH_LOOP(nh_reach_out)
        (sums->low + first, sums->high + first, marks, (const double *[]){near_zero, near_zero},
         &how, count);
    }
}

/* (a - b) * s may be a scale and a bias, a * s - b * s, which an infinite s makes Inf - Inf. */
static bool scales_difference(const nh_flow *flow, int k)
{
    const nh_step *step = flow->step;
    return step->op == NH_OP_MUL && !is_square(step) &&
           nh_step_op(step->operands[k])->map == &nh_map_sub &&
           step->operands[k]->index >= flow->owner->first_inner;
}

/* Deep formulas end in whole tensors of such ranges, whose corners are slow to try. */
static bool passes_on_anything(const nh_step *step, const nh_range *x, const nh_range *other)
{
    const bool keeps_all =
        nh_step_has(step, NH_ADDS) || (nh_op_multiplies_elements(nh_step_op(step)) &&
                                       !is_square(step) && (other->low != 0 || other->high != 0));
    return x->low == -INFINITY && x->high == INFINITY && x->may_be_nan && x->left_range &&
           keeps_all && other->low < INFINITY && other->high > -INFINITY;
}

static nh_range range_of_map(const nh_flow *flow, const nh_ranges_op *op,
                             const nh_tile *const *tiles, int i)
{
    const nh_step *step = flow->step;
    nh_range ranges[NH_MOST_READ];
    const nh_range *x[NH_MAX_OPERANDS] = {0};
    for (int k = 0; k < step->operand_count; k++) {
        ranges[k] = nh_ranges_at(tiles[k], i);
        x[k] = &ranges[k == 1 && is_square(step) ? 0 : k];
    }
    for (int k = 0; k < 2 && x[1]; k++) {
        if (passes_on_anything(step, x[k], x[!k]))
            return *x[k];
    }
    nh_range range = nh_range_map(op->op, x, op->contract, op->working);
    if (applies_mask(flow))
        range.may_be_nan |= leaks_through_mask(x[1], x[2]);
    for (int k = 0; k < 2 && op->doubts_infinities; k++)
        range.may_be_nan |= scales_difference(flow, k) && nh_range_has_numbers(x[!k]) &&
                            (isinf(x[!k]->low) || isinf(x[!k]->high)) && x[!k]->left_range;
    return range;
}

/* A function's subnormal result may be lost under any contract: sigmoid, for one, is usually the
 * reciprocal of a sum that overflows there. A vector exp that scales by 2^(n - 1) and then doubles,
 * as PyTorch's does in attention, loses one more binade. */
void nh_flow_map(nh_tile *out, nh_walker *walker, const nh_node *node)
{
    const nh_flow *flow = nh_flow_of(walker->domain, node->step);
    const nh_step *step = node->step;
    const nh_op_info *info = nh_step_op(step);
    const nh_tile *x[NH_MOST_READ] = {0};
    nh_walker_operands(x, walker, node, ~0U);
    if (info->traits & NH_CASTS) {
        cast(out, flow, x[0]);
        return;
    }
    if (info->traits & NH_REINTERPRETS) {
        nh_flow_bits(out, flow, x[0]);
        return;
    }
    nh_ranges_op op = {step->op, flow->contract,
                       flow->contract->ulps_of_result ? flow->dtype : nh_working_dtype(flow->dtype),
                       flow->has_loops, scales_difference(flow, 0) || scales_difference(flow, 1)};
    if (applies_mask(flow))
        op.has_loops &=
            NH_LOOP(nh_are_within)(nh_ranges_high(x[1]), -INFINITY, DBL_MAX, false, out->count);
    /* Two operands are one value only if they are one step, and not just one tile. */
    const nh_tile second = x[1] ? *x[1] : (nh_tile){0};
    x[1] = is_square(step) ? x[0] : x[1] ? &second : NULL;
    nh_ranges_map(out, &op, x);
    for (int i = 0; (i = nh_tile_next(out, NH_IS_UNUSUAL, i)) < out->count; i++)
        nh_ranges_set(out, i, range_of_map(flow, &op, x, i));
    out->has_flags = nh_tile_next(out, UINT8_MAX, 0) < out->count;
    if (info->error_class == NH_EXACT || !nh_is_float(step->dtype)) {
        nh_ranges_collapse(out);
        return;
    }
    for (int k = 0; k < 2 && x[1]; k++)
        allow_one_function(out, flow, x, k);
    const int lost_bits = flow->working->precision - flow->accumulator->precision;
    const long double more = ldexpl(nh_contract_roundings(flow->contract, step->hints.roundings),
                                    lost_bits > 0 ? lost_bits : 0);
    nh_flow_store(out, flow, NH_ROUNDINGS_OF_A_MAP + (double)more, info->error_class == NH_LIBRARY);
    if (info->map == &nh_map_exp && flow->contract->approximates && flow->dtype != NH_F64)
        nh_ranges_keep(out, (nh_keeping){0, 0, INFINITY, 2 * FLT_MIN});
    if (step->hints.is_scale)
        nh_flow_allow_any_scaling(out);
}
