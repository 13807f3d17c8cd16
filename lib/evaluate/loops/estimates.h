/* Arithmetic on estimates: values in f64, each with a bound on its error. An infinite error is no
 * bound. A NaN or an Inf with no error is the true value. */
#ifndef NH_EVALUATE_LOOPS_ESTIMATES_H
#define NH_EVALUATE_LOOPS_ESTIMATES_H

#include "lib/evaluate/loops/sums.h"
#include <float.h>

typedef enum {
    NH_ERRORS_ADD, /* as in a sum, or any map whose slopes are at most 1 */
    NH_ERRORS_MULTIPLY,
    NH_ERRORS_DIVIDE,
    NH_ERRORS_MOVE, /* the first error is how far the result moved with its operand */
} nh_propagation;

/* The errors of the results `y` of a map of the values `x`, which rounds by `relative`. An operand
 * that is missing or exact has zeros for errors. */
typedef void nh_propagating_loop(double *restrict out, const double *y, const double *const *x,
                                 const double *const *errors, nh_propagation rule, double relative,
                                 int count);
NH_DECLARE_LOOP(nh_propagating_loop, nh_propagate);

/* Moves each inexact value toward zero by twice its error. Each function with a series is at least
 * half as steep there as on the other side, as long as its result moves little. */
typedef void nh_nudging_loop(double *restrict out, const double *values, const double *errors,
                             int count);
NH_DECLARE_LOOP(nh_nudging_loop, nh_nudge);

/* The next four are the ideal run's. It takes how far a result moves with each operand, and adds no
 * margin, which would compound from layer to layer. */

/* The ends of each value's range, a last place farther out unless it is exact. */
typedef void nh_spreading_loop(double *restrict low, double *restrict high, const double *values,
                               const double *errors, int count);
NH_DECLARE_LOOP(nh_spreading_loop, nh_spread_estimates);

/* Adds to the errors of `y` how far it has moved at either end: in quadrature, unless they
 * `add_up`. */
typedef void nh_move_adding_loop(double *restrict errors, const double *y, const double *low,
                                 const double *high, bool add_up, int count);
NH_DECLARE_LOOP(nh_move_adding_loop, nh_add_moves);

typedef void nh_rounding_loop(double *restrict errors, const double *y, double relative, int count);
NH_DECLARE_LOOP(nh_rounding_loop, nh_add_rounding);

/* Makes `out` infinite where a value is a NaN, is not known to a quarter, or is a number other than
 * zero that is under `least` or over its reciprocal. `errors` may be NULL, or be `out`. */
typedef void nh_doubting_loop(double *out, const double *values, const double *errors, double least,
                              int count);
NH_DECLARE_LOOP(nh_doubting_loop, nh_doubt_estimates);

/* What a sum does with its total: alpha * total / divisor + beta * addend. */
typedef struct {
    double alpha, divisor, beta;
    const double *addends; /* NULL if there are none */
} nh_finish;

/* A total is `high` plus `low`, to within `errors`. Makes it the finished one, with `low` no more
 * than half a last place of `high`. */
typedef void nh_finishing_loop(double *restrict high, double *restrict low, double *restrict errors,
                               const nh_finish *finish, int count);
NH_DECLARE_LOOP(nh_finishing_loop, nh_finish_totals);

/* out[i] += scale * rows[i's row] * columns[i's column], over a product's sums. */
typedef void nh_outer_loop(double *restrict out, double scale, const double *rows,
                           const double *columns, nh_chunk_size size);
NH_DECLARE_LOOP(nh_outer_loop, nh_add_outer);

/* Whether each value, or its magnitude, lies from `low` to `high`, which no NaN does. */
typedef bool nh_within_loop(const double *values, double low, double high, bool absolute,
                            int count);
NH_DECLARE_LOOP(nh_within_loop, nh_are_within);

static inline bool nh_is_close(double value, double error, double relative, double absolute)
{
    return error <= absolute || (error <= fabs(value) * relative && error < INFINITY);
}

/* Whether each is. */
typedef bool nh_closeness_loop(const double *values, const double *errors, double relative,
                               double absolute, int count);
NH_DECLARE_LOOP(nh_closeness_loop, nh_are_close);

/* The value of the lowest bit that is set; Inf for zero. */
static inline double nh_lowest_bit_of(double value)
{
    const double size = fabs(value);
    const uint64_t bits = nh_f64_bits(size);
    const bool is_power_of_two = bits << (64 - (DBL_MANT_DIG - 1)) == 0;
    return size == 0 ? INFINITY : is_power_of_two ? size : size - nh_f64_of(bits & (bits - 1));
}

/* The least of those. */
typedef double nh_lowest_bit_loop(const double *values, int count);
NH_DECLARE_LOOP(nh_lowest_bit_loop, nh_lowest_bit_among);

#endif
