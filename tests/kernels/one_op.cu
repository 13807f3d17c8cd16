/* One op of the real kernels' source in each kernel, so that its PTX can be read apart from the
 * rest. test_ptx.py reads it. */
#include "lib/backends/kernels/tasks.h"

#define ONE_OP(name, op)                                                                           \
    extern "C" __global__ void name##_f32(float *x)                                                \
    {                                                                                              \
        x[0] = map_realsf(op, NH_MATH_STANDARD, x[0], x[1], x[2]);                                 \
    }                                                                                              \
    extern "C" __global__ void name##_f64(double *x)                                               \
    {                                                                                              \
        x[0] = map_reals(op, NH_MATH_STANDARD, x[0], x[1], x[2]);                                  \
    }

ONE_OP(add, NH_OP_ADD)
ONE_OP(sub, NH_OP_SUB)
ONE_OP(mul, NH_OP_MUL)
ONE_OP(add_scaled, NH_OP_ADD_SCALED)
ONE_OP(div, NH_OP_DIV)
ONE_OP(reciprocal, NH_OP_RECIPROCAL)
ONE_OP(sqrt, NH_OP_SQRT)
ONE_OP(rsqrt, NH_OP_RSQRT)
ONE_OP(maximum, NH_OP_MAXIMUM)
ONE_OP(floor_divide, NH_OP_FLOOR_DIVIDE)
ONE_OP(exp, NH_OP_EXP)
ONE_OP(log, NH_OP_LOG)
ONE_OP(sin, NH_OP_SIN)
ONE_OP(cos, NH_OP_COS)
ONE_OP(tanh, NH_OP_TANH)

extern "C" __global__ void narrow_f16(const double *x, uint16_t *bits)
{
    bits[0] = narrow_bits(NH_F16, x[0]);
}

extern "C" __global__ void fold_f32(float *x, int lanes)
{
    extern __shared__ nh_cell shared[];
    const nh_grid grid = {1, 1, 1, lanes, 0};
    const nh_team team = nh_team_of(&grid, 0, (int)threadIdx.x, shared);
    x[0] = foldf(&team, NH_JOIN_SUM);
}
