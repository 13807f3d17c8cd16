#include "lib/tensor/scalar.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static nh_flagged real(double value, unsigned flags)
{
    return (nh_flagged){{.real = value}, flags};
}

static nh_flagged integer(int64_t value, unsigned flags)
{
    return (nh_flagged){{.integer = value}, flags};
}

static nh_flagged overflowed(const nh_format *format, bool negative)
{
    const double infinity = negative ? -INFINITY : INFINITY;
    return real(format->has_inf ? infinity : NAN, NH_OVERFLOWED);
}

static uint64_t shift_right_to_nearest_even(uint64_t bits, long shift)
{
    if (shift > 64)
        return 0;
    const uint64_t kept = shift == 64 ? 0 : bits >> shift;
    const uint64_t dropped = bits << (64 - shift);
    const uint64_t half = (uint64_t)1 << 63;
    return kept + (dropped > half || (dropped == half && (kept & 1)));
}

nh_flagged nh_round_scaled(const nh_format *format, bool negative, uint64_t significand,
                           long exponent)
{
    if (significand == 0)
        return real(negative ? -0.0 : 0.0, 0);
    const long top = exponent + 63 - __builtin_clzll(significand);
    if (top >= DBL_MAX_EXP)
        return overflowed(format, negative);
    const long unit =
        (top > format->min_exponent ? top : format->min_exponent) - format->precision + 1;
    if (unit > exponent) {
        significand = shift_right_to_nearest_even(significand, unit - exponent);
        exponent = unit;
    }
    const double magnitude = nh_scaled((double)significand, (int)exponent);
    if (magnitude > format->max)
        return overflowed(format, negative);
    return real(negative ? -magnitude : magnitude, magnitude == 0 ? NH_UNDERFLOWED : 0);
}

/* Of a finite value that is not zero, as ilogb. */
static int exponent_of(double value)
{
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    const int field = (int)(bits << 1 >> DBL_MANT_DIG);
    return field ? field - (DBL_MAX_EXP - 1) : ilogb(value);
}

nh_flagged nh_round_rest(const nh_format *format, double value)
{
    if (isinf(value) && !format->has_inf)
        return overflowed(format, value < 0);
    if (!isfinite(value) || format->precision == DBL_MANT_DIG)
        return real(value, 0);
    const int last_place = exponent_of(value) - (DBL_MANT_DIG - 1);
    return nh_round_scaled(format, value < 0,
                           (uint64_t)(int64_t)nh_scaled(fabs(value), -last_place), last_place);
}

nh_flagged nh_round_long(const nh_format *format, long double value)
{
    if (!isfinite(value) || (long double)(double)value == value)
        return nh_round(format, (double)value);
    if (format->precision == FLT_MANT_DIG && fabsl(value) >= FLT_MIN && fabsl(value) <= FLT_MAX)
        return real((float)value, 0);
    if (format->precision == DBL_MANT_DIG && fabsl(value) >= DBL_MIN && fabsl(value) <= DBL_MAX)
        return real((double)value, 0);
    int exponent = 0;
    const long double scaled = frexpl(fabsl(value), &exponent) * 0x1p64L;
    const uint64_t significand = (uint64_t)scaled;
    return nh_round_scaled(format, value < 0, significand | ((long double)significand != scaled),
                           exponent - 64);
}

static nh_flagged wrap_integer(nh_dtype to, int64_t value)
{
    const nh_dtype_info *info = &nh_dtypes[to];
    if (value >= info->min && value <= info->max)
        return integer(value, 0);
    const uint64_t mask = (uint64_t)info->max - (uint64_t)info->min;
    return integer((int64_t)(((uint64_t)value - (uint64_t)info->min) & mask) + info->min,
                   NH_WRAPPED);
}

static nh_flagged truncate_real(nh_dtype to, double value)
{
    const long double whole = trunc(value);
    if (!(whole >= (long double)nh_dtypes[to].min && whole <= (long double)nh_dtypes[to].max))
        return integer(0, NH_OUT_OF_RANGE);
    return integer((int64_t)whole, whole == 0 && value != 0 ? NH_TRUNCATED : 0);
}

nh_flagged nh_convert_rest(nh_dtype to, nh_number from)
{
    if (to == NH_BOOL)
        return integer(nh_scalar_real(from.dtype, from.value) != 0, 0);
    if (nh_is_float(from.dtype))
        return nh_is_float(to) ? nh_round(&nh_dtypes[to].format, from.value.real)
                               : truncate_real(to, from.value.real);
    const int64_t value = from.value.integer;
    if (!nh_is_float(to))
        return wrap_integer(to, value);
    if (fabs((double)value) < 0x1p53)
        return nh_round(&nh_dtypes[to].format, (double)value);
    return nh_round_scaled(&nh_dtypes[to].format, value < 0,
                           value < 0 ? -(uint64_t)value : (uint64_t)value, 0);
}

nh_flagged nh_convert_saturating(nh_dtype to, nh_number from)
{
    const nh_flagged plain = nh_convert(to, from);
    const double source = nh_scalar_real(from.dtype, from.value);
    if (isfinite(plain.value.real) || isnan(source))
        return plain;
    return real(copysign(nh_dtypes[to].format.max, source), 0);
}

/* Below the sign, a narrow float's bits count its magnitudes in order. So the code after the
 * largest finite value is Inf where there is one, and any later code is NaN. */
static unsigned magnitude_code(const nh_format *format, double magnitude)
{
    const int top = magnitude == 0 ? format->min_exponent : exponent_of(magnitude);
    const int binade = top > format->min_exponent ? top : format->min_exponent;
    return ((unsigned)(binade - format->min_exponent) << (format->precision - 1)) +
           (unsigned)nh_scaled(magnitude, format->precision - 1 - binade);
}

static unsigned encode_narrow(const nh_dtype_info *info, double value)
{
    const unsigned sign_bit = 1U << (8 * info->size - 1);
    if (isnan(value))
        return sign_bit - 1;
    const unsigned code = isinf(value) ? magnitude_code(&info->format, info->format.max) + 1
                                       : magnitude_code(&info->format, fabs(value));
    return signbit(value) ? code | sign_bit : code;
}

static double decode_narrow(const nh_dtype_info *info, unsigned bits)
{
    const nh_format *format = &info->format;
    const unsigned sign_bit = 1U << (8 * info->size - 1);
    const unsigned hidden_bit = 1U << (format->precision - 1);
    const unsigned fraction = bits & (hidden_bit - 1);
    const int field = (int)((bits & (sign_bit - 1)) >> (format->precision - 1));
    double magnitude = nh_scaled(field ? hidden_bit + fraction : fraction,
                                 format->min_exponent - format->precision + (field ? field : 1));
    if (magnitude > format->max)
        magnitude = format->has_inf && fraction == 0 ? INFINITY : NAN;
    return bits & sign_bit ? -magnitude : magnitude;
}

nh_scalar nh_scalar_load_rest(nh_dtype dtype, const void *array, int64_t index)
{
    switch (dtype) {
    case NH_BOOL:
        return (nh_scalar){.integer = ((const uint8_t *)array)[index] != 0};
    case NH_I8:
        return (nh_scalar){.integer = ((const int8_t *)array)[index]};
    case NH_U8:
        return (nh_scalar){.integer = ((const uint8_t *)array)[index]};
    case NH_I16:
        return (nh_scalar){.integer = ((const int16_t *)array)[index]};
    case NH_I32:
        return (nh_scalar){.integer = ((const int32_t *)array)[index]};
    case NH_E4M3:
    case NH_E5M2:
        return (nh_scalar){decode_narrow(&nh_dtypes[dtype], ((const uint8_t *)array)[index])};
    default:
        return (nh_scalar){decode_narrow(&nh_dtypes[dtype], ((const uint16_t *)array)[index])};
    }
}

void nh_scalar_store_rest(nh_dtype dtype, void *array, int64_t index, nh_scalar value)
{
    const nh_dtype_info *info = &nh_dtypes[dtype];
    const uint64_t bits =
        nh_is_float(dtype) ? encode_narrow(info, value.real) : (uint64_t)value.integer;
    if (info->size == 1)
        ((uint8_t *)array)[index] = (uint8_t)bits;
    else if (info->size == 2)
        ((uint16_t *)array)[index] = (uint16_t)bits;
    else
        ((uint32_t *)array)[index] = (uint32_t)bits;
}

nh_label nh_scalar_label(nh_dtype dtype, nh_scalar value)
{
    if (dtype == NH_BOOL)
        return nh_label_format("%s", value.integer ? "True" : "False");
    if (!nh_is_float(dtype))
        return nh_label_format("%" PRId64, value.integer);
    if (isnan(value.real))
        return nh_label_format("nan");
    if (value.real == 0 && signbit(value.real))
        return nh_label_format("-0.0"); /* "-0" is an integer, and has no sign */
    if (fabs(value.real) < 1e15 && value.real == trunc(value.real))
        return nh_label_format("%.0f", value.real);
    for (int digits = 1;; digits++) {
        const nh_label label = nh_label_format("%.*g", digits, value.real);
        if (digits == DBL_DECIMAL_DIG ||
            nh_round(&nh_dtypes[dtype].format, strtod(label.text, NULL)).value.real == value.real)
            return label;
    }
}
