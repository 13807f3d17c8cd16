/* A harness whose orders have a case searches that case's inputs, and generates no programs.
 *
 * The further orders are {"case": {"source", "folder", "memory_cap"}, "seed"}. The point being run
 * lies in the shared memory, after the nh_harness_state. The harness sends {"nearest"} in place of
 * a ledger, and {"candidate": an ID, "is_event"}, which is answered with {"settled", "fails"}. */
#ifndef NH_FUZZ_HARNESS_SEEKER_H
#define NH_FUZZ_HARNESS_SEEKER_H

#include "fuzz/harness/liaison.h"

/* `backend` is NULL for the reference. It returns only on a failure, and else ends the process. */
nh_status nh_seek(nh_liaison *liaison, nh_backend *backend, nh_error *err);

static inline double *nh_shared_point(nh_harness_state *state)
{
    return (double *)(state + 1);
}

#endif
