/* Of all the elements that feed one, those that explain it best. */
#ifndef NH_EVENTS_LEADS_H
#define NH_EVENTS_LEADS_H

#include "oracles/events/events.h"

/* Why a lead is worth following, from the weakest reason up. */
typedef enum {
    NH_NO_LEAD,
    NH_IS_LARGEST,  /* it makes up most of a value that is not bad */
    NH_WAS_ROUNDED, /* it is not bad, but its rounding error is what a cancellation left */
    NH_IS_ZERO,     /* a true zero that made a zero, or met a pole */
    NH_IS_TO_BLAME, /* it is on the chain */
} nh_interest;

typedef struct {
    int64_t element;
    nh_interest interest;
    double weight; /* among leads of one interest */
    int operand;   /* and the term: where it feeds its step */
    int64_t term;
} nh_lead;

/* The second, if any, is another operand's. */
typedef struct {
    nh_lead first, second;
} nh_leads;

/* They lie outside any built-in composite, whose steps are passed through. */
nh_leads nh_leads_of(const nh_events *events, int64_t element);

/* The feed that brought an element most of its rounding error, unless that is its own. */
nh_lead nh_rounding_lead(const nh_events *events, int64_t element);

#endif
