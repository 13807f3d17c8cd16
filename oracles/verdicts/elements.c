#include "oracles/verdicts/elements.h"

#include <math.h>

#include "lib/run/stage.h"
#include "oracles/verdicts/composed/composed.h"
#include "oracles/verdicts/loose.h"
#include "oracles/verdicts/sums/screen.h"

/* One element's verdict. The rest is set as far as the verdict needed it. */
typedef struct {
    nh_verdict verdict;
    nh_reason reason;
    double nearness;
    bool is_loose; /* its envelope admits a gross error */
    nh_error_size error_size;
    nh_envelope envelope;
} ruling;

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
                       NH_PER_OP};
}

/* IEEE 754 fixes the sign of a zero from arithmetic, and 1 / x would show it. */
static bool has_wrong_zero_sign(const nh_step *step, long double got, long double reference)
{
    const nh_op_info *op = nh_step_op(step);
    return got == 0 && reference == 0 && !signbit(got) != !signbit(reference) &&
           op->form == NH_MAP && !(op->traits & (NH_SELECTS | NH_DISCRETE));
}

static double nearness_of(const nh_span *span, long double got, long double reference)
{
    const long double room = (got > reference ? span->high : span->low) - reference;
    const double share = (double)((got - reference) / room);
    return share > 0 && share <= 1 ? share : 0;
}

static void rule(ruling *out, nh_verdict verdict, nh_reason reason)
{
    out->verdict = verdict;
    out->reason = reason;
}

/* A value that only an envelope too wide lets in is no divergence, unless something else names it.
 */
static void judge_legal(ruling *out, const nh_span *span, long double got, long double reference,
                        bool wrong_sign)
{
    const bool is_same = got == reference || (isnan(got) && isnan(reference));
    const nh_allowance allowance = nh_envelope_allowance(&out->envelope, span, got);
    const bool diverges =
        !same_class(got, reference) || (!is_same && nh_allowances[span->allowance].always_diverges);
    if (out->envelope.inconclusive && !is_same &&
        (!diverges || (!isnan(reference) && allowance == NH_BY_ROUNDING)))
        rule(out, NH_VERDICT_INCONCLUSIVE, nh_too_wide);
    else if (wrong_sign || diverges)
        rule(out, NH_VERDICT_DIVERGENCE,
             divergence_reason(wrong_sign ? NH_BY_ZERO_SIGN : allowance));
}

/* The reference's own value is always legal, but for a sum's NaN or Inf: a contract may forbid
 * reading the operand that it came from. */
static void judge_element(ruling *out, const nh_subject *at, nh_enveloper *enveloper, int64_t index)
{
    const nh_step *step = at->in.step;
    const long double got = value_at(at->result, index);
    const long double reference = value_at(&nh_trace_record(at->trace, step)->reference, index);
    const bool is_same = got == reference || (isnan(got) && isnan(reference));
    const bool wrong_sign = has_wrong_zero_sign(step, got, reference);
    const bool is_poison =
        (!is_same || step->dtype == NH_BOOL) && nh_stage_left_unwritten(at->result, index);
    nh_envelope *envelope = &out->envelope;
    out->verdict = NH_VERDICT_OK;
    out->nearness = 0;
    out->is_loose = false;
    out->error_size = 0;
    envelope->inconclusive = false;
    if (is_same && !wrong_sign && !is_poison && (isfinite(got) || nh_step_op(step)->form != NH_SUM))
        return;
    if (nh_trace_is_undefined(at->trace, step->first_element + index))
        return;

    nh_envelope_of(envelope, enveloper, index, reference);
    const nh_span *span = nh_envelope_find(envelope, got);
    out->is_loose = nh_envelope_admits_gross_error(envelope, reference);
    out->nearness = span ? nearness_of(span, got, reference) : 1;
    if (!span || (is_poison && step->dtype == NH_BOOL)) {
        const bool needs_nan = envelope->count == 1 && isnan(envelope->spans[0].low);
        rule(out, NH_VERDICT_VIOLATION,
             is_poison   ? nh_unwritten
             : needs_nan ? nh_lost_nan
                         : nh_wrong_value);
    } else if (!is_same && !nh_envelope_is_usual(envelope, got)) {
        rule(out, NH_VERDICT_SUSPECT, nh_unusual_error);
    } else {
        judge_legal(out, span, got, reference, wrong_sign);
    }
    if (out->verdict >= NH_VERDICT_SUSPECT)
        out->error_size = nh_error_size_within(envelope, step->dtype, got, reference);
}

/* An element that was not written says most about a fault, and a NaN that it lost says least. */
static int telling(const nh_reason *reason)
{
    return (reason->id == nh_unwritten.id) - (reason->id == nh_lost_nan.id);
}

/* Of elements with one reason, a gross error is shown before a slip. */
static void take_ruling(nh_finding *out, const ruling *element, int64_t index)
{
    const bool is_first_gross =
        nh_error_size_is_gross(element->error_size) && !nh_error_size_is_gross(out->error_size);
    out->error_size |= element->error_size;
    out->nearness = fmax(out->nearness, element->nearness);
    if (element->verdict == NH_VERDICT_OK || element->verdict < out->verdict)
        return;
    const bool is_worse = element->verdict > out->verdict;
    out->count = is_worse ? 1 : out->count + 1;
    if (is_worse || telling(&element->reason) > telling(&out->reason) ||
        (is_first_gross && element->reason.id == out->reason.id)) {
        out->verdict = element->verdict;
        out->reason = element->reason;
        out->index = index;
        out->envelope = element->envelope;
    }
}

static nh_status mark_wrong(nh_subject *subject, int64_t index, nh_error *err)
{
    if (!subject->is_wrong) {
        NH_TRY(
            NH_NEW(subject->is_wrong, subject->in.walk.elements.count, subject->trace->arena, err));
        subject->first_wrong = index;
    }
    subject->is_wrong[index] = true;
    subject->wrong_count++;
    return NH_OK;
}

/* Without a scale that lets an operand go unread, a sum must pass on its terms' NaN or Inf. */
static bool passes_on_special(const nh_subject *at, int64_t index)
{
    const nh_step *step = at->in.step;
    const nh_sum *sum = nh_step_op(step)->sum;
    if (!sum || sum->scale != NH_NO_OPERAND || at->trace->flags[step->first_element + index])
        return false;
    const double got = nh_tensor_real(at->result, index);
    const double reference = nh_tensor_real(&nh_trace_record(at->trace, step)->reference, index);
    return isnan(got) ? isnan(reference) : isinf(got) && got == reference;
}

/* Whether judge_element would pass every element without an envelope. */
static bool is_plainly_right(const nh_tensor *result, const nh_trace *trace, const nh_step *step)
{
    const nh_tensor *reference = &nh_trace_record(trace, step)->reference;
    if (memcmp(result->data, reference->data, nh_tensor_bytes(result)) != 0)
        return false;
    for (int64_t i = 0; nh_step_op(step)->form == NH_SUM && i < nh_step_element_count(step); i++) {
        if (!isfinite(nh_tensor_real(result, i)))
            return false;
    }
    return true;
}

nh_status nh_judge_elements(nh_finding *out, nh_subject *subject, const nh_trace *trace,
                            const nh_step *step, const nh_tensor *result,
                            const nh_contract *contract, nh_error *err)
{
    *out = (nh_finding){.verdict = NH_VERDICT_OK, .step = step};
    subject->is_wrong = NULL;
    if (is_plainly_right(result, trace, step))
        return NH_OK;
    subject->trace = trace;
    subject->result = result;
    subject->contract = contract;
    subject->wrong_count = subject->first_wrong = 0;
    nh_trace_operands(&subject->in, trace, step);
    const float *screened = NULL;
    if (nh_step_op(step)->form == NH_SUM) {
        NH_TRY(nh_operands_cache(&subject->in, trace->arena, err));
        NH_TRY(nh_screen_product(&screened, subject, err));
    }
    nh_enveloper enveloper;
    nh_enveloper_init(&enveloper, &subject->in, contract, result);
    NH_TRY(nh_bounds_of_step(&enveloper.bounds, trace, step, contract, err));
    bool may_be_loose = screened != NULL;
    for (int64_t turn = 0; turn < subject->in.walk.elements.count; turn++) {
        const int64_t index = nh_walk_element(&subject->in.walk, turn);
        if (screened && screened[index] <= out->nearness)
            continue;
        if (passes_on_special(subject, index))
            continue;
        ruling element;
        judge_element(&element, subject, &enveloper, index);
        take_ruling(out, &element, index);
        may_be_loose |= element.is_loose;
        if (element.verdict >= NH_VERDICT_SUSPECT)
            NH_TRY(mark_wrong(subject, index, err));
    }
    if (may_be_loose && out->verdict < NH_VERDICT_INCONCLUSIVE)
        NH_TRY(nh_judge_loose_step(out, subject, &enveloper, err));
    if (out->verdict != NH_VERDICT_OK)
        out->allowed = nh_envelope_label(&out->envelope, step->dtype);
    return NH_OK;
}

bool nh_subject_lost_nan(const nh_subject *subject)
{
    const nh_record *record = nh_trace_record(subject->trace, subject->in.step);
    return isnan(value_at(&record->reference, subject->first_wrong));
}

nh_verdict nh_element_verdict(const nh_subject *subject, nh_enveloper *enveloper, int64_t index)
{
    ruling element;
    judge_element(&element, subject, enveloper, index);
    return element.verdict;
}

static bool element_fits(const nh_hypothesis *hypothesis, const nh_subject *subject,
                         nh_enveloper *enveloper, int64_t index)
{
    ruling element;
    judge_element(&element, subject, enveloper, index);
    return !element.envelope.inconclusive &&
           element.verdict <
               (hypothesis->admits_suspects ? NH_VERDICT_VIOLATION : NH_VERDICT_SUSPECT);
}

/* Most hypotheses fail on the first wrong element, so that is tried ahead of the rest. */
bool nh_hypothesis_fits(const nh_hypothesis *hypothesis, const nh_subject *subject)
{
    const nh_walk *walk = &subject->in.walk;
    nh_enveloper enveloper = {.in = &subject->in,
                              .contract = &hypothesis->contract,
                              .deviations = hypothesis->deviations,
                              .result = subject->result};
    const nh_arena_mark mark = nh_arena_here(subject->trace->arena);
    nh_error no_memory;
    bool fits = nh_bounds_of_step(&enveloper.bounds, subject->trace, subject->in.step,
                                  &hypothesis->contract, &no_memory) == NH_OK &&
                element_fits(hypothesis, subject, &enveloper, subject->first_wrong);
    for (int64_t turn = 0; fits && turn < walk->elements.count; turn++) {
        const int64_t index = nh_walk_element(walk, turn);
        if (hypothesis->is_about_all || subject->is_wrong[index])
            fits = element_fits(hypothesis, subject, &enveloper, index);
    }
    nh_arena_rewind(subject->trace->arena, mark);
    return fits;
}
