/* A smaller program with the same property: fewer steps, smaller shapes, plainer values. */
#ifndef NH_FUZZ_REDUCE_H
#define NH_FUZZ_REDUCE_H

#include "lib/program/program.h"

typedef struct {
    bool (*holds)(const char *text, void *context); /* of a program, as a case */
    void *context;
    double deadline; /* by nh_now; the best so far is then the result */
} nh_property;

/* The property holds for `program`, because of the step `culprit`. The result is a case's text. */
nh_status nh_reduce(const char **out, const nh_program *program, const nh_step *culprit,
                    const nh_property *property, nh_arena *arena, nh_error *err);

#endif
