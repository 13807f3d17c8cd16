/* Small calls that get a backend's slow start out of the way, before a step is timed. */
#ifndef NH_WORKER_WARM_UP_H
#define NH_WORKER_WARM_UP_H

#include "lib/run/runner.h"

/* Runs some op other than the step's, which a fault of the step's routine cannot hold up. */
nh_status nh_warm_up_backend(const nh_runner *runner, const nh_step *step, nh_arena *arena,
                             nh_error *err);

/* Runs the step's own op on ones, with no dimension above 2. */
nh_status nh_warm_up_routine(const nh_runner *runner, const nh_step *step, nh_arena *arena,
                             nh_error *err);

#endif
