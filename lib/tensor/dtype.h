/* The element types, and how they promote. All that is known of one is in its row of dtypes.def,
 * and nothing follows from its number. */
#ifndef NH_TENSOR_DTYPE_H
#define NH_TENSOR_DTYPE_H

#include <float.h>
#include <math.h>
#include <stdbool.h>
#include <string.h>

#include "lib/base/text.h"
#include "lib/tensor/dtype_traits.h"

/* A binary floating-point format with subnormals. */
typedef struct {
    const char *name;
    int precision;    /* significant bits, the hidden one included */
    int min_exponent; /* the smallest normal is 2^min_exponent */
    double max;       /* the largest finite value */
    bool has_inf;     /* without one, an overflow gives NaN */
    bool lacks_negative_zero;
    bool lacks_nan;   /* so an overflow gives the largest value, and a NaN gives no value */
    bool is_positive; /* it rounds a value's magnitude, and never to zero */
} nh_format;

typedef struct {
    const char *name;
    const char *aliases[4]; /* PyTorch's and NumPy's spellings */
    int size;               /* bytes */
    nh_category category;
    int64_t min; /* of a boolean or an integer */
    uint64_t max;
    nh_format format;       /* of a float */
    bool meets_only_floats; /* PyTorch promotes it with no other integer, nor with bool */
    bool is_packed;         /* files and PyTorch hold two in a byte, the first in its low half */
    bool is_rare;           /* few kernels take it, so it gets little of a campaign's time */
} nh_dtype_info;

/* The dtypes of elements, which NH_DTYPE_COUNT counts, and then the two of complex.h. */
enum { NH_NAMED_DTYPE_COUNT = NH_DTYPE_COUNT + 2 };

extern const nh_dtype_info nh_dtypes[NH_NAMED_DTYPE_COUNT];
extern const nh_format nh_tf32;

bool nh_dtype_is_named(nh_dtype dtype, nh_word name);
bool nh_dtype_find(nh_dtype *out, nh_word name);
void nh_dtype_suggest(nh_suggestion *suggestion);

/* Whether PyTorch's promote_types takes the pair. */
bool nh_dtypes_meet(nh_dtype a, nh_dtype b);

/* What it gives for a pair that it takes: the smallest dtype of the higher category that holds
 * both. */
nh_dtype nh_dtype_promote(nh_dtype a, nh_dtype b);

/* Whether every value of `dtype` is one of the format's. */
bool nh_format_holds(const nh_format *format, nh_dtype dtype);

/* Whether it is a bool or an integer without a sign. */
static inline bool nh_is_unsigned(nh_dtype dtype)
{
    return !nh_is_float(dtype) && nh_dtypes[dtype].min == 0;
}

/* Of one element, in a file or in PyTorch. */
static inline int nh_packed_bits(nh_dtype dtype)
{
    return nh_dtypes[dtype].is_packed ? 4 : 8 * nh_dtypes[dtype].size;
}

/* Whether a value beyond one end of its range becomes that end, whatever the cast asks for. */
static inline bool nh_format_clamps(const nh_format *format)
{
    return format->lacks_nan || format->is_positive;
}

/* As ldexp, but with no call where 2^exponent is a normal f64. */
static inline double nh_scaled(double value, int exponent)
{
    if (exponent < DBL_MIN_EXP - 1 || exponent >= DBL_MAX_EXP)
        return ldexp(value, exponent);
    const uint64_t bits = (uint64_t)(exponent + DBL_MAX_EXP - 1) << (DBL_MANT_DIG - 1);
    double power = 0;
    memcpy(&power, &bits, sizeof power);
    return value * power;
}

static inline double nh_format_min_normal(const nh_format *format)
{
    return nh_scaled(1, format->min_exponent);
}

static inline bool nh_is_subnormal(nh_dtype dtype, double value)
{
    const double least = nh_is_float(dtype) ? nh_format_min_normal(&nh_dtypes[dtype].format) : 0;
    return value != 0 && value < least && value > -least;
}

static inline double nh_format_min_subnormal(const nh_format *format)
{
    return nh_scaled(1, format->min_exponent - format->precision + 1);
}

/* The least finite value. */
static inline double nh_format_lowest(const nh_format *format)
{
    return format->is_positive ? nh_format_min_normal(format) : -format->max;
}

#endif
