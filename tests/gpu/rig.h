/* The cuda backend for a test: on the first GPU, or on the double if the program links that. */
#ifndef NH_TESTS_GPU_RIG_H
#define NH_TESTS_GPU_RIG_H

#include "oracles/examine.h"
#include "tests/support/support.h"

/* `suffix` follows the backend's name, as in ",ftz" or ":1". Once open, it is closed with the test.
 */
nh_status nh_gpu_try_open(nh_backend **out, const char *suffix);
nh_backend *nh_gpu_open(const char *suffix);

/* 90 for sm_90. */
int nh_gpu_capability(const nh_backend *backend);

const nh_outcome *nh_gpu_examine(nh_backend *backend, const char *text);

const nh_record *nh_gpu_last_record(const nh_outcome *outcome);

/* The first finding that is no divergence, or "". */
nh_label nh_gpu_complaint(const nh_outcome *outcome);

/* Fails the test on such a finding. */
void nh_gpu_assert_legal(const nh_outcome *outcome, const char *text);

/* Ends the test if it hangs. Opening a backend does this too. */
void nh_gpu_start_watchdog(void);

#endif
