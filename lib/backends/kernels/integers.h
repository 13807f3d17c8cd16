/* The integer kernels. They work modulo 2^64, which every narrower result wraps the same as. */
#ifndef NH_BACKENDS_KERNELS_INTEGERS_H
#define NH_BACKENDS_KERNELS_INTEGERS_H

#include "lib/backends/kernels/memory.h"

NH_PORTABLE int64_t plus(int64_t a, int64_t b)
{
    return (int64_t)((uint64_t)a + (uint64_t)b);
}

NH_PORTABLE int64_t times(int64_t a, int64_t b)
{
    return (int64_t)((uint64_t)a * (uint64_t)b);
}

/* The host traps on a divisor of 0, whose result is undefined, and on the lowest value over -1. */
NH_PORTABLE int64_t rest_of(int64_t a, int64_t b)
{
    return b == 0 || b == -1 ? 0 : a % b;
}

NH_PORTABLE bool rounds_up(int64_t a, int64_t b)
{
    return rest_of(a, b) != 0 && (a < 0) != (b < 0);
}

NH_PORTABLE int64_t floored_integer_quotient(int64_t a, int64_t b)
{
    return b == 0 || b == -1 ? times(a, b) : a / b - rounds_up(a, b);
}

NH_PORTABLE int64_t integer_power(int64_t base, int64_t exponent)
{
    if (exponent < 0 && base != 1 && base != -1)
        return 0;
    int64_t power = 1;
    for (uint64_t bits = (uint64_t)exponent; bits; bits >>= 1, base = times(base, base))
        power = bits & 1 ? times(power, base) : power;
    return power;
}

/* clang-format off */
NH_PORTABLE int64_t map_integers(nh_op op, int64_t a, int64_t b, int64_t c)
{
    const int64_t larger = a > b ? a : b;
    switch (op) {
    case NH_OP_ADD:          return plus(a, b);
    case NH_OP_ADD_SCALED:   return plus(a, times(c, b));
    case NH_OP_SUB:          return plus(a, times(-1, b));
    case NH_OP_MUL:
    case NH_OP_OUTER:        return times(a, b);
    case NH_OP_FLOOR_DIVIDE: return floored_integer_quotient(a, b);
    case NH_OP_REMAINDER:    return rest_of(a, b) + (rounds_up(a, b) ? b : 0);
    case NH_OP_FMOD:         return rest_of(a, b);
    case NH_OP_NEG:          return times(-1, a);
    case NH_OP_ABS:          return times(a < 0 ? -1 : 1, a);
    case NH_OP_RELU:         /* b is 0 */
    case NH_OP_MAXIMUM:
    case NH_OP_CLAMP_MIN:    return larger;
    case NH_OP_MINIMUM:
    case NH_OP_CLAMP_MAX:    return a < b ? a : b;
    case NH_OP_CLAMP:        return larger < c ? larger : c;
    case NH_OP_WHERE:        return a ? b : c;
    case NH_OP_EQ:           return a == b;
    case NH_OP_NE:           return a != b;
    case NH_OP_LT:           return a < b;
    case NH_OP_LE:           return a <= b;
    case NH_OP_GT:           return a > b;
    case NH_OP_GE:           return a >= b;
    case NH_OP_POW:          return integer_power(a, b);
    default:                 return a; /* a cast or a copy */
    }
}
/* clang-format on */

NH_PORTABLE int64_t integer_operand(const nh_kernel *kernel, int k, int64_t element, int64_t term)
{
    if (k >= kernel->operand_count)
        return 0;
    return load_integer(kernel, k, place_of(kernel, k, element, term));
}

NH_PORTABLE int64_t integer_total(const nh_kernel *kernel, int64_t element)
{
    int64_t total = 0;
    for (int64_t term = 0; term < kernel->walk.terms.count; term++) {
        const int64_t b = kernel->operand_count > 1 ? integer_operand(kernel, 1, element, term) : 1;
        total = plus(total, times(integer_operand(kernel, 0, element, term), b));
    }
    return total;
}

/* Unsigned scores, since the lowest i64 has no negation. */
NH_PORTABLE int64_t best_integer_term(const nh_kernel *kernel, int64_t element)
{
    int64_t best = 0;
    uint64_t best_score = 0;
    for (int64_t term = 0; term < kernel->walk.terms.count; term++) {
        const int64_t value = integer_operand(kernel, 0, element, term);
        uint64_t score = (uint64_t)value ^ (1ULL << 63);
        if (kernel->op == NH_OP_AMIN)
            score = ~score;
        else if (kernel->op == NH_OP_IAMAX)
            score = (uint64_t)times(value < 0 ? -1 : 1, value);
        if (score > best_score) {
            best = term;
            best_score = score;
        }
    }
    return best;
}

NH_PORTABLE int64_t integer_element(const nh_kernel *kernel, int64_t element)
{
    switch (kernel->op) {
    case NH_OP_SUM:
    case NH_OP_MATMUL:
        return integer_total(kernel, element);
    case NH_OP_GEMM:
        return plus(
            times(integer_operand(kernel, 3, 0, 0), integer_total(kernel, element)),
            times(integer_operand(kernel, 4, 0, 0), integer_operand(kernel, 2, element, 0)));
    case NH_OP_AMAX:
    case NH_OP_AMIN:
        return integer_operand(kernel, 0, element, best_integer_term(kernel, element));
    case NH_OP_ARGMAX:
    case NH_OP_IAMAX:
        return best_integer_term(kernel, element);
    default:
        return map_integers(kernel->op, integer_operand(kernel, 0, element, 0),
                            integer_operand(kernel, 1, element, 0),
                            integer_operand(kernel, 2, element, 0));
    }
}

NH_PORTABLE void run_integer_thread(const nh_kernel *kernel, int64_t thread)
{
    if (kernel->op != NH_OP_CUMSUM) {
        store_integer(kernel, thread, integer_element(kernel, thread));
        return;
    }
    int64_t total = 0;
    for (int64_t term = 0; term < kernel->walk.terms.count; term++) {
        const int64_t at = nh_walk_element(&kernel->walk, thread * kernel->walk.terms.count + term);
        total = plus(total, integer_operand(kernel, 0, at, term));
        store_integer(kernel, at, total);
    }
}

#endif
