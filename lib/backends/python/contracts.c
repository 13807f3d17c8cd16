#include "lib/backends/python/contracts.h"

void nh_framework_contract(nh_contract *contract, const nh_spec *spec)
{
    if (spec->on_gpu) {
        nh_contract_add_nvidia(contract);
        contract->splits_in_output = true; /* allow_fp16_reduced_precision_reduction is on */
        return;
    }
    contract->library = &nh_vector_math;
    contract->may_read_zeroed = true;
    contract->flushes |= spec->family == NH_FAMILY_TENSORFLOW;
}

/* Whether the op may keep its partial results in the result's dtype, and not in f32. */
static bool stays_narrow(nh_family family, nh_op op)
{
    if (family == NH_FAMILY_TORCH)
        return op == NH_OP_PROD || op == NH_OP_LOGSUMEXP || op == NH_OP_LOG_SOFTMAX;
    return true;
}

void nh_framework_leeway(nh_contract *contract, const nh_backend *backend, const nh_step *step)
{
    const nh_family family = backend->spec.family;
    if (family == NH_FAMILY_PYTHON)
        return;
    if (nh_is_half(step->dtype) && stays_narrow(family, step->op)) {
        contract->unfused = true;
        if (!contract->accumulator)
            contract->accumulator = &nh_dtypes[step->dtype].format;
    }
}
