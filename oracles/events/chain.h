/* Chains: from a bad element back through the elements responsible for it. A chain does not stop
 * at a birth, so its root is often a finite number. */
#ifndef NH_EVENTS_CHAIN_H
#define NH_EVENTS_CHAIN_H

#include "oracles/events/events.h"

typedef struct {
    int64_t *elements; /* nearest first */
    int64_t count;
} nh_chain;

/* The bad elements of `start`, and all that lie on their chains. */
nh_status nh_chain_from(nh_chain *out, const nh_events *events, const nh_snapshot *start,
                        nh_error *err);

/* Where a birth took place that was carried out of a composite. Either may be the element itself.
 */
typedef struct {
    int64_t innermost;
    int64_t visible; /* the innermost that no built-in composite hides */
} nh_birthplace;

nh_birthplace nh_birthplace_of(const nh_events *events, int64_t element, nh_cause cause);

/* The births at an element that are worth telling: not a wrap beside the zero that it made, nor one
 * that a step of a user's formula only carries out to the fused op. */
nh_causes nh_births_to_tell(const nh_events *events, int64_t element);

/* The next birth on one way back from an element, or -1 at the root. */
int64_t nh_chain_previous_birth(const nh_events *events, int64_t element);

#endif
