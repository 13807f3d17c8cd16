/* The ideal run: what a trace's elements would be with no rounding, overflow or underflow. It
 * tells a true zero from a lost value.
 *
 * It starts from the inputs as stored, but for typed numbers that their dtype lost. Casts and
 * conversions change nothing in it, and ops that jump take the trace's result. Every element is
 * estimated in f64 with an error bound, and wide.c recomputes those whose bound is too loose.
 *
 * Over a whole network the worst case grows a hundredfold with each layer while the real error
 * hardly grows. So each op's own rounding is bounded, but the errors that different elements bring
 * to it add in quadrature, and a wide margin stands between such a bound and any claim about a
 * value. */
#ifndef NH_EVALUATE_IDEAL_H
#define NH_EVALUATE_IDEAL_H

#include "lib/evaluate/estimate.h"
#include "lib/evaluate/tile.h"
#include "lib/evaluate/wide.h"

typedef struct {
    const nh_trace *trace;
    double *values, *errors; /* by element */
    bool *is_vanishing;      /* the same: it is not zero, but too small for f64 */
    nh_tile *tiles;          /* by step: its part of the first two */
    nh_wide wide;
} nh_ideal;

nh_status nh_ideal_init(nh_ideal *ideal, const nh_trace *trace, nh_error *err);

static inline nh_estimate nh_ideal_at(const nh_ideal *ideal, int64_t element)
{
    return (nh_estimate){ideal->values[element], ideal->errors[element]};
}

/* An error that stays zero touches no memory. */
static inline void nh_ideal_set(const nh_ideal *ideal, int64_t element, nh_estimate estimate)
{
    ideal->values[element] = estimate.value;
    if (estimate.error != ideal->errors[element])
        ideal->errors[element] = estimate.error;
}

/* 1 for a factor or a scale that a sum does not have. */
static inline nh_estimate nh_ideal_feed(const nh_ideal *ideal, const nh_feeds *feeds, int k,
                                        int64_t term)
{
    if (k == NH_NO_OPERAND)
        return (nh_estimate){1, 0};
    return nh_ideal_at(ideal, nh_trace_feed(ideal->trace, feeds, k, term));
}

/* Estimates a step's elements. Steps are taken in order. */
nh_status nh_ideal_estimate(nh_ideal *ideal, const nh_operands *in, nh_error *err);

/* The loop that stands in for a composite's definition, which may cancel where that does not; or
 * NULL. */
static inline const nh_map *nh_ideal_stand_in(const nh_step *step)
{
    return step->dtype == NH_F64 ? NULL : nh_step_op(step)->estimate;
}

/* Quickly estimates an input whose elements are all finite and as they were typed. For any other it
 * returns false, and nh_ideal_estimate is still due. */
bool nh_ideal_take_input(nh_ideal *ideal, const nh_step *step);

/* An element of an estimated step, to within a relative `tolerance`. It is zero if it lies within
 * its error bound of zero, and otherwise never is. */
nh_status nh_ideal_value(long double *out, nh_ideal *ideal, int64_t element, double tolerance,
                         nh_error *err);

#endif
