#include "lib/backends/kernels/bind.h"

const char *nh_kernel_routine(const nh_step *step)
{
    const nh_form form = nh_step_op(step)->form;
    if (form != NH_MAP && form != NH_SUM && form != NH_PICK)
        return NULL;
    return nh_dtypes[step->dtype == NH_BOOL ? step->converted[0] : step->dtype].name;
}

nh_kernel nh_kernel_bind(const nh_call *call, char *memory)
{
    const nh_step *step = call->step;
    nh_kernel kernel = {
        .op = step->op,
        .operand_count = step->operand_count,
        .result = memory + ((char *)nh_array_origin(&call->result) - call->memory),
        .dtype = step->dtype,
        .saturate = step->args.saturate,
        .walk = call->walk,
    };
    for (int k = 0; k < step->operand_count; k++) {
        kernel.operands[k] = memory + ((char *)nh_array_origin(&call->operands[k]) - call->memory);
        kernel.stored[k] = call->operands[k].dtype;
        kernel.converted[k] = step->converted[k];
    }
    return kernel;
}
