#include "oracles/verdicts/composed/composed.h"

nh_status nh_bounds_of_step(const nh_bounds **out, const nh_trace *trace, const nh_step *step,
                            const nh_contract *contract, nh_error *err)
{
    nh_bounds *bounds = NULL;
    *out = NULL;
    if (!step->body || nh_step_element_count(step) == 0)
        return NH_OK;
    NH_TRY(NH_NEW(bounds, nh_step_element_count(step), trace->arena, err));
    *out = bounds;
    const nh_arena_mark mark = nh_arena_here(trace->arena);
    const nh_status status = nh_step_op(step)->error_class == NH_RESIDUAL
                                 ? nh_bounds_by_residual(bounds, trace, step, contract, err)
                                 : nh_bounds_by_formula(bounds, trace, step, contract, err);
    nh_arena_rewind(trace->arena, mark);
    return status;
}

static void allow_range(nh_envelope *out, const nh_range *range, nh_allowance allowance,
                        nh_dtype dtype, const nh_contract *contract)
{
    if (nh_range_has_numbers(range))
        nh_envelope_allow_rounded(out, range->low, range->high, allowance, dtype, contract);
    if (range->may_be_nan)
        nh_envelope_allow(out, NAN, NAN, allowance);
}

/* A range says nothing once it is as wide as its values are large. Below 1 that is no test, since
 * a result near zero rightly keeps the error of the numbers that cancelled to give it. */
static bool is_too_wide(const nh_range *range)
{
    const double size = fmax(fmin(fabs(range->low), fabs(range->high)), 1);
    return range->high > range->low && range->high - range->low >= size;
}

void nh_envelope_of_bounds(nh_envelope *out, const nh_bounds *bounds, nh_dtype dtype,
                           const nh_contract *contract)
{
    const nh_format *format = &nh_dtypes[dtype].format;
    allow_range(out, &bounds->legal, bounds->usual.left_range ? NH_BY_INTERMEDIATE : NH_BY_ROUNDING,
                dtype, contract);
    allow_range(out, &bounds->unspecified, NH_BY_UNSPECIFIED, dtype, contract);
    out->inconclusive = is_too_wide(&bounds->usual);

    nh_range usual = contract->flushes ? nh_range_flushed(bounds->usual, format) : bounds->usual;
    nh_range_join(&usual, &bounds->unspecified);
    /* After an overflow, a running mean can leave a total infinite with the other sign. */
    if (usual.left_range && usual.may_be_nan &&
        (usual.low == -INFINITY || usual.high == INFINITY)) {
        nh_envelope_allow(out, -INFINITY, -INFINITY, NH_BY_INTERMEDIATE);
        nh_envelope_allow(out, INFINITY, INFINITY, NH_BY_INTERMEDIATE);
        usual = nh_any_value;
    }
    out->usual_low = nh_round(format, usual.low).value.real;
    out->usual_high = nh_round(format, usual.high).value.real;
    out->nan_is_usual = usual.may_be_nan;
}
