/* The ideal run's estimates of sums. */
#ifndef NH_EVALUATE_IDEAL_SUMS_H
#define NH_EVALUATE_IDEAL_SUMS_H

#include "lib/evaluate/ideal.h"

/* Applies the scales, the addend and the finish to the total of the terms. */
nh_estimate nh_ideal_finish_sum(const nh_ideal *ideal, const nh_feeds *feeds, nh_estimate total);

/* One element of any sum. */
nh_estimate nh_ideal_sum(const nh_ideal *ideal, const nh_feeds *feeds);

/* Estimates a whole step if it is a sum of several terms, and otherwise returns false. It leaves
 * an infinite error in each element that needs more care. */
bool nh_ideal_quick_sums(nh_ideal *ideal, const nh_operands *in);

#endif
