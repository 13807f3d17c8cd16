#include "oracles/verdicts/envelope.h"

#include <math.h>

#include "oracles/verdicts/composed/composed.h"

/* clang-format off */
const nh_allowance_info nh_allowances[NH_ALLOWANCE_COUNT] = {
    [NH_BY_ROUNDING]        = {"rounding",        "rounding that the contract allows", false},
    [NH_BY_NARROWED_SCALAR] = {"narrowed-scalar", "the scalar narrowed to the result's dtype first", false},
    [NH_BY_DOUBLE_ROUNDING] = {"double-rounding", "a cast by way of f32, which rounds twice", true},
    [NH_BY_EXTENDED]        = {"extended",        "arithmetic wider than f64, which rounds twice", false},
    [NH_BY_SATURATION]      = {"saturation",      "the other rule for overflow in fp8, which may saturate or not", true},
    [NH_BY_FLUSH]           = {"flush-to-zero",   "subnormals flushed to zero", false},
    [NH_BY_INTERMEDIATE]    = {"intermediate",    "a product or a partial sum that leaves the accumulator's range", false},
    [NH_BY_ZERO_SCALE]      = {"zero-scale",      "the library's rule for a zero scale, which decides whether what it scales is read", false},
    [NH_BY_UNSPECIFIED]     = {"unspecified",     "a case that the library's documents leave open", true},
    [NH_BY_ZERO_SIGN]       = {"zero-sign",       "a zero of the other sign", true},
    [NH_BY_CHOICE]          = {"choice",          "another of the elements that the op may take", false},
};
/* clang-format on */

void nh_envelope_allow(nh_envelope *envelope, long double low, long double high,
                       nh_allowance allowance)
{
    const nh_span *around = nh_envelope_find(envelope, low);
    if (around && !(high > around->high))
        return;
    if (envelope->count < NH_MAX_SPANS - !isnan(low)) {
        envelope->spans[envelope->count++] = (nh_span){low, high, allowance};
        return;
    }
    /* The last place is kept for NaN. Other values that find no room widen the span before. */
    nh_span *last = &envelope->spans[envelope->count - 1];
    last -= isnan(last->low) ? 1 : 0;
    last->low = fminl(last->low, low);
    last->high = fmaxl(last->high, high);
}

void nh_envelope_allow_anything(nh_envelope *envelope, nh_allowance allowance)
{
    nh_envelope_allow(envelope, -INFINITY, INFINITY, allowance);
    nh_envelope_allow(envelope, NAN, NAN, allowance);
}

void nh_envelope_allow_saturated(nh_envelope *envelope, nh_dtype dtype)
{
    const double max = nh_dtypes[dtype].format.max;
    if (nh_envelope_find(envelope, INFINITY))
        nh_envelope_allow(envelope, max, max, NH_BY_SATURATION);
    if (nh_envelope_find(envelope, -INFINITY))
        nh_envelope_allow(envelope, -max, -max, NH_BY_SATURATION);
}

/* Rounding is monotonic, so the roundings of the ends bound every rounding between. */
void nh_envelope_allow_rounded(nh_envelope *envelope, long double low, long double high,
                               nh_allowance allowance, nh_dtype dtype, const nh_contract *contract)
{
    const nh_format *format = &nh_dtypes[dtype].format;
    double from = nh_round_long(format, low).value.real;
    double to = nh_round_long(format, high).value.real;
    if (!isnan(low) && (isnan(from) || isnan(to))) {
        nh_envelope_allow(envelope, NAN, NAN, allowance);
        allowance =
            isnan(from) && isnan(to) && (low < 0) == (high < 0) ? NH_BY_SATURATION : allowance;
        from = isnan(from) ? copysign(format->max, (double)low) : from;
        to = isnan(to) ? copysign(format->max, (double)high) : to;
    }
    nh_envelope_allow(envelope, from, to, allowance);
    if (contract->flushes && from <= nh_format_min_normal(format) &&
        to >= -nh_format_min_normal(format))
        nh_envelope_allow(envelope, 0, 0, NH_BY_FLUSH);
}

const nh_span *nh_envelope_find(const nh_envelope *envelope, long double value)
{
    for (const nh_span *span = envelope->spans; span < envelope->spans + envelope->count; span++) {
        if (isnan(value) ? isnan(span->low) : span->low <= value && value <= span->high)
            return span;
    }
    return NULL;
}

bool nh_envelope_is_usual(const nh_envelope *envelope, long double value)
{
    return isnan(value) ? envelope->nan_is_usual
                        : envelope->usual_low <= value && value <= envelope->usual_high;
}

bool nh_envelope_admits(const nh_envelope *envelope, long double value)
{
    return nh_envelope_is_usual(envelope, value) && nh_envelope_find(envelope, value);
}

bool nh_envelope_admits_gross_error(const nh_envelope *envelope, long double reference)
{
    return isfinite(reference) && reference != 0 &&
           (nh_envelope_admits(envelope, 0) || nh_envelope_admits(envelope, 2 * reference));
}

nh_allowance nh_envelope_allowance(const nh_envelope *envelope, const nh_span *span,
                                   long double value)
{
    const bool left_range = value < envelope->in_range_low || value > envelope->in_range_high;
    return span->allowance == NH_BY_ROUNDING && left_range ? NH_BY_INTERMEDIATE : span->allowance;
}

static nh_label value_label(nh_dtype dtype, long double value)
{
    return nh_scalar_label(dtype, nh_scalar_of(dtype, value));
}

nh_label nh_envelope_label(const nh_envelope *envelope, nh_dtype dtype)
{
    nh_label label = {""};
    for (int i = 0; i < envelope->count; i++) {
        const nh_span *span = &envelope->spans[i];
        nh_label_append(&label, "%s%s", i ? ", or " : "", value_label(dtype, span->low).text);
        if (span->high > span->low)
            nh_label_append(&label, " to %s", value_label(dtype, span->high).text);
    }
    return label;
}

nh_label nh_envelope_usual_label(const nh_envelope *envelope, nh_dtype dtype)
{
    nh_envelope usual = {.count = 0};
    if (envelope->usual_low <= envelope->usual_high)
        nh_envelope_allow(&usual, envelope->usual_low, envelope->usual_high, NH_BY_ROUNDING);
    else
        nh_envelope_allow(&usual, NAN, NAN, NH_BY_ROUNDING);
    return nh_envelope_label(&usual, dtype);
}

/* The deviations that any op can have. */
static void allow_deviations(nh_envelope *out, const nh_deviations *deviations, nh_dtype dtype)
{
    const nh_dtype_info *info = &nh_dtypes[dtype];
    if (deviations->reads_unset_memory) {
        nh_envelope_allow(out, NAN, NAN, NH_BY_UNSPECIFIED);
        out->nan_is_usual = true;
    }
    if (deviations->saturates && info->category == NH_FLOAT)
        nh_envelope_allow_saturated(out, dtype);
    if (deviations->saturates && info->category == NH_INTEGER) {
        nh_envelope_allow(out, info->min, info->min, NH_BY_SATURATION);
        nh_envelope_allow(out, info->max, info->max, NH_BY_SATURATION);
    }
}

void nh_enveloper_init(nh_enveloper *enveloper, const nh_operands *in, const nh_contract *contract,
                       const nh_tensor *result)
{
    memset(enveloper, 0, offsetof(nh_enveloper, residues.terms));
    enveloper->in = in;
    enveloper->contract = contract;
    enveloper->result = result;
}

void nh_envelope_of(nh_envelope *out, nh_enveloper *enveloper, int64_t index, long double reference)
{
    const nh_feeds feeds = nh_feeds_of(enveloper->in, index);
    const nh_form form = nh_step_op(enveloper->in->step)->form;
    const bool is_real = nh_operands_are_real(enveloper->in);
    out->count = 0;
    out->inconclusive = false;
    out->in_range_low = out->usual_low = -INFINITY;
    out->in_range_high = out->usual_high = INFINITY;
    out->nan_is_usual = true;
    if (form == NH_MAP) {
        nh_envelope_of_map(out, enveloper, &feeds);
    } else if (form == NH_COMPOSITE) {
        nh_envelope_of_bounds(out, enveloper, index, reference);
    } else if (form == NH_PRODUCT && is_real) {
        nh_envelope_of_product(out, &feeds, enveloper->contract);
    } else if (form == NH_SUM && is_real) {
        nh_envelope_of_sum(out, enveloper, &feeds);
    } else if (form == NH_SUM) {
        nh_envelope_of_integer_sum(out, &feeds, enveloper->contract, reference);
    } else if (form == NH_PICK && is_real) {
        nh_envelope_of_pick(out, &feeds, enveloper->contract, reference);
    } else if (is_real) {
        nh_envelope_allow_rounded(out, reference, reference, NH_BY_ROUNDING,
                                  enveloper->in->step->dtype, enveloper->contract);
    } else {
        nh_envelope_allow(out, reference, reference, NH_BY_ROUNDING);
    }
    allow_deviations(out, &enveloper->deviations, enveloper->in->step->dtype);
}
