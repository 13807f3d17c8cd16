/* What guides the search. A vendor's library gives no code coverage, so the features are numerical:
 * which op met which dtypes, layouts, sizes and values, and with what events and verdicts. */
#ifndef NH_FUZZ_PROGRAMS_FEEDBACK_H
#define NH_FUZZ_PROGRAMS_FEEDBACK_H

#include "oracles/examine.h"

/* The corpus keeps about one program for each, so this bounds it. */
enum { NH_FEATURE_COUNT = 1 << 13 };

/* Sets the counter of each feature that the outcome has. */
void nh_feedback(uint8_t counters[NH_FEATURE_COUNT], const nh_outcome *outcome);

#endif
