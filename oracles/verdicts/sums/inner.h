/* The domain of ranges that lie inside a sum's envelopes, and inside their usual parts.
 *
 * Unless a sum is exact in every order, those reach some share of its *size*, the sum of its terms'
 * magnitudes, to either side of the true value. Flushing only widens them. The sizes of a matrix
 * product's elements are one more product. */
#ifndef NH_ORACLES_VERDICTS_SUMS_INNER_H
#define NH_ORACLES_VERDICTS_SUMS_INNER_H

#include "lib/evaluate/walker.h"
#include "oracles/verdicts/sums/summation.h"

typedef struct {
    nh_domain domain;
    nh_deviations none;
    nh_summation rules;
} nh_inner_domain;

static inline bool nh_has_inner_ranges(const nh_step *step)
{
    return nh_step_op(step)->sum && nh_is_float(step->dtype) && nh_is_float(step->converted[0]) &&
           nh_shape_count(&step->access.terms) > 0;
}

/* It points into itself. */
void nh_inner_domain_init(nh_inner_domain *out, const nh_trace *trace, const nh_step *step,
                          const nh_contract *contract);

#endif
