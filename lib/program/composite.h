/* A composite is defined once, in terms of other ops. Its definition goes into the program ahead of
 * it, as inner steps in f64. The reference is their ideal value, rounded once, and chains run
 * through them, as do the ranges that make its envelope. No backend runs them, and no case or
 * report shows them. */
#ifndef NH_PROGRAM_COMPOSITE_H
#define NH_PROGRAM_COMPOSITE_H

#include "lib/program/program.h"

/* Appends the inner steps of `draft`, sets its `result_count`, and gives the body of each result.
 */
nh_status nh_composite_expand(const nh_step *const **bodies, nh_step *draft, nh_program *program,
                              nh_error *err);

/* A definition being written. After a failure every function below does nothing and returns NULL,
 * so a definition reads as its formula. */
struct nh_body {
    nh_program *program;
    const nh_step *composite; /* its operands and arguments */
    nh_status status;
    nh_error *err;
    /* A definition of several results sets these, and returns the first. */
    const nh_step *const *results;
    int result_count;
};

const nh_step *nh_body_add(nh_body *body, nh_step draft);

/* `b` is NULL for an op of one operand. */
const nh_step *nh_body_apply(nh_body *body, nh_op op, const nh_step *a, const nh_step *b);

/* A 0-d f64 tensor. */
const nh_step *nh_body_constant(nh_body *body, double value);

/* Fails the definition with a shape error. */
#define nh_body_refuse(body, ...)                                                                  \
    ((body)->status = nh_fail((body)->err, NH_BAD_SHAPE, __VA_ARGS__), (const nh_step *)NULL)

#endif
