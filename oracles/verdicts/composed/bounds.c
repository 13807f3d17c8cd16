#include "oracles/verdicts/composed/composed.h"

static double largest_operand(const nh_record *record, const nh_step *step)
{
    double largest = 0;
    for (int k = 0; k < step->operand_count; k++) {
        const nh_tensor *operand = &record->operands[k].tensor;
        for (int64_t i = 0; largest < 1 && i < nh_shape_count(&operand->shape); i++)
            largest = fmax(largest, fabs(nh_tensor_value(operand, i)));
    }
    return largest;
}

/* A range says nothing once it is as wide as its values are large; but a result near zero rightly
 * keeps the error of the operands that cancelled to give it. A few such elements, at a tie or a
 * pole, leave the rest of the step well judged, if that rest is not just zeros, NaNs and Infs. */
static void mark_too_wide(nh_bounds *bounds, const nh_trace *trace, const nh_step *step)
{
    const double least = nh_is_float(step->dtype)
                             ? fmax(fmin(largest_operand(nh_trace_record(trace, step), step), 1),
                                    nh_format_min_normal(&nh_dtypes[step->dtype].format))
                             : 2;
    const int64_t count = nh_step_element_count(step);
    int64_t too_wide = 0;
    int64_t telling = 0;
    for (int64_t i = 0; i < count; i++) {
        const nh_range *range = &bounds[i].usual;
        const double size = fmax(fmin(fabs(range->low), fabs(range->high)), least);
        bounds[i].is_too_wide = range->high > range->low && range->high - range->low >= size;
        too_wide += bounds[i].is_too_wide;
        const double reference = nh_tensor_value(&nh_trace_record(trace, step)->reference, i);
        telling += !bounds[i].is_too_wide && isfinite(reference) &&
                   (reference != 0 || !nh_is_float(step->dtype));
    }
    for (int64_t i = 0; too_wide < telling && i < count; i++)
        bounds[i].is_too_wide = false;
}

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
    if (status == NH_OK)
        mark_too_wide(bounds, trace, step);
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

/* An exact integer is taken from the reference, since f64 cannot hold every one. */
static void allow_integers(nh_envelope *out, const nh_bounds *bounds, long double reference)
{
    const bool is_exact = nh_range_is_one_value(&bounds->legal);
    nh_envelope_allow(out, is_exact ? reference : bounds->legal.low,
                      is_exact ? reference : bounds->legal.high, NH_BY_ROUNDING);
    out->usual_low = fminl(bounds->usual.low, reference);
    out->usual_high = fmaxl(bounds->usual.high, reference);
}

/* Where there is no Inf, the end of an unbounded range is the largest value. */
static double rounded_end(nh_dtype dtype, double end)
{
    const nh_number number = nh_real_number(end);
    return (nh_dtypes[dtype].format.has_inf ? nh_convert : nh_convert_saturating)(dtype, number)
        .value.real;
}

void nh_envelope_of_bounds(nh_envelope *out, const nh_enveloper *enveloper, int64_t index,
                           long double reference)
{
    const nh_bounds *bounds = &enveloper->bounds[index];
    const nh_contract *contract = enveloper->contract;
    const nh_dtype dtype = enveloper->in->step->dtype;
    out->inconclusive = bounds->is_too_wide;
    if (!nh_is_float(dtype)) {
        allow_integers(out, bounds, reference);
        return;
    }
    const nh_format *format = &nh_dtypes[dtype].format;
    allow_range(out, &bounds->legal, bounds->usual.left_range ? NH_BY_INTERMEDIATE : NH_BY_ROUNDING,
                dtype, contract);
    allow_range(out, &bounds->unspecified, NH_BY_UNSPECIFIED, dtype, contract);

    nh_range usual = contract->flushes ? nh_range_flushed(bounds->usual, format) : bounds->usual;
    nh_range_join(&usual, &bounds->unspecified);
    /* After an overflow, a running mean can leave a total infinite with the other sign. */
    if (usual.left_range && usual.may_be_nan &&
        (usual.low == -INFINITY || usual.high == INFINITY)) {
        nh_envelope_allow(out, -INFINITY, -INFINITY, NH_BY_INTERMEDIATE);
        nh_envelope_allow(out, INFINITY, INFINITY, NH_BY_INTERMEDIATE);
        usual = nh_any_value;
    }
    out->usual_low = rounded_end(dtype, usual.low);
    out->usual_high = rounded_end(dtype, usual.high);
    out->nan_is_usual = usual.may_be_nan || !format->has_inf;
}
