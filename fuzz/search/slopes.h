/* How a weighted sum of a trace's elements changes with each input: reverse-mode differentiation,
 * by each op's form. A map's slope is a difference quotient of its own kernel. */
#ifndef NH_FUZZ_SEARCH_SLOPES_H
#define NH_FUZZ_SEARCH_SLOPES_H

#include "fuzz/search/space.h"
#include "lib/evaluate/trace.h"

typedef struct {
    const nh_space *space;
    long double *weights; /* by element; a chain of slopes soon leaves the range of a double */
    bool *matters;        /* by element: it feeds the sum, though perhaps with no slope here */
} nh_slopes;

nh_status nh_slopes_init(nh_slopes *slopes, const nh_space *space, nh_arena *arena, nh_error *err);

void nh_slopes_reset(nh_slopes *slopes);

void nh_slopes_add(nh_slopes *slopes, int64_t element, long double weight);

/* Carries the weights back from `last` to the inputs. With `sees_far`, an op that is flat here,
 * such as a clamp or a comparison, gets the slope toward where it starts to change. */
void nh_slopes_spread(nh_slopes *slopes, const nh_trace *trace, const nh_step *last, bool sees_far);

#endif
