/* Special functions that C's library lacks. They work in f64 or wider for every dtype. */
#ifndef NH_BACKENDS_KERNELS_SPECIAL_H
#define NH_BACKENDS_KERNELS_SPECIAL_H

#include "lib/backends/kernels/kernel.h"

/* CUDA's library has these two. */
#ifndef __CUDA_ARCH__

/* Newton's steps on erf, or on log erfc. Each start is within a factor of 2. */
static inline long double host_erfinv(long double x)
{
    const long double a = fabsl(x);
    const long double half_root_pi = 0.886226925452758013649L;
    if (!(a > 0 && a < 1))
        return atanhl(x); /* which has the same zero, poles and domain */
    long double y = a <= 0.5 ? a : sqrtl(-logl(1 - a));
    for (int i = 0; i < 6; i++) {
        const long double tail = a <= 0.5 ? 0 : erfcl(y);
        y += (a <= 0.5 ? a - erfl(y) : logl(tail / (1 - a)) * tail) * expl(y * y) * half_root_pi;
    }
    return copysignl(y, x);
}

/* The power series, whose terms all have one sign. Past 720 it overflows f64. */
static inline long double host_bessel(long double x, int order)
{
    const long double half = fabsl(x) > 720 ? copysignl(360, x) : x / 2;
    long double term = order ? half : 1;
    long double sum = term;
    for (int k = 1; fabsl(term) > fabsl(sum) * 0x1p-64; k++) {
        term *= half * half / (k * (k + order));
        sum += term;
    }
    return isnan(x) ? x : sum;
}

#endif

/* The series below start this far up. */
enum { GAMMA_SHIFT = 14 };

/* The sum of B(2k) / (2k)! (s + 1) (s + 2) ... (s + 2k - 2) / a^(2k - 1) over k, with Bernoulli's
 * numbers: the corrections of Euler and Maclaurin's formula for a sum of powers, over s a^-s. */
NH_PORTABLE double corrections_of(double s, double a)
{
    const double ratios[] = {1.0 / 12,
                             -1.0 / 720,
                             1.0 / 30240,
                             -1.0 / 1209600,
                             1.0 / 47900160,
                             -691.0 / 1307674368000.0,
                             1.0 / 74724249600.0,
                             -3617.0 / 10670622842880000.0,
                             43867.0 / 5109094217170944000.0,
                             -174611.0 / 802857662698291200000.0};
    double sum = 0;
    for (int k = (int)(sizeof ratios / sizeof *ratios); k > 0; k--)
        sum = ratios[k - 1] + sum * ((s + 2 * k - 1) / a) * ((s + 2 * k) / a);
    return sum / a;
}

/* Below 0 it is digamma(1 - x) - pi cot(pi x). */
NH_PORTABLE double digamma_of(double x)
{
    if (x < 0 && x == floor(x))
        return NAN;
    const double a = x < 0 ? 1 - x : x;
    const double shifted = a + GAMMA_SHIFT;
    double steps = (0.5 + corrections_of(1, shifted)) / shifted;
    for (int k = GAMMA_SHIFT - 1; k > 0; k--)
        steps += 1 / (a + k);
    return log(shifted) - steps - 1 / a - (x < 0 ? M_PI / tan(M_PI * (x - rint(x))) : 0);
}

/* scale (q + k)^-s. The power is taken in halves, so that it leaves the range only if the product
 * does. What q + k loses to rounding is put back, since the power magnifies it s times. */
NH_PORTABLE double scaled_power(double q, int k, double s, double scale)
{
    const double base = q + k;
    const double lost = q > k ? k - (base - q) : q - (base - k);
    const double half = pow(base, -s / 2);
    const double power = half * scale * half;
    return power > 0 && lost != 0 ? power * exp(-s * (lost / base)) : power;
}

/* scale zeta(s, q), for q above 0. */
NH_PORTABLE double positive_zeta_of(double s, double q, double scale)
{
    const double a = q + GAMMA_SHIFT;
    const double last = scaled_power(q, GAMMA_SHIFT, s, scale);
    double sum = scaled_power(q, GAMMA_SHIFT, s - 1, scale / (s - 1));
    if (last > 0)
        sum += last * (0.5 + s * corrections_of(s, a));
    for (int k = GAMMA_SHIFT - 1; k >= 0; k--)
        sum += scaled_power(q, k, s, scale);
    return sum;
}

/* scale zeta(s, q). The terms of a negative q are those of its distances from the poles on either
 * side, less those beyond it. */
NH_PORTABLE double zeta_of(double s, double q, double scale)
{
    if (s <= 1)
        return s == 1 ? INFINITY : NAN;
    if (q <= 0 && q == floor(q))
        return INFINITY;
    if (!(q < 0))
        return isnan(s) ? s : positive_zeta_of(s, q, scale);
    if (s != floor(s))
        return NAN;
    const double below = q - floor(q);
    const double above = ceil(q) - q;
    const double beyond = positive_zeta_of(s, 1 - q, scale);
    if (fmod(s, 2.0) != 1)
        return positive_zeta_of(s, below, scale) + (positive_zeta_of(s, above, scale) - beyond);
    if (below == above)
        return beyond;
    const double sides = positive_zeta_of(s, below, scale) - positive_zeta_of(s, above, scale);
    return isnan(sides) ? copysign((double)INFINITY, above - below) : sides + beyond;
}

NH_PORTABLE double polygamma_of(double x, int n)
{
    if (n == 0)
        return digamma_of(x);
    if (n == 1 && x == -INFINITY)
        return NAN;
    double factorial = 1;
    for (int k = 2; k <= n; k++)
        factorial *= k;
    return (n % 2 ? 1 : -1) * zeta_of(n + 1, x, factorial);
}

#endif
