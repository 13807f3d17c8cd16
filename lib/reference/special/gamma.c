/* The logarithm of the gamma function, and its derivatives. */
#include <math.h>

#include "lib/reference/reference.h"
#include "lib/reference/special/approximation.h"
#include "lib/reference/special/zeta.h"

static int lgamma_exact(mpfr_ptr y, const mpfr_srcptr *x, mpfr_rnd_t rounding)
{
    int sign = 0;
    return mpfr_lgamma(y, &sign, x[0], rounding);
}

/* In f64 the C library's may be off by more than the 4 ULPs that callers allow. */
static double lgamma_real(const double *x)
{
    int sign = 0;
    return (double)lgammal_r(x[0], &sign);
}

const nh_map nh_map_lgamma = {lgamma_exact,
                              lgamma_real,
                              NH_MAP_LOOP(lgamma),
                              NH_BREAKS(0, 1.4616321449683622),
                              .interior = nh_interior_lgamma,
                              .is_slow = true};

/* MPFR would hold x + 1 exactly, however vast an x the ideal run has reached. The logarithm is then
 * within 1 / x. */
static int digamma_exact(mpfr_ptr y, const mpfr_srcptr *x, mpfr_rnd_t rounding)
{
    if (mpfr_regular_p(x[0]) && mpfr_get_exp(x[0]) > DBL_MAX_EXP + mpfr_get_prec(y))
        return mpfr_log(y, x[0], rounding);
    return mpfr_digamma(y, x[0], rounding);
}

NH_REAL_FROM_EXACT(digamma, 1)

const nh_map nh_map_digamma = {digamma_exact, digamma_real, NH_MAP_LOOP(digamma),
                               .interior = nh_interior_digamma, .is_slow = true};

/* polygamma(n, x) = (-1)^(n + 1) n! zeta(n + 1, x) */
static long approximate_polygamma(mpfr_ptr y, const mpfr_srcptr *x)
{
    const unsigned long n = mpfr_get_ui(x[1], MPFR_RNDN);
    MPFR_DECL_INIT(s, DBL_MANT_DIG);
    mpfr_set_ui(s, n + 1, MPFR_RNDN);
    const long lost = nh_approximate_zeta(y, (mpfr_srcptr[]){s, x[0]});
    for (unsigned long k = 2; k <= n; k++)
        mpfr_mul_ui(y, y, k, MPFR_RNDN);
    mpfr_mul_si(y, y, n % 2 ? 1 : -1, MPFR_RNDN);
    return lost + 1;
}

/* As in PyTorch, a pole has the sign that it has from above, and -Inf is one from n = 2 on. */
static int polygamma_exact(mpfr_ptr y, const mpfr_srcptr *x, mpfr_rnd_t rounding)
{
    const unsigned long n = mpfr_get_ui(x[1], MPFR_RNDN);
    const int sign = n % 2 ? 1 : -1;
    if (n == 0)
        return digamma_exact(y, x, rounding);
    if (mpfr_nan_p(x[0]) || (n == 1 && mpfr_inf_p(x[0]) && mpfr_signbit(x[0])))
        mpfr_set_nan(y);
    else if (nh_is_zeta_pole(x[0]))
        mpfr_set_inf(y, sign);
    else if (mpfr_inf_p(x[0]))
        mpfr_set_zero(y, sign);
    else
        return nh_round_approximation(y, x, rounding, approximate_polygamma);
    return 0;
}

NH_REAL_FROM_EXACT(polygamma, 2)

const nh_map nh_map_polygamma = {polygamma_exact, polygamma_real, NH_MAP_LOOP(polygamma),
                                 .interior = nh_interior_polygamma, .is_slow = true};
