/* Steps of the ops whose rows have a sample. That gives a call's shapes and attributes, and the
 * operands then get values as any other op's do. */
#ifndef NH_FUZZ_PROGRAMS_SAMPLED_H
#define NH_FUZZ_PROGRAMS_SAMPLED_H

#include "fuzz/programs/plan.h"

/* `earlier` may be NULL, or a result that the step should read if it can. */
void nh_plan_sampled_step(nh_step_plan *plan, const nh_step *earlier, nh_reach reach,
                          nh_random *random, nh_arena *arena);

nh_status nh_draw_sampled_step(nh_program *program, const nh_step_plan *plan, nh_random *random,
                               nh_error *err);

#endif
