/* How sharp a pass was: the least relative change of the whole result that would have failed. Each
 * figure here is at least that. Inf is none. */
#ifndef NH_ORACLES_VERDICTS_RESOLUTION_H
#define NH_ORACLES_VERDICTS_RESOLUTION_H

#include "lib/backends/contract.h"
#include "lib/evaluate/trace.h"

/* Completes `*resolution`, which is what replicas have found, or 0 if there were none. The trace
 * needs a composite's operands, and any other step's reference too. */
nh_status nh_find_resolution(double *resolution, const nh_trace *trace, const nh_step *step,
                             const nh_tensor *result, const nh_contract *contract, nh_error *err);

#endif
