#include "oracles/verdicts/elements.h"

#include <limits.h>
#include <math.h>
#include <stddef.h>

#include "lib/run/stage.h"
#include "oracles/verdicts/composed/composed.h"
#include "oracles/verdicts/loose.h"
#include "oracles/verdicts/screen.h"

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
    return got == 0 && reference == 0 && !signbit(got) != !signbit(reference) &&
           nh_step_keeps_zero_sign(step) && !nh_step_has(step, NH_SELECTS | NH_DISCRETE);
}

static double nearness_of(const nh_span *span, long double got, long double reference)
{
    const long double room = (got > reference ? span->high : span->low) - reference;
    const double share = (double)((got - reference) / room);
    return share > 0 && share <= 1 ? share : 0;
}

static void rule(nh_ruling *out, nh_verdict verdict, nh_reason reason)
{
    out->verdict = verdict;
    out->reason = reason;
}

/* A value that only an envelope too wide lets in is no divergence, unless something else names it.
 * Nothing names a number where a formula may give any number. */
static void judge_legal(nh_ruling *out, const nh_step *step, const nh_span *span, long double got,
                        long double reference, bool wrong_sign)
{
    const bool is_same = got == reference || (isnan(got) && isnan(reference));
    const nh_allowance allowance = nh_envelope_allowance(&out->envelope, span, got);
    const bool diverges = (!same_class(got, reference) && allowance != NH_BY_CHOICE) ||
                          (!is_same && nh_allowances[span->allowance].always_diverges);
    const bool is_any_number =
        step->args.formula && diverges && isfinite(got) && isinf(span->low) && isinf(span->high);
    if (is_any_number || (out->envelope.inconclusive && !is_same &&
                          (!diverges || (!isnan(reference) && allowance == NH_BY_ROUNDING))))
        rule(out, NH_VERDICT_INCONCLUSIVE, nh_too_wide);
    else if (wrong_sign || diverges)
        rule(out, NH_VERDICT_DIVERGENCE,
             divergence_reason(wrong_sign ? NH_BY_ZERO_SIGN : allowance));
}

/* The reference's own value is always legal, but for a sum's NaN or Inf: a contract may forbid
 * reading the operand that it came from. */
void nh_judge_element(nh_ruling *out, const nh_subject *subject, nh_enveloper *enveloper,
                      int64_t index)
{
    const nh_step *step = subject->in.step;
    const long double got = value_at(subject->result, index);
    const long double reference =
        value_at(&nh_trace_record(subject->trace, step)->reference, index);
    const bool is_same = got == reference || (isnan(got) && isnan(reference));
    const bool wrong_sign = has_wrong_zero_sign(step, got, reference);
    const bool is_poison =
        (!is_same || step->dtype == NH_BOOL) && nh_stage_left_unwritten(subject->result, index);
    nh_envelope *envelope = &out->envelope;
    out->verdict = NH_VERDICT_OK;
    out->nearness = 0;
    out->is_loose = false;
    out->error_size = 0;
    envelope->inconclusive = false;
    if (is_same && !wrong_sign && !is_poison && (isfinite(got) || nh_step_op(step)->form != NH_SUM))
        return;
    if (nh_trace_is_undefined(subject->trace, step->first_element + index))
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
        judge_legal(out, step, span, got, reference, wrong_sign);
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
static void take_ruling(nh_finding *out, const nh_ruling *element, int64_t index)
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

/* Whether nh_judge_element would pass every element without an envelope. */
static bool is_plainly_right(const nh_tensor *result, const nh_trace *trace, const nh_step *step)
{
    const nh_tensor *reference = &nh_trace_record(trace, step)->reference;
    if (memcmp(result->data, reference->data, nh_tensor_bytes(result)) != 0)
        return false;
    if (nh_step_op(step)->form == NH_SUM && nh_is_large(step))
        return nh_step_op(step)->sum->scale == NH_NO_OPERAND;
    for (int64_t i = 0; nh_step_op(step)->form == NH_SUM && i < nh_step_element_count(step); i++) {
        if (!isfinite(nh_tensor_real(result, i)))
            return false;
    }
    return true;
}

bool nh_subject_next(int64_t *turn, int64_t *index, const nh_subject *subject)
{
    const nh_walk *walk = &subject->in.walk;
    const nh_screen *screen = &subject->screen;
    if (walk->running_stride <= 1) {
        *index = *turn = nh_screen_next(screen, *turn + 1);
        return *turn < screen->end;
    }
    while (screen->first < screen->end && ++*turn < walk->elements.count) {
        *index = nh_walk_element(walk, *turn);
        if (!screen->grades || screen->grades[*index])
            return true;
    }
    return false;
}

/* The verdicts so far on the elements of one grade. */
typedef struct {
    int counts[NH_VERDICT_COUNT];
    int judged;
    nh_verdict usual; /* the most frequent */
} grade_tally;

typedef struct {
    nh_finding *finding;
    nh_subject *subject;
    nh_enveloper *enveloper;
    int enough; /* of one grade, to stand for the rest */
    bool is_failing, may_be_loose;
    grade_tally grades[NH_GRADE_COUNT];
} judging;

/* An element outside its range is taken for its like only once the step has failed, so that only
 * counts rest on a guess. */
static bool may_presume(const judging *it, unsigned grade, int64_t index)
{
    return it->grades[grade].judged >= it->enough && index != it->subject->screen.farthest &&
           (it->is_failing ||
            (!(grade & NH_GRADE_DISTANCE) && it->grades[grade].usual != NH_VERDICT_OK));
}

static nh_verdict presume(judging *it, unsigned grade)
{
    const nh_verdict verdict = it->grades[grade].usual;
    it->finding->count += verdict == it->finding->verdict;
    it->finding->is_estimated |=
        (grade & NH_GRADE_DISTANCE) && it->grades[grade].counts[verdict] < it->grades[grade].judged;
    return verdict;
}

static nh_verdict judge_exactly(judging *it, unsigned grade, int64_t index)
{
    nh_ruling element;
    if (passes_on_special(it->subject, index))
        return NH_VERDICT_OK;
    nh_judge_element(&element, it->subject, it->enveloper, index);
    take_ruling(it->finding, &element, index);
    it->may_be_loose |= element.is_loose;
    it->is_failing |= element.verdict >= NH_VERDICT_SUSPECT;
    grade_tally *tally = &it->grades[grade];
    if (tally->judged < it->enough && it->subject->screen.grades) {
        tally->judged++;
        tally->usual = ++tally->counts[element.verdict] >= tally->counts[tally->usual]
                           ? element.verdict
                           : tally->usual;
    }
    return element.verdict;
}

nh_status nh_subject_mark(nh_subject *subject, int64_t index, nh_error *err)
{
    if (!subject->is_wrong) {
        subject->is_wrong = nh_arena_sparse(subject->trace->arena, subject->in.walk.elements.count,
                                            sizeof(bool), err);
        subject->first_wrong = index;
    }
    if (!subject->is_wrong)
        return NH_NO_MEMORY;
    subject->is_wrong[index] = true;
    subject->wrong_count++;
    return NH_OK;
}

/* The farthest element goes first, to tell at once whether the step fails. */
static nh_status judge_graded(judging *it, nh_error *err)
{
    nh_subject *subject = it->subject;
    const nh_screen *screen = &subject->screen;
    const unsigned harmless =
        NH_GRADE_STRAYS |
        (screen->are_most_too_wide || !nh_is_large(subject->in.step) ? 0 : NH_GRADE_WIDE);
    if (screen->grades && screen->farthest >= 0 &&
        (!subject->trace->is_for_verdict ||
         (screen->grades[screen->farthest] & NH_GRADE_DISTANCE))) {
        nh_ruling element;
        nh_judge_element(&element, subject, it->enveloper, screen->farthest);
        it->finding->nearness = element.nearness;
        it->is_failing = element.verdict >= NH_VERDICT_SUSPECT;
    }
    for (int64_t turn = -1, index = 0; nh_subject_next(&turn, &index, subject);) {
        const unsigned grade =
            screen->grades ? screen->grades[index] & ~harmless : NH_GRADE_FARTHEST;
        it->may_be_loose |= screen->grades && (screen->grades[index] & NH_GRADE_STRAYS);
        if (grade == 0)
            continue;
        const bool is_presumed = may_presume(it, grade, index);
        if (!is_presumed)
            NH_TRY(nh_trace_poll(subject->trace, err));
        if ((is_presumed ? presume(it, grade) : judge_exactly(it, grade, index)) >=
            NH_VERDICT_SUSPECT)
            NH_TRY(nh_subject_mark(subject, index, err));
    }
    return nh_bounder_status(it->enveloper->bounder, err);
}

nh_status nh_subject_take_sample(nh_subject *subject, nh_error *err)
{
    enum { MOST_SAMPLED = 2048 };
    const int64_t spacing =
        nh_is_large(subject->in.step) ? subject->wrong_count / MOST_SAMPLED | 1 : 1;
    NH_TRY(NH_NEW(subject->sample, subject->wrong_count / spacing + 1, subject->trace->arena, err));
    for (int64_t turn = -1, index = 0, until_next = 0; nh_subject_next(&turn, &index, subject);) {
        if (subject->is_wrong[index] && until_next-- == 0) {
            subject->sample[subject->sample_count++] = index;
            until_next = spacing - 1;
        }
    }
    return NH_OK;
}

/* An envelope costs a few thousand times what the screen spends on an element. */
static int enough_of_a_grade(const nh_step *step)
{
    enum { FEWEST = 3, MOST = 64 };
    const int64_t affordable = nh_step_element_count(step) >> 15;
    return !nh_is_large(step)    ? INT_MAX
           : affordable < FEWEST ? FEWEST
           : affordable > MOST   ? MOST
                                 : (int)affordable;
}

/* The envelope that is shown is the whole one, though less may have settled the verdict. */
static void describe(nh_finding *finding, const nh_subject *subject, nh_enveloper *enveloper)
{
    const nh_step *step = finding->step;
    if (enveloper->bounder && finding->verdict < NH_VERDICT_SUSPECT) {
        enveloper->result = NULL;
        nh_envelope_of(&finding->envelope, enveloper, finding->index,
                       value_at(&nh_trace_record(subject->trace, step)->reference, finding->index));
    }
    finding->allowed = nh_envelope_label(&finding->envelope, step->dtype);
}

nh_status nh_judge_elements(nh_finding *out, nh_subject *subject, const nh_trace *trace,
                            const nh_step *step, const nh_tensor *result,
                            const nh_contract *contract, nh_error *err)
{
    *out = (nh_finding){.verdict = NH_VERDICT_OK, .step = step};
    subject->trace = trace;
    subject->result = result;
    subject->contract = contract;
    subject->is_wrong = NULL;
    subject->is_reference = is_plainly_right(result, trace, step);
    subject->is_beyond_replicas = false;
    subject->wrong_count = subject->first_wrong = subject->sample_count = 0;
    subject->screen = (nh_screen){.farthest = -1};
    subject->bounder = NULL;
    subject->in.step = step;
    if (subject->is_reference)
        return NH_OK;
    nh_trace_operands(&subject->in, trace, step);
    NH_TRY(nh_screen_result(&subject->screen, trace, step, result, contract, err));
    if (subject->screen.first >= subject->screen.end && trace->is_for_verdict)
        return NH_OK;
    if (nh_step_op(step)->form == NH_SUM && !nh_is_large(step))
        NH_TRY(nh_operands_cache(&subject->in, trace->arena, err));
    nh_enveloper enveloper;
    nh_enveloper_init(&enveloper, &subject->in, contract, result);
    NH_TRY(nh_bounder_new(&enveloper.bounder, trace, step, contract, err));
    subject->bounder = enveloper.bounder;
    if (enveloper.bounder && subject->screen.grades && nh_is_large(step))
        nh_bounder_set_too_wide(enveloper.bounder, subject->screen.are_most_too_wide);
    judging it;
    memset(&it, 0,
           subject->screen.grades ? sizeof it : offsetof(judging, grades[NH_GRADE_FARTHEST + 1]));
    it.finding = out;
    it.subject = subject;
    it.enveloper = &enveloper;
    it.enough = enough_of_a_grade(step);
    NH_TRY(judge_graded(&it, err));
    if (it.may_be_loose && out->verdict < NH_VERDICT_INCONCLUSIVE)
        NH_TRY(nh_judge_loose_step(out, subject, &enveloper, err));
    if (out->verdict != NH_VERDICT_OK)
        describe(out, subject, &enveloper);
    NH_TRY(nh_bounder_status(enveloper.bounder, err));
    return subject->is_wrong ? nh_subject_take_sample(subject, err) : NH_OK;
}

bool nh_subject_lost_nan(const nh_subject *subject)
{
    const nh_record *record = nh_trace_record(subject->trace, subject->in.step);
    return isnan(value_at(&record->reference, subject->first_wrong));
}
