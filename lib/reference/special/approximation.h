/* Correct rounding of functions that MPFR lacks, by Ziv's method. */
#ifndef NH_REFERENCE_SPECIAL_APPROXIMATION_H
#define NH_REFERENCE_SPECIAL_APPROXIMATION_H

#include "lib/reference/kernels.h"

/* Sets `y` to a function's value, and returns how many of its last bits may be wrong. The value is
 * neither zero nor infinite, so either of those in `y` means that it is beyond MPFR's range. */
typedef long nh_approximation(mpfr_ptr y, const mpfr_srcptr *x);

/* Rounds as MPFR's own functions do, after at most three approximations. */
int nh_round_approximation(mpfr_ptr y, const mpfr_srcptr *x, mpfr_rnd_t rounding,
                           nh_approximation *approximate);

/* Whether `term` is below the last place of `sum`. */
bool nh_is_negligible(mpfr_srcptr term, mpfr_srcptr sum);

/* Defines name_real, for a function that the C library lacks too. */
#define NH_REAL_FROM_EXACT(name, operands)                                                         \
    static double name##_real(const double *x)                                                     \
    {                                                                                              \
        return nh_reference_exactly(&nh_map_##name, x, operands, &nh_dtypes[NH_F64].format)        \
            .value.real;                                                                           \
    }

#endif
