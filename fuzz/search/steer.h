/* The search itself: one descent after another, each toward one edge. It only proposes points;
 * what counts as found is for the caller to say. */
#ifndef NH_FUZZ_SEARCH_STEER_H
#define NH_FUZZ_SEARCH_STEER_H

#include "fuzz/search/edges.h"

typedef struct {
    const nh_space *space;
    const nh_edges *edges;
    unsigned types;   /* of the edges to steer for, one bit each */
    bool spares_tiny; /* an underflow is sought without tiny inputs; `run` may change this */

    /* Runs a point. The trace lasts until the next call, and NULL ends the search. */
    const nh_trace *(*run)(const double *point, void *context);
    void *context;
} nh_course;

/* It opens from `start`. With no edge to steer for, the points are uniform. */
nh_status nh_steer(const nh_course *course, const double *start, nh_random *random, nh_arena *arena,
                   nh_error *err);

#endif
