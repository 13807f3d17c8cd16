/* Envelopes of elementwise ops. A correctly rounded op has a few legal results and nothing between
 * them, so each is computed by the reference from the operands as that implementation would see
 * them. */
#include <math.h>

#include "lib/reference/reference.h"
#include "oracles/verdicts/accuracy.h"
#include "oracles/verdicts/envelope.h"

typedef struct {
    nh_envelope *out;
    const nh_step *step;
    const nh_contract *contract;
} site;

/* The contract's ULPs count from the correctly rounded result in the dtype that the function is
 * computed in. Special results are exact: NaN, a pole's infinity, and a true zero. An overflow may
 * still come out finite if the true value is within those ULPs of the range; f64 cannot tell that
 * of itself, so there it is always allowed. */
static void allow_library(const site *at, const nh_scalar *x, nh_allowance allowance)
{
    const nh_dtype dtype = at->step->dtype;
    const nh_dtype working = at->contract->ulps_of_result ? dtype : nh_working_dtype(dtype);
    const nh_format *format = &nh_dtypes[working].format;
    const nh_flagged centre = nh_reference_map(at->step, x, working);
    long double middle = centre.value.real;
    long double reach = 0;
    if (centre.flags & NH_OVERFLOWED) {
        const long double unit = nh_unit_in_last_place(format, format->max);
        const double wider = nh_reference_map(at->step, x, NH_F64).value.real;
        nh_envelope_allow(at->out, middle, middle, allowance);
        middle = working == NH_F64 ? copysignl(format->max + unit, middle) : wider;
        reach = nh_accuracy_reach(at->contract, at->step->op, working,
                                  (double[]){x[0].real, x[1].real}, format->max);
    } else if (isfinite(middle) && (middle != 0 || (centre.flags & NH_UNDERFLOWED))) {
        const double reals[] = {x[0].real, x[1].real};
        reach = nh_accuracy_reach(at->contract, at->step->op, working, reals, middle);
    }
    const double low = nh_round_long(format, middle - reach).value.real;
    const double high = nh_round_long(format, middle + reach).value.real;
    nh_envelope_allow_rounded(at->out, low, high, allowance, dtype, at->contract);
}

static void allow_value(const site *at, nh_scalar value, nh_allowance allowance)
{
    const nh_dtype dtype = at->step->dtype;
    const long double exact = nh_scalar_exact(dtype, value);
    if (nh_is_float(dtype))
        nh_envelope_allow_rounded(at->out, exact, exact, allowance, dtype, at->contract);
    else
        nh_envelope_allow(at->out, exact, exact, allowance);
}

static void allow_results(const site *at, const nh_scalar *x, nh_allowance allowance)
{
    const nh_step *step = at->step;
    const nh_op_info *op = nh_step_op(step);
    allow_value(at, nh_reference_map(step, x, step->dtype).value, allowance);
    if (op->error_class == NH_LIBRARY && nh_is_float(step->dtype))
        allow_library(at, x, allowance);
    if (op->error_class != NH_ROUNDED || nh_working_dtype(step->dtype) == step->dtype)
        return;

    /* A result narrower than f32 may be rounded to f32 first. */
    const bool casts = op->traits & NH_CASTS;
    const nh_number wide = {NH_F32, nh_reference_map(step, x, NH_F32).value};
    const nh_scalar plain = nh_convert(step->dtype, wide).value;
    const nh_scalar saturated = nh_convert_saturating(step->dtype, wide).value;
    allow_value(at, step->args.saturate ? saturated : plain,
                casts ? NH_BY_DOUBLE_ROUNDING : allowance);
    if (!nh_dtypes[step->dtype].format.has_inf)
        allow_value(at, step->args.saturate ? plain : saturated, NH_BY_SATURATION);
}

static bool is_subnormal(nh_dtype dtype, double value)
{
    return nh_is_float(dtype) && value != 0 &&
           fabs(value) < nh_format_min_normal(&nh_dtypes[dtype].format);
}

/* Any of the operands that are subnormal, as stored or as converted, may be read as zero. */
static void allow_flushed(const site *at, const nh_scalar *x)
{
    const nh_step *step = at->step;
    unsigned subnormals = 0;
    for (int k = 0; k < step->operand_count && nh_is_float(step->converted[k]); k++) {
        if (is_subnormal(step->converted[k], x[k].real) ||
            is_subnormal(step->operands[k]->dtype, x[k].real))
            subnormals |= 1U << k;
    }
    for (unsigned flushed = subnormals; flushed; flushed = (flushed - 1) & subnormals) {
        nh_scalar seen[NH_MAX_OPERANDS];
        for (int k = 0; k < step->operand_count; k++)
            seen[k].real = flushed & (1U << k) ? copysign(0, x[k].real) : x[k].real;
        allow_results(at, seen, NH_BY_FLUSH);
    }
}

/* A scalar that the reference keeps in f32 may be narrowed, from there or as it was stored. */
static void allow_narrowed(const site *at, const nh_feeds *feeds, const nh_scalar *x)
{
    const nh_step *step = at->step;
    for (int k = 0; k < step->operand_count; k++) {
        if (!(nh_step_op(step)->traits & NH_WIDE_SCALARS) || step->converted[k] == step->dtype)
            continue;
        const nh_number sources[] = {{NH_F32, x[k]}, nh_tensor_number(&feeds->in->tensors[k], 0)};
        for (int i = 0; i < NH_COUNT(sources); i++) {
            nh_scalar seen[NH_MAX_OPERANDS];
            memcpy(seen, x, sizeof seen);
            seen[k] = nh_convert(step->dtype, sources[i]).value;
            allow_results(at, seen, NH_BY_NARROWED_SCALAR);
        }
    }
}

/* A tensor's zero times a scalar NaN is not this: a library that ignores the scalar has another
 * fault. */
static bool has_zero_to_skip(const nh_step *step, const nh_scalar *x)
{
    if (nh_step_op(step)->nan != NH_NAN_ZERO_TIMES_INF || !nh_is_float(step->dtype))
        return false;
    const int zero = x[1].real == 0;
    return x[zero].real == 0 && (nh_step_shape(step->operands[zero])->rank == 0 ||
                                 nh_step_shape(step->operands[!zero])->rank > 0);
}

static bool has_nan_scalar(const nh_step *step, const nh_scalar *x)
{
    if (nh_step_op(step)->nan != NH_NAN_ZERO_TIMES_INF || !nh_is_float(step->dtype))
        return false;
    return (isnan(x[0].real) && nh_step_shape(step->operands[0])->rank == 0) ||
           (isnan(x[1].real) && nh_step_shape(step->operands[1])->rank == 0);
}

/* Only f64 needs this. A sum or a product of f32s rounds the same by way of any wider type. */
static void allow_extended(const site *at, const nh_scalar *x)
{
    const nh_map *map = nh_step_op(at->step)->map;
    if (at->step->dtype != NH_F64 || (map != &nh_map_add && map != &nh_map_mul))
        return;
    const long double a = x[0].real;
    const long double wide = map == &nh_map_add ? a + x[1].real : a * x[1].real;
    nh_envelope_allow_rounded(at->out, wide, wide, NH_BY_EXTENDED, NH_F64, at->contract);
}

void nh_envelope_of_map(nh_envelope *out, const nh_enveloper *enveloper, const nh_feeds *feeds)
{
    const nh_contract *contract = enveloper->contract;
    const site at = {out, feeds->in->step, contract};
    nh_scalar x[NH_MAX_OPERANDS] = {{0}};
    for (int k = 0; k < at.step->operand_count; k++)
        x[k] = nh_feeds_value(feeds, k, 0);
    allow_results(&at, x, NH_BY_ROUNDING);
    allow_narrowed(&at, feeds, x);
    if (contract->flushes)
        allow_flushed(&at, x);
    if (contract->extends_f64)
        allow_extended(&at, x);
    if ((enveloper->habits.skips_zero_factors && has_zero_to_skip(at.step, x)) ||
        (enveloper->habits.takes_nan_for_zero == NH_ANY_SCALAR && has_nan_scalar(at.step, x)))
        nh_envelope_allow(out, 0, 0, NH_BY_ROUNDING);
}
