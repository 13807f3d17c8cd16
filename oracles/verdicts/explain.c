#include "oracles/verdicts/explain.h"

#define FORMAT(dtype) (&nh_dtypes[dtype].format)

typedef struct {
    nh_contract change;
    const char *id, *title, *text;
} explanation;

/* Weakest first: those that touch only special values, then each by the precision that it keeps. */
static const explanation changes[] = {
    {{.skips_zero_factors = true},
     "skipped-zero",
     "drops a NaN or an Inf that is multiplied by zero",
     "a product with zero left out, where 0 * NaN and 0 * Inf must give NaN"},
    {{.takes_nan_for_zero = true},
     "nan-as-zero",
     "takes a scalar that is NaN for zero",
     "a test of the scalar for zero that NaN passes too"},
    {{.may_read_zeroed = true},
     "zero-alpha-read",
     "reads what alpha = 0 must leave out",
     "the operands multiplied by alpha = 0, where they must not be read"},
    {{.flushes = true}, "flushed", "loses subnormals", "subnormals flushed to zero"},
    {{.multiplies_by_zero_beta = true},
     "read-unset-memory",
     "returns a NaN that its operands do not give",
     "a read of memory that holds no operand, such as the result's old content when beta = 0"},
    {{.accumulator = FORMAT(NH_F32)}, "f32-accumulator", "loses precision", "arithmetic in f32"},
    {{.inputs = &nh_tf32}, "tf32-inputs", "loses precision", "inputs rounded to TF32"},
    {{.inputs = FORMAT(NH_F16)}, "f16-inputs", "loses precision", "inputs rounded to f16"},
    {{.accumulator = FORMAT(NH_F16)}, "f16-accumulator", "loses precision", "sums kept in f16"},
    {{.inputs = FORMAT(NH_BF16)}, "bf16-inputs", "loses precision", "inputs rounded to bf16"},
    {{.accumulator = FORMAT(NH_BF16)}, "bf16-accumulator", "loses precision", "sums kept in bf16"},
};

static nh_contract changed(nh_contract contract, const nh_contract *change)
{
    contract.accumulator = change->accumulator ? change->accumulator : contract.accumulator;
    contract.inputs = change->inputs ? change->inputs : contract.inputs;
    contract.flushes |= change->flushes;
    contract.may_read_zeroed |= change->may_read_zeroed;
    contract.skips_zero_factors |= change->skips_zero_factors;
    contract.multiplies_by_zero_beta |= change->multiplies_by_zero_beta;
    contract.takes_nan_for_zero |= change->takes_nan_for_zero;
    return contract;
}

static bool adopt(nh_reason *reason, const explanation *candidate, const nh_contract *contract,
                  nh_is_allowed *is_allowed, const void *context)
{
    const nh_contract weaker = changed(*contract, &candidate->change);
    if (!is_allowed(&weaker, context))
        return false;
    *reason = (nh_reason){candidate->id, reason->oracle, candidate->title, candidate->text, false};
    return true;
}

/* A step that is asked for f64 from f32 operands is first suspected of staying in f32. That one
 * fault also underflows and overflows, which would otherwise pass for two others. */
void nh_explain(nh_reason *reason, const nh_step *step, const nh_contract *contract,
                nh_is_allowed *is_allowed, const void *context)
{
    const bool widens = step->dtype == NH_F64 && step->operands[0]->dtype == NH_F32;
    for (int i = 0; widens && i < NH_COUNT(changes); i++) {
        if (changes[i].change.accumulator == FORMAT(NH_F32) &&
            adopt(reason, &changes[i], contract, is_allowed, context))
            return;
    }
    for (int i = 0; i < NH_COUNT(changes); i++) {
        if (adopt(reason, &changes[i], contract, is_allowed, context))
            return;
    }
}
