/* The provenance of any element, bad or not: one way back from it to an input or a write, with a
 * side branch wherever a second operand is at fault too. `run --why` tells it. */
#ifndef NH_EVENTS_PROVENANCE_H
#define NH_EVENTS_PROVENANCE_H

#include "oracles/events/leads.h"

typedef struct {
    const nh_step *step;
    int64_t index;
    nh_interest interest; /* why it is told */
    nh_leads leads;       /* the first is to the next link at its depth */
    int depth;            /* a side branch is one deeper, and follows the link that it explains */
} nh_link;

typedef struct {
    nh_link *links;
    int64_t count;
} nh_provenance;

nh_status nh_provenance_of(nh_provenance *out, const nh_events *events, int64_t element,
                           nh_error *err);

/* What lies behind the root of a chain and is no event: where a true zero came from that met a
 * pole, or where the rounding happened that a cancellation laid bare. Returns how many links. */
enum { NH_MOST_BACKGROUND = 2 };
int nh_provenance_background(nh_link out[NH_MOST_BACKGROUND], const nh_events *events,
                             int64_t root);

/* The index of the element most worth explaining: the first of the gravest kind, else the first
 * zero, else the first. */
int64_t nh_provenance_subject(const nh_events *events, const nh_snapshot *tensor);

/* Whether a narrow dtype makes a typed number read differently, as 0.999 becomes 1 in bf16. */
bool nh_reads_otherwise(nh_number typed, nh_dtype dtype);

#endif
