/* A control experiment. One fault has many faces: a term that is left out also loses a NaN, or a
 * subnormal. The same call on ordinary values shows the fault by itself, or shows that it lies in
 * the values. */
#ifndef NH_VERDICTS_CONTROL_H
#define NH_VERDICTS_CONTROL_H

#include "lib/base/random.h"
#include "lib/run/runner.h"

/* Runs `step` again with the same shapes, strides and ordinary scalars, on other values. It is the
 * last step of `out`'s program. Memory is `trace`'s arena's. */
nh_status nh_control_run(nh_trace *out, const nh_trace *trace, const nh_step *step,
                         const nh_runner *runner, nh_random *random, nh_error *err);

#endif
