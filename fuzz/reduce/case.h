/* Reducing a user's case: choosing what in it to keep, and the record of the result. */
#ifndef NH_FUZZ_REDUCE_CASE_H
#define NH_FUZZ_REDUCE_CASE_H

#include <signal.h>

#include "oracles/worker_pool.h"

typedef struct {
    const char *path;    /* of the case, or NULL, and */
    const char *text;    /* the case itself */
    const char *finding; /* the ID to keep; NULL takes the worst finding, or else the lead event */
    const char *tensors; /* as in nh_goal_reduce */
    double seconds;      /* may be infinite */
    const volatile sig_atomic_t *is_interrupted; /* the best so far is then the result */
} nh_reduction;

/* The record is that of `nanhound reduce --json`. It is made even if the case has an `error`, and
 * docs/formats.md describes it. */
json_t *nh_case_reduce(const nh_reduction *task, nh_worker_pool *pool, nh_gate *gate);

#endif
