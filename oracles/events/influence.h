/* Finite elements that a NaN, an Inf or a wrap has decided; see nh_influence. */
#ifndef NH_EVENTS_INFLUENCE_H
#define NH_EVENTS_INFLUENCE_H

#include "oracles/events/events.h"

/* What the element at a cursor does to the finite `result` that it feeds. */
nh_influence nh_influence_from(const nh_events *events, const nh_feeds *feeds,
                               const nh_feed_cursor *at, double result);

/* Of a step that computes, once its kinds are known. */
void nh_find_influences(nh_events *events, const nh_operands *in);

#endif
