/* Hurwitz's zeta function: zeta(s, q) is the sum of (q + k)^-s over k = 0, 1, 2 and so on. */
#ifndef NH_REFERENCE_SPECIAL_ZETA_H
#define NH_REFERENCE_SPECIAL_ZETA_H

#include "lib/reference/special/approximation.h"

/* Whether q is 0, a negative whole number or -Inf. */
bool nh_is_zeta_pole(mpfr_srcptr q);

/* Of s above 1 and a finite q that is no pole. If q is negative, s must be whole. */
nh_approximation nh_approximate_zeta;

#endif
