#include <math.h>
#include <string.h>

#include "lib/parallel/bits.h"
#include "oracles/survey/loops/counts.h"

/* Turns a float's bits into an integer that is ordered as the floats are, and back. */
static inline int32_t ordered(int32_t bits)
{
    return bits < 0 ? bits ^ INT32_MAX : bits;
}

/* It is inlined twice, and one that takes every value for finite has half as much to do. */
static inline __attribute__((always_inline)) nh_spread spread_of(const float *values, int count,
                                                                 bool are_finite)
{
    int nan = 0;
    int infinite = 0;
    int positive_inf = 0;
    int32_t min = INT32_MAX;
    int32_t max = INT32_MIN;
    uint32_t below_least = UINT32_MAX; /* less 1, a zero wraps to the top */
    for (int i = 0; i < count; i++) {
        const uint32_t bits = nh_f32_bits(values[i]);
        const uint32_t magnitude = bits & INT32_MAX;
        const bool is_finite = are_finite || magnitude < NH_F32_INF_BITS;
        const int32_t for_min = is_finite ? ordered((int32_t)bits) : INT32_MAX;
        const int32_t for_max = is_finite ? ordered((int32_t)bits) : INT32_MIN;
        min = for_min < min ? for_min : min;
        max = for_max > max ? for_max : max;
        below_least = magnitude - 1 < below_least ? magnitude - 1 : below_least;
        nan += !are_finite && magnitude > NH_F32_INF_BITS;
        infinite += !are_finite && magnitude == NH_F32_INF_BITS;
        positive_inf += !are_finite && bits == NH_F32_INF_BITS;
    }
    return (nh_spread){nan,
                       positive_inf,
                       infinite - positive_inf,
                       .min = nh_f32_of((uint32_t)ordered(min)),
                       .max = nh_f32_of((uint32_t)ordered(max)),
                       .least = below_least + 1};
}

nh_spread NH_THIS_BUILD(nh_spread_of)(const float *values, int count)
{
    const nh_spread hoped = spread_of(values, count, true);
    return isfinite(hoped.min) && isfinite(hoped.max) ? hoped : spread_of(values, count, false);
}

void NH_THIS_BUILD(nh_count_below)(int below[NH_LIMITS_AT_ONCE], const float *values, int count,
                                   const uint32_t limits[NH_LIMITS_AT_ONCE])
{
    int counts[NH_LIMITS_AT_ONCE] = {0};
    for (int i = 0; i < count; i++) {
        for (int k = 0; k < NH_LIMITS_AT_ONCE; k++)
            counts[k] += (int32_t)(nh_f32_bits(values[i]) & INT32_MAX) < (int32_t)limits[k];
    }
    memcpy(below, counts, sizeof counts);
}
