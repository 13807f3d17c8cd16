/* All that decides a step's cost, drawn before anything is built. */
#ifndef NH_FUZZ_PROGRAMS_PLAN_H
#define NH_FUZZ_PROGRAMS_PLAN_H

#include "fuzz/programs/distribution.h"
#include "fuzz/programs/signature.h"
#include "lib/backends/declared/declaration.h"

typedef struct {
    nh_op op;
    nh_dtype dtype;                    /* of the main operand */
    const nh_declaration *declaration; /* of a user's kernel, or NULL */
} nh_choice;

typedef struct {
    nh_choice choice;
    nh_theme theme;
    const nh_signature *signature;
    nh_axes axes;
    nh_shape batch;
    const nh_step *earlier; /* the result that is the main operand, or NULL for a new input */
    nh_instance instance;   /* of a declared kernel, in place of the four above */
    /* Of an op that has a sample, in place of its signature and sizes. It has no steps if the draw
     * was refused. */
    nh_program sample;
} nh_step_plan;

/* For a step to follow those of `program`, in whose arena it may lie. */
nh_step_plan nh_plan_step(nh_choice choice, const nh_program *program, nh_reach reach,
                          nh_random *random);

double nh_plan_cost(const nh_step_plan *plan);

#endif
