/* A large composite's ranges cost as much as its reference. A result that lies inside the narrowest
 * of them, and that replicas pass, is right whatever the reference is, so only a result that does
 * not needs both. */
#ifndef NH_ORACLES_VERDICTS_INSIDE_H
#define NH_ORACLES_VERDICTS_INSIDE_H

#include "lib/backends/contract.h"
#include "lib/evaluate/trace.h"

/* Whether that is likely to save time. */
bool nh_is_worth_ranges_first(const nh_program *program, const nh_step *step,
                              const nh_contract *contract);

/* The trace needs only its inputs. The resolution is set only of a result that is inside. */
nh_status nh_is_inside_ranges(bool *out, double *resolution, nh_trace *trace, const nh_step *step,
                              const nh_tensor *result, const nh_contract *contract, nh_error *err);

#endif
