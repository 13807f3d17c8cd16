/* What the loops of library functions are built from. Errors here and in those files are relative,
 * in units of u = 2^-53. Fusing a product into a sum only saves a rounding. bench/series.c measures
 * the errors on every f32. */
#ifndef NH_REFERENCE_LOOPS_SERIES_H
#define NH_REFERENCE_LOOPS_SERIES_H

#include <float.h>
#include <math.h>
#include <stdbool.h>

#include "lib/base/error.h"
#include "lib/reference/loops/maps.h"

/* A loop with a call left in it does not become vector code. */
#define INLINED inline __attribute__((always_inline))

enum { FRACTION_BITS = DBL_MANT_DIG - 1 };

/* Their sum is ln 2 to within 2^-86. The first has 32 bits, so its multiples here are exact. */
static const double ln2_high = 0x1.62e42feep-1;
static const double ln2_low = 0x1.a39ef35793c76p-33;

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
    x = x < -NH_EXPONENT_LIMIT ? -NH_EXPONENT_LIMIT : x;
    x = x > NH_EXPONENT_LIMIT ? NH_EXPONENT_LIMIT : x;
    const double shifted = fma(x, M_LOG2E, NH_SHIFTER);
    const double n = shifted - NH_SHIFTER;
    const double r = fma(-n, ln2_low, fma(-n, ln2_high, x));
    const double r2 = r * r;
    double even = 1.0 / 479001600;
    double odd = 1.0 / 39916800;
    even = fma(even, r2, 1.0 / 3628800);
    odd = fma(odd, r2, 1.0 / 362880);
    even = fma(even, r2, 1.0 / 40320);
    odd = fma(odd, r2, 1.0 / 5040);
    even = fma(even, r2, 1.0 / 720);
    odd = fma(odd, r2, 1.0 / 120);
    even = fma(even, r2, 1.0 / 24);
    odd = fma(odd, r2, 1.0 / 6);
    even = fma(even, r2, 1.0 / 2);
    return (exponential){.scale =
                             nh_f64_of(nh_f64_bits(1) + (nh_f64_bits(shifted) << FRACTION_BITS)),
                         .excess = fma(r2, fma(r, odd, even), r)};
}

/* The excess is under 0.42 of the result, so with r's error and a rounding this is within 7u. */
static INLINED double exp_of(double x)
{
    const exponential it = exponential_of(x);
    const double finite = fma(it.scale, it.excess, it.scale);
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

/* For a positive, normal x = 2^n m, with m from sqrt(1/2) to sqrt(2). log m = 2 atanh s, where
 * s = (m - 1) / (m + 1) is under 0.172 and has two roundings. The series up to s^19 leaves out
 * 0.3u, and all its terms but the first are a hundredth of it, so log m is within 4u. It cancels
 * at most half of n ln 2, so with two more roundings the result is within 7u. */
static INLINED double logarithm_of(double x)
{
    const uint64_t binade =
        (nh_f64_bits(x) + nh_f64_bits(1) - nh_f64_bits(M_SQRT1_2)) & nh_f64_bits(INFINITY);
    const double m = nh_f64_of(nh_f64_bits(x) - binade + nh_f64_bits(1));
    const double n = nh_f64_of(nh_f64_bits(NH_SHIFTER) + (binade >> FRACTION_BITS)) -
                     (NH_SHIFTER + DBL_MAX_EXP - 1);
    const double s = (m - 1) / (m + 1);
    const double s2 = s * s;
    const double s4 = s2 * s2;
    double even = 2.0 / 19;
    double odd = 2.0 / 17;
    even = fma(even, s4, 2.0 / 15);
    odd = fma(odd, s4, 2.0 / 13);
    even = fma(even, s4, 2.0 / 11);
    odd = fma(odd, s4, 2.0 / 9);
    even = fma(even, s4, 2.0 / 7);
    odd = fma(odd, s4, 2.0 / 5);
    even = fma(even, s4, 2.0 / 3);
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

/* The coefficients start at the highest power. Compilers unroll only a count that they can see. */
#define POLYNOMIAL(name, ...)                                                                      \
    static INLINED double name(double x)                                                           \
    {                                                                                              \
        static const double coefficients[] = {__VA_ARGS__};                                        \
        double sum = coefficients[0];                                                              \
        _Pragma("GCC unroll 20") for (int i = 1; i < NH_COUNT(coefficients); i++) sum =            \
            fma(sum, x, coefficients[i]);                                                          \
        return sum;                                                                                \
    }

POLYNOMIAL(sine_polynomial, 1.0 / 355687428096000, -1.0 / 1307674368000, 1.0 / 6227020800,
           -1.0 / 39916800, 1.0 / 362880, -1.0 / 5040, 1.0 / 120, -1.0 / 6, 1)

POLYNOMIAL(cosine_polynomial, 1.0 / 20922789888000, -1.0 / 87178291200, 1.0 / 479001600,
           -1.0 / 3628800, 1.0 / 40320, -1.0 / 720, 1.0 / 24, -1.0 / 2, 1)

/* sin(x + quarters * pi / 2). x = n pi / 2 + r with |r| < 0.79. Below 2^20 the first fused product
 * is exact, and no double lies within 2^-62 of such a multiple, so r is within 3u. Taylor's series
 * leave out under u, so this is within 8u. */
static INLINED double sine_of(double x, uint64_t quarters)
{
    const double shifted = fma(x, M_2_PI, NH_SHIFTER);
    const double n = shifted - NH_SHIFTER;
    const double r =
        fma(n, 0x1.f1976b7ed8fbcp-110, fma(-n, 0x1.1a62633145c07p-54, fma(-n, M_PI_2, x)));
    const uint64_t quadrant = nh_f64_bits(shifted) + quarters;
    const double sine = x == 0 ? x : r * sine_polynomial(r * r);
    const double value = quadrant & 1 ? cosine_polynomial(r * r) : sine;
    return fabs(x) < 0x1p20 ? (quadrant & 2 ? -value : value) : NAN;
}

#define SERIES(name, units)                                                                        \
    double NH_THIS_BUILD(nh_loop_##name)(double *restrict y, const double *const *x, int count)    \
    {                                                                                              \
        for (int i = 0; i < count; i++)                                                            \
            y[i] = name##_of(x[0][i]);                                                             \
        return (units)*0x1p-53;                                                                    \
    }

#define SERIES_OF_TWO(name, units)                                                                 \
    double NH_THIS_BUILD(nh_loop_##name)(double *restrict y, const double *const *x, int count)    \
    {                                                                                              \
        for (int i = 0; i < count; i++)                                                            \
            y[i] = name##_of(x[0][i], x[1][i]);                                                    \
        return (units)*0x1p-53;                                                                    \
    }

#endif
