/* Making the values of a finding plain, within their ranges. */
#ifndef NH_FUZZ_SEARCH_PLAIN_H
#define NH_FUZZ_SEARCH_PLAIN_H

#include "fuzz/search/space.h"

typedef struct {
    bool (*holds)(const double *point, void *context); /* the finding is still there */
    void *context;
    int64_t tries;       /* the most that it is asked */
    const bool *matters; /* by element of the program: it feeds the finding; or NULL */
} nh_plain_test;

nh_status nh_point_make_plain(double *point, const nh_space *space, nh_plain_test test,
                              nh_arena *arena, nh_error *err);

#endif
