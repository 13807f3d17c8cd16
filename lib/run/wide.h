/* Single elements of the ideal run in MPFR, each with only the elements that it depends on. */
#ifndef NH_RUN_WIDE_H
#define NH_RUN_WIDE_H

#include "lib/run/trace.h"

/* The value lies within `radius` of `centre`. One that might be zero is zero, with radius 0. */
typedef struct {
    mpfr_t centre, radius;
} nh_ball;

typedef struct {
    const nh_trace *trace;
    mpfr_prec_t precision;
    nh_ball **balls; /* by element, from the first use on */
    nh_operands in;  /* of the step last worked on */
    int64_t *pending;
    int64_t pending_count, pending_capacity;
} nh_wide;

nh_wide nh_wide_start(const nh_trace *trace);
nh_status nh_wide_evaluate(const nh_ball **out, nh_wide *wide, int64_t element, nh_error *err);

/* Whether the ideal run takes an element as given, and does not compute it. */
bool nh_wide_is_given(nh_number *out, const nh_trace *trace, const nh_step *step, int64_t index);

#endif
