#include "oracles/verdicts/accuracy.h"

#include <math.h>

#include "lib/backends/kernels/kernel.h"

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
    bool divides;            /* by its second operand, which gives 0 if that is beyond 2^126 */
    bool is_tritons_default; /* whose division is as accurate for every divisor */
} fast_form;

#define PI_ROUNDED_UP 0x1.921fb6p1

/* A sigmoid and a floored quotient count as in nh_nvidia_math, with a division of 5 units. */
static const fast_form fast_forms[NH_OP_COUNT] = {
    [NH_OP_DIV] = {.ulps = 2, .divides = true, .is_tritons_default = true},
    [NH_OP_FLOOR_DIVIDE] = {.ulps = 8, .divides = true},
    [NH_OP_RECIPROCAL] = {.ulps = 2, .is_tritons_default = true},
    [NH_OP_SQRT] = {.ulps = 1, .is_tritons_default = true},
    [NH_OP_RSQRT] = {.ulps = 2},
    [NH_OP_EXP] = {.ulps = 2, .ulps_per_unit = 1.173, .is_tritons_default = true},
    [NH_OP_SIGMOID] = {.ulps = 11, .ulps_per_unit = 2 * 1.173, .is_tritons_default = true},
    [NH_OP_TANH] = {.ulps = 1, .relative = 0x1p-11},
    [NH_OP_LOG] = {.ulps = 3, .absolute = 3.589e-7, .low = 0.5, .high = 2}, /* 2^-21.41 */
    [NH_OP_LOG2] = {.ulps = 2, .absolute = 0x1p-22, .low = 0.5, .high = 2},
    [NH_OP_LOG10] = {.ulps = 3, .absolute = 0x1p-24, .low = 0.5, .high = 2},
    [NH_OP_TAN] = {.low = INFINITY, .high = -INFINITY, .is_unbounded_elsewhere = true},
    [NH_OP_SIN] = {.absolute = 3.589e-7, -PI_ROUNDED_UP, PI_ROUNDED_UP, true},
    [NH_OP_COS] = {.absolute = 4.181e-7, -PI_ROUNDED_UP, PI_ROUNDED_UP, true}, /* 2^-21.19 */
    [NH_OP_POW] = {.low = INFINITY, .high = -INFINITY, .is_unbounded_elsewhere = true},
};

/* `ulp=` replaces what a library function may do by default. */
static const fast_form *fast_form_of(const nh_contract *contract, nh_op op, nh_dtype working)
{
    const bool is_replaced = contract->ulps_of_result && nh_ops[op].error_class == NH_LIBRARY;
    const bool is_default =
        contract->approximates && fast_forms[op].is_tritons_default && !is_replaced;
    return (contract->fast_math || is_default) && working != NH_F64 ? &fast_forms[op] : NULL;
}

/* Kernels multiply these out, and so keep the sign that exp2(y * log2(x)) would lose. */
static bool is_small_whole_power(nh_op op, const double *x)
{
    return (nh_ops[op].traits & NH_RAISES) && nh_is_small_whole_power(x[1]);
}

long double nh_accuracy_absolute(const nh_contract *contract, nh_op op, nh_dtype working,
                                 const double *x)
{
    const fast_form *fast = fast_form_of(contract, op, working);
    if (!fast || is_small_whole_power(op, x))
        return 0;
    if (contract->fast_math && fast->divides && isfinite(x[1]) && fabs(x[1]) > 0x1p126)
        return INFINITY;
    if (fast->low <= x[0] && x[0] <= fast->high)
        return fast->absolute;
    const bool has_a_range = fast->low < fast->high;
    return fast->is_unbounded_elsewhere && (isfinite(x[0]) || !has_a_range) ? INFINITY : 0;
}

static int library_ulps(const nh_contract *contract, nh_op op, nh_dtype working)
{
    if (nh_ops[op].error_class != NH_LIBRARY)
        return contract->rounded_ulps + (contract->approximates && op == NH_OP_SQRT);
    if (contract->ulps_of_result || !contract->library)
        return contract->ulps;
    return working == NH_F64 ? contract->library->ulps[op].f64 : contract->library->ulps[op].f32;
}

/* Some functions have zeros where the terms that libraries add up cancel. Each of these gives the
 * size of those terms, and none rises with the function's variable. */
typedef double cancelling_size(const double *x);

/* Below 0 it is log(pi / |sin(pi x)|) - lgamma(1 - x), which has two zeros between each two poles
 * from -2 down. The second term is under -x log(1 - x). */
static double size_in_lgamma(const double *x)
{
    return x[0] < -2 ? -x[0] * log1p(-x[0]) : 0;
}

/* It is about log(x + 12) less the steps from x up to there, which cancel at 1.4616. Below 0, about
 * log(1 - x) cancels with a cotangent once between each two poles. */
static double size_in_digamma(const double *x)
{
    return x[0] < 0 ? 2.5 + log1p(-x[0]) : 2.5;
}

/* For an odd s, the terms on the two sides of a negative q cancel near each midpoint of two poles.
 * There the nearest are 2^s each. */
static double size_in_zeta(const double *x)
{
    return x[1] < 0 && fmod(x[0], 2) == 1 ? exp2(x[0]) : 0;
}

static double size_in_polygamma(const double *x)
{
    if (x[1] == 0)
        return size_in_digamma(x);
    return x[0] < 0 ? tgamma(x[1] + 1) * size_in_zeta((const double[]){x[1] + 1, x[0]}) : 0;
}

static cancelling_size *const cancelling_sizes[NH_OP_COUNT] = {
    [NH_OP_LGAMMA] = size_in_lgamma,
    [NH_OP_DIGAMMA] = size_in_digamma,
    [NH_OP_ZETA] = size_in_zeta,
    [NH_OP_POLYGAMMA] = size_in_polygamma,
};

bool nh_accuracy_may_cancel(nh_op op)
{
    return cancelling_sizes[op] != NULL;
}

double nh_accuracy_cancelled(const nh_contract *contract, nh_op op, nh_dtype working,
                             const double *x)
{
    cancelling_size *const size_of = cancelling_sizes[op];
    if (!size_of ||
        (size_of == size_in_lgamma && contract->library && contract->library->expands_at_zeros))
        return 0;
    const double unit = nh_scaled(1, 1 - nh_dtypes[working].format.precision);
    const double size = size_of(x);
    return isfinite(size) ? size * unit * library_ulps(contract, op, working) : 0;
}

bool nh_accuracy_is_correctly_rounded(const nh_contract *contract, nh_op op, nh_dtype working)
{
    const nh_op_info *info = &nh_ops[op];
    if (info->error_class != NH_ROUNDED || (info->traits & NH_CASTS))
        return info->error_class != NH_LIBRARY;
    const fast_form *fast = fast_form_of(contract, op, working);
    return library_ulps(contract, op, working) == 0 && !(fast && fast->ulps > 0);
}

/* In units of half an ULP or more, each of n factors brings a reciprocal's 5 and a product's 1.
 * By way of t = n log2|x|, the logarithm's 2^-22 or 2.5 ULPs and the product's rounding come to
 * under 3 n + 4.2 |t| of them, and exp2 adds 2 ULPs. */
static long double ulps_of_whole_power(double n, long double y)
{
    return 4 + 6 * fabs(n) + floorl(4.2L * fminl(fabsl(log2l(fabsl(y))), 150));
}

static long double fast_reach(const fast_form *fast, nh_op op, const double *x, long double y)
{
    /* Beyond this an exponential has left f32's range, and is 0 or Inf on any reckoning. */
    const double magnitude = fmin(fabs(x[0]), 128);
    const long double ulps = is_small_whole_power(op, x)
                                 ? ulps_of_whole_power(x[1], y)
                                 : fast->ulps + floor(fast->ulps_per_unit * magnitude);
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
        reach = fmaxl(reach,
                      fast_reach(fast, op, x, y) + nh_accuracy_absolute(contract, op, working, x));
    reach += nh_accuracy_cancelled(contract, op, working, x);
    if ((nh_ops[op].traits & NH_SQUASHES) &&
        y < nh_format_min_normal(&nh_dtypes[nh_working_dtype(working)].format))
        reach = fmaxl(reach, y);
    return nh_ops[op].traits & NH_DISCRETE ? floorl(reach) : reach;
}

bool nh_accuracy_as_reach(nh_reach *out, const nh_contract *contract, nh_op op, nh_dtype working)
{
    const fast_form *found = fast_form_of(contract, op, working);
    const fast_form fast = found ? *found : (fast_form){0};
    const nh_format *format = &nh_dtypes[working].format;
    const bool is_inexact = nh_ops[op].error_class != NH_EXACT && !(nh_ops[op].traits & NH_CASTS);
    *out = (nh_reach){
        .unit = ldexp(1, 1 - format->precision),
        .min_normal = nh_format_min_normal(format),
        .ulps = is_inexact ? library_ulps(contract, op, working) : 0,
        .fast_ulps = fast.ulps,
        .fast_ulps_per_unit = fast.ulps_per_unit,
        .relative = fast.relative,
        .absolute = fast.absolute,
        .absolute_from = fast.low,
        .absolute_to = fast.high,
        .lost_below = nh_ops[op].traits & NH_SQUASHES
                          ? nh_format_min_normal(&nh_dtypes[nh_working_dtype(working)].format)
                          : 0,
        .largest_divisor = contract->fast_math && fast.divides ? 0x1p126 : INFINITY,
    };
    return !fast.is_unbounded_elsewhere && (!found || working == NH_F32) &&
           (out->ulps == 0 || !(nh_ops[op].traits & NH_DISCRETE));
}

double nh_accuracy_fused_remainder(const nh_contract *contract, nh_op op, nh_dtype working,
                                   const double *x)
{
    const bool is_fmod = op == NH_OP_FMOD || (op == NH_OP_REMAINDER && (x[0] < 0) == (x[1] < 0));
    if (!is_fmod || !contract->approximates || working != NH_F32)
        return NAN;
    const float quotient = truncf((float)x[0] / (float)x[1]);
    return fabsf(quotient) <= 0x1p24F ? fmaf(-quotient, (float)x[1], (float)x[0]) : NAN;
}
