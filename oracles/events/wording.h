/* Events in words. */
#ifndef NH_EVENTS_WORDING_H
#define NH_EVENTS_WORDING_H

#include "oracles/events/events.h"
#include "oracles/events/words/names.h"

/* "NaN first appears in step[0]: 0 / 0" */
nh_label nh_event_title(const nh_events *events, const nh_event *event);

/* "den[0] is 0 because 1e-08 underflows f16 (smallest value 6.0e-08)" */
nh_label nh_event_sentence(const nh_events *events, const nh_event *event);

/* "f16[3]: 1 NaN, 1 Inf" */
nh_label nh_step_census(const nh_events *events, const nh_step *step);

#endif
