/* The ranges of an inner step that reads its operand's bits as another dtype.
 *
 * The values of one sign have consecutive bits, in any dtype, and NaNs lie only at the ends of such
 * a run. So if the two ends have one sign before and one sign after, the step is monotonic between
 * them. Any other range may give anything. */
#include "oracles/verdicts/composed/flow.h"

static nh_range everything_in(nh_dtype dtype)
{
    const nh_dtype_info *info = &nh_dtypes[dtype];
    if (!nh_is_float(dtype))
        return (nh_range){(double)info->min, .high = (double)info->max};
    if (info->format.has_inf)
        return nh_any_value;
    return (nh_range){nh_format_lowest(&info->format), info->format.max,
                      .may_be_nan = !info->format.lacks_nan};
}

/* A kernel that held the operand more closely must round it to take its bits. Returns false if
 * there are no such bits, or if a double may not hold the integer. */
static bool stored_end(nh_number *out, nh_dtype dtype, double end)
{
    const nh_flagged stored = nh_convert(dtype, nh_real_number(end));
    *out = (nh_number){dtype, stored.value};
    return !(stored.flags & NH_OUT_OF_RANGE) &&
           (nh_is_float(dtype) ? !isnan(stored.value.real) : fabs(end) < 0x1p53);
}

static bool is_negative(nh_dtype dtype, nh_scalar value)
{
    return signbit(nh_scalar_real(dtype, value));
}

/* Ranges do not follow the sign of a zero, so only an operand of the formula has a known one. */
static nh_range range_of_bits(nh_dtype to, nh_dtype from, nh_range range, bool knows_zeros)
{
    const nh_format *format = &nh_dtypes[from].format;
    const bool has_both_zeros = nh_is_float(from) && !format->lacks_negative_zero && !knows_zeros;
    nh_number ends[2];
    if (!nh_range_has_numbers(&range) && format->lacks_negative_zero) {
        const nh_flagged nan = nh_reinterpret(to, (nh_number){from, {NAN}});
        return nan.flags ? everything_in(to) : nh_range_of(nh_scalar_real(to, nan.value));
    }
    if (range.may_be_nan || !stored_end(&ends[0], from, range.low) ||
        !stored_end(&ends[1], from, range.high) ||
        is_negative(from, ends[0].value) != is_negative(from, ends[1].value))
        return everything_in(to);
    const nh_flagged a = nh_reinterpret(to, ends[0]);
    const nh_flagged b = nh_reinterpret(to, ends[1]);
    nh_range bits = nh_range_of(nh_scalar_real(to, a.value));
    nh_range_add(&bits, nh_scalar_real(to, b.value));
    if (a.flags || b.flags || is_negative(to, a.value) != is_negative(to, b.value) ||
        (bits.may_be_nan && range.low != range.high))
        return everything_in(to);
    if (has_both_zeros && (ends[0].value.real == 0 || ends[1].value.real == 0)) {
        const double other_zero = is_negative(from, ends[0].value) ? 0.0 : -0.0;
        const nh_flagged other = nh_reinterpret(to, (nh_number){from, {other_zero}});
        if (other.flags)
            return everything_in(to);
        nh_range_add(&bits, nh_scalar_real(to, other.value));
    }
    if (!nh_is_float(to) && fmax(-bits.low, bits.high) >= 0x1p53)
        return (nh_range){nextafter(bits.low, -INFINITY), .high = nextafter(bits.high, INFINITY)};
    return bits;
}

void nh_flow_bits(nh_tile *out, const nh_flow *flow, const nh_tile *x)
{
    const nh_step *step = flow->step;
    const bool is_entry = step->operands[0]->storage->index < flow->owner->first_inner;
    out->is_exact = out->has_flags = false;
    for (int i = 0; i < out->count; i++)
        nh_ranges_set(out, i,
                      range_of_bits(step->dtype, step->converted[0], nh_ranges_at(x, i), is_entry));
    nh_ranges_collapse(out);
}
