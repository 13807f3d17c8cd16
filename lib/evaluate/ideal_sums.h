/* The ideal run's estimates of sums, where nearly all of its time goes. */
#ifndef NH_EVALUATE_IDEAL_SUMS_H
#define NH_EVALUATE_IDEAL_SUMS_H

#include "lib/evaluate/ideal.h"

/* One element of any sum. */
nh_estimate nh_ideal_sum(const nh_ideal *ideal, const nh_feeds *feeds);

/* Estimates a whole step if it is a sum of several terms, and otherwise returns false. It leaves
 * an infinite error in each element that needs more care. */
bool nh_ideal_quick_sums(nh_ideal *ideal, const nh_operands *in);

#endif
