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

/* The result for float operands, in a range that no dtype's overflow reaches. */
static long double unbounded_result(const nh_step *step, const nh_scalar *x)
{
    MPFR_DECL_INIT(first, DBL_MANT_DIG);
    MPFR_DECL_INIT(last, DBL_MANT_DIG);
    MPFR_DECL_INIT(y, NH_ROUNDING_BITS);
    mpfr_set_d(first, x[0].real, MPFR_RNDN);
    mpfr_set_d(last, x[step->operand_count - 1].real, MPFR_RNDN);
    nh_step_op(step)->map->exact(y, (mpfr_srcptr[]){first, last}, MPFR_RNDN);
    return mpfr_get_ld(y, MPFR_RNDN);
}

/* The contract's ULPs count from the correctly rounded result in the dtype that the function is
 * computed in. Special results are exact: NaN, a pole's infinity, and a true zero. An overflow may
 * still come out finite if the true value is within those ULPs of the range. */
static void allow_inaccurate(const site *at, const nh_scalar *x, nh_allowance allowance)
{
    const nh_step *step = at->step;
    const bool is_library = nh_step_op(step)->error_class == NH_LIBRARY;
    const nh_dtype working =
        is_library && at->contract->ulps_of_result ? step->dtype : nh_working_dtype(step->dtype);
    const nh_format *format = &nh_dtypes[working].format;
    const double reals[] = {x[0].real, x[1].real};
    const nh_flagged centre = nh_reference_map(step, x, working);
    long double middle = centre.value.real;
    long double reach = nh_accuracy_absolute(at->contract, step->op, working, reals);
    if (isinf(reach)) {
        nh_envelope_allow_anything(at->out, allowance);
        at->out->inconclusive = true;
        return;
    }
    if (centre.flags & NH_OVERFLOWED) {
        nh_envelope_allow(at->out, middle, middle, allowance);
        middle = unbounded_result(step, x);
        reach = nh_accuracy_reach(at->contract, step->op, working, reals, format->max / 2) * 2;
    } else if (isfinite(middle) && (middle != 0 || (centre.flags & NH_UNDERFLOWED))) {
        reach = nh_accuracy_reach(at->contract, step->op, working, reals, middle);
    }
    if (reach == 0 && !is_library)
        return;
    const double low = nh_round_long(format, middle - reach).value.real;
    const double high = nh_round_long(format, middle + reach).value.real;
    nh_envelope_allow_rounded(at->out, low, high, allowance, step->dtype, at->contract);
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
    if (nh_is_float(step->dtype) &&
        !nh_accuracy_is_correctly_rounded(at->contract, step->op, nh_working_dtype(step->dtype)))
        allow_inaccurate(at, x, allowance);
    const double fused =
        nh_accuracy_fused_remainder(at->contract, step->op, nh_working_dtype(step->dtype),
                                    (const double[]){x[0].real, x[1].real});
    if (!isnan(fused))
        allow_value(at, (nh_scalar){.real = fused}, allowance);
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
    /* The OCP's rules give no e8m0 for these. PyTorch takes the magnitude, and ml_dtypes NaN. */
    if (nh_dtypes[step->dtype].format.is_positive && wide.value.real <= 0)
        nh_envelope_allow(at->out, NAN, NAN, NH_BY_UNSPECIFIED);
}

/* A floored quotient and its remainder start from fmod's remainder, and are corrected if that has
 * the wrong sign. Flushed, it has none, and may be returned as it is. */
static void allow_flushed_remainder(const site *at, const nh_scalar *x)
{
    const nh_step *step = at->step;
    const nh_map *map = nh_step_op(step)->map;
    if ((map != &nh_map_remainder && map != &nh_map_floor_divide) || !nh_is_float(step->dtype) ||
        !nh_is_subnormal(nh_working_dtype(step->dtype), fmod(x[0].real, x[1].real)))
        return;
    const long double value =
        map == &nh_map_remainder ? 0 : truncl((long double)x[0].real / x[1].real);
    nh_envelope_allow_rounded(at->out, value, value, NH_BY_FLUSH, step->dtype, at->contract);
    if (map == &nh_map_remainder)
        allow_value(at, (nh_scalar){.real = fmod(x[0].real, x[1].real)}, NH_BY_FLUSH);
}

/* Any of the operands that are subnormal, as stored or as converted, may be read as zero. An op
 * that only compares them may then select one as it was. */
static void allow_flushed(const site *at, const nh_feeds *feeds, const nh_scalar *x)
{
    const nh_step *step = at->step;
    const nh_op_info *op = nh_step_op(step);
    unsigned subnormals = 0;
    for (int k = 0; k < step->operand_count && nh_is_float(step->converted[k]); k++) {
        if (nh_feeds_is_subnormal(feeds, k, 0) ||
            ((op->traits & NH_WIDE_SCALARS) && nh_is_subnormal(step->dtype, x[k].real)))
            subnormals |= 1U << k;
    }
    for (unsigned flushed = subnormals; flushed; flushed = (flushed - 1) & subnormals) {
        nh_scalar seen[NH_MAX_OPERANDS] = {{0}};
        for (int k = 0; k < step->operand_count; k++)
            seen[k].real = flushed & (1U << k) ? copysign(0, x[k].real) : x[k].real;
        allow_results(at, seen, NH_BY_FLUSH);
    }
    const bool selects_a_tie =
        (op->traits & NH_SELECTS) && !op->map->branches && nh_envelope_find(at->out, 0);
    for (int k = 0; selects_a_tie && k < step->operand_count; k++) {
        if (subnormals & (1U << k))
            allow_value(at, x[k], NH_BY_FLUSH);
    }
    allow_flushed_remainder(at, x);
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

static bool is_scalar(const nh_step *step, int k)
{
    return nh_step_shape(step->operands[k])->rank == 0;
}

/* The zeros that a product gives without multiplying. A tensor's zero times a scalar NaN is not a
 * skipped zero: a library that ignores the scalar has another fault. */
static void allow_shortcuts(const site *at, const nh_deviations *deviations, const nh_scalar *x)
{
    const nh_step *step = at->step;
    const nh_contract *contract = at->contract;
    for (int k = 0; k < 2; k++) {
        const bool is_skipped =
            (deviations->skips_zero_factors && (is_scalar(step, k) || !is_scalar(step, !k))) ||
            (contract->outer_skips_zero && step->op == NH_OP_OUTER) ||
            (contract->leaves_edges_open && is_scalar(step, k));
        const bool passes_for_zero = deviations->takes_nan_for_zero == NH_ANY_SCALAR &&
                                     is_scalar(step, k) && isnan(x[k].real);
        if ((x[k].real == 0 && is_skipped) || passes_for_zero)
            nh_envelope_allow(at->out, 0, 0, NH_BY_UNSPECIFIED);
    }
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

/* The reciprocal is of the divisor as converted or as stored. One that leaves the normal range is
 * not excused, since it loses the quotient. */
static void allow_inverted(const site *at, const nh_feeds *feeds, const nh_scalar *x)
{
    const nh_step *step = at->step;
    const nh_tensor *divisor = &feeds->in->tensors[1];
    const nh_format *working = &nh_dtypes[nh_working_dtype(step->dtype)].format;
    if (!is_scalar(step, 1) && nh_shape_count(&divisor->shape) == nh_step_element_count(step))
        return;
    const double forms[] = {x[1].real, nh_tensor_value(divisor, nh_feeds_index(feeds, 1, 0))};
    for (int i = 0; i < NH_COUNT(forms); i++) {
        const double inverse = nh_round(working, 1 / forms[i]).value.real;
        const double product = nh_round(working, x[0].real * inverse).value.real;
        if (isfinite(inverse) && fabs(inverse) >= nh_format_min_normal(working))
            nh_envelope_allow_rounded(at->out, product, product, NH_BY_ROUNDING, step->dtype,
                                      at->contract);
    }
}

/* IEEE 754 leaves open what sign a NaN has once it is converted, as a half type's is for a kernel.
 */
static void allow_either_sign(const site *at, const nh_scalar *x)
{
    const nh_step *step = at->step;
    if (nh_step_op(step)->map == &nh_map_copysign && isnan(x[1].real) &&
        (step->operands[1]->dtype != step->dtype || nh_is_half(step->dtype)))
        allow_results(at, (const nh_scalar[]){x[0], {.real = -x[1].real}}, NH_BY_UNSPECIFIED);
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
    allow_either_sign(&at, x);
    if (contract->flushes)
        allow_flushed(&at, feeds, x);
    if (contract->extends_f64)
        allow_extended(&at, x);
    if (contract->inverts_divisors && nh_step_is_quotient(at.step))
        allow_inverted(&at, feeds, x);
    if (nh_op_multiplies_elements(nh_step_op(at.step)) && nh_is_float(at.step->dtype))
        allow_shortcuts(&at, &enveloper->deviations, x);
}
