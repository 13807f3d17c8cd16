/* Elementwise ops on u64. */
#include <assert.h>

#include "lib/reference/kernels.h"

__extension__ typedef unsigned __int128 uint128;

/* Right modulo 2^64, and above that if the true power is. */
static uint128 unsigned_power(uint128 given, uint128 exponent)
{
    uint64_t base = (uint64_t)given;
    uint64_t power = 1;
    bool wrapped = false;
    for (; exponent > 0; exponent /= 2) {
        if (exponent & 1)
            wrapped |= __builtin_mul_overflow(power, base, &power);
        if (exponent > 1)
            wrapped |= __builtin_mul_overflow(base, base, &base);
    }
    return (uint128)wrapped << 64 | power;
}

static uint128 value_of(nh_op op, uint128 a, uint128 b, uint128 c)
{
    switch (op) {
#define NH_U64_MAP(id, value)                                                                      \
    case NH_OP_##id:                                                                               \
        return value;
#include "lib/program/u64_maps.def"
    default:
        assert(!"nh_check_u64 refuses any other op");
        return 0;
    }
}

nh_flagged nh_map_u64(nh_op op, const nh_scalar *x, int count)
{
    uint64_t operands[NH_MAX_OPERANDS] = {0};
    for (int k = 0; k < count; k++)
        operands[k] = (uint64_t)x[k].integer;
    if ((nh_ops[op].traits & NH_DIVIDES) && operands[1] == 0)
        return (nh_flagged){.flags = NH_DIVIDED_BY_ZERO};
    const uint128 value = value_of(op, operands[0], operands[1], operands[2]);
    return (nh_flagged){{.integer = (int64_t)(uint64_t)value}, value >> 64 ? NH_WRAPPED : 0};
}
