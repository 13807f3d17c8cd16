#include "oracles/verdicts/reasons.h"

const char *const nh_verdict_names[NH_VERDICT_COUNT] = {"ok",           "skipped", "divergence",
                                                        "inconclusive", "suspect", "violation"};

/* clang-format off */
const nh_reason nh_fault_reasons[NH_FAULT_COUNT] = {
    [NH_FAULT_CRASH]         = {"crash",         "crash", "crashes",                          NULL, NH_PER_ROUTINE},
    [NH_FAULT_HANG]          = {"hang",          "hang",  "hangs",                            NULL, NH_PER_ROUTINE},
    [NH_FAULT_ERROR]         = {"error",         "error", "fails on a valid call",            NULL, NH_PER_ROUTINE},
    [NH_FAULT_WRONG_SHAPE]   = {"wrong-shape",   "shape", "returns a result of the wrong shape", NULL, NH_PER_ROUTINE},
    [NH_FAULT_WRONG_DTYPE]   = {"wrong-dtype",   "dtype", "returns a result of the wrong dtype", NULL, NH_PER_ROUTINE},
    [NH_FAULT_OUT_OF_BOUNDS] = {"out-of-bounds", "guard", "writes out of bounds",             NULL, NH_PER_ROUTINE},
    [NH_FAULT_STRAY_READ]    = {"stray-read",    "guard", "reads out of bounds",              NULL, NH_PER_ROUTINE},
    [NH_FAULT_CHANGED_INPUT] = {"changed-input", "guard", "changes its input",                NULL, NH_PER_ROUTINE},
    [NH_FAULT_TORN_TRANSFER] = {"torn-transfer", "guard", "meets a transfer that is not whole", NULL, NH_PER_BACKEND},
    [NH_FAULT_CHANGED_MODE]  = {"changed-mode",  "mode",  "changes the floating-point modes", NULL, NH_PER_ROUTINE},
    [NH_FAULT_MODE_ON_LOAD]  = {"changed-mode-on-load", "mode", "comes from a library that changes the floating-point modes", NULL, NH_PER_BACKEND},
};

const nh_reason nh_unwritten     = {"unwritten",     "guard",    "leaves part of its result unwritten", NULL, NH_PER_ROUTINE};
const nh_reason nh_lost_nan      = {"lost-nan",      "envelope", "returns a number where NaN is required", NULL, NH_PER_ROUTINE};
const nh_reason nh_wrong_value   = {"wrong-value",   "envelope", "returns a value outside the envelope", "none of the usual causes", NH_PER_ROUTINE};
const nh_reason nh_unusual_error = {"unusual-error", "envelope", "errs far more than its contract gives in practice", "none of the usual causes", NH_PER_KERNEL};
const nh_reason nh_own_promotion = {"promotion",     "envelope", "has its own rules for promotion", NULL, NH_PER_BACKEND};
const nh_reason nh_own_leeway    = {"leeway",        "envelope", "is less accurate than a usual kernel", "the leeway that frameworks take with this op, such as partial results in a narrow dtype", NH_PER_OP};
const nh_reason nh_too_wide      = {"too-wide",      "envelope", "cannot be judged", NULL, NH_PER_OP};
/* clang-format on */

bool nh_routine_is_dtype(const char *routine)
{
    nh_dtype dtype = NH_BOOL;
    return nh_dtype_find(&dtype, nh_word_of(routine));
}

nh_label nh_reason_id(const nh_reason *reason, nh_family family, nh_op op, const char *routine)
{
    const bool is_product = nh_ops[op].form == NH_SUM && (nh_ops[op].traits & NH_MULTIPLIES);
    nh_label id = nh_label_format("%s", nh_family_name(family));
    if (reason->grouping != NH_PER_BACKEND)
        nh_label_append(
            &id, "-%s",
            nh_ops[is_product && reason->grouping != NH_PER_OP ? NH_OP_MATMUL : op].name);
    const bool is_per_routine =
        reason->grouping == NH_PER_ROUTINE || (reason->grouping == NH_PER_PRODUCT && is_product);
    if (is_per_routine && !nh_routine_is_dtype(routine))
        nh_label_append(&id, "-%s", routine);
    nh_label_append(&id, "-%s", reason->id);
    return id;
}

nh_label nh_fault_id(nh_fault fault, nh_family family, nh_op op, const char *routine)
{
    return nh_reason_id(&nh_fault_reasons[fault], family, op, routine);
}
