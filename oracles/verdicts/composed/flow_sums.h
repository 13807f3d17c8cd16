/* What the two ways to a sum's ranges share: by loops, and one element at a time. */
#ifndef NH_ORACLES_VERDICTS_COMPOSED_FLOW_SUMS_H
#define NH_ORACLES_VERDICTS_COMPOSED_FLOW_SUMS_H

#include "oracles/verdicts/composed/flow.h"

/* In roundings to f32, which have 24 bits. A tensor core truncates, so a term may lose four of
 * them, and one for fp8 keeps only 14 bits; sums/summation.c has the argument for both. */
enum { NH_PER_TERM_ON_A_CORE = 4, NH_PER_FP8_TERM = NH_PER_TERM_ON_A_CORE << (24 - 14) };

/* The most roundings that one of `count` terms can meet. */
long double nh_flow_roundings(const nh_flow *flow, int64_t count);

/* How many partial sums a usual kernel keeps in a half type. */
int64_t nh_flow_stored_sums(const nh_flow *flow, int64_t count);

/* How many sums like this one a kernel may take as one, whose partial sums overflow sooner. */
double nh_flow_sums_joined(const nh_flow *flow, int64_t count);

/* What each factor of a matrix product may lose, however small it is. */
long double nh_flow_factor_loss(const nh_flow *flow, long double roundings);

/* A larger factor may overflow once a scale is folded into it. */
double nh_flow_largest_factor(const nh_flow *flow);

/* The share of its terms' ranges that a sum of `count` of them has. Where only the rounding of the
 * terms themselves is asked for, their errors add as independent ones do, with the root of their
 * number. */
static inline double nh_flow_spread(const nh_flow *flow, int64_t count)
{
    const double share = flow->contract->most_roundings / sqrt((double)count);
    return share > 0 && share < 1 ? share : 1;
}

static inline double nh_flow_smallest_kept(const nh_flow *flow, const nh_format *format)
{
    return flow->contract->flushes ? nh_format_min_normal(format) : nh_format_min_subnormal(format);
}

/* flow_loops.c: fills the tile, but for the elements that it marks NH_IS_UNUSUAL. */
void nh_flow_sum_by_loops(nh_tile *out, nh_walker *walker, const nh_node *node,
                          const nh_flow *flow);

/* flow_quantised.c: the roundings that one of a quantised product's terms meets, and those that its
 * total meets beside them, which are none for any other sum. */
long double nh_quantised_roundings(const nh_flow *flow, int64_t count);
double nh_quantised_lean(const nh_flow *flow);

/* flow_transforms.c: for a convolution, as the `prepare` and `treat` of flow.h. */
nh_status nh_flow_prepare_transforms(nh_flow *flow, nh_error *err);
bool nh_flow_treat_transformed(nh_tile *inputs, const nh_flow *flow);

#endif
