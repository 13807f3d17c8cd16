#include "oracles/verdicts/rerun.h"

static nh_status judge_repeat(nh_finding *out, nh_trace *trace, const nh_step *step,
                              const nh_runner *runner, nh_error *err)
{
    nh_record *record = &trace->records[step->index];
    const nh_tensor first = record->result;
    record->result = record->rerun.result;
    const nh_status status = nh_judge(out, trace, step, runner, err);
    record->result = first;
    return status;
}

/* Threads, atomics and the alignment of a library's own buffers may legally change a result from
 * call to call, but only within its envelope. So two results that differ are a violation only if
 * just one is inside it, or if they are outside for different reasons. */
static nh_status compare_with_repeat(nh_finding *finding, nh_trace *trace, const nh_runner *runner,
                                     nh_error *err)
{
    nh_record *record = &trace->records[finding->step->index];
    nh_finding second;
    NH_TRY(judge_repeat(&second, trace, finding->step, runner, err));
    const bool is_first_wrong = finding->verdict == NH_VERDICT_VIOLATION;
    const bool is_second_wrong = second.verdict == NH_VERDICT_VIOLATION;
    if (is_first_wrong == is_second_wrong &&
        (!is_first_wrong || strcmp(finding->reason.id, second.reason.id) == 0))
        return NH_OK;
    if (is_second_wrong)
        *finding = second;
    record->rerun.wrong = is_second_wrong ? &record->rerun.result : &record->result;
    const nh_shape at = nh_shape_coordinates(nh_step_shape(finding->step), finding->index);
    const nh_label detail = nh_label_format(
        "its result%s was %s, and %s when the call was repeated after others on different values; "
        "the contract allows %s",
        nh_index_label(&at).text, nh_element_label(&record->result, finding->index).text,
        nh_element_label(&record->rerun.result, finding->index).text, finding->allowed.text);
    const char *explanation = nh_arena_string(trace->arena, detail.text, strlen(detail.text), err);
    finding->count = 0;
    finding->reason = (nh_reason){.id = "depends-on-earlier-call",
                                  .oracle = "repeat",
                                  .title = "gives a result that depends on an earlier call",
                                  .explanation = explanation,
                                  .grouping = NH_PER_ROUTINE};
    return explanation ? NH_OK : NH_NO_MEMORY;
}

/* A rerun's fault comes last. A stray read may be in every call of a routine, and listing it as
 * known must not hide that routine's wrong values. */
nh_status nh_judge_reruns(nh_finding *finding, nh_trace *trace, const nh_runner *runner,
                          nh_error *err)
{
    nh_record *record = &trace->records[finding->step->index];
    if (record->rerun.result.data)
        NH_TRY(compare_with_repeat(finding, trace, runner, err));
    if (record->rerun.fault == NH_NO_FAULT || finding->verdict == NH_VERDICT_VIOLATION)
        return NH_OK;
    record->fault = record->rerun.fault;
    record->fault_detail = record->rerun.fault_detail;
    return nh_judge(finding, trace, finding->step, runner, err);
}
