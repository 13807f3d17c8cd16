/* The best of the terms of each element of a pick's tile. */
#ifndef NH_EVALUATE_PICKS_H
#define NH_EVALUATE_PICKS_H

#include "lib/evaluate/terms.h"

typedef struct {
    bool are_exact;
    unsigned flags; /* of all of them together */
} nh_picked;

/* Fills `out` with the best of the terms' first doubles, or of their second where they have them,
 * times the pick's sign and as magnitudes if it takes those. `positions` may be NULL; otherwise it
 * gets the number of the first best term. Returns what the terms are like. */
nh_picked nh_pick_best(double *out, double *positions, nh_walker *walker, const nh_node *node,
                       bool of_second);

#endif
