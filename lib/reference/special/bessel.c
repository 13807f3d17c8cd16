/* The modified Bessel functions of the first kind, of orders 0 and 1. */
#include "lib/reference/reference.h"
#include "lib/reference/special/approximation.h"

/* Each series has under two terms for each bit of its precision, and a term brings five roundings.
 * This covers a precision of 20,000 bits. */
enum { LOST_BITS = 20 };

/* The sum of (x / 2)^(2k + order) / (k! (k + order)!). Its terms rise and then fall ever faster. */
static void sum_powers(mpfr_ptr y, mpfr_srcptr x, unsigned long order)
{
    mpfr_t term;
    mpfr_t square;
    mpfr_inits2(mpfr_get_prec(y), term, square, (mpfr_ptr)NULL);
    mpfr_abs(term, x, MPFR_RNDN);
    mpfr_div_2ui(term, term, 1, MPFR_RNDN);
    mpfr_sqr(square, term, MPFR_RNDN);
    mpfr_pow_ui(term, term, order, MPFR_RNDN);
    mpfr_set(y, term, MPFR_RNDN);
    for (unsigned long k = 1; !nh_is_negligible(term, y); k++) {
        mpfr_mul(term, term, square, MPFR_RNDN);
        mpfr_div_ui(term, term, k * (k + order), MPFR_RNDN);
        mpfr_add(y, y, term, MPFR_RNDN);
    }
    mpfr_clears(term, square, (mpfr_ptr)NULL);
}

/* Hankel's series times exp(x) / sqrt(2 pi x). Its terms fall to about exp(-2x), so it serves once
 * x is above the precision. */
static void sum_inverse_powers(mpfr_ptr y, mpfr_srcptr x, long order)
{
    mpfr_t term;
    mpfr_t size;
    mpfr_init2(term, mpfr_get_prec(y));
    mpfr_init2(size, mpfr_get_prec(x));
    mpfr_abs(size, x, MPFR_RNDN);
    mpfr_set_ui(term, 1, MPFR_RNDN);
    mpfr_set_ui(y, 1, MPFR_RNDN);
    for (long k = 1; !nh_is_negligible(term, y); k++) {
        mpfr_mul_si(term, term, (2 * k - 1) * (2 * k - 1) - 4 * order, MPFR_RNDN);
        mpfr_div_si(term, term, 8 * k, MPFR_RNDN);
        mpfr_div(term, term, size, MPFR_RNDN);
        mpfr_add(y, y, term, MPFR_RNDN);
    }
    mpfr_const_pi(term, MPFR_RNDN);
    mpfr_mul_2ui(term, term, 1, MPFR_RNDN);
    mpfr_mul(term, term, size, MPFR_RNDZ); /* which never overflows to Inf */
    mpfr_sqrt(term, term, MPFR_RNDN);
    mpfr_div(y, y, term, MPFR_RNDN);
    mpfr_exp(term, size, MPFR_RNDN);
    mpfr_mul(y, y, term, MPFR_RNDN);
    mpfr_clears(term, size, (mpfr_ptr)NULL);
}

static void sum_series(mpfr_ptr y, mpfr_srcptr x, int order)
{
    if (mpfr_cmpabs_ui(x, (unsigned long)mpfr_get_prec(y)) > 0)
        sum_inverse_powers(y, x, order);
    else
        sum_powers(y, x, (unsigned long)order);
}

static long approximate_i0(mpfr_ptr y, const mpfr_srcptr *x)
{
    sum_series(y, x[0], 0);
    return LOST_BITS;
}

static long approximate_i1(mpfr_ptr y, const mpfr_srcptr *x)
{
    sum_series(y, x[0], 1);
    mpfr_copysign(y, y, x[0], MPFR_RNDN);
    return LOST_BITS;
}

/* At 0, at the infinities and for a NaN, i0 is cosh and i1 is sinh. */
static int i0_exact(mpfr_ptr y, const mpfr_srcptr *x, mpfr_rnd_t rounding)
{
    return mpfr_regular_p(x[0]) ? nh_round_approximation(y, x, rounding, approximate_i0)
                                : mpfr_cosh(y, x[0], rounding);
}

static int i1_exact(mpfr_ptr y, const mpfr_srcptr *x, mpfr_rnd_t rounding)
{
    return mpfr_regular_p(x[0]) ? nh_round_approximation(y, x, rounding, approximate_i1)
                                : mpfr_sinh(y, x[0], rounding);
}

NH_REAL_FROM_EXACT(i0, 1)
NH_REAL_FROM_EXACT(i1, 1)

const nh_map nh_map_i0 = {i0_exact, i0_real, NH_MAP_LOOP(i0), NH_BREAKS(0), .is_slow = true};
const nh_map nh_map_i1 = {i1_exact, i1_real, NH_MAP_LOOP(i1), .is_slow = true};
