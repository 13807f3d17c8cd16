/* Elementwise ops on floats; tasks.h explains NUMBER and NAME. */

NH_PORTABLE NUMBER NAME(larger_of)(NUMBER a, NUMBER b)
{
    return a > b || isnan(a) ? a : b;
}

NH_PORTABLE NUMBER NAME(smaller_of)(NUMBER a, NUMBER b)
{
    return a < b || isnan(a) ? a : b;
}

/* This and the next work in f64. In f32, ftz would flush a tiny rest, and with it the sign that
 * decides whether a whole divisor is added. */
NH_PORTABLE NUMBER NAME(modulo)(double a, double b)
{
    const double rest = fmod(a, b);
    return (NUMBER)(rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest);
}

/* floor(a / b) is one too high when the quotient rounds up to a whole number. With the remainder
 * taken out first, the quotient is whole but for rounding. */
NH_PORTABLE NUMBER NAME(floored_quotient)(double a, double b)
{
    if (b == 0)
        return (NUMBER)(a / b);
    const double rest = fmod(a, b);
    const double whole = rint((a - rest) / b) - (rest != 0 && (rest < 0) != (b < 0) ? 1 : 0);
    return (NUMBER)(whole == 0 ? copysign(0.0, a / b) : whole);
}

/* C's library has no such function. */
NH_PORTABLE NUMBER NAME(inverse_root)(NUMBER x)
{
#ifdef __CUDA_ARCH__
    return NAME(rsqrt)(x);
#else
    return 1 / NAME(sqrt)(x);
#endif
}

NH_PORTABLE NUMBER NAME(inverse_erf)(NUMBER x)
{
#ifdef __CUDA_ARCH__
    return NAME(erfinv)(x);
#else
    return (NUMBER)host_erfinv(x);
#endif
}

NH_PORTABLE NUMBER NAME(bessel)(NUMBER x, int order)
{
#ifdef __CUDA_ARCH__
    return order ? NAME(cyl_bessel_i1)(x) : NAME(cyl_bessel_i0)(x);
#else
    return (NUMBER)host_bessel(x, order);
#endif
}

/* The host's plain lgamma writes its sign to a global variable. */
NH_PORTABLE NUMBER NAME(log_gamma)(NUMBER x)
{
#ifdef __CUDA_ARCH__
    return NAME(lgamma)(x);
#else
    int sign = 0;
    return (NUMBER)lgamma_r(x, &sign);
#endif
}

NH_PORTABLE NUMBER NAME(logistic)(NUMBER x)
{
    const NUMBER small = NAME(exp)(-NAME(fabs)(x));
    return (x < 0 ? small : 1) / (1 + small);
}

/* x is multiplied last, so that nothing overflows unless the result does. */
NH_PORTABLE NUMBER NAME(gelu)(NUMBER x)
{
    return x * ((NAME(erf)(x * (NUMBER)M_SQRT1_2) + 1) * (NUMBER)0.5);
}

/* Fast math's pow is exp2(y * log2(x)), which makes NaN of a negative number's cube. */
NH_PORTABLE NUMBER NAME(whole_power)(NUMBER x, int n)
{
    const NUMBER factor = n < 0 ? 1 / x : x;
    NUMBER power = 1;
    for (int i = 0; i < (n < 0 ? -n : n); i++)
        power *= factor;
    return power;
}

NH_PORTABLE NUMBER NAME(power)(nh_math math, NUMBER a, NUMBER b)
{
    const bool is_multiplied_out =
        math == NH_MATH_FAST && sizeof b == 4 && nh_is_small_whole_power(b);
    return is_multiplied_out ? NAME(whole_power)(a, (int)b) : NAME(pow)(a, b);
}

NH_PORTABLE NUMBER NAME(map_reals)(nh_op op, nh_math math, NUMBER a, NUMBER b, NUMBER c)
{
    switch (op) {
#define NH_FLOAT_MAP(id, of_floats)                                                                \
    case NH_OP_##id:                                                                               \
        return (NUMBER)(of_floats);
#define NH_KERNEL_MAP(id, of_floats, of_integers) NH_FLOAT_MAP(id, of_floats)
#include "lib/backends/kernels/maps.def"
    default: /* is never bound to this task */
        return NAN;
    }
}

/* The host's libm reads an argument's bits, and is wrong on a subnormal one while the processor
 * flushes them. */
NH_PORTABLE NUMBER NAME(argument_of)(const nh_kernel *kernel, int k, int64_t element)
{
    const NUMBER x = NAME(operand_of)(kernel, k, element);
#ifndef __CUDA_ARCH__
    if (flushes_subnormals(kernel) && NAME(fabs)(x) < FLT_MIN)
        return NAME(copysign)(0, x);
#endif
    return x;
}

NH_PORTABLE void NAME(run_map)(const nh_kernel *kernel, int64_t element)
{
    const NUMBER a = NAME(argument_of)(kernel, 0, element);
    const NUMBER b = NAME(argument_of)(kernel, 1, element);
    const NUMBER c = NAME(argument_of)(kernel, 2, element);
    NAME(store)(kernel, element, NAME(map_reals)(kernel->op, kernel->math, a, b, c));
}
