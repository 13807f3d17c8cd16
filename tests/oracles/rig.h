/* Backends for the suites that judge: the test BLAS, and drivers of a test's own. */
#ifndef NH_TESTS_ORACLES_RIG_H
#define NH_TESTS_ORACLES_RIG_H

#include "oracles/examine.h"
#include "tests/support/support.h"

/* `name` is a backend's, where "blas:FORM.so" is that form of the test BLAS, with `habits`. With a
 * `driver`, that replaces the backend's own once it is open, and so inherits its contract. Each
 * test has a process of its own, and so may open one. */
nh_backend *nh_rig_open(const char *name, const char *habits, const nh_driver *driver);

const nh_outcome *nh_rig_examine(const nh_program *program, nh_backend *backend);

/* The ID of the outcome's first finding with that verdict, or "". */
nh_label nh_rig_finding(const nh_outcome *outcome, nh_verdict verdict);

#endif
