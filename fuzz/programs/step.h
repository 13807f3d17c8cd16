/* One random step, with the inputs that it needs. */
#ifndef NH_FUZZ_PROGRAMS_STEP_H
#define NH_FUZZ_PROGRAMS_STEP_H

#include "fuzz/programs/plan.h"
#include "fuzz/programs/scope.h"

/* Draws what the plan leaves open. The op's rules may refuse that, and the step may pass the scope.
 * The caller then takes the program back to where it was. */
nh_status nh_draw_step(nh_program *program, const nh_step_plan *plan, const nh_scope *scope,
                       nh_random *random, nh_error *err);

#endif
