#include "lib/reference/special/zeta.h"

#include <math.h>

#include "lib/reference/reference.h"

enum {
    /* The Bernoulli number k meets under k^2 roundings, and its term is under 4^-k of the sum. So
     * the additions count most, and there is under one for each bit of the precision. */
    LOST_BITS = 16,
    /* A power magnifies its base's rounding s times. Past this many bits of s, it leaves MPFR's
     * range unless the base is 1. */
    BASE_BITS = 96,
    MOST_CORRECTIONS = 640,
};

bool nh_is_zeta_pole(mpfr_srcptr q)
{
    return (mpfr_integer_p(q) || mpfr_inf_p(q)) && mpfr_sgn(q) <= 0;
}

/* sizes[k] is |B(2k)| / (2k)!, which is the sum of sizes[j] sizes[k - j] over 2k + 1. */
static void find_bernoulli(mpfr_t *sizes, unsigned long k)
{
    mpfr_set_d(sizes[k], k == 1 ? 0.25 : 0, MPFR_RNDN);
    for (unsigned long j = 1; 2 * j < k; j++)
        mpfr_fma(sizes[k], sizes[j], sizes[k - j], sizes[k], MPFR_RNDN);
    if (k > 1)
        mpfr_mul_2ui(sizes[k], sizes[k], 1, MPFR_RNDN);
    if (k % 2 == 0)
        mpfr_fma(sizes[k], sizes[k / 2], sizes[k / 2], sizes[k], MPFR_RNDN);
    mpfr_div_ui(sizes[k], sizes[k], 2 * k + 1, MPFR_RNDN);
}

/* Adds zeta(s, a) by Euler and Maclaurin's formula, given a^-s, which it overwrites. What it leaves
 * out is less than its last correction. */
static void add_tail(mpfr_ptr sum, mpfr_srcptr s, mpfr_srcptr a, mpfr_ptr power)
{
    mpfr_t sizes[MOST_CORRECTIONS + 1];
    mpfr_t term;
    mpfr_init2(term, mpfr_get_prec(sum));
    mpfr_sub_ui(term, s, 1, MPFR_RNDN);
    mpfr_div(term, a, term, MPFR_RNDN);
    mpfr_add_d(term, term, 0.5, MPFR_RNDN);
    mpfr_fma(sum, term, power, sum, MPFR_RNDN);
    unsigned long k = 0;
    do {
        k++;
        for (unsigned long j = k == 1 ? 0 : 2 * k - 3; j <= 2 * k - 2; j++) {
            mpfr_add_ui(term, s, j, MPFR_RNDN);
            mpfr_mul(power, power, term, MPFR_RNDN);
            mpfr_div(power, power, a, MPFR_RNDN);
        }
        mpfr_init2(sizes[k], mpfr_get_prec(sum));
        find_bernoulli(sizes, k);
        mpfr_mul(term, sizes[k], power, MPFR_RNDN);
        (k % 2 ? mpfr_add : mpfr_sub)(sum, sum, term, MPFR_RNDN);
    } while (k < MOST_CORRECTIONS && !nh_is_negligible(term, sum));
    for (; k > 0; k--)
        mpfr_clear(sizes[k]);
    mpfr_clear(term);
}

/* The terms from a^-s on add up to under a^-s (1 + a / (s - 1)). */
static bool is_rest_negligible(mpfr_srcptr sum, mpfr_srcptr s, mpfr_srcptr a, mpfr_srcptr power)
{
    MPFR_DECL_INIT(rest, FLT_MANT_DIG);
    mpfr_sub_ui(rest, s, 1, MPFR_RNDD);
    mpfr_div(rest, a, rest, MPFR_RNDU);
    mpfr_fma(rest, rest, power, power, MPFR_RNDU);
    return mpfr_zero_p(power) || (!mpfr_zero_p(sum) && nh_is_negligible(rest, sum));
}

/* For q above 0. With p bits, the corrections fall below 2^-p once the base is s / 3 + p / 4, and
 * for p up to 4,000 within MOST_CORRECTIONS. Before that, either p / 2 terms reach it or each is
 * under half of the last, so there are at most p of them. */
static void sum_terms(mpfr_ptr sum, mpfr_srcptr s, mpfr_srcptr q)
{
    const mpfr_prec_t precision = mpfr_get_prec(sum);
    const double enough = mpfr_get_d(s, MPFR_RNDU) / 3 + (double)precision / 4;
    mpfr_t base;
    mpfr_t power;
    mpfr_t minus_s;
    mpfr_init2(base, mpfr_get_prec(q) + precision + BASE_BITS);
    mpfr_init2(power, precision);
    mpfr_init2(minus_s, mpfr_get_prec(s));
    mpfr_neg(minus_s, s, MPFR_RNDN);
    mpfr_set_zero(sum, 1);
    for (unsigned long k = 0; !mpfr_inf_p(sum); k++) {
        mpfr_add_ui(base, q, k, MPFR_RNDN);
        mpfr_pow(power, base, minus_s, MPFR_RNDN);
        if (is_rest_negligible(sum, s, base, power))
            break;
        if (mpfr_cmp_d(base, enough) >= 0) {
            add_tail(sum, s, base, power);
            break;
        }
        mpfr_add(sum, sum, power, MPFR_RNDN);
    }
    mpfr_clears(base, power, minus_s, (mpfr_ptr)NULL);
}

static bool is_odd(mpfr_srcptr s)
{
    mpfr_t half;
    mpfr_init2(half, mpfr_get_prec(s));
    mpfr_div_2ui(half, s, 1, MPFR_RNDN);
    const bool has_fraction = mpfr_number_p(half) && !mpfr_integer_p(half);
    mpfr_clear(half);
    return has_fraction;
}

/* Adds sign * zeta(s, q), and keeps in `largest` the exponent of the largest such part. */
static void add_part(mpfr_ptr sum, mpfr_exp_t *largest, int sign, mpfr_srcptr s, mpfr_srcptr q)
{
    mpfr_t part;
    mpfr_init2(part, mpfr_get_prec(sum));
    sum_terms(part, s, q);
    if (mpfr_regular_p(part) && mpfr_get_exp(part) > *largest)
        *largest = mpfr_get_exp(part);
    if (!mpfr_inf_p(sum))
        (sign > 0 ? mpfr_add : mpfr_sub)(sum, sum, part, MPFR_RNDN);
    mpfr_clear(part);
}

/* With q between two poles, at the distances `below` and `above` from them, the sum is
 * zeta(s, below) + (-1)^s (zeta(s, above) - zeta(s, 1 - q)). The nearer pole's part comes first, so
 * that it gives an overflow its sign. */
static long sum_reflected(mpfr_ptr y, mpfr_srcptr s, mpfr_srcptr q)
{
    const int sign = is_odd(s) ? -1 : 1;
    mpfr_exp_t largest = mpfr_get_emin();
    mpfr_t below;
    mpfr_t above;
    mpfr_inits2(mpfr_get_prec(q) + mpfr_get_prec(y) + BASE_BITS, below, above, (mpfr_ptr)NULL);
    mpfr_frac(above, q, MPFR_RNDN);
    mpfr_neg(above, above, MPFR_RNDN);
    mpfr_ui_sub(below, 1, above, MPFR_RNDN);
    const int order = mpfr_cmp(below, above);
    mpfr_set_zero(y, 1);
    if (order != 0 || sign > 0) {
        add_part(y, &largest, order < 0 ? 1 : sign, s, order < 0 ? below : above);
        add_part(y, &largest, order < 0 ? sign : 1, s, order < 0 ? above : below);
    }
    mpfr_ui_sub(below, 1, q, MPFR_RNDN);
    add_part(y, &largest, -sign, s, below);
    mpfr_clears(below, above, (mpfr_ptr)NULL);
    if (mpfr_zero_p(y) && order != 0) /* every bit has cancelled */
        return mpfr_get_prec(y);
    return LOST_BITS + 2 + (mpfr_regular_p(y) ? largest - mpfr_get_exp(y) + 2 : 0);
}

long nh_approximate_zeta(mpfr_ptr y, const mpfr_srcptr *x)
{
    if (mpfr_signbit(x[1]))
        return sum_reflected(y, x[0], x[1]);
    sum_terms(y, x[0], x[1]);
    return LOST_BITS;
}

/* PyTorch's, in its order: a pole in either operand outranks a NaN in the other. */
static double special_value(mpfr_srcptr s, mpfr_srcptr q)
{
    if (!mpfr_nan_p(s) && mpfr_cmp_ui(s, 1) <= 0)
        return mpfr_cmp_ui(s, 1) == 0 ? INFINITY : NAN;
    if (nh_is_zeta_pole(q))
        return INFINITY;
    if (mpfr_nan_p(s) || mpfr_nan_p(q) || (mpfr_signbit(q) && !mpfr_inf_p(s)))
        return NAN;
    return mpfr_cmp_ui(q, 1) < 0 ? INFINITY : mpfr_cmp_ui(q, 1) == 0;
}

static int zeta_exact(mpfr_ptr y, const mpfr_srcptr *x, mpfr_rnd_t rounding)
{
    const bool is_ordinary = mpfr_regular_p(x[0]) && mpfr_cmp_ui(x[0], 1) > 0 &&
                             mpfr_regular_p(x[1]) && !nh_is_zeta_pole(x[1]) &&
                             (!mpfr_signbit(x[1]) || mpfr_integer_p(x[0]));
    return is_ordinary ? nh_round_approximation(y, x, rounding, nh_approximate_zeta)
                       : mpfr_set_d(y, special_value(x[0], x[1]), rounding);
}

NH_REAL_FROM_EXACT(zeta, 2)

const nh_map nh_map_zeta = {
    zeta_exact,     zeta_real, NH_MAP_LOOP(zeta), NH_BREAKS(1), .interior = nh_interior_zeta,
    .is_slow = true};
