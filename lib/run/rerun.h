/* More calls of a step that a backend has answered, for the faults that one call cannot show. */
#ifndef NH_RUN_RERUN_H
#define NH_RUN_RERUN_H

#include "lib/run/runner.h"

/* Fills the record's `rerun`. A backend that works in place gets the step with its arrays against a
 * fence, on each side in turn. Then any backend gets the decoys, and the step again at the
 * addresses of its first call, since a result may legally vary with alignment. */
nh_status nh_rerun_step(nh_trace *trace, const nh_step *step, const nh_runner *runner,
                        nh_error *err);

#endif
