/* What the element at a feed cursor is to the result that it feeds. */
#ifndef NH_EVENTS_FEED_H
#define NH_EVENTS_FEED_H

#include "lib/evaluate/trace.h"

/* Its value in the trace, as it was stored. */
double nh_feed_value(const nh_trace *trace, const nh_feeds *feeds, const nh_feed_cursor *at);

/* What it is multiplied by in its term of a sum; 1 in any other op. */
double nh_feed_partner(const nh_feeds *feeds, const nh_feed_cursor *at);

/* The size of what it adds to a sum. A scale or a cofactor adds nothing itself. */
double nh_feed_size(const nh_trace *trace, const nh_feeds *feeds, const nh_feed_cursor *at);

/* Whether it is a number in a statement, or in a composite's definition. */
bool nh_feed_is_constant(const nh_feeds *feeds, const nh_feed_cursor *at);

/* Whether it is the condition of a where. */
bool nh_feed_is_condition(const nh_feeds *feeds, const nh_feed_cursor *at);

#endif
