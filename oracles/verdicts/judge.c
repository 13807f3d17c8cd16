#include "oracles/verdicts/judge.h"

#include <math.h>

#include "lib/run/stage.h"
#include "oracles/verdicts/composed/composed.h"
#include "oracles/verdicts/explain.h"

const char *const nh_verdict_names[NH_VERDICT_COUNT] = {"ok",         "skipped", "inconclusive",
                                                        "divergence", "suspect", "violation"};

/* clang-format off */
static const nh_reason fault_reasons[NH_FAULT_COUNT] = {
    [NH_FAULT_CRASH]         = {"crash",         "crash", "crashes",                          NULL, true},
    [NH_FAULT_HANG]          = {"hang",          "hang",  "hangs",                            NULL, true},
    [NH_FAULT_ERROR]         = {"error",         "error", "fails on a valid call",            NULL, true},
    [NH_FAULT_OUT_OF_BOUNDS] = {"out-of-bounds", "guard", "writes out of bounds",             NULL, true},
    [NH_FAULT_STRAY_READ]    = {"stray-read",    "guard", "reads out of bounds",              NULL, true},
    [NH_FAULT_CHANGED_INPUT] = {"changed-input", "guard", "changes its input",                NULL, true},
    [NH_FAULT_CHANGED_MODE]  = {"changed-mode",  "mode",  "changes the floating-point modes", NULL, true},
    [NH_FAULT_MODE_ON_LOAD]  = {"changed-mode-on-load", "mode", "comes from a library that changes the floating-point modes", NULL, false},
};

static const nh_reason unwritten    = {"unwritten",   "guard",    "leaves part of its result unwritten", NULL, true};
static const nh_reason lost_nan     = {"lost-nan",    "envelope", "returns a number where NaN is required", NULL, true};
static const nh_reason wrong_value  = {"wrong-value", "envelope", "returns a value outside the envelope", "none of the usual causes", true};
static const nh_reason too_wide     = {"too-wide",    "envelope", "cannot be judged", "there are so many terms that the accumulator's rounding could give any value", false};
static const nh_reason unusual      = {"unusual-error", "envelope", "errs far more than its contract gives in practice", "none of the usual causes", true};
/* clang-format on */

typedef struct {
    const nh_trace *trace;
    const nh_record *record;
    nh_operands in;
} subject;

static long double value_at(const nh_tensor *tensor, int64_t index)
{
    return nh_scalar_exact(tensor->dtype, nh_tensor_number(tensor, index).value);
}

static bool same_class(long double a, long double b)
{
    return isnan(a) == isnan(b) && (isinf(a) ? a == b : !isinf(b)) && (a == 0) == (b == 0);
}

static nh_reason divergence_reason(nh_allowance allowance)
{
    const nh_allowance_info *info = &nh_allowances[allowance];
    return (nh_reason){info->id, "envelope", "legally differs from the reference", info->text,
                       false};
}

/* IEEE 754 fixes the sign of a zero from arithmetic, and 1 / x would show it. */
static bool has_wrong_zero_sign(const nh_step *step, long double got, long double reference)
{
    const nh_op_info *op = nh_step_op(step);
    return op->form == NH_MAP && !(op->traits & (NH_SELECTS | NH_DISCRETE)) && got == 0 &&
           reference == 0 && !signbit(got) != !signbit(reference);
}

/* Sets `reason`, and leaves the envelope in `envelope`, for any verdict but ok. */
static nh_verdict judge_element(nh_reason *reason, nh_envelope *envelope, const subject *at,
                                nh_enveloper *enveloper, int64_t index)
{
    const nh_step *step = at->in.step;
    const long double got = value_at(&at->record->result, index);
    const long double reference = value_at(&at->record->reference, index);
    const bool is_same = got == reference || (isnan(got) && isnan(reference));
    const bool wrong_sign = has_wrong_zero_sign(step, got, reference);
    const bool is_poison = nh_stage_left_unwritten(&at->record->result, index);
    /* Only a sum's envelope can be inconclusive, or leave out the reference's own value. */
    if (is_same && !wrong_sign && !is_poison && nh_step_op(step)->form != NH_SUM)
        return NH_VERDICT_OK;

    nh_envelope_of(envelope, enveloper, index, reference);
    const nh_span *span = nh_envelope_find(envelope, got);
    if (nh_trace_is_undefined(at->trace, step->first_element + index))
        return NH_VERDICT_OK;
    if (!span || (is_poison && step->dtype == NH_BOOL)) {
        const bool needs_nan = envelope->count == 1 && isnan(envelope->spans[0].low);
        *reason = is_poison ? unwritten : needs_nan ? lost_nan : wrong_value;
        return NH_VERDICT_VIOLATION;
    }
    if (!is_same && !nh_envelope_is_usual(envelope, got)) {
        *reason = unusual;
        return NH_VERDICT_SUSPECT;
    }
    if (wrong_sign || !same_class(got, reference) ||
        (!is_same && nh_allowances[span->allowance].always_diverges)) {
        *reason = divergence_reason(wrong_sign ? NH_BY_ZERO_SIGN
                                               : nh_envelope_allowance(envelope, span, got));
        return NH_VERDICT_DIVERGENCE;
    }
    *reason = too_wide;
    return envelope->inconclusive && !is_same ? NH_VERDICT_INCONCLUSIVE : NH_VERDICT_OK;
}

/* Of an element whose verdict is ok. Its envelope was derived if it is not the reference's. */
static double nearness_of(const nh_envelope *envelope, const subject *at, int64_t index)
{
    const long double got = value_at(&at->record->result, index);
    const long double reference = value_at(&at->record->reference, index);
    const nh_span *span =
        isfinite(got - reference) && got != reference ? nh_envelope_find(envelope, got) : NULL;
    if (!span)
        return 0;
    return (double)((got - reference) / ((got > reference ? span->high : span->low) - reference));
}

/* A wrong number says more of a fault than the NaN that the same fault lost. */
static nh_status judge_elements(nh_finding *out, const subject *at, const nh_contract *contract,
                                nh_error *err)
{
    nh_enveloper enveloper = {.in = &at->in, .contract = contract};
    NH_TRY(nh_bounds_of_step(&enveloper.bounds, at->trace, at->in.step, contract, err));
    for (int64_t turn = 0; turn < at->in.walk.elements.count; turn++) {
        const int64_t index = nh_walk_element(&at->in.walk, turn);
        nh_reason reason;
        nh_envelope envelope;
        const nh_verdict verdict = judge_element(&reason, &envelope, at, &enveloper, index);
        if (verdict == NH_VERDICT_OK)
            out->nearness = fmax(out->nearness, nearness_of(&envelope, at, index));
        if (verdict == NH_VERDICT_OK || verdict < out->verdict)
            continue;
        out->count = verdict > out->verdict ? 1 : out->count + 1;
        if (verdict > out->verdict || (out->reason.id == lost_nan.id && reason.id != lost_nan.id)) {
            out->verdict = verdict;
            out->reason = reason;
            out->index = index;
            out->allowed = nh_envelope_label(&envelope, at->in.step->dtype);
        }
    }
    return NH_OK;
}

static bool is_allowed_by(const nh_contract *contract, const nh_habits *habits, const void *context)
{
    const subject *at = context;
    nh_enveloper enveloper = {.in = &at->in, .contract = contract, .habits = *habits};
    nh_error no_memory;
    if (nh_bounds_of_step(&enveloper.bounds, at->trace, at->in.step, contract, &no_memory) != NH_OK)
        return false;
    for (int64_t turn = 0; turn < at->in.walk.elements.count; turn++) {
        const int64_t index = nh_walk_element(&at->in.walk, turn);
        nh_reason reason;
        nh_envelope envelope = {.inconclusive = false};
        if (judge_element(&reason, &envelope, at, &enveloper, index) == NH_VERDICT_VIOLATION ||
            envelope.inconclusive)
            return false;
    }
    return true;
}

nh_status nh_judge(nh_finding *out, const nh_trace *trace, const nh_step *step,
                   const nh_contract *contract, nh_error *err)
{
    subject at = {.trace = trace, .record = nh_trace_record(trace, step)};
    out->verdict = at.record->routine ? NH_VERDICT_OK : NH_VERDICT_SKIPPED;
    out->step = step;
    out->count = 0;
    out->nearness = 0;
    if (!at.record->routine)
        return NH_OK;
    if (at.record->fault != NH_NO_FAULT) {
        out->verdict = NH_VERDICT_VIOLATION;
        out->reason = fault_reasons[at.record->fault];
        out->reason.explanation = at.record->fault_detail;
        return NH_OK;
    }
    const nh_arena_mark mark = nh_arena_here(trace->arena);
    nh_trace_operands(&at.in, trace, step);
    if (nh_step_op(step)->form == NH_SUM)
        NH_TRY(nh_operands_cache(&at.in, trace->arena, err));
    NH_TRY(judge_elements(out, &at, contract, err));
    const nh_violation violation = {step, &at.record->result, contract, is_allowed_by, &at};
    const bool is_wrong = out->verdict == NH_VERDICT_VIOLATION && out->reason.id != unwritten.id;
    const nh_label loss = is_wrong ? nh_explain(&out->reason, &violation) : (nh_label){""};
    nh_arena_rewind(trace->arena, mark);
    if (!*loss.text)
        return NH_OK;
    out->reason.explanation = nh_arena_string(trace->arena, loss.text, strlen(loss.text), err);
    return out->reason.explanation ? NH_OK : NH_NO_MEMORY;
}

static nh_label id_of(const nh_reason *reason, nh_family family, nh_op op, const char *routine)
{
    nh_label id = nh_label_format("%s", nh_family_name(family));
    if (reason->id != fault_reasons[NH_FAULT_MODE_ON_LOAD].id) /* which is no op's doing */
        nh_label_append(&id, "-%s", nh_ops[op].name);
    if (reason->by_routine)
        nh_label_append(&id, "-%s", routine);
    nh_label_append(&id, "-%s", reason->id);
    return id;
}

nh_label nh_fault_id(nh_fault fault, nh_family family, nh_op op, const char *routine)
{
    return id_of(&fault_reasons[fault], family, op, routine);
}

nh_label nh_finding_id(const nh_finding *finding, const nh_trace *trace, nh_family family)
{
    return id_of(&finding->reason, family, finding->step->op,
                 nh_trace_record(trace, finding->step)->routine);
}
