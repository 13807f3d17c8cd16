/* A smaller program with the same property: fewer steps, smaller shapes, plainer values. */
#ifndef NH_FUZZ_REDUCE_REDUCE_H
#define NH_FUZZ_REDUCE_REDUCE_H

#include "lib/program/program.h"

typedef enum { NH_LACKS, NH_HOLDS, NH_GIVE_UP /* the best so far is the result */ } nh_answer;

typedef struct {
    nh_answer (*test)(const char *text, void *context); /* of a program, as a case */
    void *context;

    /* In seconds as estimated from each candidate's size, so that the clock has no say and a
     * reduction repeats exactly. */
    double effort;   /* what is left is written back; 0 or less if it ran out */
    double overhead; /* of a test, whatever its size */
} nh_property;

/* The property holds for `program`. `culprit` is the step that has it, or NULL if that is not
 * known.
 */
nh_status nh_reduce(nh_program *out, const nh_program *program, const nh_step *culprit,
                    nh_property *property, nh_arena *arena, nh_error *err);

#endif
