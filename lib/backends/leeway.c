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

static void unfuse(nh_contract *contract, const nh_step *step)
{
    contract->unfused |= nh_is_half(step->dtype);
}

void nh_leeway_of_torch_halves(nh_contract *contract, const nh_step *step)
{
    static void (*const allow[NH_OP_COUNT])(nh_contract *, const nh_step *) = {
        [NH_OP_FLOOR_DIVIDE] = nh_leeway_round_steps,
        [NH_OP_RSQRT] = nh_leeway_round_steps,
        [NH_OP_POW] = nh_leeway_round_steps,
        [NH_OP_LOGSUMEXP] = unfuse,
        [NH_OP_LOG_SOFTMAX] = unfuse,
        [NH_OP_PROD] = nh_leeway_keep_narrow,
        [NH_OP_ADD_SCALED] = nh_leeway_keep_narrow,
    };
    if (allow[step->op])
        allow[step->op](contract, step);
}

bool nh_contract_allows_more(const nh_contract *contract, const nh_contract *plain)
{
    return contract->accumulator != plain->accumulator || contract->unfused != plain->unfused ||
           contract->ulps_of_result != plain->ulps_of_result ||
           contract->rounded_ulps != plain->rounded_ulps ||
           contract->approximates != plain->approximates || contract->flushes != plain->flushes ||
           contract->library != plain->library;
}
