/* The arithmetic that a contract gives one step's sums: alpha * (the sum of a * b) + beta * c, in
 * any order, fused or not, with alpha applied to either factor or to any partial sum. */
#ifndef NH_VERDICTS_SUMS_SUMMATION_H
#define NH_VERDICTS_SUMS_SUMMATION_H

#include "lib/backends/contract.h"
#include "lib/reference/operands.h"
#include "oracles/verdicts/deviations.h"

/* What may happen to a factor before it is multiplied. */
typedef struct {
    nh_format cut; /* it may be rounded to this, in either direction, if `is_cut` */
    bool is_cut;
    double flushed_below; /* 0 if subnormals are kept */
    double aligned_from;  /* a tensor core aligns a smaller factor as if it were this */
} nh_treatment;

typedef struct {
    const nh_contract *contract;
    const nh_deviations *deviations;
    const nh_sum *sum;
    nh_treatment factors[2], addend[2]; /* of a and b, and of c and beta */
    nh_format scalars;                  /* alpha and beta may be narrowed to this */
    nh_format accumulator; /* the least precision and range in which a partial sum may be kept */
    bool is_product;
    bool has_narrow_factors; /* of a product: they could go to a tensor core */
    bool truncates;
    long double unit; /* the relative error that each term can bring */
    long double tiny; /* what one operation may lose to underflow */
    double alpha, beta;
} nh_summation;

nh_summation nh_summation_of(const nh_feeds *feeds, const nh_contract *contract,
                             const nh_deviations *deviations);

#endif
