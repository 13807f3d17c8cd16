/* The features of a call, as bits, for matching it against calls that crashed. They are whatever a
 * library might branch on. */
#ifndef NH_FUZZ_HARNESS_CALL_FEATURES_H
#define NH_FUZZ_HARNESS_CALL_FEATURES_H

#include "lib/evaluate/trace.h"

/* Rows, columns and terms; each operand; and what any operand has. */
enum { NH_FEATURE_WORDS = 3 + NH_MAX_OPERANDS + 1 };

typedef struct {
    uint64_t words[NH_FEATURE_WORDS];
} nh_call_features;

nh_call_features nh_call_features_of(const nh_step *step, const nh_snapshot *operands);

#endif
