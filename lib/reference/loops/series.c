/* Exponentials, logarithms, powers and quotients. series.h explains the errors. */
#include "lib/reference/loops/series.h"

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

/* The whole part is exact, and the rest times ln 2 is off by under u absolutely: within 8u. */
static INLINED double exp2_of(double x)
{
    const double limit = NH_EXPONENT_LIMIT * M_LOG2E;
    const double held = x < -limit ? -limit : x > limit ? limit : x;
    const double n = held + NH_SHIFTER - NH_SHIFTER;
    const double finite = exp_of((held - n) * M_LN2) * nh_power_of_two(n);
    return fabs(x) == INFINITY ? (x > 0 ? x : 0) : finite;
}

/* This and the next are within 9u. */
static INLINED double log2_of(double x)
{
    return log_of(x) * M_LOG2E;
}

static INLINED double log10_of(double x)
{
    return log_of(x) * M_LOG10E;
}

/* Both terms are positive, and the second has less relative error than t: within 27u. */
static INLINED double sinh_of(double x)
{
    const double t = expm1_of(fabs(x));
    return isinf(x) ? x : copysign(0.5 * (t + t / (t + 1)), x);
}

/* Within 9u. */
static INLINED double cosh_of(double x)
{
    const double e = exp_of(fabs(x));
    return 0.5 * (e + 1 / e);
}

/* In the next three, log1p's operand has under 6u, and log1p does not magnify that: within 26u.
 * Past 2^27, x + sqrt(x^2 + 1) and x + sqrt(x^2 - 1) are 2x to within u. */
static INLINED double asinh_of(double x)
{
    const double a = fabs(x);
    return copysign(log1p_of(a > 0x1p27 ? 2 * a - 1 : a + a * a / (1 + sqrt(fma(a, a, 1)))), x);
}

static INLINED double acosh_of(double x)
{
    const double t = x < 1 ? NAN : x - 1;
    return log1p_of(x > 0x1p27 ? 2 * x - 1 : t + sqrt(t * (t + 2)));
}

static INLINED double atanh_of(double x)
{
    return copysign(0.5 * log1p_of(2 * fabs(x) / (1 - fabs(x))), x);
}

/* Two operations of IEEE 754, so within 2u. */
static INLINED double rsqrt_of(double x)
{
    return 1 / sqrt(x);
}

/* The logarithm's 7u and the product's rounding are of an exponent of up to 400, so this is within
 * 3,300u. It has an answer for a finite base, if that is positive or the exponent is whole. */
static INLINED double pow_of(double x, double exponent)
{
    const bool is_whole = exponent + NH_SHIFTER - NH_SHIFTER == exponent && fabs(exponent) < 0x1p50;
    const bool is_odd = is_whole && (nh_f64_bits(exponent + NH_SHIFTER) & 1);
    const double size = x == 0 ? 0 : exp_of(exponent * logarithm_of(fabs(x)));
    const bool has_answer =
        isfinite(x) && isfinite(exponent) && (x == 0 ? exponent > 0 : x > 0 || is_whole);
    return has_answer ? (is_odd ? copysign(size, x) : size) : NAN;
}

/* Squares and cubes are the powers that models take. */
double NH_THIS_BUILD(nh_loop_pow)(double *restrict y, const double *const *x, int count)
{
    const double first = count > 0 ? x[1][0] : 0;
    int others = first != 2 && first != 3;
    for (int i = 0; i < count; i++)
        others |= x[1][i] != first;
    if (others) {
        for (int i = 0; i < count; i++)
            y[i] = pow_of(x[0][i], x[1][i]);
        return 0x1p-41;
    }
    for (int i = 0; i < count; i++)
        y[i] = x[0][i] * x[0][i] * (first == 3 ? x[0][i] : 1);
    return first == 3 ? 0x1p-51 : 0;
}

/* The quotient of two f32s, if under 2^26, is never rounded up to a whole number, and the product
 * that takes it off again is exact. */
static INLINED double quotient_of(double x, double divisor)
{
    return fabs(x / divisor) < 0x1p26 && isfinite(divisor) ? x / divisor : NAN;
}

static INLINED double fmod_of(double x, double divisor)
{
    return copysign(fma(-trunc(quotient_of(x, divisor)), divisor, x), x);
}

static INLINED double remainder_of(double x, double divisor)
{
    const double rest = fmod_of(x, divisor);
    return rest != 0 && (rest < 0) != (divisor < 0) ? rest + divisor : rest;
}

static INLINED double floor_divide_of(double x, double divisor)
{
    return floor(quotient_of(x, divisor));
}

#define DIVISION(name)                                                                             \
    double NH_THIS_BUILD(nh_loop_##name)(double *restrict y, const double *const *x, int count)    \
    {                                                                                              \
        for (int i = 0; i < count; i++)                                                            \
            y[i] = name##_of(x[0][i], x[1][i]);                                                    \
        return 0;                                                                                  \
    }

DIVISION(fmod)
DIVISION(remainder)
DIVISION(floor_divide)

SERIES(exp, 8)
SERIES(expm1, 32)
SERIES(tanh, 32)
SERIES(sigmoid, 16)
SERIES(log, 8)
SERIES(log1p, 32)
SERIES(rsqrt, 4)
SERIES(exp2, 16)
SERIES(log2, 16)
SERIES(log10, 16)
SERIES(sinh, 32)
SERIES(cosh, 16)
SERIES(asinh, 32)
SERIES(acosh, 32)
SERIES(atanh, 32)
