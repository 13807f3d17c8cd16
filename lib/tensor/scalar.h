/* Single values: rounding, conversion between dtypes, and their bits in memory. */
#ifndef NH_TENSOR_SCALAR_H
#define NH_TENSOR_SCALAR_H

#include <float.h>

#include "lib/tensor/dtype.h"

_Static_assert(LDBL_MANT_DIG >= 64 && LDBL_MAX_EXP >= 16384,
               "long double must hold every i64, and every product of three doubles in range");

/* A value of any dtype, without loss: `real` for a float, `integer` for the others. A u64
 * is there as its bits. */
typedef union {
    double real;
    int64_t integer;
} nh_scalar;

/* What happened on the way to a value. Plain rounding is not flagged. */
enum {
    NH_OVERFLOWED = 1 << 0,      /* a finite value became Inf, or NaN where there is none */
    NH_UNDERFLOWED = 1 << 1,     /* a non-zero value rounded to zero */
    NH_TRUNCATED = 1 << 2,       /* a non-zero value became the integer 0 */
    NH_WRAPPED = 1 << 3,         /* an integer left its range */
    NH_OUT_OF_RANGE = 1 << 4,    /* undefined: a float that the dtype cannot hold or round */
    NH_DIVIDED_BY_ZERO = 1 << 5, /* undefined: in integers */
};

typedef struct {
    nh_scalar value;
    unsigned flags;
} nh_flagged;

/* A number in its own dtype. As typed in a program, that is bool, i64, f64, or u64 if no i64
 * holds it. */
typedef struct {
    nh_dtype dtype;
    nh_scalar value;
} nh_number;

/* Rounds (-1)^negative * significand * 2^exponent to nearest even. A caller that dropped lower
 * bits sets the lowest of all 64, which is then enough to round as the whole value would. */
nh_flagged nh_round_scaled(const nh_format *format, bool negative, uint64_t significand,
                           long exponent);

/* The four functions below run for every element of every step. Each does its common cases in line,
 * and leaves the rest to one of these. */
nh_flagged nh_round_rest(const nh_format *format, double value);
nh_flagged nh_convert_rest(nh_dtype to, nh_number from);
nh_scalar nh_scalar_load_rest(nh_dtype dtype, const void *array, int64_t index);
void nh_scalar_store_rest(nh_dtype dtype, void *array, int64_t index, nh_scalar value);

/* To nearest even. Zeros, infinities and NaN pass through, where the format has them. */
static inline nh_flagged nh_round(const nh_format *format, double value)
{
    if (format->precision == FLT_MANT_DIG && fabs(value) >= FLT_MIN && fabs(value) <= FLT_MAX)
        return (nh_flagged){{.real = (float)value}, 0};
    return value == 0 && !format->lacks_negative_zero ? (nh_flagged){{.real = value}, 0}
                                                      : nh_round_rest(format, value);
}

/* A cast. Integers wrap, and floats are cut toward zero to become integers. */
static inline nh_flagged nh_convert(nh_dtype to, nh_number from)
{
    if (to == NH_F32 && from.dtype == NH_I64)
        return (nh_flagged){{.real = (float)from.value.integer}, 0};
    return to == from.dtype ? (nh_flagged){from.value, 0} : nh_convert_rest(to, from);
}

static inline nh_scalar nh_scalar_load(nh_dtype dtype, const void *array, int64_t index)
{
    if (dtype == NH_F32)
        return (nh_scalar){((const float *)array)[index]};
    if (dtype == NH_F64)
        return (nh_scalar){((const double *)array)[index]};
    if (dtype == NH_I64)
        return (nh_scalar){.integer = ((const int64_t *)array)[index]};
    return nh_scalar_load_rest(dtype, array, index);
}

/* `value` must be one that the dtype holds. */
static inline void nh_scalar_store(nh_dtype dtype, void *array, int64_t index, nh_scalar value)
{
    if (dtype == NH_F32)
        ((float *)array)[index] = (float)value.real;
    else if (dtype == NH_F64)
        ((double *)array)[index] = value.real;
    else if (dtype == NH_I64)
        ((int64_t *)array)[index] = value.integer;
    else
        nh_scalar_store_rest(dtype, array, index, value);
}

nh_flagged nh_round_long(const nh_format *format, long double value);

/* A cast to a float that gives its largest value in place of an overflow or an infinity. */
nh_flagged nh_convert_saturating(nh_dtype to, nh_number from);

static inline long double nh_scalar_exact(nh_dtype dtype, nh_scalar value)
{
    if (nh_is_float(dtype))
        return value.real;
    return nh_exceeds_i64(dtype) ? (long double)(uint64_t)value.integer
                                 : (long double)value.integer;
}

static inline double nh_scalar_real(nh_dtype dtype, nh_scalar value)
{
    if (nh_is_float(dtype))
        return value.real;
    return nh_exceeds_i64(dtype) ? (double)(uint64_t)value.integer : (double)value.integer;
}

/* The inverse of nh_scalar_exact. A whole number beyond the dtype's range gives that end. */
nh_scalar nh_scalar_of(nh_dtype dtype, long double value);

/* The value of `to` that has the bits of `from`, whose dtype is of the same size. It is undefined
 * if they are no value of `to`, and for a NaN that could have other bits. */
nh_flagged nh_reinterpret(nh_dtype to, nh_number from);

static inline nh_number nh_real_number(double value)
{
    return (nh_number){NH_F64, {.real = value}};
}

static inline nh_number nh_integer_number(int64_t value)
{
    return (nh_number){NH_I64, {.integer = value}};
}

/* The same value as a program would have it typed. */
static inline nh_number nh_as_typed(nh_number number)
{
    const bool is_large = nh_exceeds_i64(number.dtype) && number.value.integer < 0;
    return (nh_number){nh_is_float(number.dtype) ? NH_F64
                       : is_large                ? NH_U64
                                                 : NH_I64,
                       number.value};
}

/* The shortest decimal that the case language reads back, into that dtype, as the same value. */
nh_label nh_scalar_label(nh_dtype dtype, nh_scalar value);

#endif
