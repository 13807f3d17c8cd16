#include "lib/evaluate/loops/estimates.h"

#include <float.h>
#include <stddef.h>

#include "lib/reference/loops/maps.h"

#define INLINED inline __attribute__((always_inline))

/* A result that is not finite is the true one if it comes of an operand that is not, or of an exact
 * zero at a pole, unless an operand may be zero and may not. */
static INLINED double error_of_special(double a, double b, double a_error, double b_error,
                                       nh_propagation rule)
{
    const bool are_sure = rule == NH_ERRORS_ADD ? a_error + b_error < INFINITY
                                                : (a_error == 0 || 2 * a_error < fabs(a)) &&
                                                      (b_error == 0 || 2 * b_error < fabs(b));
    return are_sure && (!isfinite(a) || !isfinite(b) || a == 0 || b == 0) ? 0 : INFINITY;
}

static INLINED double error_of(double y, double a, double b, double a_error, double b_error,
                               nh_propagation rule, double relative)
{
    const double size = fabs(y);
    double error = a_error + b_error;
    if (rule == NH_ERRORS_MULTIPLY)
        error = fma(a_error, fabs(b) + b_error, b_error * fabs(a));
    if (rule == NH_ERRORS_DIVIDE)
        error = 2 * b_error < fabs(b) ? 2 * fma(size, b_error, a_error) / fabs(b) : INFINITY;
    if (rule == NH_ERRORS_MOVE) {
        const double moved = fabs(b - y);
        const bool is_bounded =
            (16 * moved <= size || a_error == 0) && size < 1 / NH_LEAST_ACCURATE;
        error = !is_bounded                ? INFINITY
                : size < NH_LEAST_ACCURATE ? size
                : a_error == 0             ? 0
                                           : fma(size, 2 * relative, moved);
    }
    error = fma(size, relative, error);
    return size < INFINITY
               ? (isnan(error) ? INFINITY : error)
               : error_of_special(a, rule == NH_ERRORS_MOVE ? a : b, a_error, b_error, rule);
}

static INLINED void propagate(double *restrict out, const double *y, const double *const *x,
                              const double *const *errors, nh_propagation rule, double relative,
                              int count)
{
    for (int i = 0; i < count; i++)
        out[i] = error_of(y[i], x[0][i], x[1][i], errors[0][i], errors[1][i], rule, relative);
}

void NH_THIS_BUILD(nh_propagate)(double *restrict out, const double *y, const double *const *x,
                                 const double *const *errors, nh_propagation rule, double relative,
                                 int count)
{
    if (rule == NH_ERRORS_ADD)
        propagate(out, y, x, errors, NH_ERRORS_ADD, relative, count);
    else if (rule == NH_ERRORS_MULTIPLY)
        propagate(out, y, x, errors, NH_ERRORS_MULTIPLY, relative, count);
    else if (rule == NH_ERRORS_DIVIDE)
        propagate(out, y, x, errors, NH_ERRORS_DIVIDE, relative, count);
    else
        propagate(out, y, x, errors, NH_ERRORS_MOVE, relative, count);
}

void NH_THIS_BUILD(nh_nudge)(double *restrict out, const double *values, const double *errors,
                             int count)
{
    for (int i = 0; i < count; i++)
        out[i] =
            errors[i] == 0
                ? values[i]
                : values[i] - copysign(fma(fabs(values[i]), DBL_EPSILON, 2 * errors[i]), values[i]);
}

void NH_THIS_BUILD(nh_spread_estimates)(double *restrict low, double *restrict high,
                                        const double *values, const double *errors, int count)
{
    for (int i = 0; i < count; i++) {
        const double reach = errors[i] == 0 ? 0 : fma(fabs(values[i]), DBL_EPSILON, errors[i]);
        low[i] = values[i] - reach;
        high[i] = errors[i] == 0 ? values[i] : values[i] + reach;
    }
}

/* The larger of two and 0.42 of the smaller is a little over the root of their squares. */
void NH_THIS_BUILD(nh_add_moves)(double *restrict errors, const double *y, const double *low,
                                 const double *high, bool add_up, int count)
{
    const double share = add_up ? 1 : 0.42;
    for (int i = 0; i < count; i++) {
        const double down = low[i] == y[i] ? 0 : fabs(low[i] - y[i]);
        const double up = high[i] == y[i] ? 0 : fabs(high[i] - y[i]);
        const double moved = !(down + up < INFINITY) ? INFINITY : down > up ? down : up;
        errors[i] = moved > errors[i] ? fma(share, errors[i], moved) : fma(share, moved, errors[i]);
    }
}

void NH_THIS_BUILD(nh_add_rounding)(double *restrict errors, const double *y, double relative,
                                    int count)
{
    for (int i = 0; i < count; i++)
        errors[i] += fabs(y[i]) < INFINITY ? fabs(y[i]) * relative : 0;
}

static INLINED double unless_doubtful(double kept, double value, double error, double least,
                                      double most)
{
    const double size = fabs(value);
    const bool is_plain = (size >= least) & (size <= most) & (4 * error <= size);
    return is_plain | ((error == 0) & ((size == 0) | (size == INFINITY))) ? kept : INFINITY;
}

void NH_THIS_BUILD(nh_doubt_estimates)(double *out, const double *values, const double *errors,
                                       double least, int count)
{
    const double most = 1 / least;
    if (errors && errors != out) {
        for (int i = 0; i < count; i++)
            out[i] = unless_doubtful(out[i], values[i], errors[i], least, most);
        return;
    }
    for (int i = 0; i < count; i++)
        out[i] = unless_doubtful(out[i], values[i], errors ? out[i] : 0, least, most);
}

/* The high parts' roundings are recovered exactly, so only the low parts' count, and a result in
 * which nothing was lost has no error. */
void NH_THIS_BUILD(nh_finish_totals)(double *restrict high, double *restrict low,
                                     double *restrict errors, const nh_finish *finish, int count)
{
    const nh_finish it = *finish;
    for (int i = 0; it.divisor != 1 && i < count; i++) {
        const double quotient = high[i] / it.divisor;
        const double rest = fma(-quotient, it.divisor, high[i]);
        errors[i] = (errors[i] + 2 * DBL_EPSILON * (fabs(rest) + fabs(low[i]))) / it.divisor;
        low[i] = (rest + low[i]) / it.divisor;
        high[i] = quotient;
    }
    for (int i = 0; it.alpha != 1 && i < count; i++) {
        const double product = it.alpha * high[i];
        const double rest = fma(it.alpha, high[i], -product);
        errors[i] =
            fabs(it.alpha) * errors[i] + 2 * DBL_EPSILON * (fabs(rest) + fabs(it.alpha * low[i]));
        low[i] = fma(it.alpha, low[i], rest);
        high[i] = product + (it.addends ? -0.0 : 0.0);
    }
    for (int i = 0; it.addends && i < count; i++) {
        const double addend = it.beta * it.addends[i];
        const double rest = fma(it.beta, it.addends[i], -addend);
        const double sum = high[i] + addend;
        const double loss = nh_lost_in_sum(high[i], addend, sum);
        errors[i] += 2 * DBL_EPSILON * (fabs(rest) + fabs(loss) + fabs(low[i]));
        low[i] += rest + loss;
        high[i] = sum;
    }
    for (int i = 0; i < count; i++) {
        const bool has_low = low[i] != 0 && isfinite(high[i]);
        const double sum = has_low ? high[i] + low[i] : high[i];
        low[i] = has_low ? nh_lost_in_sum(high[i], low[i], sum) : 0;
        high[i] = sum;
    }
}

void NH_THIS_BUILD(nh_add_outer)(double *restrict out, double scale, const double *rows,
                                 const double *columns, nh_chunk_size size)
{
    for (int matrix = 0; matrix < size.batch; matrix++, columns += size.columns) {
        for (int row = 0; row < size.rows; row++, out += size.columns) {
            const double factor = scale * *rows++;
            for (int column = 0; column < size.columns; column++)
                out[column] = fma(factor, columns[column], out[column]);
        }
    }
}

bool NH_THIS_BUILD(nh_are_within)(const double *values, double low, double high, bool absolute,
                                  int count)
{
    const uint64_t kept = absolute ? INT64_MAX : UINT64_MAX;
    int64_t is_outside = 0;
    for (int i = 0; i < count; i++) {
        const double value = nh_f64_of(nh_f64_bits(values[i]) & kept);
        is_outside |= !(value >= low && value <= high);
    }
    return !is_outside;
}

bool NH_THIS_BUILD(nh_are_close)(const double *values, const double *errors, double relative,
                                 double absolute, int count)
{
    int64_t is_far = 0;
    for (int i = 0; i < count; i++)
        is_far |= !nh_is_close(values[i], errors[i], relative, absolute);
    return !is_far;
}

double NH_THIS_BUILD(nh_lowest_bit_among)(const double *values, int count)
{
    uint64_t least = nh_f64_bits(INFINITY);
    for (int i = 0; i < count; i++) {
        const double lowest = nh_lowest_bit_of(values[i]);
        least = nh_f64_bits(lowest) < least ? nh_f64_bits(lowest) : least;
    }
    return nh_f64_of(least);
}
