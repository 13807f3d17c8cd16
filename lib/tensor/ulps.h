/* Distances in units of the last place. */
#ifndef NH_TENSOR_ULPS_H
#define NH_TENSOR_ULPS_H

#include "lib/tensor/dtype.h"
#include "lib/tensor/magnitude.h"

/* Numbers a format's values in order, with both zeros at 0. The numbering goes on past the largest
 * finite value, so that a value of a wider dtype has a distance there too. */
typedef struct {
    int dropped_bits; /* of a double's fraction */
    uint64_t least_normal;
    double subnormal_step;
} nh_ulp_scale;

static inline nh_ulp_scale nh_ulp_scale_of(const nh_format *format)
{
    return (nh_ulp_scale){DBL_MANT_DIG - format->precision,
                          nh_magnitude_bits(nh_format_min_normal(format)),
                          nh_format_min_subnormal(format)};
}

/* The number of the format's value that is nearest to a finite `value`, ties to even. */
static inline int64_t nh_ulp_ordinal(const nh_ulp_scale *scale, double value)
{
    uint64_t steps = nh_magnitude_bits(value);
    if (steps < scale->least_normal) {
        steps = (uint64_t)llrint(fabs(value) / scale->subnormal_step);
    } else if (scale->dropped_bits > 0) {
        const uint64_t rebiased = steps - scale->least_normal + ((uint64_t)1 << NH_FRACTION_BITS);
        const uint64_t under_half = ((uint64_t)1 << (scale->dropped_bits - 1)) - 1;
        const uint64_t is_odd = rebiased >> scale->dropped_bits & 1;
        steps = (rebiased + under_half + is_odd) >> scale->dropped_bits;
    }
    const int64_t sign = value < 0 ? -1 : 1;
    return sign * (int64_t)steps;
}

static inline uint64_t nh_ulp_distance(int64_t a, int64_t b)
{
    return a > b ? (uint64_t)a - (uint64_t)b : (uint64_t)b - (uint64_t)a;
}

/* The number of steps through the values of `unit` between two finite values, each rounded to it.
 */
static inline uint64_t nh_ulps_between(nh_dtype unit, long double a, long double b)
{
    if (!nh_is_float(unit))
        return (uint64_t)fminl(roundl(fabsl(a - b)), (long double)UINT64_MAX);
    const nh_ulp_scale scale = nh_ulp_scale_of(&nh_dtypes[unit].format);
    return nh_ulp_distance(nh_ulp_ordinal(&scale, (double)a), nh_ulp_ordinal(&scale, (double)b));
}

#endif
