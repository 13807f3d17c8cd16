/* Why an event happened, in words that can follow "because". */
#ifndef NH_EVENTS_WORDS_REASONS_H
#define NH_EVENTS_WORDS_REASONS_H

#include "oracles/events/events.h"

nh_label nh_event_reason(const nh_events *events, const nh_event *event);

/* An element's value in the ideal run, with enough digits to tell it from the trace's. */
nh_label nh_ideal_label(const nh_events *events, const nh_step *step, int64_t index);

/* Why that element of a gather is undefined. */
nh_label nh_bad_index_label(const nh_trace *trace, const nh_step *step, int64_t index);

#endif
