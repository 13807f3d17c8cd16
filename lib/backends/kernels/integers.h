/* Elementwise ops on integers. They work modulo 2^64, and a narrower result is the low bits. */
#ifndef NH_BACKENDS_KERNELS_INTEGERS_H
#define NH_BACKENDS_KERNELS_INTEGERS_H

#include "lib/backends/kernels/kernel.h"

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

#endif
