/* The ranges of an inner step that is elementwise. */
#include "oracles/verdicts/accuracy.h"
#include "oracles/verdicts/composed/flow.h"

/* Rounding is monotonic, so the ends give the ends. A fused kernel may leave out a cast between the
 * usual floats, which only makes it more accurate; one to fp8 is the point of its formula. */
static nh_range cast_to_float(const nh_flow *flow, nh_range range)
{
    const nh_step *step = flow->in.step;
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
    return flow->contract->flushes ? nh_range_flushed(cast, &nh_dtypes[step->dtype].format) : cast;
}

static nh_range range_of_cast(const nh_flow *flow, const nh_range *x)
{
    const nh_step *step = flow->in.step;
    const nh_range zero = nh_range_of(0);
    if (nh_flow_is_built_in(flow)) {
        const bool is_entry = step->operands[0]->index < flow->owner->first_inner;
        return is_entry && nh_is_float(step->dtype) ? nh_flow_folded(flow, *x) : *x;
    }
    if (step->dtype == NH_BOOL)
        return nh_flow_apply(flow, NH_OP_NE, x, &zero);
    return nh_is_float(step->dtype) ? cast_to_float(flow, *x) : *x;
}

/* A mask may be added to what it hides, in place of being chosen over it. */
static bool leaks_through_mask(const nh_range *hidden, const nh_range *mask)
{
    return hidden->may_be_nan || (hidden->high == INFINITY && mask->low == -INFINITY);
}

static bool is_formulas_addition(const nh_flow *flow, const nh_step *step)
{
    return !nh_flow_is_built_in(flow) && step->index >= flow->owner->first_inner &&
           (step->op == NH_OP_ADD || step->op == NH_OP_SUB) && nh_is_float(step->dtype);
}

/* Counts no further than `most`, since a sum that is read twice doubles the count. */
static int count_addends(const nh_flow *flow, const nh_step *step, int most)
{
    if (most < 2 || !is_formulas_addition(flow, step))
        return 1;
    const int left = count_addends(flow, step->operands[0], most - 1);
    return left + count_addends(flow, step->operands[1], most - left);
}

/* A chain such as a + b + c is a sum, so it may be taken in any order. Then each addend can meet
 * every rounding but the last, whatever it cancels with in the formula's order. */
static int reordered_roundings(const nh_flow *flow)
{
    enum { LONGEST_CHAIN = 16 };
    const nh_step *last = flow->in.step;
    if (!is_formulas_addition(flow, last))
        return 0;
    for (int i = last->index + 1; i < flow->owner->index; i++) {
        const nh_step *reader = flow->trace->program->steps[i];
        if (is_formulas_addition(flow, reader) &&
            (reader->operands[0] == last || reader->operands[1] == last))
            last = reader;
    }
    return count_addends(flow, last, LONGEST_CHAIN) - 2;
}

/* In another order some partial sum may overflow, but only if an addend is past its share. */
static nh_range as_addend(const nh_flow *flow, nh_range range, int k, int reordered)
{
    const nh_step *step = flow->in.step;
    range = nh_flow_joined(flow, range, step->operands[!k]->storage);
    if (reordered == 0 || is_formulas_addition(flow, step->operands[k]))
        return range;
    const nh_format *format = flow->narrow ? flow->narrow : &nh_dtypes[step->dtype].format;
    const double safe = format->max / (reordered + 1);
    range = nh_range_rounded(range, format, reordered);
    range.left_range |= range.high > safe || range.low < -safe;
    range.high = range.high > safe ? INFINITY : range.high;
    range.low = range.low < -safe ? -INFINITY : range.low;
    return range;
}

/* 1 + erf(x) is erfc(-x), and 1 + tanh(x) is twice a sigmoid. A kernel that computes either as one
 * function has that function's ULPs of the sum, which near x = 0 are far more than the term's.
 * oneDNN's gelu has a polynomial for the sum, which docs/your-kernels.md measures. */
static void allow_one_function(nh_range *sum, const nh_flow *flow, const nh_range *const *x)
{
    const nh_step *step = flow->in.step;
    const nh_dtype working = nh_working_dtype(flow->dtype);
    const double near_zero = 0;
    const double polynomial_error = 0x1p-20;
    for (int k = 0; k < 2 && step->op == NH_OP_ADD && nh_range_is_finite(sum); k++) {
        const nh_op op = step->operands[k]->op;
        if ((op != NH_OP_ERF && op != NH_OP_TANH) || x[!k]->low != 1 || x[!k]->high != 1 ||
            step->operands[k]->index < flow->owner->first_inner || flow->contract->ulps_of_result)
            continue;
        const bool is_polynomial =
            op == NH_OP_ERF && flow->contract->approximates && working == NH_F32;
        const double reach =
            is_polynomial
                ? polynomial_error
                : (double)nh_accuracy_reach(flow->contract, op == NH_OP_TANH ? NH_OP_SIGMOID : op,
                                            working, &near_zero, sum->high);
        sum->low -= reach;
        sum->high += reach;
    }
}

/* (a - b) * s may be a scale and a bias, a * s - b * s, which an infinite s makes Inf - Inf. */
static bool scales_difference_without_bound(const nh_flow *flow, const nh_range *const *x)
{
    const nh_step *step = flow->in.step;
    for (int k = 0; k < 2 && step->op == NH_OP_MUL && x[0] != x[1]; k++) {
        const nh_step *factor = step->operands[k];
        if (factor->op == NH_OP_SUB && factor->index >= flow->owner->first_inner &&
            nh_range_has_numbers(x[!k]) && (isinf(x[!k]->low) || isinf(x[!k]->high)) &&
            x[!k]->left_range)
            return true;
    }
    return false;
}

/* A function's subnormal result may be lost under any contract: sigmoid, for one, is usually the
 * reciprocal of a sum that overflows there. */
static nh_range range_of_map(const nh_flow *flow, const nh_feeds *feeds, int reordered)
{
    const nh_step *step = flow->in.step;
    const nh_op_info *op = nh_step_op(step);
    if (op->traits & NH_CASTS)
        return range_of_cast(flow, nh_flow_operand(flow, feeds, 0, 0));
    const nh_range *x[NH_MAX_OPERANDS] = {0};
    nh_range addends[2];
    for (int k = 0; k < step->operand_count; k++) {
        const bool is_square =
            k == 1 && step->operands[0] == step->operands[1] && step->op != NH_OP_OUTER;
        x[k] = is_square ? x[0] : nh_flow_operand(flow, feeds, k, 0);
        if ((op->traits & NH_ADDS) && !is_square && nh_is_float(step->dtype)) {
            addends[k] = as_addend(flow, *x[k], k, reordered);
            x[k] = &addends[k];
        }
    }
    const bool counts_in_result = flow->contract->ulps_of_result;
    nh_range range = nh_range_map(step->op, x, flow->contract,
                                  counts_in_result ? flow->dtype : nh_working_dtype(flow->dtype));
    if (op->map->branches && nh_flow_is_built_in(flow))
        range.may_be_nan |= leaks_through_mask(nh_flow_operand(flow, feeds, 1, 0),
                                               nh_flow_operand(flow, feeds, 2, 0));
    if (op->error_class == NH_EXACT || !nh_is_float(step->dtype))
        return range;
    allow_one_function(&range, flow, x);
    range.may_be_nan |= scales_difference_without_bound(flow, x);
    return nh_flow_stored(flow, range, NH_ROUNDINGS_OF_A_MAP, op->error_class == NH_LIBRARY);
}

void nh_flow_map(nh_range *out, const nh_flow *flow)
{
    const int reordered = reordered_roundings(flow);
    for (int64_t i = 0; i < flow->in.walk.elements.count; i++) {
        const nh_feeds feeds = nh_feeds_of(&flow->in, i);
        out[i] = range_of_map(flow, &feeds, reordered);
    }
}
