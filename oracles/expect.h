/* Whether a case's `expect` lines hold. */
#ifndef NH_ORACLES_EXPECT_H
#define NH_ORACLES_EXPECT_H

#include "lib/case/case.h"
#include "oracles/events/events.h"

typedef struct {
    bool holds;
    bool is_idle;   /* it is about a backend that ran none of the steps behind it */
    nh_error found; /* if it does not: what was found instead */
} nh_expectation_result;

nh_status nh_expectation_check(nh_expectation_result *out, const nh_expectation *expectation,
                               const nh_events *events, nh_error *err);

#endif
