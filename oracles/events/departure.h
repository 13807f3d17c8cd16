/* How a backend came by a value that the reference does not have, as far as the trace shows. */
#ifndef NH_EVENTS_DEPARTURE_H
#define NH_EVENTS_DEPARTURE_H

#include "lib/evaluate/trace.h"

typedef enum {
    NH_DEPARTS_SOMEHOW,
    NH_FLUSHES_RESULT,  /* a subnormal became zero on the way out */
    NH_FLUSHES_OPERAND, /* or on the way in */
    NH_NARROWS_OPERAND, /* a scalar was rounded to the result's dtype, which lost it */
} nh_departure_way;

typedef struct {
    nh_departure_way way;
    nh_number operand; /* for the last two: as the step was given it */
    double taken;      /* and as the backend took it */
} nh_departure;

/* Whether a backend's value is of another class than the reference's (NaN, Inf, zero or other), or
 * off by more than a relative `threshold`. */
bool nh_departs(double value, double reference, double threshold);

nh_departure nh_departure_of(const nh_feeds *feeds, double value, double reference);

/* Whether a step is a composite with an intermediate beyond the dtype that kernels work in. */
bool nh_overflows_inside(const nh_trace *trace, const nh_step *step);

#endif
