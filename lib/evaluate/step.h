/* The reference's result of one step, in its place in a trace. */
#ifndef NH_EVALUATE_STEP_H
#define NH_EVALUATE_STEP_H

#include "lib/evaluate/trace.h"

/* The steps before it have theirs. Counts the elements that it leaves undefined. */
nh_status nh_compute_step(int64_t *undefined, nh_trace *trace, const nh_step *step, nh_error *err);

/* The value that `step` has after the last step of a program that is still being built. */
nh_status nh_compute_so_far(nh_snapshot *out, const nh_program *program, const nh_step *step,
                            nh_arena *arena, nh_error *err);

#endif
