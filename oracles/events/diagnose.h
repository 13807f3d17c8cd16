/* Why an element is bad, for each kind of bad that it did not inherit. */
#ifndef NH_EVENTS_DIAGNOSE_H
#define NH_EVENTS_DIAGNOSE_H

#include "oracles/events/events.h"

typedef struct {
    const nh_trace *trace;
    const nh_step *step;
    bool violated; /* a backend was found wrong in this step */
    int64_t index;
    double value, reference;
    unsigned flags;        /* the reference's, with those of converting the operands */
    nh_feeds feeds;        /* none for an input */
    nh_kinds inherited;    /* from the elements that are responsible */
    nh_causes carried;     /* the births of those that are inner steps' */
    double threshold;      /* of imprecision */
    bool overflows_inside; /* as in departure.h */
} nh_symptoms;

nh_causes nh_diagnose(const nh_symptoms *it, nh_kinds kinds);

/* The events of a number that `dtype` cannot hold, from the flags of its conversion. */
nh_causes nh_conversion_births(unsigned flags, nh_dtype dtype);

/* Whether the element is made of products, each with a zero factor. */
bool nh_has_only_zero_products(const nh_feeds *feeds);

#endif
