/* Arithmetic: ops that a backend must round correctly. */
#include <math.h>

#include "lib/reference/ieee.h"

static nh_flagged whole(int64_t value, bool wrapped)
{
    return (nh_flagged){{.integer = value}, wrapped ? NH_WRAPPED : 0};
}

static const nh_flagged divided_by_zero = {.flags = NH_DIVIDED_BY_ZERO};

static int copy_exact(mpfr_ptr y, const mpfr_srcptr *x, mpfr_rnd_t rounding)
{
    return mpfr_set(y, x[0], rounding);
}

static nh_flagged copy_integer(const int64_t *x)
{
    return whole(x[0], false);
}

const nh_map nh_map_copy = {copy_exact, NH_IEEE(copy), .integer = copy_integer};

static int add_exact(mpfr_ptr y, const mpfr_srcptr *x, mpfr_rnd_t rounding)
{
    return mpfr_add(y, x[0], x[1], rounding);
}

static nh_flagged add_integer(const int64_t *x)
{
    int64_t y = 0;
    const bool wrapped = __builtin_add_overflow(x[0], x[1], &y);
    return whole(y, wrapped);
}

const nh_map nh_map_add = {add_exact, NH_IEEE(add), .integer = add_integer};

static int sub_exact(mpfr_ptr y, const mpfr_srcptr *x, mpfr_rnd_t rounding)
{
    return mpfr_sub(y, x[0], x[1], rounding);
}

static nh_flagged sub_integer(const int64_t *x)
{
    int64_t y = 0;
    const bool wrapped = __builtin_sub_overflow(x[0], x[1], &y);
    return whole(y, wrapped);
}

const nh_map nh_map_sub = {sub_exact, NH_IEEE(sub), .integer = sub_integer};

static int mul_exact(mpfr_ptr y, const mpfr_srcptr *x, mpfr_rnd_t rounding)
{
    return mpfr_mul(y, x[0], x[1], rounding);
}

static nh_flagged mul_integer(const int64_t *x)
{
    int64_t y = 0;
    const bool wrapped = __builtin_mul_overflow(x[0], x[1], &y);
    return whole(y, wrapped);
}

const nh_map nh_map_mul = {mul_exact, NH_IEEE(mul), .integer = mul_integer, NH_BREAKS(0)};

static int div_exact(mpfr_ptr y, const mpfr_srcptr *x, mpfr_rnd_t rounding)
{
    return mpfr_div(y, x[0], x[1], rounding);
}

const nh_map nh_map_div = {div_exact, NH_IEEE(div), NH_BREAKS(0)};

static int neg_exact(mpfr_ptr y, const mpfr_srcptr *x, mpfr_rnd_t rounding)
{
    return mpfr_neg(y, x[0], rounding);
}

static nh_flagged neg_integer(const int64_t *x)
{
    return sub_integer((const int64_t[]){0, x[0]});
}

const nh_map nh_map_neg = {neg_exact, NH_IEEE(neg), .integer = neg_integer};

static int abs_exact(mpfr_ptr y, const mpfr_srcptr *x, mpfr_rnd_t rounding)
{
    return mpfr_abs(y, x[0], rounding);
}

static nh_flagged abs_integer(const int64_t *x)
{
    return x[0] < 0 ? neg_integer(x) : copy_integer(x);
}

const nh_map nh_map_abs = {abs_exact, NH_IEEE(abs), .integer = abs_integer, NH_BREAKS(0)};

static int reciprocal_exact(mpfr_ptr y, const mpfr_srcptr *x, mpfr_rnd_t rounding)
{
    return mpfr_ui_div(y, 1, x[0], rounding);
}

const nh_map nh_map_reciprocal = {reciprocal_exact, NH_IEEE(reciprocal), NH_BREAKS(0)};

static int sqrt_exact(mpfr_ptr y, const mpfr_srcptr *x, mpfr_rnd_t rounding)
{
    return mpfr_sqrt(y, x[0], rounding);
}

const nh_map nh_map_sqrt = {sqrt_exact, NH_IEEE(sqrt), NH_BREAKS(0)};

/* The three below jump, so only the reference calls them: on doubles, and with no `real`. */

static bool signs_differ(mpfr_srcptr a, mpfr_srcptr b)
{
    return !mpfr_signbit(a) != !mpfr_signbit(b);
}

static int fmod_exact(mpfr_ptr y, const mpfr_srcptr *x, mpfr_rnd_t rounding)
{
    return mpfr_fmod(y, x[0], x[1], rounding);
}

static nh_flagged fmod_integer(const int64_t *x)
{
    if (x[1] == 0)
        return divided_by_zero;
    return whole(x[1] == -1 ? 0 : x[0] % x[1], false);
}

const nh_map nh_map_fmod = {fmod_exact, .integer = fmod_integer, NH_MAP_LOOP(fmod), NH_BREAKS(0)};

/* The divisor's sign, as in Python; a zero keeps the dividend's, as in PyTorch. */
static int remainder_exact(mpfr_ptr y, const mpfr_srcptr *x, mpfr_rnd_t rounding)
{
    MPFR_DECL_INIT(rest, DBL_MANT_DIG);
    mpfr_fmod(rest, x[0], x[1], MPFR_RNDN); /* exact */
    if (mpfr_regular_p(rest) && signs_differ(rest, x[1]))
        return mpfr_add(y, rest, x[1], rounding);
    return mpfr_set(y, rest, rounding);
}

static nh_flagged remainder_integer(const int64_t *x)
{
    nh_flagged rest = fmod_integer(x);
    if (rest.value.integer != 0 && (rest.value.integer < 0) != (x[1] < 0))
        rest.value.integer += x[1];
    return rest;
}

const nh_map nh_map_remainder = {remainder_exact, .integer = remainder_integer,
                                 NH_MAP_LOOP(remainder), NH_BREAKS(0)};

/* Python's, which PyTorch follows: an infinite dividend gives NaN unless the divisor is zero, and
 * a finite one over an infinity of the other sign gives -1. */
static int floor_divide_exact(mpfr_ptr y, const mpfr_srcptr *x, mpfr_rnd_t rounding)
{
    /* Every whole number up to the largest quotient of two doubles fits, so rounding down to this
     * precision keeps the floor. */
    MPFR_DECL_INIT(quotient, DBL_MAX_EXP - DBL_MIN_EXP + DBL_MANT_DIG + 1);
    mpfr_div(quotient, x[0], x[1], MPFR_RNDD);
    mpfr_floor(quotient, quotient);
    if (mpfr_inf_p(x[0]) && !mpfr_zero_p(x[1]))
        mpfr_set_nan(quotient);
    else if (mpfr_regular_p(x[0]) && mpfr_inf_p(x[1]) && signs_differ(x[0], x[1]))
        mpfr_set_si(quotient, -1, MPFR_RNDN);
    return mpfr_set(y, quotient, rounding);
}

static nh_flagged floor_divide_integer(const int64_t *x)
{
    if (x[1] == 0)
        return divided_by_zero;
    if (x[1] == -1)
        return neg_integer(x);
    return whole(x[0] / x[1] - (x[0] % x[1] != 0 && (x[0] < 0) != (x[1] < 0)), false);
}

const nh_map nh_map_floor_divide = {floor_divide_exact, .integer = floor_divide_integer,
                                    NH_MAP_LOOP(floor_divide), NH_BREAKS(0)};

static nh_flagged trunc_divide_integer(const int64_t *x)
{
    if (x[1] == 0)
        return divided_by_zero;
    return x[1] == -1 ? neg_integer(x) : whole(x[0] / x[1], false);
}

/* Of integers alone. Their quotient in f64 is never rounded up to a whole number. */
const nh_map nh_map_trunc_divide = {NH_IEEE(trunc_divide), .integer = trunc_divide_integer,
                                    NH_BREAKS(0)};
