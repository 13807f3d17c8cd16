#include "oracles/verdicts/accuracy.h"

#include <math.h>

long double nh_unit_in_last_place(const nh_format *format, long double magnitude)
{
    const int exponent = magnitude == 0 ? format->min_exponent : ilogbl(magnitude);
    return ldexpl(1, (exponent > format->min_exponent ? exponent : format->min_exponent) -
                         format->precision + 1);
}

/* Past a power of two the units double, so they are counted as at the far end. */
static long double reach_of_ulps(const nh_format *format, long double y, long double ulps)
{
    const long double reach = ulps * nh_unit_in_last_place(format, fabsl(y));
    return ulps * nh_unit_in_last_place(format, fabsl(y) + reach);
}

long double nh_accuracy_reach(const nh_contract *contract, nh_op op, nh_dtype working,
                              const double *x, long double y)
{
    (void)x;
    const int ulps = nh_ops[op].error_class == NH_LIBRARY ? contract->ulps : 0;
    return reach_of_ulps(&nh_dtypes[working].format, y, ulps);
}
