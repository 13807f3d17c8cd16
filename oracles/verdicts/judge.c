#include "oracles/verdicts/judge.h"

#include "oracles/verdicts/control.h"
#include "oracles/verdicts/explain.h"
#include "oracles/verdicts/pattern.h"
#include "oracles/verdicts/replicas/finding.h"
#include "oracles/verdicts/replicas/lines.h"
#include "oracles/verdicts/resolution.h"
#include "oracles/verdicts/width.h"

/* What the control says of a wrong step. */
typedef struct {
    bool has_run, is_wrong;
    bool is_explained;
    nh_explanation explanation;
} control;

/* A control that does not fit in memory has not run, and the finding stands without it. */
static control run_control(const nh_subject *subject, const nh_runner *runner, uint64_t seed)
{
    nh_arena *arena = subject->trace->arena;
    const nh_arena_mark mark = nh_arena_here(arena);
    control it = {0};
    nh_trace trace;
    nh_finding finding;
    nh_subject copy;
    nh_error ignored;
    if (!runner->saved && nh_control_run(&trace, subject->trace, subject->in.step, runner,
                                         &(nh_random){seed}, &ignored) == NH_OK) {
        const nh_step *step = trace.program->steps[trace.program->count - 1];
        const nh_record *record = nh_trace_record(&trace, step);
        it.has_run = record->routine && record->fault == NH_NO_FAULT &&
                     nh_judge_elements(&finding, &copy, &trace, step, &record->result,
                                       subject->contract, &ignored) == NH_OK;
    }
    it.is_wrong = it.has_run && finding.verdict >= NH_VERDICT_SUSPECT;
    it.is_explained =
        it.is_wrong && (nh_explain_by_omission(&it.explanation, &copy) ||
                        nh_explain_by_precision(&it.explanation, &copy, finding.verdict));
    nh_arena_rewind(arena, mark);
    return it;
}

/* If the call is wrong on ordinary values too, that is the fault, and the values only coloured it.
 * Where the control's fault is known and does not fit them, they may show a second one. Flushing
 * does not count as that: it fits any error among the subnormals. Failing that, the control's fault
 * stands if a second control shows that it was no coincidence. */
static nh_explanation explain_wrong_call(control *it, const nh_subject *subject,
                                         const nh_runner *runner)
{
    nh_explanation found = {0};
    it->explanation.hypothesis.admits_suspects =
        !it->explanation.hypothesis.deviations.sums_obliviously;
    it->explanation.hypothesis.is_about_all = false;
    if (!it->is_explained)
        return found;
    if (nh_hypothesis_fits(&it->explanation.hypothesis, subject))
        return it->explanation;
    if (nh_explain_by_values(&found, subject) &&
        found.hypothesis.contract.flushes == subject->contract->flushes)
        return found;
    if (!it->explanation.reason) {
        const bool is_found = nh_explain_by_precision(&found, subject, NH_VERDICT_VIOLATION);
        return is_found && !found.reason ? found : (nh_explanation){0};
    }
    const control second = run_control(subject, runner, 1);
    const bool agrees = second.is_explained && second.explanation.reason == it->explanation.reason;
    return agrees ? second.explanation : (nh_explanation){0};
}

static nh_explanation explain_violation(nh_reason *reason, const nh_subject *subject,
                                        const nh_runner *runner)
{
    control it = run_control(subject, runner, 0);
    nh_explanation found = {0};
    if (it.is_wrong) {
        *reason = nh_wrong_value;
        return explain_wrong_call(&it, subject, runner);
    }
    if (!nh_explain_by_values(&found, subject) &&
        !nh_explain_by_precision(&found, subject, NH_VERDICT_VIOLATION) && !it.has_run)
        nh_explain_by_omission(&found, subject);
    return found;
}

/* A suspect keeps its own reason: under a violation's ID it would hide that violation. */
static nh_label explain(nh_finding *finding, const nh_subject *subject, const nh_runner *runner)
{
    nh_explanation found = {0};
    if (subject->is_beyond_replicas) {
        nh_explain_by_contract(&found, subject);
    } else if (finding->verdict == NH_VERDICT_SUSPECT) {
        if (!nh_explain_by_precision(&found, subject, finding->verdict))
            nh_explain_by_omission(&found, subject);
    } else if (finding->reason.id != nh_unwritten.id) {
        found = explain_violation(&finding->reason, subject, runner);
        finding->reason = found.reason ? *found.reason : finding->reason;
    }
    if (!found.reason && finding->reason.id != nh_unwritten.id)
        nh_explain_by_resemblance(&found.text, subject, finding->lean);
    return found.text;
}

/* A legal result that the backend's own contract would fail passes only by its leeway for the step.
 */
static nh_status note_leeway(nh_finding *out, const nh_trace *trace, const nh_tensor *result,
                             const nh_contract *plain, nh_error *err)
{
    nh_finding strict;
    nh_subject subject;
    NH_TRY(nh_judge_elements(&strict, &subject, trace, out->step, result, plain, err));
    if (strict.verdict < NH_VERDICT_SUSPECT)
        return NH_OK;
    out->verdict = NH_VERDICT_DIVERGENCE;
    out->reason = nh_own_leeway;
    out->count = subject.wrong_count;
    out->index = strict.index;
    out->allowed = nh_label_format("more than a usual kernel's %s", strict.allowed.text);
    return NH_OK;
}

/* Wide envelopes catch only the largest errors of a wrong block, which look scattered. Its rows and
 * columns still stand out. */
static nh_status find_pattern(nh_label *out, const nh_subject *subject, int64_t known,
                              nh_error *err)
{
    enum { FEWEST = 8 };
    const nh_step *step = subject->in.step;
    nh_arena *arena = subject->trace->arena;
    NH_TRY(nh_pattern_of(out, subject->is_wrong, nh_step_shape(step), arena, err));
    if (!nh_is_scattered(out) || subject->wrong_count < FEWEST || !nh_is_float(step->dtype) ||
        nh_step_op(step)->error_class == NH_EXACT ||
        (!step->body && nh_step_op(step)->form == NH_MAP))
        return NH_OK;
    nh_subject lines = *subject;
    nh_label words;
    lines.is_wrong = NULL;
    lines.wrong_count = 0;
    NH_TRY(nh_mark_lines(&lines, known, err));
    bool explains = lines.is_wrong && 2 * lines.wrong_count <= nh_step_element_count(step);
    for (int64_t i = 0; explains && i < subject->sample_count; i++)
        explains = lines.is_wrong[subject->sample[i]];
    if (explains)
        NH_TRY(nh_pattern_of(&words, lines.is_wrong, nh_step_shape(step), arena, err));
    *out = explains && !nh_is_scattered(&words) ? words : *out;
    return NH_OK;
}

static nh_status judge_result(nh_finding *out, const nh_trace *trace, const nh_step *step,
                              const nh_tensor *result, const nh_runner *runner, nh_error *err)
{
    if (nh_step_sole_op(trace->program, step)) {
        NH_TRY(judge_result(out, trace, step->body, result, runner, err));
        out->step = step;
        return NH_OK;
    }
    const nh_arena_mark mark = nh_arena_here(trace->arena);
    nh_subject subject;
    nh_label pattern = {""};
    nh_label explanation = {""};
    const nh_contract contract = nh_backend_contract_for(runner->backend, step);
    NH_TRY(nh_judge_elements(out, &subject, trace, step, result, &contract, err));
    NH_TRY(nh_judge_by_replicas(out, &subject, err));
    if (trace->is_for_verdict && out->verdict < NH_VERDICT_INCONCLUSIVE)
        NH_TRY(nh_find_resolution(&out->resolution, trace, step, result, &contract, err));
    if (out->verdict == NH_VERDICT_INCONCLUSIVE)
        NH_TRY(nh_explain_width(out, &subject, err));
    if (subject.is_wrong) {
        out->roundings = nh_error_in_roundings(&subject);
        NH_TRY(find_pattern(&pattern, &subject, out->index, err));
        explanation = explain(out, &subject, runner);
    }
    if (out->verdict == NH_VERDICT_OK && contract.has_leeway)
        NH_TRY(note_leeway(out, trace, result, &runner->backend->contract, err));
    nh_arena_rewind(trace->arena, mark);
    NH_TRY(nh_trace_poll(trace, err)); /* an explanation may have been cut short */
    NH_TRY(nh_label_keep(&out->pattern, &pattern, trace->arena, err));
    return nh_label_keep(&out->reason.explanation, &explanation, trace->arena, err);
}

nh_status nh_judge(nh_finding *out, const nh_trace *trace, const nh_step *step,
                   const nh_runner *runner, nh_error *err)
{
    const nh_record *record = nh_trace_record(trace, step);
    if (record->routine && record->fault == NH_NO_FAULT) {
        NH_TRY(judge_result(out, trace, step, &record->result, runner, err));
        if (record->own_promotion && out->verdict <= NH_VERDICT_DIVERGENCE) {
            *out = (nh_finding){
                .verdict = NH_VERDICT_DIVERGENCE, .step = step, .reason = nh_own_promotion};
            out->reason.explanation = record->own_promotion;
        }
        return NH_OK;
    }
    *out = (nh_finding){.verdict = NH_VERDICT_SKIPPED, .step = step};
    if (record->routine) {
        out->verdict = NH_VERDICT_VIOLATION;
        out->reason = nh_fault_reasons[record->fault];
        out->reason.explanation = record->fault_detail;
    }
    return NH_OK;
}

nh_label nh_finding_id(const nh_finding *finding, const nh_trace *trace, nh_family family)
{
    return nh_reason_id(&finding->reason, family, finding->step->op,
                        nh_trace_record(trace, finding->step)->routine);
}
