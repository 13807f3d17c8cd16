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
    if (format->lacks_nan)
        return real(copysign(format->max, infinity), 0);
    return real(format->has_inf ? infinity : NAN, NH_OVERFLOWED);
}

static nh_flagged vanished(const nh_format *format, bool negative, unsigned flags)
{
    if (format->is_positive)
        return real(nh_format_lowest(format), 0);
    return real(negative && !format->lacks_negative_zero ? -0.0 : 0.0, flags);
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
        return vanished(format, negative, 0);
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
    if (magnitude == 0)
        return vanished(format, negative, NH_UNDERFLOWED);
    return real(negative && !format->is_positive ? -magnitude : magnitude, 0);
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
    if (value == 0)
        return vanished(format, signbit(value), 0);
    if (isnan(value) && format->lacks_nan)
        return real(0, NH_OUT_OF_RANGE);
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

static nh_flagged wrap_integer(nh_dtype to, uint64_t bits, bool negative)
{
    const nh_dtype_info *info = &nh_dtypes[to];
    if (negative ? (int64_t)bits >= info->min : bits <= info->max)
        return integer((int64_t)bits, 0);
    const uint64_t least = (uint64_t)info->min;
    return integer((int64_t)(((bits - least) & (info->max - least)) + least), NH_WRAPPED);
}

static nh_flagged truncate_real(nh_dtype to, double value)
{
    const double whole = trunc(value);
    if (!(whole >= (long double)nh_dtypes[to].min && whole <= (long double)nh_dtypes[to].max))
        return integer(0, NH_OUT_OF_RANGE);
    return integer(whole < 0x1p63 ? (int64_t)whole : (int64_t)(uint64_t)whole,
                   whole == 0 && value != 0 ? NH_TRUNCATED : 0);
}

nh_flagged nh_convert_rest(nh_dtype to, nh_number from)
{
    if (to == NH_BOOL)
        return integer(nh_scalar_real(from.dtype, from.value) != 0, 0);
    if (nh_is_float(from.dtype))
        return nh_is_float(to) ? nh_round(&nh_dtypes[to].format, from.value.real)
                               : truncate_real(to, from.value.real);
    const uint64_t bits = (uint64_t)from.value.integer;
    const bool negative = from.value.integer < 0 && !nh_exceeds_i64(from.dtype);
    if (!nh_is_float(to))
        return wrap_integer(to, bits, negative);
    const uint64_t magnitude = negative ? -bits : bits;
    if (magnitude < UINT64_C(1) << DBL_MANT_DIG)
        return nh_round(&nh_dtypes[to].format, (double)from.value.integer);
    return nh_round_scaled(&nh_dtypes[to].format, negative, magnitude, 0);
}

nh_flagged nh_convert_saturating(nh_dtype to, nh_number from)
{
    const nh_flagged plain = nh_convert(to, from);
    const double source = nh_scalar_real(from.dtype, from.value);
    if (isfinite(plain.value.real) || isnan(source))
        return plain;
    const nh_format *format = &nh_dtypes[to].format;
    return real(format->is_positive ? format->max : copysign(format->max, source), 0);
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

/* A positive format's bits are a biased exponent. A format without -0 has its NaN in that place. */
static unsigned encode_narrow(nh_dtype dtype, double value)
{
    const nh_format *format = &nh_dtypes[dtype].format;
    const unsigned sign_bit = 1U << (nh_packed_bits(dtype) - 1);
    if (isnan(value) && (format->is_positive || format->lacks_nan))
        return UINT8_MAX;
    if (isnan(value))
        return format->lacks_negative_zero ? sign_bit : sign_bit - 1;
    const unsigned code = isinf(value) ? magnitude_code(format, format->max) + 1
                                       : magnitude_code(format, fabs(value));
    if (format->is_positive)
        return code > 0 ? code - 1 : 0;
    return signbit(value) && (code > 0 || !format->lacks_negative_zero) ? code | sign_bit : code;
}

static double decode_narrow(nh_dtype dtype, unsigned bits)
{
    const nh_format *format = &nh_dtypes[dtype].format;
    const unsigned sign_bit = 1U << (nh_packed_bits(dtype) - 1);
    if (format->is_positive)
        return bits == UINT8_MAX ? NAN : nh_scaled(1, format->min_exponent + (int)bits);
    if (bits >= 2 * sign_bit || (bits == sign_bit && format->lacks_negative_zero))
        return NAN;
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
    case NH_U16:
        return (nh_scalar){.integer = ((const uint16_t *)array)[index]};
    case NH_I32:
        return (nh_scalar){.integer = ((const int32_t *)array)[index]};
    case NH_U32:
        return (nh_scalar){.integer = ((const uint32_t *)array)[index]};
    case NH_U64:
        return (nh_scalar){.integer = ((const int64_t *)array)[index]};
    default:
        return (nh_scalar){decode_narrow(dtype, nh_is_half(dtype)
                                                    ? ((const uint16_t *)array)[index]
                                                    : ((const uint8_t *)array)[index])};
    }
}

void nh_scalar_store_rest(nh_dtype dtype, void *array, int64_t index, nh_scalar value)
{
    const nh_dtype_info *info = &nh_dtypes[dtype];
    const uint64_t bits =
        nh_is_float(dtype) ? encode_narrow(dtype, value.real) : (uint64_t)value.integer;
    if (info->size == 1)
        ((uint8_t *)array)[index] = (uint8_t)bits;
    else if (info->size == 2)
        ((uint16_t *)array)[index] = (uint16_t)bits;
    else if (info->size == 4)
        ((uint32_t *)array)[index] = (uint32_t)bits;
    else
        ((uint64_t *)array)[index] = bits;
}

nh_scalar nh_scalar_of(nh_dtype dtype, long double value)
{
    const nh_dtype_info *info = &nh_dtypes[dtype];
    if (nh_is_float(dtype))
        return (nh_scalar){.real = (double)value};
    if (!(value > (long double)info->min))
        return (nh_scalar){.integer = info->min};
    if (value < 0)
        return (nh_scalar){.integer = (int64_t)value};
    return (nh_scalar){.integer =
                           (int64_t)(value < (long double)info->max ? (uint64_t)value : info->max)};
}

nh_flagged nh_reinterpret(nh_dtype to, nh_number from)
{
    union {
        uint8_t one;
        uint16_t two;
        uint32_t four;
        uint64_t eight;
        float f32;
        double f64;
    } element;
    uint64_t bits = 0;
    nh_scalar_store(from.dtype, &element, 0, from.value);
    memcpy(&bits, &element, (size_t)nh_dtypes[from.dtype].size);
    const bool has_one_nan = nh_dtypes[from.dtype].format.lacks_negative_zero;
    const bool is_no_value = to == NH_BOOL ? bits > 1 : nh_dtypes[to].is_packed && bits > 15;
    if (is_no_value || (nh_is_float(from.dtype) && isnan(from.value.real) && !has_one_nan))
        return (nh_flagged){nh_convert(to, nh_integer_number(0)).value, NH_OUT_OF_RANGE};
    memcpy(&element, &bits, sizeof bits);
    return (nh_flagged){nh_scalar_load(to, &element, 0), 0};
}

nh_label nh_scalar_label(nh_dtype dtype, nh_scalar value)
{
    if (dtype == NH_BOOL)
        return nh_label_format("%s", value.integer ? "True" : "False");
    if (nh_exceeds_i64(dtype))
        return nh_label_format("%" PRIu64, (uint64_t)value.integer);
    if (!nh_is_float(dtype))
        return nh_label_format("%" PRId64, value.integer);
    if (isnan(value.real))
        return nh_label_format("nan");
    if (value.real == 0 && signbit(value.real))
        return nh_label_format("-0.0"); /* "-0" is an integer, and has no sign */
    if (fabs(value.real) < 1e15 && value.real == trunc(value.real))
        return nh_label_format("%.0f", value.real);
    /* One digit would spell e8m0's 0.125 as 0.1. */
    for (int digits = nh_dtypes[dtype].format.is_positive ? FLT_DIG : 1;; digits++) {
        const nh_label label = nh_label_format("%.*g", digits, value.real);
        if (digits == DBL_DECIMAL_DIG ||
            nh_round(&nh_dtypes[dtype].format, strtod(label.text, NULL)).value.real == value.real)
            return label;
    }
}
