/* The ideal run: what a trace's elements would be with no rounding, overflow or underflow. It
 * tells a true zero from a lost value.
 *
 * It starts from the inputs as stored, but for typed numbers that their dtype lost. Casts and
 * conversions change nothing in it, and ops that jump take the trace's result. Every element is
 * estimated in f64 with an error bound, and wide.c recomputes those whose bound is too loose. */
#ifndef NH_RUN_IDEAL_H
#define NH_RUN_IDEAL_H

#include "lib/run/wide.h"

typedef struct {
    double value;
    double error; /* infinite for no bound; the value is then NaN if f64 cannot reach it */
} nh_estimate;

typedef struct {
    const nh_trace *trace;
    nh_estimate *estimates; /* of the elements that `wide` is about */
    nh_wide wide;
} nh_ideal;

nh_status nh_ideal_init(nh_ideal *ideal, nh_wide wide, nh_error *err);

static inline nh_estimate *nh_ideal_at(const nh_ideal *ideal, int64_t element)
{
    return &ideal->estimates[element - ideal->wide.first];
}

/* Estimates a step's elements. Steps are taken in order. */
void nh_ideal_estimate(nh_ideal *ideal, const nh_operands *in);

/* An element of an estimated step, to within a relative `tolerance`. It is zero if it lies within
 * its error bound of zero, and otherwise never is. An infinite tolerance takes any
 * estimate that f64 can reach. */
nh_status nh_ideal_value(long double *out, nh_ideal *ideal, int64_t element, double tolerance,
                         nh_error *err);

#endif
