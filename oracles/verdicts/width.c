#include "oracles/verdicts/width.h"

#include "oracles/verdicts/composed/ties.h"
#include "oracles/verdicts/jumps.h"

/* The likeliest first. */
typedef enum {
    JUMP,
    TRANSFORM,
    BLOCKS,
    LONG_SUM,
    FAST_MATH,
    CANCELLATION,
    SPECIAL,
    FLUSHING
} cause;

/* clang-format off */
static const char *const explanations[] = {
    [SPECIAL]      = "an operand or an intermediate may be NaN or Inf here, and any value may follow from that; smaller and finite operands can be judged",
    [JUMP]         = "rounding may decide a comparison, an order or a whole number here, and all that follows from it; check that step alone, and pass its result as an operand",
    [TRANSFORM]    = "a transform spreads the error of its largest input over every element; inputs of like size can be judged",
    [BLOCKS]       = "a solve by inverted blocks may lose every digit for this matrix; a smaller one, or one with a larger diagonal, can be judged",
    [LONG_SUM]     = "a sum is too long for its accumulator, so that zeros or twice the right value would be legal too; a shorter sum or a wider accumulator can be judged",
    [FAST_MATH]    = "fastmath promises nothing for these operands; smaller ones, or a contract without it, can be judged",
    [FLUSHING]     = "under ftz the positions depend on whether subnormals count as zero; operands without subnormals can be judged",
    [CANCELLATION] = "rounding alone can move this result by its own size, as where terms cancel or underflow; check the terms before they meet, or use a wider dtype or other data",
};
/* clang-format on */

/* Whether the worst case of its additions is a sixteenth of its terms' total, or more. */
static bool outgrows_accumulator(const nh_step *step, const nh_contract *contract)
{
    enum { ON_AN_FP8_CORE = 13 };
    const nh_form form = nh_step_op(step)->form;
    if ((form != NH_SUM && form != NH_PRODUCT) || !nh_is_float(step->dtype))
        return false;
    const nh_dtype dtype = contract->splits_in_output ? step->dtype : nh_working_dtype(step->dtype);
    const nh_format *format =
        contract->accumulator ? contract->accumulator : &nh_dtypes[dtype].format;
    const int64_t terms = nh_shape_count(&step->access.terms);
    const int64_t run = nh_is_fp8(step->converted[0]) ? terms : step->hints.fp8_run;
    return ldexp((double)terms, 4 - format->precision) >= 1 ||
           (contract->tensor_cores && ldexp((double)run, 4 - ON_AN_FP8_CORE) >= 1);
}

static cause cause_in(const nh_step *step, const nh_contract *contract)
{
    if (step->hints.is_convolution && (contract->winograd || contract->fft))
        return TRANSFORM;
    if (nh_step_op(step)->error_class == NH_RESIDUAL && contract->inverts_blocks)
        return BLOCKS;
    if (outgrows_accumulator(step, contract))
        return LONG_SUM;
    const bool is_approximated =
        nh_step_op(step)->error_class == NH_LIBRARY || nh_step_is_quotient(step);
    return contract->fast_math && is_approximated ? FAST_MATH : CANCELLATION;
}

static bool is_special(const nh_subject *subject, int64_t index)
{
    const nh_tensor *reference = &nh_trace_record(subject->trace, subject->in.step)->reference;
    return !isfinite(nh_tensor_value(subject->result, index)) ||
           !isfinite(nh_tensor_value(reference, index));
}

nh_status nh_explain_width(nh_finding *finding, const nh_subject *subject, nh_error *err)
{
    const nh_step *step = subject->in.step;
    nh_jumps jumps = {.has_any = false};
    if (step->body)
        NH_TRY(nh_find_jumps(&jumps, subject->trace, step, subject->contract->flushes, err));
    cause likeliest = jumps.has_any ? JUMP : CANCELLATION;
    for (int i = step->body ? step->first_inner : step->index; i <= step->index; i++) {
        const cause own = cause_in(subject->trace->program->steps[i], subject->contract);
        likeliest = own < likeliest ? own : likeliest;
    }
    if (likeliest == CANCELLATION && is_special(subject, finding->index))
        likeliest = SPECIAL;
    if (nh_exact_composite_of(subject->trace, step))
        likeliest = FLUSHING;
    finding->reason.explanation = explanations[likeliest];
    return NH_OK;
}
