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

/* clang-format off */
NH_PORTABLE NUMBER NAME(map_reals)(nh_op op, NUMBER a, NUMBER b, NUMBER c)
{
    switch (op) {
    case NH_OP_ADD:          return a + b;
    case NH_OP_ADD_SCALED:   return a + c * b;
    case NH_OP_SUB:          return a - b;
    case NH_OP_MUL:
    case NH_OP_OUTER:        return a * b;
    case NH_OP_DIV:          return a / b;
    case NH_OP_FLOOR_DIVIDE: return NAME(floored_quotient)(a, b);
    case NH_OP_REMAINDER:    return NAME(modulo)(a, b);
    case NH_OP_FMOD:         return NAME(fmod)(a, b);
    case NH_OP_NEG:          return -a;
    case NH_OP_ABS:          return NAME(fabs)(a);
    case NH_OP_RECIPROCAL:   return 1 / a;
    case NH_OP_SQRT:         return NAME(sqrt)(a);
    case NH_OP_MAXIMUM:
    case NH_OP_CLAMP_MIN:    return NAME(larger_of)(a, b);
    case NH_OP_MINIMUM:
    case NH_OP_CLAMP_MAX:    return NAME(smaller_of)(a, b);
    case NH_OP_RELU:         return NAME(larger_of)(a, 0);
    case NH_OP_CLAMP:        return NAME(smaller_of)(NAME(larger_of)(a, b), c);
    case NH_OP_WHERE:        return a != 0 ? b : c;
    case NH_OP_EQ:           return (NUMBER)(a == b);
    case NH_OP_NE:           return (NUMBER)(a != b);
    case NH_OP_LT:           return (NUMBER)(a < b);
    case NH_OP_LE:           return (NUMBER)(a <= b);
    case NH_OP_GT:           return (NUMBER)(a > b);
    case NH_OP_GE:           return (NUMBER)(a >= b);
    case NH_OP_RSQRT:        return NAME(inverse_root)(a);
    case NH_OP_POW:          return NAME(pow)(a, b);
    case NH_OP_EXP:          return NAME(exp)(a);
    case NH_OP_EXPM1:        return NAME(expm1)(a);
    case NH_OP_LOG:          return NAME(log)(a);
    case NH_OP_LOG1P:        return NAME(log1p)(a);
    case NH_OP_SIN:          return NAME(sin)(a);
    case NH_OP_COS:          return NAME(cos)(a);
    case NH_OP_TANH:         return NAME(tanh)(a);
    case NH_OP_ERF:          return NAME(erf)(a);
    case NH_OP_SIGMOID:      return NAME(logistic)(a);
    case NH_OP_GELU:         return NAME(gelu)(a);
    case NH_OP_SILU:         return a * NAME(logistic)(a);
    case NH_OP_SOFTPLUS:     return a > 20 ? a : NAME(log1p)(NAME(exp)(a));
    default:                 return a; /* a cast or a copy */
    }
}
/* clang-format on */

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
    const bool is_multiplied_out = kernel->op == NH_OP_POW && kernel->math == NH_MATH_FAST &&
                                   sizeof b == 4 && nh_is_small_whole_power(b);
    const NUMBER y =
        is_multiplied_out ? NAME(whole_power)(a, (int)b) : NAME(map_reals)(kernel->op, a, b, c);
    NAME(store)(kernel, element, y);
}
