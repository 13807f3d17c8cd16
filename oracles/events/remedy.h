/* What to do about an event. A remedy counts as tried only after a rerun with it applied. */
#ifndef NH_EVENTS_REMEDY_H
#define NH_EVENTS_REMEDY_H

#include "oracles/events/events.h"

typedef struct {
    nh_label text;
    bool tried;
} nh_remedy;

/* A wider dtype where the event's chain has its root, if the reference shows that to cure it, and
 * otherwise the usual advice for the root's cause. */
nh_remedy nh_remedy_find(const nh_events *events, const nh_event *event);

#endif
