/* The verdict on what more calls of a step showed. */
#ifndef NH_VERDICTS_RERUN_H
#define NH_VERDICTS_RERUN_H

#include "oracles/verdicts/judge.h"

/* Takes nh_judge's finding for a step, and replaces it if the step's reruns tell more. */
nh_status nh_judge_reruns(nh_finding *finding, nh_trace *trace, const nh_runner *runner,
                          nh_error *err);

#endif
