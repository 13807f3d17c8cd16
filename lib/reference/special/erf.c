/* The error function, its complement and its inverse. */
#include <math.h>

#include "lib/reference/reference.h"
#include "lib/reference/special/approximation.h"

/* MPFR 4.2 aborts if the first two terms of its series cancel in over 1,024 bits, as they do at
 * sqrt(3) in the ideal run. No dtype comes so near. */
static bool is_root_of_3(mpfr_srcptr x)
{
    MPFR_DECL_INIT(square, 900);
    if (mpfr_get_prec(x) <= DBL_MANT_DIG + 64 || !mpfr_regular_p(x))
        return false;
    mpfr_sqr(square, x, MPFR_RNDN);
    return mpfr_cmp_ui(square, 3) == 0;
}

/* There erf(x) = 1 - gamma(1/2, x^2) / sqrt(pi) serves, with guard bits that keep it within the
 * ideal run's allowance for one rounding. */
static int from_gamma(mpfr_ptr y, mpfr_srcptr x, bool is_complement, mpfr_rnd_t rounding)
{
    mpfr_t part;
    mpfr_t other;
    mpfr_inits2(mpfr_get_prec(y) + 64, part, other, (mpfr_ptr)NULL);
    mpfr_sqr(part, x, MPFR_RNDN);
    mpfr_set_d(other, 0.5, MPFR_RNDN);
    mpfr_gamma_inc(part, other, part, MPFR_RNDN);
    mpfr_const_pi(other, MPFR_RNDN);
    mpfr_sqrt(other, other, MPFR_RNDN);
    mpfr_div(part, part, other, MPFR_RNDN);
    mpfr_ui_sub(part, 1, part, MPFR_RNDN);
    mpfr_copysign(part, part, x, MPFR_RNDN);
    const int ternary =
        is_complement ? mpfr_ui_sub(y, 1, part, rounding) : mpfr_set(y, part, rounding);
    mpfr_clears(part, other, (mpfr_ptr)NULL);
    return ternary;
}

static int erf_exact(mpfr_ptr y, const mpfr_srcptr *x, mpfr_rnd_t rounding)
{
    return is_root_of_3(x[0]) ? from_gamma(y, x[0], false, rounding) : mpfr_erf(y, x[0], rounding);
}

static double erf_real(const double *x)
{
    return erf(x[0]);
}

const nh_map nh_map_erf = {erf_exact, erf_real, NH_MAP_LOOP(erf)};

static int erfc_exact(mpfr_ptr y, const mpfr_srcptr *x, mpfr_rnd_t rounding)
{
    return is_root_of_3(x[0]) ? from_gamma(y, x[0], true, rounding) : mpfr_erfc(y, x[0], rounding);
}

/* In f64 the C library's may be off by more than the 4 ULPs that callers allow. */
static double erfc_real(const double *x)
{
    return (double)erfcl(x[0]);
}

const nh_map nh_map_erfc = {erfc_exact, erfc_real, NH_MAP_LOOP(erfc), .is_slow = true};

/* Newton's step toward erf(y) = a, or for a above 1/2 toward log erfc(y) = log(1 - a). Both are
 * concave, so the steps converge from any start above 0. */
static void find_step(mpfr_ptr step, mpfr_srcptr y, mpfr_srcptr a)
{
    mpfr_t part;
    mpfr_init2(part, mpfr_get_prec(step));
    if (mpfr_cmp_d(a, 0.5) <= 0) {
        erf_exact(step, &y, MPFR_RNDN);
        mpfr_sub(step, a, step, MPFR_RNDN);
    } else {
        erfc_exact(part, &y, MPFR_RNDN);
        mpfr_ui_sub(step, 1, a, MPFR_RNDN);
        mpfr_div(step, part, step, MPFR_RNDN);
        mpfr_log(step, step, MPFR_RNDN);
        mpfr_mul(step, step, part, MPFR_RNDN);
    }
    mpfr_sqr(part, y, MPFR_RNDN);
    mpfr_exp(part, part, MPFR_RNDN);
    mpfr_mul(step, step, part, MPFR_RNDN);
    mpfr_const_pi(part, MPFR_RNDN);
    mpfr_sqrt(part, part, MPFR_RNDN);
    mpfr_mul(step, step, part, MPFR_RNDN);
    mpfr_div_2ui(step, step, 1, MPFR_RNDN);
    mpfr_clear(part);
}

/* A step leaves an error below its own square, both as shares of y. Its roundings come to under 16
 * of y's last places. */
static long approximate_erfinv(mpfr_ptr y, const mpfr_srcptr *x)
{
    enum { MOST_STEPS = 40 };
    mpfr_t a;
    mpfr_t step;
    mpfr_init2(a, mpfr_get_prec(x[0]));
    mpfr_init2(step, mpfr_get_prec(y));
    mpfr_abs(a, x[0], MPFR_RNDN);
    double start = 0;
    nh_loop_erfinv_portable(&start, (const double *[]){&(double){mpfr_get_d(a, MPFR_RNDZ)}}, 1);
    mpfr_set_d(y, start, MPFR_RNDN);
    for (int i = 0; i < MOST_STEPS; i++) {
        find_step(step, y, a);
        mpfr_add(y, y, step, MPFR_RNDN);
        if (!mpfr_regular_p(step) || mpfr_get_exp(step) < mpfr_get_exp(y) - mpfr_get_prec(y) / 2)
            break;
    }
    mpfr_copysign(y, y, x[0], MPFR_RNDN);
    mpfr_clears(a, step, (mpfr_ptr)NULL);
    return 8;
}

static int erfinv_exact(mpfr_ptr y, const mpfr_srcptr *x, mpfr_rnd_t rounding)
{
    if (mpfr_regular_p(x[0]) && mpfr_cmpabs_ui(x[0], 1) < 0)
        return nh_round_approximation(y, x, rounding, approximate_erfinv);
    return mpfr_atanh(y, x[0], rounding); /* which has the same zero, poles and domain */
}

NH_REAL_FROM_EXACT(erfinv, 1)

const nh_map nh_map_erfinv = {erfinv_exact, erfinv_real, NH_MAP_LOOP(erfinv), NH_BREAKS(-1, 1),
                              .is_slow = true};
