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

nh_kernel nh_kernel_bind(const nh_call *call, char *memory)
{
    const nh_step *step = call->step;
    nh_kernel kernel = {
        .op = step->op,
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
