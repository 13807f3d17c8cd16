/* Ops that take a number's whole part, its fraction or its sign. */
#include "lib/reference/ieee.h"

static nh_flagged already_whole(const int64_t *x)
{
    return (nh_flagged){{.integer = x[0]}, 0};
}

#define ROUNDING(name, function)                                                                   \
    static int name##_exact(mpfr_ptr y, const mpfr_srcptr *x, mpfr_rnd_t rounding)                 \
    {                                                                                              \
        return function(y, x[0], rounding);                                                        \
    }                                                                                              \
    const nh_map nh_map_##name = {name##_exact, NH_IEEE(name), .integer = already_whole}

ROUNDING(floor, mpfr_rint_floor);
ROUNDING(ceil, mpfr_rint_ceil);
ROUNDING(trunc, mpfr_rint_trunc);
ROUNDING(round, mpfr_rint_roundeven);

/* x - trunc(x), so a whole number of either sign gives +0. */
static int frac_exact(mpfr_ptr y, const mpfr_srcptr *x, mpfr_rnd_t rounding)
{
    return mpfr_integer_p(x[0]) || mpfr_inf_p(x[0]) ? mpfr_sub(y, x[0], x[0], MPFR_RNDN)
                                                    : mpfr_frac(y, x[0], rounding);
}

const nh_map nh_map_frac = {frac_exact, NH_IEEE(frac), .interior = nh_interior_frac};

/* A NaN gives 0, as in PyTorch. */
static int sign_exact(mpfr_ptr y, const mpfr_srcptr *x, mpfr_rnd_t rounding)
{
    return mpfr_set_si(y, mpfr_nan_p(x[0]) ? 0 : mpfr_sgn(x[0]), rounding);
}

static nh_flagged sign_integer(const int64_t *x)
{
    return (nh_flagged){{.integer = (x[0] > 0) - (x[0] < 0)}, 0};
}

const nh_map nh_map_sign = {sign_exact, NH_IEEE(sign), .integer = sign_integer};

static int copysign_exact(mpfr_ptr y, const mpfr_srcptr *x, mpfr_rnd_t rounding)
{
    return mpfr_copysign(y, x[0], x[1], rounding);
}

const nh_map nh_map_copysign = {copysign_exact, NH_IEEE(copysign), NH_BREAKS(0),
                                .interior = nh_interior_copysign};
