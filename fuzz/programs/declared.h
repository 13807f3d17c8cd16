/* Calls of a kernel that its backend declares, on operands that it takes. */
#ifndef NH_FUZZ_PROGRAMS_DECLARED_H
#define NH_FUZZ_PROGRAMS_DECLARED_H

#include "fuzz/programs/plan.h"

nh_instance nh_draw_instance(nh_choice choice, nh_reach reach, nh_random *random);

/* Infinite if the formula refuses those sizes. */
double nh_declared_cost(const nh_step_plan *plan);

nh_status nh_draw_declared_step(nh_program *program, const nh_step_plan *plan, nh_random *random,
                                nh_error *err);

#endif
