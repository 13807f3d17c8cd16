#include "lib/backends/kernels/bind.h"

const char *nh_kernel_routine(const nh_step *step)
{
    const nh_form form = nh_step_op(step)->form;
    if (form != NH_MAP && form != NH_SUM && form != NH_PICK)
        return NULL;
    return nh_dtypes[step->dtype == NH_BOOL ? step->converted[0] : step->dtype].name;
}

/* Where an array's origin is in a copy of the call's memory. */
static char *origin_in(char *memory, const nh_call *call, const nh_array *array)
{
    return memory + ((char *)nh_array_origin(array) - call->memory);
}

nh_math nh_kernel_math(const nh_contract *contract)
{
    if (contract->fast_math)
        return NH_MATH_FAST;
    return contract->flushes ? NH_MATH_FTZ : NH_MATH_STANDARD;
}

nh_kernel nh_kernel_copy(void *dense, const nh_array *from)
{
    const nh_shape *shape = &from->layout.shape;
    nh_kernel kernel = {
        .op = NH_OP_CLONE,
        .operand_count = 1,
        .operands = {nh_array_origin(from)},
        .stored = {from->dtype},
        .converted = {from->dtype},
        .result = dense,
        .dtype = from->dtype,
        .walk = {.elements = {shape->rank, nh_shape_count(shape)}, .terms = {.count = 1}},
    };
    memcpy(kernel.walk.elements.dims, shape->dims, sizeof shape->dims);
    memcpy(kernel.walk.elements.strides[0], from->layout.strides, sizeof from->layout.strides);
    return kernel;
}

nh_kernel nh_kernel_bind(const nh_call *call, char *memory, nh_math math)
{
    const nh_step *step = call->step;
    nh_kernel kernel = {
        .op = step->op,
        .math = math,
        .operand_count = step->operand_count,
        .result = origin_in(memory, call, &call->result),
        .dtype = step->dtype,
        .saturate = step->args.saturate,
        .walk = call->walk,
    };
    for (int k = 0; k < step->operand_count; k++) {
        kernel.operands[k] = origin_in(memory, call, &call->operands[k]);
        kernel.stored[k] = call->operands[k].dtype;
        kernel.converted[k] = step->converted[k];
    }
    return kernel;
}
