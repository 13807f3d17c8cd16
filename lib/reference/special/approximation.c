#include "lib/reference/special/approximation.h"

static const mpfr_prec_t guard_bits[] = {40, 160, 640};

bool nh_is_negligible(mpfr_srcptr term, mpfr_srcptr sum)
{
    return !mpfr_regular_p(term) || !mpfr_regular_p(sum) ||
           mpfr_get_exp(term) < mpfr_get_exp(sum) - mpfr_get_prec(sum);
}

/* A value that 600 more bits do not tell from a short number has that number as the first term of
 * its series, as i1(x) has x / 2 for a tiny x. Wherever such a term can be a tie in a dtype, the
 * later terms have its sign. */
static void move_just_beyond(mpfr_ptr value, mpfr_prec_t precision)
{
    mpfr_prec_round(value, precision + 2, MPFR_RNDN);
    mpfr_prec_round(value, precision + 4, MPFR_RNDN);
    (mpfr_signbit(value) ? mpfr_nextbelow : mpfr_nextabove)(value);
}

/* The nearest number that MPFR has overflows or underflows every dtype, as the value does. */
static void move_into_range(mpfr_ptr value)
{
    const bool is_upward = !mpfr_signbit(value) == !mpfr_inf_p(value);
    (is_upward ? mpfr_nextabove : mpfr_nextbelow)(value);
}

int nh_round_approximation(mpfr_ptr y, const mpfr_srcptr *x, mpfr_rnd_t rounding,
                           nh_approximation *approximate)
{
    const mpfr_prec_t wanted = mpfr_get_prec(y);
    bool is_decided = false;
    mpfr_t value;
    mpfr_init2(value, wanted + guard_bits[0]);
    for (int i = 0; i < NH_COUNT(guard_bits) && !is_decided; i++) {
        mpfr_set_prec(value, wanted + guard_bits[i]);
        const long lost = approximate(value, x);
        is_decided = mpfr_regular_p(value) ? mpfr_can_round(value, mpfr_get_prec(value) - lost,
                                                            MPFR_RNDN, MPFR_RNDZ, wanted + 1)
                                           : lost < mpfr_get_prec(value);
    }
    if (!mpfr_regular_p(value))
        move_into_range(value);
    else if (!is_decided)
        move_just_beyond(value, wanted);
    const int ternary = mpfr_set(y, value, rounding);
    mpfr_clear(value);
    return ternary;
}
