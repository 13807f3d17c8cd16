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

NH_PORTABLE int64_t integer_quotient(int64_t a, int64_t b)
{
    return b == 0 || b == -1 ? times(a, b) : a / b;
}

/* A negative count shifts every bit out, as one past the width does. */
NH_PORTABLE int64_t shifted_left(int64_t a, int64_t count)
{
    return (uint64_t)count < 64 ? (int64_t)((uint64_t)a << count) : 0;
}

NH_PORTABLE int64_t shifted_right(int64_t a, int64_t count)
{
    return a >> ((uint64_t)count < 64 ? count : 63);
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

NH_PORTABLE int64_t larger_integer(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

NH_PORTABLE int64_t smaller_integer(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

NH_PORTABLE int64_t map_integers(nh_op op, nh_dtype dtype, int64_t a, int64_t b, int64_t c)
{
    switch (op) {
#define NH_FLOAT_MAP(id, of_floats)
#define NH_KERNEL_MAP(id, of_floats, of_integers)                                                  \
    case NH_OP_##id:                                                                               \
        return of_integers;
#include "lib/backends/kernels/maps.def"
    default: /* is never bound to this task */
        return INT64_MIN;
    }
}

NH_PORTABLE uint64_t unsigned_power(uint64_t base, uint64_t exponent)
{
    uint64_t power = 1;
    for (; exponent; exponent >>= 1, base *= base)
        power *= exponent & 1 ? base : 1;
    return power;
}

NH_PORTABLE uint64_t map_u64(nh_op op, uint64_t a, uint64_t b, uint64_t c)
{
    switch (op) {
#define NH_U64_MAP(id, value)                                                                      \
    case NH_OP_##id:                                                                               \
        return value;
#include "lib/program/u64_maps.def"
    default: /* is refused */
        return 0;
    }
}

#endif
