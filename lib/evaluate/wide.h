/* Single elements of the ideal run in MPFR, each with only the elements that it depends on. */
#ifndef NH_EVALUATE_WIDE_H
#define NH_EVALUATE_WIDE_H

#include "lib/evaluate/trace.h"

/* The value lies within `radius` of `centre`.  */
typedef struct {
    mpfr_t centre, radius;
    bool may_hide_zero; /* it, or a value that it came from, cannot be told from zero yet */
} nh_ball;

typedef struct {
    const nh_trace *trace;
    mpfr_prec_t precision;
    const nh_step *composite; /* NULL when all of the program is meant */
    int64_t first, count;     /* the elements that are */
    nh_ball ***pages;         /* of those, each from its first use on */
    nh_operands in;           /* of the step last worked on */
    int64_t *pending;
    int64_t pending_count, pending_capacity;
} nh_wide;

/* In the whole program's run, a value that might be zero is zero, with radius 0. */
nh_wide nh_wide_of_program(const nh_trace *trace);

/* Only the inner steps, from the operands as the trace has them. Each needs its snapshots, though
 * those of other inner steps need no values. */
nh_wide nh_wide_of_composite(const nh_trace *trace, const nh_step *composite,
                             mpfr_prec_t precision);

nh_status nh_wide_evaluate(const nh_ball **out, nh_wide *wide, int64_t element, nh_error *err);

/* Whether the ideal run takes an element as given, and does not compute it. */
bool nh_wide_is_given(nh_number *out, const nh_wide *wide, const nh_step *step, int64_t index);

/* Whether it computes all of a step's elements but the undefined ones. */
bool nh_wide_computes(const nh_wide *wide, const nh_step *step);

#endif
