/* A harness whose orders have a case searches that case's inputs, and generates no programs.
 *
 * The further orders are {"case": {"source", "folder", "memory_cap"}, "seed"}. The point being run
 * lies in the shared memory, after the nh_harness_state. The harness sends {"nearest"} in place of
 * statistics, and {"candidate": an ID, "record"}, without the record for an event, which is
 * answered with {"settled", "fails"}.
 */
#ifndef NH_FUZZ_HARNESS_INPUT_SEARCH_H
#define NH_FUZZ_HARNESS_INPUT_SEARCH_H

#include "fuzz/harness/supervisor_link.h"

/* `backend` is NULL for the reference. It returns only on a failure, and else ends the process. */
nh_status nh_search_inputs(nh_supervisor_link *supervisor, nh_backend *backend, nh_error *err);

static inline double *nh_shared_point(nh_harness_state *state)
{
    return (double *)(state + 1);
}

#endif
