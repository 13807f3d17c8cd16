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

/* What nvcc's --use_fast_math makes of an f32 op, by the CUDA C++ Programming Guide. */
typedef struct {
    double ulps, ulps_per_unit; /* the latter for each unit of the operand's magnitude */
    double relative;
    double absolute, low, high; /* an absolute bound, for operands from `low` to `high` */
    bool is_unbounded_elsewhere;
    bool divides; /* by its second operand, which gives 0 if that is beyond 2^126 */
} fast_form;

#define PI_ROUNDED_UP 0x1.921fb6p1

/* A sigmoid and a floored quotient count as in nh_nvidia_math, with a division of 5 units. */
static const fast_form fast_forms[NH_OP_COUNT] = {
    [NH_OP_DIV] = {.ulps = 2, .divides = true},
    [NH_OP_FLOOR_DIVIDE] = {.ulps = 8, .divides = true},
    [NH_OP_RECIPROCAL] = {.ulps = 2},
    [NH_OP_SQRT] = {.ulps = 1},
    [NH_OP_RSQRT] = {.ulps = 2},
    [NH_OP_EXP] = {.ulps = 2, .ulps_per_unit = 1.173},
    [NH_OP_SIGMOID] = {.ulps = 11, .ulps_per_unit = 2 * 1.173},
    [NH_OP_TANH] = {.ulps = 1, .relative = 0x1p-11},
    [NH_OP_LOG] = {.ulps = 3, .absolute = 3.589e-7, .low = 0.5, .high = 2}, /* 2^-21.41 */
    [NH_OP_SIN] = {.absolute = 3.589e-7, -PI_ROUNDED_UP, PI_ROUNDED_UP, true},
    [NH_OP_COS] = {.absolute = 4.181e-7, -PI_ROUNDED_UP, PI_ROUNDED_UP, true}, /* 2^-21.19 */
    [NH_OP_POW] = {.low = INFINITY, .high = -INFINITY, .is_unbounded_elsewhere = true},
};

static const fast_form *fast_form_of(const nh_contract *contract, nh_op op, nh_dtype working)
{
    return contract->fast_math && working != NH_F64 ? &fast_forms[op] : NULL;
}

long double nh_accuracy_absolute(const nh_contract *contract, nh_op op, nh_dtype working,
                                 const double *x)
{
    const fast_form *fast = fast_form_of(contract, op, working);
    if (!fast)
        return 0;
    if (fast->divides && isfinite(x[1]) && fabs(x[1]) > 0x1p126)
        return INFINITY;
    if (fast->low <= x[0] && x[0] <= fast->high)
        return fast->absolute;
    const bool has_a_range = fast->low < fast->high;
    return fast->is_unbounded_elsewhere && (isfinite(x[0]) || !has_a_range) ? INFINITY : 0;
}

static int library_ulps(const nh_contract *contract, nh_op op, nh_dtype working)
{
    if (nh_ops[op].error_class != NH_LIBRARY)
        return contract->rounded_ulps;
    if (contract->ulps_of_result || !contract->library)
        return contract->ulps;
    return working == NH_F64 ? contract->library->ulps[op].f64 : contract->library->ulps[op].f32;
}

static long double fast_reach(const fast_form *fast, const double *x, long double y)
{
    /* Beyond this an exponential has left f32's range, and is 0 or Inf on any reckoning. */
    const double magnitude = fmin(fabs(x[0]), 128);
    const long double ulps = fast->ulps + floor(fast->ulps_per_unit * magnitude);
    return reach_of_ulps(&nh_dtypes[NH_F32].format, y, ulps) + fast->relative * fabsl(y);
}

/* A sigmoid that is computed as 1 / (1 + exp(-x)) is 0 once that exp overflows, which is among the
 * subnormals. A result that must be a whole number cannot be off by a fraction. */
long double nh_accuracy_reach(const nh_contract *contract, nh_op op, nh_dtype working,
                              const double *x, long double y)
{
    const fast_form *fast = fast_form_of(contract, op, working);
    long double reach =
        reach_of_ulps(&nh_dtypes[working].format, y, library_ulps(contract, op, working));
    if (fast)
        reach =
            fmaxl(reach, fast_reach(fast, x, y) + nh_accuracy_absolute(contract, op, working, x));
    if (op == NH_OP_SIGMOID &&
        y < nh_format_min_normal(&nh_dtypes[nh_working_dtype(working)].format))
        reach = fmaxl(reach, y);
    return nh_ops[op].traits & NH_DISCRETE ? floorl(reach) : reach;
}
