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
} nh_format;

typedef struct {
    const char *name;
    const char *aliases[4]; /* PyTorch's and NumPy's spellings */
    int size;               /* bytes */
    nh_category category;
    int64_t min, max; /* of a boolean or an integer */
    nh_format format; /* of a float */
} nh_dtype_info;

extern const nh_dtype_info nh_dtypes[NH_DTYPE_COUNT];
extern const nh_format nh_tf32;

bool nh_dtype_find(nh_dtype *out, nh_word name);
void nh_dtype_suggest(nh_suggestion *suggestion);

/* PyTorch's promote_types: the smallest dtype of the higher category that holds both. Neither is
 * fp8 unless they are equal. */
nh_dtype nh_dtype_promote(nh_dtype a, nh_dtype b);

/* Whether every value of `dtype` is one of the format's. */
bool nh_format_holds(const nh_format *format, nh_dtype dtype);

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

#endif
