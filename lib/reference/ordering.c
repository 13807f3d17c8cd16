/* Ops that compare or select, and so never round. A NaN operand of a selection is its result. */
#include <math.h>

#include "lib/reference/ieee.h"

static nh_flagged whole(int64_t value)
{
    return (nh_flagged){{.integer = value}, 0};
}

static mpfr_srcptr larger(mpfr_srcptr a, mpfr_srcptr b)
{
    return mpfr_nan_p(b) || mpfr_less_p(a, b) ? b : a;
}

static mpfr_srcptr smaller(mpfr_srcptr a, mpfr_srcptr b)
{
    return mpfr_nan_p(b) || mpfr_greater_p(a, b) ? b : a;
}

static int maximum_exact(mpfr_ptr y, const mpfr_srcptr *x, mpfr_rnd_t rounding)
{
    return mpfr_set(y, larger(x[0], x[1]), rounding);
}

static nh_flagged maximum_integer(const int64_t *x)
{
    return whole(x[0] < x[1] ? x[1] : x[0]);
}

const nh_map nh_map_maximum = {maximum_exact, NH_IEEE(maximum), .integer = maximum_integer};

static int minimum_exact(mpfr_ptr y, const mpfr_srcptr *x, mpfr_rnd_t rounding)
{
    return mpfr_set(y, smaller(x[0], x[1]), rounding);
}

static nh_flagged minimum_integer(const int64_t *x)
{
    return whole(x[0] > x[1] ? x[1] : x[0]);
}

const nh_map nh_map_minimum = {minimum_exact, NH_IEEE(minimum), .integer = minimum_integer};

/* These two pass over a NaN. */
static int fmax_exact(mpfr_ptr y, const mpfr_srcptr *x, mpfr_rnd_t rounding)
{
    return mpfr_max(y, x[0], x[1], rounding);
}

const nh_map nh_map_fmax = {fmax_exact, NH_IEEE(fmax), .integer = maximum_integer};

static int fmin_exact(mpfr_ptr y, const mpfr_srcptr *x, mpfr_rnd_t rounding)
{
    return mpfr_min(y, x[0], x[1], rounding);
}

const nh_map nh_map_fmin = {fmin_exact, NH_IEEE(fmin), .integer = minimum_integer};

static int relu_exact(mpfr_ptr y, const mpfr_srcptr *x, mpfr_rnd_t rounding)
{
    MPFR_DECL_INIT(zero, MPFR_PREC_MIN);
    mpfr_set_zero(zero, 1);
    return mpfr_set(y, larger(x[0], zero), rounding);
}

static nh_flagged relu_integer(const int64_t *x)
{
    return whole(x[0] < 0 ? 0 : x[0]);
}

const nh_map nh_map_relu = {relu_exact, NH_IEEE(relu), .integer = relu_integer};

/* Where the bounds cross, the upper one wins. */
static int clamp_exact(mpfr_ptr y, const mpfr_srcptr *x, mpfr_rnd_t rounding)
{
    return mpfr_set(y, smaller(larger(x[0], x[1]), x[2]), rounding);
}

static nh_flagged clamp_integer(const int64_t *x)
{
    return minimum_integer((const int64_t[]){maximum_integer(x).value.integer, x[2]});
}

const nh_map nh_map_clamp = {clamp_exact, NH_IEEE(clamp), .integer = clamp_integer};

static int where_exact(mpfr_ptr y, const mpfr_srcptr *x, mpfr_rnd_t rounding)
{
    return mpfr_set(y, mpfr_zero_p(x[0]) ? x[2] : x[1], rounding);
}

static nh_flagged where_integer(const int64_t *x)
{
    return whole(x[0] ? x[1] : x[2]);
}

const nh_map nh_map_where = {where_exact, NH_IEEE(where), .integer = where_integer, NH_BREAKS(0),
                             .branches = true};

/* A comparison's result is never rounded or taken further by the ideal run: it needs no `exact`. */
#define COMPARISON(name, operator)                                                                 \
    static nh_flagged name##_integer(const int64_t *x)                                             \
    {                                                                                              \
        return whole(x[0] operator x[1]);                                                          \
    }                                                                                              \
    const nh_map nh_map_##name = {NH_IEEE(name), .integer = name##_integer}

COMPARISON(eq, ==);
COMPARISON(ne, !=);
COMPARISON(lt, <);
COMPARISON(le, <=);
COMPARISON(gt, >);
COMPARISON(ge, >=);

const nh_pick nh_pick_largest = {.sign = 1};
const nh_pick nh_pick_smallest = {.sign = -1};
const nh_pick nh_pick_farthest = {.sign = 1, .absolute = true};
