/* Which of the elements that feed a bad element are responsible for it. A chain is made of these.
 */
#ifndef NH_EVENTS_BLAME_H
#define NH_EVENTS_BLAME_H

#include "oracles/events/events.h"
#include "oracles/events/feed.h"

typedef struct {
    const nh_events *events;
    nh_feeds feeds;
    int64_t element;
    double value;
    nh_kinds fed; /* the kinds of all that feed it, responsible or not, up to a contagious one */
    bool is_fed_by_influence;
    nh_feed_cursor at;
} nh_blame;

/* The element's own kinds must be known, and its step must compute.
 *     for (nh_blame blame = nh_blame_of(events, in, index); nh_blame_next(&blame);)
 *         use(blame.at.element); */
nh_blame nh_blame_of(const nh_events *events, const nh_operands *in, int64_t index);
bool nh_blame_next(nh_blame *blame);

#endif
