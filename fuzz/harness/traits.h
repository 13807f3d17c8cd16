/* A call as a row of yes-or-no answers about whatever a library might branch on. */
#ifndef NH_FUZZ_HARNESS_TRAITS_H
#define NH_FUZZ_HARNESS_TRAITS_H

#include "lib/run/trace.h"

/* Rows, columns and terms; each operand; and what any operand has. */
enum { NH_TRAIT_WORDS = 3 + NH_MAX_OPERANDS + 1 };

typedef struct {
    uint64_t words[NH_TRAIT_WORDS];
} nh_traits;

nh_traits nh_traits_of(const nh_step *step, const nh_snapshot *operands);

#endif
