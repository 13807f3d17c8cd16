#include "lib/backends/leeway.h"

/* In a half type, where a function is a few roundings to that type. */
enum { HALF_ULPS = 4 };

void nh_leeway_round_steps(nh_contract *contract, const nh_step *step)
{
    if (!nh_is_half(step->dtype))
        return;
    contract->unfused = true;
    if (!contract->ulps_of_result)
        contract->ulps = HALF_ULPS;
    contract->ulps_of_result = true;
}

void nh_leeway_keep_narrow(nh_contract *contract, const nh_step *step)
{
    nh_leeway_round_steps(contract, step);
    if (nh_is_half(step->dtype) && !contract->accumulator)
        contract->accumulator = &nh_dtypes[step->dtype].format;
}

void nh_leeway_of_torch_halves(nh_contract *contract, const nh_step *step)
{
    if (step->op == NH_OP_FLOOR_DIVIDE || step->op == NH_OP_RSQRT || step->op == NH_OP_POW)
        nh_leeway_round_steps(contract, step);
    if (step->op == NH_OP_LOGSUMEXP || step->op == NH_OP_LOG_SOFTMAX)
        contract->unfused |= nh_is_half(step->dtype);
    if (step->op == NH_OP_PROD || step->op == NH_OP_ADD_SCALED)
        nh_leeway_keep_narrow(contract, step);
}

bool nh_contract_allows_more(const nh_contract *contract, const nh_contract *plain)
{
    return contract->accumulator != plain->accumulator || contract->unfused != plain->unfused ||
           contract->ulps_of_result != plain->ulps_of_result ||
           contract->rounded_ulps != plain->rounded_ulps ||
           contract->approximates != plain->approximates || contract->flushes != plain->flushes ||
           contract->library != plain->library;
}
