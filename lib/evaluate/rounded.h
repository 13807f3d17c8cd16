/* The domain of the reference: each step exact and rounded once, as in lib/reference. Vector loops
 * estimate each element with a bound on the error, and round those that the bound decides. The few
 * others go to the exact code, so the bits and the flags are the same. */
#ifndef NH_EVALUATE_ROUNDED_H
#define NH_EVALUATE_ROUNDED_H

#include "lib/evaluate/walker.h"

/* For the steps from `first_step` on that the trace has no result of. */
nh_domain nh_rounded_domain(const nh_trace *trace, int first_step);

/* Its parts. */
void nh_round_sums(nh_tile *out, nh_walker *walker, const nh_node *node);
void nh_round_picks(nh_tile *out, nh_walker *walker, const nh_node *node);

/* Gives each element that is marked NH_UNDECIDED of a reduction's tile to the exact code. */
void nh_round_reductions_exactly(nh_tile *out, nh_walker *walker, const nh_node *node);

/* Sets an element to what the exact code gave. */
void nh_rounded_set(nh_tile *out, int i, nh_walker *walker, nh_dtype dtype, nh_flagged element);

/* Marks every element NH_UNDECIDED. */
void nh_rounded_doubt_all(nh_tile *out);

/* Marks those that are no value of an integer dtype, or may not be exact. */
void nh_rounded_check_integers(nh_tile *out, nh_dtype dtype);

#endif
