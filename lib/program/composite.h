/* A composite is defined once, in terms of other ops (lib/ops). Its definition goes into the
 * program ahead of it, as inner steps. Chains run through them, as do the ranges that make its
 * envelope, and no case or report shows them.
 *
 * Where it rounds floats it is *widened*: those steps are in f64, and the reference is their ideal
 * value, rounded once. Otherwise they keep its dtype. */
#ifndef NH_PROGRAM_COMPOSITE_H
#define NH_PROGRAM_COMPOSITE_H

#include "lib/program/program.h"

/* Appends the inner steps of `draft`, sets its `result_count`, and gives the body of each result.
 */
nh_status nh_composite_expand(const nh_step *const **bodies, nh_step *draft, nh_program *program,
                              nh_error *err);

/* Of a built-in composite that has its body, and the dtype that its rule gives. */
nh_dtype nh_composite_result_dtype(const nh_step *step);

/* A definition being written. After a failure every function that takes it does nothing and returns
 * NULL, so a definition reads as its formula. */
struct nh_body {
    nh_program *program;
    const nh_step *composite; /* its operands and arguments */
    nh_status status;
    nh_error *err;
    nh_dtype dtype; /* of its steps */
    bool may_store; /* the hint that each new step gets */
    /* A definition of several results sets these, and returns the first. */
    const nh_step **results;
    int result_count;
};

const nh_step *nh_body_add(nh_body *body, nh_step draft);

const nh_step *nh_body_cast(nh_body *body, const nh_step *step, nh_dtype dtype);

#endif
