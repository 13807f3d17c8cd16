/* The verdict on one step of a backend's trace, and what explains it. */
#ifndef NH_VERDICTS_JUDGE_H
#define NH_VERDICTS_JUDGE_H

#include "lib/run/runner.h"
#include "oracles/verdicts/elements.h"

/* `runner` made the trace. Its backend is called once more for a step that is wrong, to tell a
 * fault of these values from one of this call. `out` is a finding only if its verdict is worse
 * than skipped. */
nh_status nh_judge(nh_finding *out, const nh_trace *trace, const nh_step *step,
                   const nh_runner *runner, nh_error *err);

nh_label nh_finding_id(const nh_finding *finding, const nh_trace *trace, nh_family family);

#endif
