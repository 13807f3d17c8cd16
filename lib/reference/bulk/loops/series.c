/* Errors below are relative, in units of u = 2^-53; NH_SERIES_ERROR is 64 of them. Fusing a product
 * into a sum only saves a rounding. bench/series.c measures the errors on every f32. */
#include "lib/reference/bulk/loops/series.h"

#include <float.h>
#include <math.h>

#include "lib/parallel/bits.h"

/* A loop with a call left in it does not become vector code. */
#define INLINED inline __attribute__((always_inline))

enum { FRACTION_BITS = DBL_MANT_DIG - 1 };

/* Their sum is ln 2 to within 2^-86. The first has 32 bits, so its multiples here are exact. */
static const double ln2_high = 0x1.62e42feep-1;
static const double ln2_low = 0x1.a39ef35793c76p-33;

/* Adding this rounds to a whole number, which is then the difference of the two numbers' bits. */
static const double shifter = 0x1.8p52;

/* exp(x) = scale * (1 + excess) */
typedef struct {
    double scale, excess;
} exponential;

/* x = n ln 2 + r with |r| < 0.35, and exp(r) - 1 is Taylor's series up to r^12. r is x itself if n
 * is 0, and otherwise is off by under 0.36u absolutely, which moves 1 + excess by 0.36u of itself.
 * What the series leaves out is under 6u of the excess. Its terms' magnitudes add up to under 1.42
 * times their sum, and the two largest meet 1 and 5 roundings, so all the
 * rounding is under 6u. So the excess is within 12u of exp(r) - 1. */
static INLINED exponential exponential_of(double x)
{
    x = x < -NH_SERIES_REACH ? -NH_SERIES_REACH : x;
    x = x > NH_SERIES_REACH ? NH_SERIES_REACH : x;
    const double shifted = x * M_LOG2E + shifter;
    const double n = shifted - shifter;
    const double r = x - n * ln2_high - n * ln2_low;
    const double r2 = r * r;
    double even = 1.0 / 479001600;
    double odd = 1.0 / 39916800;
    even = even * r2 + 1.0 / 3628800;
    odd = odd * r2 + 1.0 / 362880;
    even = even * r2 + 1.0 / 40320;
    odd = odd * r2 + 1.0 / 5040;
    even = even * r2 + 1.0 / 720;
    odd = odd * r2 + 1.0 / 120;
    even = even * r2 + 1.0 / 24;
    odd = odd * r2 + 1.0 / 6;
    even = even * r2 + 1.0 / 2;
    return (exponential){.scale =
                             nh_f64_of(nh_f64_bits(1) + (nh_f64_bits(shifted) << FRACTION_BITS)),
                         .excess = r + r2 * (even + r * odd)};
}

/* The excess is under 0.42 of the result, so with r's error and a rounding this is within 7u. */
static INLINED double exp_of(double x)
{
    const exponential it = exponential_of(x);
    const double finite = it.scale + it.scale * it.excess;
    return fabs(x) == INFINITY ? (x > 0 ? x : 0) : finite;
}

/* Cancellation is worst at n = 1, where 0.41 comes of 1 - 0.59: 18u from the excess, 2u from r, and
 * with two roundings under 24u. */
static INLINED double expm1_of(double x)
{
    const exponential it = exponential_of(x);
    const double finite = it.scale * it.excess + (it.scale - 1);
    return x == 0 || x == INFINITY ? x : finite;
}

/* t / (t + 2) has less relative error than t, so with two roundings this is within 26u. */
static INLINED double tanh_of(double x)
{
    const exponential it = exponential_of(2 * fabs(x));
    const double t = it.scale * it.excess + (it.scale - 1);
    return copysign(t / (t + 2), x);
}

/* Within 9u. */
static INLINED double sigmoid_of(double x)
{
    return 1 / (1 + exp_of(-x));
}

/* For a positive, normal x = 2^n m, with m from sqrt(1/2) to sqrt(2). log m = 2 atanh s, where
 * s = (m - 1) / (m + 1) is under 0.172 and has two roundings. The series up to s^19 leaves out
 * 0.3u, and all its terms but the first are a hundredth of it, so log m is within 4u. It cancels
 * at most half of n ln 2, so with two more roundings the result is within 7u. */
static INLINED double logarithm_of(double x)
{
    const uint64_t binade =
        (nh_f64_bits(x) + nh_f64_bits(1) - nh_f64_bits(M_SQRT1_2)) & nh_f64_bits(INFINITY);
    const double m = nh_f64_of(nh_f64_bits(x) - binade + nh_f64_bits(1));
    const double n =
        nh_f64_of(nh_f64_bits(shifter) + (binade >> FRACTION_BITS)) - (shifter + DBL_MAX_EXP - 1);
    const double s = (m - 1) / (m + 1);
    const double s2 = s * s;
    const double s4 = s2 * s2;
    double even = 2.0 / 19;
    double odd = 2.0 / 17;
    even = even * s4 + 2.0 / 15;
    odd = odd * s4 + 2.0 / 13;
    even = even * s4 + 2.0 / 11;
    odd = odd * s4 + 2.0 / 9;
    even = even * s4 + 2.0 / 7;
    odd = odd * s4 + 2.0 / 5;
    even = even * s4 + 2.0 / 3;
    return n * ln2_high + (2 * s + (s * s2 * (even + s2 * odd) + n * ln2_low));
}

/* `regular` where a logarithm of x is a number. */
static INLINED double within_domain(double x, double regular)
{
    const double edge = x == 0 ? -INFINITY : x;
    return x > 0 && x < INFINITY ? regular : x < 0 ? NAN : edge;
}

static INLINED double log_of(double x)
{
    return within_domain(x, logarithm_of(x));
}

/* What 1 + x loses to rounding is at most u of it, so the first term of its own series serves. That
 * term is never more than the result, so with three roundings this is within 20u. */
static INLINED double log1p_of(double x)
{
    const double sum = 1 + x;
    const double regular = logarithm_of(sum) + (x - (sum - 1)) / sum;
    return x == 0 ? x : within_domain(sum, regular);
}

/* Two operations of IEEE 754, so within 2u. */
static INLINED double rsqrt_of(double x)
{
    return 1 / sqrt(x);
}

#define SERIES(name)                                                                               \
    void NH_THIS_BUILD(nh_series_##name)(double *restrict estimates, double *restrict errors,      \
                                         const float *x, int count)                                \
    {                                                                                              \
        for (int i = 0; i < count; i++) {                                                          \
            estimates[i] = name##_of(x[i]);                                                        \
            errors[i] = fabs(estimates[i]) * NH_SERIES_ERROR;                                      \
        }                                                                                          \
    }

SERIES(exp)
SERIES(expm1)
SERIES(tanh)
SERIES(sigmoid)
SERIES(log)
SERIES(log1p)
SERIES(rsqrt)
