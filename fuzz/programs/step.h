/* One try at one random step, with the inputs that it needs. */
#ifndef NH_FUZZ_PROGRAMS_STEP_H
#define NH_FUZZ_PROGRAMS_STEP_H

#include "fuzz/programs/scope.h"
#include "fuzz/programs/sizes.h"

typedef struct {
    nh_op op;
    nh_dtype dtype; /* of the main operand */
} nh_choice;

/* The op's rules may refuse what was drawn, and the step may pass the scope. The caller then takes
 * the program back to where it was. */
nh_status nh_draw_step(const nh_step **out, nh_program *program, nh_choice choice,
                       const nh_scope *scope, nh_reach reach, nh_random *random, nh_error *err);

#endif
