/* Maps of many elements at once, in f64, with no call of a library's function. */
#ifndef NH_REFERENCE_LOOPS_MAPS_H
#define NH_REFERENCE_LOOPS_MAPS_H

#include <math.h>

#include "lib/parallel/vectors.h"
#include "lib/reference/loops/whole.h"

/* Fills `y` from the arrays in `x`, and returns a bound on the relative error: 0 if each element is
 * correctly rounded. A NaN may also mean that the loop has no answer for those operands. */
typedef double nh_map_loop(double *restrict y, const double *const *x, int count);

/* Beyond this an exponential has left every narrow dtype's range, so a larger operand of one is
 * taken as this. The result then rounds as the true value does, without being near it. */
#define NH_EXPONENT_LIMIT 400.0

/* Each such result is smaller than this, or larger than its reciprocal. */
#define NH_LEAST_ACCURATE 0x1p-570

/* The maps that are one operation of IEEE 754, or none: X(name, its value). */
/* clang-format off */
#define NH_IEEE_MAPS(X) \
    X(copy, A) X(neg, -A) X(abs, fabs(A)) X(reciprocal, 1 / A) X(sqrt, sqrt(A)) \
    X(add, A + B) X(sub, A - B) X(mul, A * B) X(div, A / B) \
    X(maximum, nh_larger(A, B)) X(minimum, nh_smaller(A, B)) X(relu, nh_larger(A, 0)) \
    X(clamp, nh_smaller(nh_larger(A, B), C)) X(where, nh_chosen(A, B, C)) \
    X(eq, A == B) X(ne, A != B) X(lt, A < B) X(le, A <= B) X(gt, A > B) X(ge, A >= B) \
    X(floor, floor(A)) X(ceil, ceil(A)) X(trunc, trunc(A)) X(round, rint(A)) X(frac, A - trunc(A)) \
    X(sign, (A > 0) - (A < 0)) X(copysign, copysign(A, B)) X(trunc_divide, trunc(A / B)) \
    X(fmax, isnan(A) || A < B ? B : A) X(fmin, isnan(A) || A > B ? B : A) \
    X(logical_and, (A != 0) & (B != 0)) X(logical_or, (A != 0) | (B != 0)) \
    X(logical_xor, (A != 0) ^ (B != 0)) X(logical_not, A == 0) \
    X(bitwise_and, nh_whole_of(nh_bits_of(A) & nh_bits_of(B), A, B)) \
    X(bitwise_or, nh_whole_of(nh_bits_of(A) | nh_bits_of(B), A, B)) \
    X(bitwise_xor, nh_whole_of(nh_bits_of(A) ^ nh_bits_of(B), A, B)) X(bitwise_not, -1 - A) \
    X(bitwise_left_shift, nh_shifted_left(A, B)) X(bitwise_right_shift, nh_shifted_right(A, B))

/* Those of series.c, trigonometric.c and special.c, which serve operands of f32's range. */
#define NH_SERIES(X) \
    X(exp) X(expm1) X(log) X(log1p) X(sin) X(cos) X(tanh) X(erf) X(sigmoid) X(rsqrt) X(pow) X(gelu) \
    X(fmod) X(remainder) X(floor_divide) \
    X(exp2) X(log2) X(log10) X(tan) X(asin) X(acos) X(atan) X(atan2) X(hypot) \
    X(sinh) X(cosh) X(asinh) X(acosh) X(atanh) \
    X(erfc) X(erfinv) X(lgamma) X(digamma) X(polygamma) X(zeta) X(i0) X(i1)
/* clang-format on */

#define NH_DECLARE_MAP_LOOP(name, ...) NH_DECLARE_LOOP(nh_map_loop, nh_loop_##name);
#define NH_DECLARE_SERIES(name) NH_DECLARE_MAP_LOOP(name, )
NH_IEEE_MAPS(NH_DECLARE_MAP_LOOP)
NH_SERIES(NH_DECLARE_SERIES)

/* nh_low_bits of each value. */
typedef void nh_wrapping_loop(double *values, double span, double most, int count);
NH_DECLARE_LOOP(nh_wrapping_loop, nh_keep_low_bits);

/* A NaN in either place is the result. */
static inline double nh_larger(double a, double b)
{
    return isnan(b) || a < b ? b : a;
}

static inline double nh_smaller(double a, double b)
{
    return isnan(b) || a > b ? b : a;
}

static inline double nh_chosen(double condition, double a, double b)
{
    return condition != 0 ? a : b;
}

#endif
