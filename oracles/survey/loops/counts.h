/* What scan and diff need to know of one block of f32 values. Magnitudes are held as their bits,
 * which are ordered as they are. */
#ifndef NH_SURVEY_LOOPS_COUNTS_H
#define NH_SURVEY_LOOPS_COUNTS_H

#include "lib/parallel/vectors.h"
#include "lib/tensor/dtype.h"

#define NH_F32_INF_BITS 0x7F800000U

typedef struct {
    int nan, positive_inf, negative_inf;
    float min, max; /* of the finite values, if there is one */
    uint32_t
        least; /* magnitude that is not zero, or 0 if there is none; it may be Inf's or a NaN's */
} nh_spread;

typedef nh_spread nh_spread_loop(const float *values, int count);
NH_DECLARE_LOOP(nh_spread_loop, nh_spread_of);

enum { NH_LIMITS_AT_ONCE = 4 };

/* How many magnitudes lie below each limit. */
typedef void nh_below_loop(int below[NH_LIMITS_AT_ONCE], const float *values, int count,
                           const uint32_t limits[NH_LIMITS_AT_ONCE]);
NH_DECLARE_LOOP(nh_below_loop, nh_count_below);

enum { NH_ULP_BUCKETS = 6 };

/* The least distance in each bucket of diff's histogram. */
#define NH_ULP_BUCKET_STARTS 1, 2, 4, 16, 256, 65536

/* The counts are those of nh_comparison. */
typedef struct {
    int all, nan, inf, zero, zero_sign, rounded;
    int at_least[NH_ULP_BUCKETS]; /* finite differences in each bucket and those after it */
    uint32_t max_ulps;
    float gap_bound; /* no finite difference is larger; a NaN if f32 has no such number */
} nh_disparity;

/* `unit` is the format whose ULPs are counted. */
typedef nh_disparity nh_disparity_loop(const float *a, const float *b, int count,
                                       const nh_format *unit);
NH_DECLARE_LOOP(nh_disparity_loop, nh_disparity_of);

#endif
