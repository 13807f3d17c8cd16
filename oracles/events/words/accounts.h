/* How an element came about that is no event: a true zero, an ordinary value, or a bad one that
 * only passes on what it was given. */
#ifndef NH_EVENTS_WORDS_ACCOUNTS_H
#define NH_EVENTS_WORDS_ACCOUNTS_H

#include "oracles/events/provenance.h"

/* "h[0] is 0: relu(x[0]) = relu(-1), which cuts off a negative". For a link with no cause. */
nh_label nh_link_account(const nh_events *events, const nh_link *link);

#endif
