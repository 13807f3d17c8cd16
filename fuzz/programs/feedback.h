/* What guides the search. A vendor's library gives no code coverage, so the features are numerical:
 * which op met which dtypes, layouts, sizes and values, with what events and verdicts, and how near
 * its result came to the edge of the envelope. */
#ifndef NH_FUZZ_PROGRAMS_FEEDBACK_H
#define NH_FUZZ_PROGRAMS_FEEDBACK_H

#include "fuzz/programs/scope.h"
#include "oracles/examine.h"

/* The corpus keeps about one program for each, so this bounds it. */
enum { NH_FEATURE_COUNT = 1 << 15 };

/* How far to examine a program: the dearest are only judged. */
nh_depth nh_feedback_depth(const nh_program *program);

/* Sets to 1 the counter of each feature of the last op, which is the one that mutation then
 * changes. The dearest programs have none. */
void nh_feedback(uint8_t counters[NH_FEATURE_COUNT], const nh_outcome *outcome,
                 const nh_scope *scope);

#endif
