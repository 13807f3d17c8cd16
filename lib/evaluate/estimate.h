/* An f64 value with a bound on its error, and arithmetic that keeps the bound. */
#ifndef NH_EVALUATE_ESTIMATE_H
#define NH_EVALUATE_ESTIMATE_H

#include <float.h>
#include <math.h>
#include <stdbool.h>

typedef struct {
    double value;
    double error; /* infinite for no bound; the value is then NaN if f64 cannot reach it */
} nh_estimate;

#define NH_ESTIMATE_UNKNOWN ((nh_estimate){NAN, INFINITY})

/* A value that f64 reached without overflow, though its bound has grown useless. */
static inline nh_estimate nh_estimate_unbounded(double value)
{
    return isfinite(value) ? (nh_estimate){value, INFINITY} : NH_ESTIMATE_UNKNOWN;
}

static inline bool nh_estimate_is_zero(nh_estimate x)
{
    return x.value == 0 && x.error == 0;
}

/* A likely error is no proof, so a value counts as not zero only this many times clear of it. */
#define NH_ZERO_MARGIN 0x1p12

/* Whether it is known to a relative `tolerance`, and known to be zero or not to be. */
static inline bool nh_estimate_is_within(nh_estimate x, double tolerance)
{
    const double wanted = tolerance < 1 / NH_ZERO_MARGIN ? tolerance : 1 / NH_ZERO_MARGIN;
    return x.error == 0 || x.error <= wanted * fabs(x.value);
}

static inline nh_estimate nh_estimate_multiply(nh_estimate a, nh_estimate b)
{
    const double product = a.value * b.value;
    if (isinf(a.error) || isinf(b.error))
        return nh_estimate_unbounded(product);
    if (!isfinite(a.value) || !isfinite(b.value))
        return a.error > fabs(a.value) || b.error > fabs(b.value) ? NH_ESTIMATE_UNKNOWN
                                                                  : (nh_estimate){product, 0};
    if (nh_estimate_is_zero(a) || nh_estimate_is_zero(b))
        return (nh_estimate){0, 0};
    const double error = a.error * (fabs(b.value) + b.error) + b.error * fabs(a.value);
    return (nh_estimate){product, error + fabs(product) * DBL_EPSILON + DBL_MIN};
}

static inline nh_estimate nh_estimate_add(nh_estimate a, nh_estimate b)
{
    const double sum = a.value + b.value;
    if (isinf(a.error) || isinf(b.error))
        return nh_estimate_unbounded(sum);
    if (!isfinite(a.value) || !isfinite(b.value))
        return (nh_estimate){sum, 0};
    return (nh_estimate){sum, a.error + b.error + fabs(sum) * DBL_EPSILON};
}

#endif
