/* Runs small steps ahead of their turn, for a backend that pays for each round trip to a device.
 * Only a step whose operands are already final goes ahead, so it has the inputs that it would have
 * had in its turn, which is when it is inspected and judged. */
#ifndef NH_RUN_AHEAD_H
#define NH_RUN_AHEAD_H

#include "lib/run/runner.h"

/* If later steps can share a round trip with `step`, whose turn it is, runs them all and sets
 * `early` in their records. */
nh_status nh_run_ahead(nh_trace *trace, const nh_step *step, const nh_runner *runner,
                       nh_error *err);

/* Stands in for the driver's `run`, on the same step staged anew. */
nh_status nh_early_replay(const nh_early *early, nh_backend *backend, const nh_call *call,
                          nh_error *err);

#endif
