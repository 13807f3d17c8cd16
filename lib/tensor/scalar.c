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
    const double magnitude = ldexp((double)significand, (int)exponent);
    if (magnitude > format->max)
        return overflowed(format, negative);
    return real(negative ? -magnitude : magnitude, magnitude == 0 ? NH_UNDERFLOWED : 0);
}

nh_flagged nh_round(const nh_format *format, double value)
{
    if (isinf(value) && !format->has_inf)
        return overflowed(format, value < 0);
    if (!isfinite(value) || value == 0 || format->precision == DBL_MANT_DIG)
        return real(value, 0);
    if (format->precision == FLT_MANT_DIG && fabs(value) >= FLT_MIN && fabs(value) <= FLT_MAX)
        return real((float)value, 0);
    int exponent = 0;
    const double fraction = frexp(fabs(value), &exponent);
    return nh_round_scaled(format, value < 0, (uint64_t)(fraction * 0x1p53), exponent - 53);
}

nh_flagged nh_round_long(const nh_format *format, long double value)
{
    if (!isfinite(value) || (long double)(double)value == value)
        return nh_round(format, (double)value);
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

nh_flagged nh_convert(nh_dtype to, nh_number from)
{
    if (to == from.dtype)
        return (nh_flagged){from.value, 0};
    if (to == NH_BOOL)
        return integer(nh_scalar_real(from.dtype, from.value) != 0, 0);
    if (nh_is_float(from.dtype))
        return nh_is_float(to) ? nh_round(&nh_dtypes[to].format, from.value.real)
                               : truncate_real(to, from.value.real);
    const int64_t value = from.value.integer;
    if (!nh_is_float(to))
        return wrap_integer(to, value);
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
    const int top = magnitude == 0 ? format->min_exponent : ilogb(magnitude);
    const int binade = top > format->min_exponent ? top : format->min_exponent;
    return ((unsigned)(binade - format->min_exponent) << (format->precision - 1)) +
           (unsigned)ldexp(magnitude, format->precision - 1 - binade);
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
    double magnitude = ldexp(field ? hidden_bit + fraction : fraction,
                             format->min_exponent - format->precision + (field ? field : 1));
    if (magnitude > format->max)
        magnitude = format->has_inf && fraction == 0 ? INFINITY : NAN;
    return bits & sign_bit ? -magnitude : magnitude;
}

nh_scalar nh_scalar_load(nh_dtype dtype, const void *array, int64_t index)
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
    case NH_I64:
        return (nh_scalar){.integer = ((const int64_t *)array)[index]};
    case NH_E4M3:
    case NH_E5M2:
        return (nh_scalar){decode_narrow(&nh_dtypes[dtype], ((const uint8_t *)array)[index])};
    case NH_F16:
    case NH_BF16:
        return (nh_scalar){decode_narrow(&nh_dtypes[dtype], ((const uint16_t *)array)[index])};
    case NH_F32:
        return (nh_scalar){((const float *)array)[index]};
    case NH_F64:
        break;
    }
    return (nh_scalar){((const double *)array)[index]};
}

void nh_scalar_store(nh_dtype dtype, void *array, int64_t index, nh_scalar value)
{
    const nh_dtype_info *info = &nh_dtypes[dtype];
    if (dtype == NH_F64) {
        ((double *)array)[index] = value.real;
        return;
    }
    if (dtype == NH_F32) {
        ((float *)array)[index] = (float)value.real;
        return;
    }
    const uint64_t bits =
        nh_is_float(dtype) ? encode_narrow(info, value.real) : (uint64_t)value.integer;
    if (info->size == 1)
        ((uint8_t *)array)[index] = (uint8_t)bits;
    else if (info->size == 2)
        ((uint16_t *)array)[index] = (uint16_t)bits;
    else if (info->size == 4)
        ((uint32_t *)array)[index] = (uint32_t)bits;
    else
        ((uint64_t *)array)[index] = bits;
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
