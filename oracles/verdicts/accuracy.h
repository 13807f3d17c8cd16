/* How accurate a contract says each elementwise op is. */
#ifndef NH_VERDICTS_ACCURACY_H
#define NH_VERDICTS_ACCURACY_H

#include "lib/backends/contract.h"
#include "lib/program/program.h"

/* Whether the op must give its correctly rounded result. */
bool nh_accuracy_is_correctly_rounded(const nh_contract *contract, nh_op op, nh_dtype working);

long double nh_unit_in_last_place(const nh_format *format, long double magnitude);

/* How far from `y` the op may land, where `y` is its finite result for the operands `x`, correctly
 * rounded to `working`. 0 for an op that must round correctly; INFINITY where there is no bound. */
long double nh_accuracy_reach(const nh_contract *contract, nh_op op, nh_dtype working,
                              const double *x, long double y);

/* The part of that reach which comes of terms that cancel near the op's zeros. */
double nh_accuracy_cancelled(const nh_contract *contract, nh_op op, nh_dtype working,
                             const double *x);
bool nh_accuracy_may_cancel(nh_op op);

/* That reach, for loops: the ULPs of a format, and some more by the first operand. */
typedef struct {
    double unit, min_normal; /* a last place at 1, and where those stop shrinking */
    double ulps, fast_ulps, fast_ulps_per_unit;
    double relative;
    double absolute, absolute_from, absolute_to; /* for an operand between those */
    double lost_below;                           /* a result may be zero up to this */
    double largest_divisor;
} nh_reach;

/* False if it has no such form. It leaves out nh_accuracy_cancelled. */
bool nh_accuracy_as_reach(nh_reach *out, const nh_contract *contract, nh_op op, nh_dtype working);

/* The part of that reach which does not shrink with the result. It alone applies to a true zero,
 * and where it is INFINITY not even a NaN or an Inf is ruled out. */
long double nh_accuracy_absolute(const nh_contract *contract, nh_op op, nh_dtype working,
                                 const double *x);

/* Triton's f32 remainder is x - trunc(x / y) * y, which is off by y where the quotient rounds up to
 * a whole number. Returns that value if the contract allows it for this op, and otherwise NaN. */
double nh_accuracy_fused_remainder(const nh_contract *contract, nh_op op, nh_dtype working,
                                   const double *x);

#endif
