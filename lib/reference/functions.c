/* Library functions: correctly rounded here, and within some ULPs on a backend. */
#include <math.h>

#include "lib/reference/kernels.h"

/* For a function that MPFR and the C library both have. */
#define FUNCTION(name, ...)                                                                        \
    static int name##_exact(mpfr_ptr y, const mpfr_srcptr *x, mpfr_rnd_t rounding)                 \
    {                                                                                              \
        return mpfr_##name(y, x[0], rounding);                                                     \
    }                                                                                              \
    static double name##_real(const double *x)                                                     \
    {                                                                                              \
        return (name)(x[0]);                                                                       \
    }                                                                                              \
    const nh_map nh_map_##name = {.exact = name##_exact, .real = name##_real, __VA_ARGS__}

#define FUNCTION_OF_TWO(name, ...)                                                                 \
    static int name##_exact(mpfr_ptr y, const mpfr_srcptr *x, mpfr_rnd_t rounding)                 \
    {                                                                                              \
        return mpfr_##name(y, x[0], x[1], rounding);                                               \
    }                                                                                              \
    static double name##_real(const double *x)                                                     \
    {                                                                                              \
        return (name)(x[0], x[1]);                                                                 \
    }                                                                                              \
    const nh_map nh_map_##name = {.exact = name##_exact, .real = name##_real, __VA_ARGS__}

FUNCTION(exp, NH_MAP_LOOP(exp));
FUNCTION(expm1, NH_MAP_LOOP(expm1));
FUNCTION(log, NH_MAP_LOOP(log), NH_BREAKS(0));
FUNCTION(log1p, NH_MAP_LOOP(log1p), NH_BREAKS(-1));
FUNCTION(sin, NH_MAP_LOOP(sin));
FUNCTION(cos, NH_MAP_LOOP(cos), NH_BREAKS(0));
FUNCTION(tanh, NH_MAP_LOOP(tanh));
FUNCTION(exp2, NH_MAP_LOOP(exp2));
FUNCTION(log2, NH_MAP_LOOP(log2), NH_BREAKS(0));
FUNCTION(log10, NH_MAP_LOOP(log10), NH_BREAKS(0));
FUNCTION(asin, NH_MAP_LOOP(asin), NH_BREAKS(-1, 1));
FUNCTION(acos, NH_MAP_LOOP(acos), NH_BREAKS(-1, 1));
FUNCTION(atan, NH_MAP_LOOP(atan));
FUNCTION(sinh, NH_MAP_LOOP(sinh));
FUNCTION(cosh, NH_MAP_LOOP(cosh), NH_BREAKS(0));
FUNCTION(asinh, NH_MAP_LOOP(asinh));
FUNCTION(acosh, NH_MAP_LOOP(acosh), NH_BREAKS(1));
FUNCTION(atanh, NH_MAP_LOOP(atanh), NH_BREAKS(-1, 1));
FUNCTION_OF_TWO(atan2, NH_MAP_LOOP(atan2), NH_BREAKS(0), .interior = nh_interior_atan2);
FUNCTION_OF_TWO(hypot, NH_MAP_LOOP(hypot), NH_BREAKS(0));

/* The ideal run can reach an operand that no dtype holds, and that would take minutes of work. */
static int tan_exact(mpfr_ptr y, const mpfr_srcptr *x, mpfr_rnd_t rounding)
{
    if (!mpfr_regular_p(x[0]) || mpfr_get_exp(x[0]) <= LDBL_MAX_EXP)
        return mpfr_tan(y, x[0], rounding);
    mpfr_set_nan(y);
    return 0;
}

static double tan_real(const double *x)
{
    return tan(x[0]);
}

const nh_map nh_map_tan = {tan_exact, tan_real, NH_MAP_LOOP(tan), .interior = nh_interior_tan};

/* MPFR gives +Inf for -0, where IEEE 754 and PyTorch give -Inf. */
static int rsqrt_exact(mpfr_ptr y, const mpfr_srcptr *x, mpfr_rnd_t rounding)
{
    return mpfr_zero_p(x[0]) ? mpfr_ui_div(y, 1, x[0], rounding) : mpfr_rec_sqrt(y, x[0], rounding);
}

static double rsqrt_real(const double *x)
{
    return 1 / sqrt(x[0]);
}

const nh_map nh_map_rsqrt = {
    .exact = rsqrt_exact, .real = rsqrt_real, NH_MAP_LOOP(rsqrt), NH_BREAKS(0)};

static int pow_exact(mpfr_ptr y, const mpfr_srcptr *x, mpfr_rnd_t rounding)
{
    return mpfr_pow(y, x[0], x[1], rounding);
}

static double pow_real(const double *x)
{
    return pow(x[0], x[1]);
}

/* A negative power is the real one cut toward zero, and 0 for a base of 0, as in PyTorch. */
static nh_flagged pow_integer(const int64_t *x)
{
    int64_t base = x[0];
    if (x[1] < 0 && base != 1 && base != -1)
        return (nh_flagged){{.integer = 0}, base ? NH_TRUNCATED : 0};
    int64_t power = 1;
    bool wrapped = false;
    for (int64_t exponent = x[1] < 0 ? x[1] & 1 : x[1]; exponent > 0; exponent /= 2) {
        if (exponent & 1)
            wrapped |= __builtin_mul_overflow(power, base, &power);
        if (exponent > 1)
            wrapped |= __builtin_mul_overflow(base, base, &base);
    }
    return (nh_flagged){{.integer = power}, wrapped ? NH_WRAPPED : 0};
}

const nh_map nh_map_pow = {pow_exact, pow_real, .integer = pow_integer, NH_MAP_LOOP(pow),
                           NH_BREAKS(-1, 0, 1)};

/* One bound of 1 / (1 + exp(-x)): a larger denominator gives a smaller quotient. */
static void sigmoid_bound(mpfr_ptr bound, mpfr_srcptr minus_x, mpfr_rnd_t direction)
{
    const mpfr_rnd_t opposite = direction == MPFR_RNDD ? MPFR_RNDU : MPFR_RNDD;
    mpfr_exp(bound, minus_x, opposite);
    mpfr_add_ui(bound, bound, 1, opposite);
    mpfr_ui_div(bound, 1, bound, direction);
}

/* The value at a finite x other than 0 is irrational, so it lies strictly between its bounds. Once
 * they share all but the last of `y`'s bits and two more, any point between rounds as it does. */
static int sigmoid_exact(mpfr_ptr y, const mpfr_srcptr *x, mpfr_rnd_t rounding)
{
    mpfr_t minus_x;
    mpfr_t low;
    mpfr_t high;
    mpfr_inits2(mpfr_get_prec(x[0]), minus_x, low, high, (mpfr_ptr)NULL);
    mpfr_neg(minus_x, x[0], MPFR_RNDN);
    const mpfr_prec_t cell = mpfr_get_prec(y) + 2;
    for (mpfr_prec_t precision = cell + 32;; precision *= 2) {
        mpfr_set_prec(low, precision);
        mpfr_set_prec(high, precision);
        sigmoid_bound(low, minus_x, MPFR_RNDD);
        sigmoid_bound(high, minus_x, MPFR_RNDU);
        if (!mpfr_regular_p(x[0]))
            break;
        if (mpfr_zero_p(low)) { /* below even MPFR's range */
            mpfr_nextabove(low);
            break;
        }
        mpfr_prec_round(low, cell, MPFR_RNDD);
        mpfr_prec_round(high, cell, MPFR_RNDU);
        mpfr_nextbelow(high);
        if (mpfr_equal_p(low, high)) {
            mpfr_prec_round(low, cell + 1, MPFR_RNDN);
            mpfr_nextabove(low);
            break;
        }
    }
    const int ternary = mpfr_set(y, low, rounding);
    mpfr_clears(minus_x, low, high, (mpfr_ptr)NULL);
    return ternary;
}

static double sigmoid_real(const double *x)
{
    const double small = exp(-fabs(x[0]));
    return (x[0] < 0 ? small : 1) / (1 + small);
}

const nh_map nh_map_sigmoid = {.exact = sigmoid_exact, .real = sigmoid_real, NH_MAP_LOOP(sigmoid)};

/* Its definition cancels for a negative operand, and this does not. */
const nh_map nh_estimate_gelu = {NH_MAP_LOOP(gelu)};
