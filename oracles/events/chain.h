/* Chains: from a bad element back through the elements responsible for it. A chain does not stop
 * at a birth, so its root is often a finite number. */
#ifndef NH_EVENTS_CHAIN_H
#define NH_EVENTS_CHAIN_H

#include "oracles/events/events.h"

/* Sets `on_chain`, by element, for all that lie on a chain from those where it is already set. */
void nh_chain_spread(bool *on_chain, const nh_events *events);

/* The next birth on one way back from an element, or -1 at the root. */
int64_t nh_chain_previous_birth(const nh_events *events, int64_t element);

#endif
