/* The float kernels. Included once for each working type, with REAL as that type and NAME(x) as
 * the C library would name a function of it: expf, or exp. */

NH_PORTABLE REAL NAME(larger_of)(REAL a, REAL b)
{
    return a > b || isnan(a) ? a : b;
}

NH_PORTABLE REAL NAME(smaller_of)(REAL a, REAL b)
{
    return a < b || isnan(a) ? a : b;
}

NH_PORTABLE REAL NAME(modulo)(REAL a, REAL b)
{
    const REAL rest = NAME(fmod)(a, b);
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

/* floor(a / b) is one too high when the quotient rounds up to a whole number. With the remainder
 * taken out first, the quotient is whole but for rounding. */
NH_PORTABLE REAL NAME(floored_quotient)(REAL a, REAL b)
{
    if (b == 0)
        return a / b;
    const REAL rest = NAME(fmod)(a, b);
    const REAL whole = NAME(rint)((a - rest) / b) - (REAL)(rest != 0 && (rest < 0) != (b < 0));
    return whole == 0 ? NAME(copysign)((REAL)0, a / b) : whole;
}

NH_PORTABLE REAL NAME(logistic)(REAL x)
{
    const REAL small = NAME(exp)(-NAME(fabs)(x));
    return (x < 0 ? small : 1) / (1 + small);
}

/* clang-format off */
NH_PORTABLE REAL NAME(map_reals)(nh_op op, REAL a, REAL b, REAL c)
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
    case NH_OP_EQ:           return (REAL)(a == b);
    case NH_OP_NE:           return (REAL)(a != b);
    case NH_OP_LT:           return (REAL)(a < b);
    case NH_OP_LE:           return (REAL)(a <= b);
    case NH_OP_GT:           return (REAL)(a > b);
    case NH_OP_GE:           return (REAL)(a >= b);
    case NH_OP_RSQRT:        return 1 / NAME(sqrt)(a);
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
    default:                 return a; /* a cast or a copy */
    }
}
/* clang-format on */

NH_PORTABLE REAL NAME(real_operand)(const nh_kernel *kernel, int k, int64_t element, int64_t term)
{
    if (k >= kernel->operand_count)
        return 0;
    return (REAL)load_float(kernel, k, place_of(kernel, k, element, term));
}

NH_PORTABLE REAL NAME(real_total)(const nh_kernel *kernel, int64_t element)
{
    REAL total = 0;
    for (int64_t term = 0; term < kernel->walk.terms.count; term++) {
        const REAL a = NAME(real_operand)(kernel, 0, element, term);
        if (kernel->operand_count > 1)
            total += a * NAME(real_operand)(kernel, 1, element, term);
        else if (kernel->op == NH_OP_NORM)
            total += a * a;
        else
            total += kernel->op == NH_OP_ASUM ? NAME(fabs)(a) : a;
    }
    return total;
}

NH_PORTABLE REAL NAME(gemm)(const nh_kernel *kernel, int64_t element)
{
    const REAL alpha = NAME(real_operand)(kernel, 3, 0, 0);
    const REAL beta = NAME(real_operand)(kernel, 4, 0, 0);
    const bool has_product = alpha != 0 && kernel->walk.terms.count > 0;
    return (has_product ? alpha * NAME(real_total)(kernel, element) : 0) +
           (beta != 0 ? beta * NAME(real_operand)(kernel, 2, element, 0) : 0);
}

NH_PORTABLE int64_t NAME(best_term)(const nh_kernel *kernel, int64_t element)
{
    int64_t best = 0;
    REAL best_value = 0;
    for (int64_t term = 0; term < kernel->walk.terms.count && !isnan(best_value); term++) {
        REAL value = NAME(real_operand)(kernel, 0, element, term);
        value = kernel->op == NH_OP_IAMAX ? NAME(fabs)(value) : value;
        value = kernel->op == NH_OP_AMIN ? -value : value;
        if (term == 0 || !(value <= best_value)) {
            best = term;
            best_value = value;
        }
    }
    return best;
}

NH_PORTABLE REAL NAME(real_element)(const nh_kernel *kernel, int64_t element)
{
    switch (kernel->op) {
    case NH_OP_SUM:
    case NH_OP_ASUM:
    case NH_OP_MATMUL:
        return NAME(real_total)(kernel, element);
    case NH_OP_MEAN:
        return NAME(real_total)(kernel, element) / (REAL)kernel->walk.terms.count;
    case NH_OP_NORM:
        return NAME(sqrt)(NAME(real_total)(kernel, element));
    case NH_OP_GEMM:
        return NAME(gemm)(kernel, element);
    case NH_OP_AMAX:
    case NH_OP_AMIN:
        return NAME(real_operand)(kernel, 0, element, NAME(best_term)(kernel, element));
    default:
        return NAME(map_reals)(kernel->op, NAME(real_operand)(kernel, 0, element, 0),
                               NAME(real_operand)(kernel, 1, element, 0),
                               NAME(real_operand)(kernel, 2, element, 0));
    }
}

NH_PORTABLE void NAME(run_thread)(const nh_kernel *kernel, int64_t thread)
{
    if (kernel->op == NH_OP_ARGMAX || kernel->op == NH_OP_IAMAX) {
        store_integer(kernel, thread, NAME(best_term)(kernel, thread));
    } else if (kernel->op == NH_OP_CUMSUM) {
        REAL total = 0;
        for (int64_t term = 0; term < kernel->walk.terms.count; term++) {
            const int64_t at =
                nh_walk_element(&kernel->walk, thread * kernel->walk.terms.count + term);
            total += NAME(real_operand)(kernel, 0, at, term);
            store_float(kernel, at, total);
        }
    } else {
        store_float(kernel, thread, NAME(real_element)(kernel, thread));
    }
}
