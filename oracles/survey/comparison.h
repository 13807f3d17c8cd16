/* Two tensors of one shape, element against element: by class, and in ULPs. */
#ifndef NH_SURVEY_COMPARISON_H
#define NH_SURVEY_COMPARISON_H

#include "oracles/survey/blocks.h"
#include "oracles/survey/loops/counts.h"

/* The least distance in each bucket of the histogram. */
extern const uint64_t nh_ulp_buckets[NH_ULP_BUCKETS];

typedef struct {
    int64_t index; /* row-major */
    nh_scalar a, b;
} nh_element_pair;

typedef struct {
    int64_t count;
    nh_element_pair first; /* valid if the count is not 0 */
} nh_differences;

typedef struct {
    nh_dtype a, b;
    nh_dtype unit; /* whose ULPs are counted: the float with fewer bits, or else 1 is the unit */
    nh_differences all;
    nh_differences nan, inf, zero; /* on one side only; each pair is in the first class that fits */
    nh_differences zero_sign;
    int64_t rounded; /* not differences: unequal, until the wider float is rounded to the unit */
    /* The rest is about differences in which both values are finite. */
    int64_t histogram[NH_ULP_BUCKETS];
    uint64_t max_ulps;
    nh_element_pair worst; /* the first at max_ulps, valid if that is not 0 */
    long double max_gap;   /* of |a - b| */
    /* Between floats of two dtypes, over the pairs that are finite. */
    long double gap_squares, wider_squares;
} nh_comparison;

nh_comparison nh_comparison_start(nh_dtype a, nh_dtype b);

/* Takes the same block of each tensor. */
void nh_comparison_add(nh_comparison *comparison, nh_blocks *a, nh_blocks *b);

/* The length of a - b over that of the side with more bits. It is a NaN unless they are floats of
 * two dtypes, and that side has a length. */
double nh_comparison_relative_error(const nh_comparison *comparison);

#endif
