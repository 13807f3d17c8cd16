/* Evaluates steps in a domain, tile by tile and on several threads. A step behind them is held
 * whole only if its tiles would be computed many times over, or no loops can follow it. */
#ifndef NH_EVALUATE_EVALUATION_H
#define NH_EVALUATE_EVALUATION_H

#include "lib/evaluate/walker.h"

/* Starts as (nh_evaluator){domain}. What it holds lasts until it is cleared, and serves each later
 * call. */
typedef struct {
    const nh_domain *domain;
    nh_arena arena;
    int held_count;
    nh_tile **held;
    bool only_counts; /* it computes nothing that it holds, and adds up what that would cost */
    double cost;
} nh_evaluator;

void nh_evaluator_clear(nh_evaluator *evaluator);

/* One tile of the step that is evaluated. It is computed only if it is asked for. */
typedef struct {
    nh_walker *walker;
    nh_block block; /* in the step's elements */
    int count;
    int thread;
} nh_visit;

static inline const nh_tile *nh_visit_tile(const nh_visit *visit)
{
    return nh_walker_tile(visit->walker, visit->walker->plan->root);
}

/* Room for `count` tiles of the visitor's own, as large as the step's. NULL after a failure. */
nh_tile *nh_visit_room(const nh_visit *visit, int count);

/* It may be called on several threads at once. */
typedef void nh_visitor(void *context, const nh_visit *visit);

/* `box` lays out the elements that are wanted, as a slice of the step would; NULL is all. */
nh_status nh_evaluate_tiles(nh_evaluator *evaluator, const nh_step *step, const nh_layout *box,
                            nh_visitor *visit, void *context, nh_error *err);

/* The same into one tile, in the box's row-major order. */
nh_status nh_evaluate_box(nh_tile *out, nh_evaluator *evaluator, const nh_step *step,
                          const nh_layout *box, nh_arena *arena, nh_error *err);

/* What that would take with nothing held yet, in the units of a plan. */
nh_status nh_evaluation_cost(double *out, const nh_domain *domain, const nh_step *step,
                             const nh_layout *box, nh_error *err);

/* The box of consecutive elements around one, with about `most` of them or fewer. */
nh_layout nh_box_around(const nh_shape *shape, int64_t index, int64_t most);

#endif
