/* Lays a step's operands out for a backend, with their own strides and poison all around them,
 * and afterwards looks for what the backend should have left alone. */
#ifndef NH_RUN_STAGE_H
#define NH_RUN_STAGE_H

#include "lib/backends/backend.h"
#include "lib/evaluate/trace.h"

nh_status nh_stage_call(nh_call *call, nh_stage *stage, const nh_step *step,
                        const nh_snapshot *operands, nh_error *err);

/* With `filling` in every float tensor, and a plain number in the other operands. */
nh_status nh_stage_decoy(nh_call *call, nh_stage *stage, const nh_step *step, double filling,
                         nh_error *err);

/* A copy of the call's result, which outlives the next call. */
nh_status nh_stage_result(nh_tensor *out, const nh_call *call, nh_arena *arena, nh_error *err);

/* Also restores the floating-point modes, so it comes before any arithmetic after a call. */
nh_fault nh_stage_inspect(nh_label *detail, nh_backend *backend, const nh_call *call);

/* Whether an element of a backend's result still has the bits that were put there beforehand. */
bool nh_stage_left_unwritten(const nh_tensor *result, int64_t index);

#endif
