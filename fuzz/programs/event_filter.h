/* Which programs of a campaign are searched for events. The ideal run would add a third to a small
 * program's time, mostly to find again what is logged already. So a quick test of the trace
 * decides. */
#ifndef NH_FUZZ_PROGRAMS_EVENT_FILTER_H
#define NH_FUZZ_PROGRAMS_EVENT_FILTER_H

#include "lib/evaluate/trace.h"

/* An op's *signs* are its name and dtype, the reference's flags, and whether its result and each
 * operand hold a zero, an Inf or a NaN. Starts zeroed. */
typedef struct {
    uint8_t sightings[1 << 16]; /* by a hash of the signs, up to NH_EVENT_FILTER_SIGHTINGS */
    int64_t programs;
} nh_event_filter;

/* A program is searched if it has signs that were seen fewer times than the first, and so is one in
 * the second of the rest. */
enum { NH_EVENT_FILTER_SIGHTINGS = 8, NH_EVENT_FILTER_PERIOD = 32 };

/* False too if the program is too dear to search. `cost` is the program's. */
bool nh_event_filter_passes(nh_event_filter *event_filter, const nh_trace *trace, double cost);

#endif
