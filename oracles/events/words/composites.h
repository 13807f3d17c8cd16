/* What went wrong inside a composite, in the terms of someone who calls it. */
#ifndef NH_EVENTS_WORDS_COMPOSITES_H
#define NH_EVENTS_WORDS_COMPOSITES_H

#include "oracles/events/events.h"

/* For an event of a composite whose cause is one operation, such as inf - inf. */
nh_label nh_composite_reason(const nh_events *events, const nh_event *event);

/* An event of a fused op as it was born, at a step of the user's formula; or else itself. */
nh_event nh_formula_birth(const nh_events *events, const nh_event *event);

/* Advice that suits the event better than its cause's usual remedy, or NULL. */
const char *nh_composite_advice(const nh_events *events, const nh_event *event);

#endif
