/* How far from the exact sum of its finite terms an implementation can land. */
#ifndef NH_VERDICTS_SUMS_BOUND_H
#define NH_VERDICTS_SUMS_BOUND_H

#include "oracles/verdicts/sums/terms.h"

/* Of the sum in the accumulator, before a mean divides it or a norm takes its root. */
typedef struct {
    long double low, high; /* exact, with the factors moved as far as they can be */
    long double rounding;  /* the most that rounding can add to that */
    long double underflow; /* and underflow */
    long double growth;    /* of a partial sum's magnitude, through rounding */
    long double additions; /* how many of a term's roundings come from adding */
    long double others;    /* and how many do not */
    bool is_unbounded;
} nh_sum_bound;

nh_sum_bound nh_sum_bound_of(const nh_summation *rules, const nh_terms *terms,
                             const nh_terms *addend);

/* Whether no square of a norm may leave the accumulator's range. */
static inline bool nh_sum_is_scaled(const nh_summation *rules)
{
    return rules->sum->finish == NH_FINISH_ROOT && rules->contract->scales_norms;
}

#endif
