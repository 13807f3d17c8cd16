#include "oracles/records/records.h"

#include <stdlib.h>

#include "lib/program/complex.h"
#include "oracles/events/wording.h"
#include "oracles/expect.h"
#include "oracles/kernels.h"
#include "oracles/known.h"
#include "oracles/records/chains.h"
#include "oracles/records/library.h"

enum {
    MOST_CHAINS = 20,     /* of a run's events, beside the lead's */
    MOST_ALIKE = 1000,    /* listed events with one cause that are alike in being harmless or not */
    MOST_C_PROGRAMS = 20, /* of a run's violations */
};

static void set_text(json_t *object, const char *key, const char *text)
{
    json_object_set_new(object, key, nh_json_text(text));
}

json_t *nh_record_place(const nh_program *program, const nh_step *step, int64_t index)
{
    const nh_shape at = index < 0 ? (nh_shape){0} : nh_element_coordinates(program, step, index);
    return json_pack("{s:s, s:o, s:i, s:i, s:o, s:s, s:o}", "op", nh_step_op(step)->name, "name",
                     nh_json_text(step->name ? step->name : ""), "line", step->loc.line, "column",
                     step->loc.column, "index", nh_json_shape(&at), "dtype",
                     nh_dtypes[step->dtype].name, "shape", nh_json_shape(nh_step_shape(step)));
}

static json_t *record_remedy(const nh_remedy *remedy)
{
    static const char *const actions[] = {
        [NH_REPLACE_LINE] = "replace", [NH_ADD_AFTER_LINE] = "add", [NH_REMOVE_LINE] = "remove"};
    json_t *edits = json_array();
    for (int i = 0; i < remedy->edit_count; i++) {
        const nh_line_edit *edit = &remedy->edits[i];
        json_array_append_new(edits, json_pack("{s:s, s:i, s:o, s:o}", "action",
                                               actions[edit->action], "line", edit->line, "name",
                                               nh_json_text(edit->name ? edit->name : ""), "code",
                                               nh_json_text(edit->code.text)));
    }
    return json_pack("{s:s, s:o, s:b, s:o}", "kind", remedy->kind, "text",
                     nh_json_text(remedy->text.text), "tried", remedy->tried, "edits", edits);
}

static json_t *record_event(const nh_outcome *outcome, const nh_event *event, bool with_chain)
{
    const nh_events *events = &outcome->events;
    const nh_harm *harm = events->harms[event->step->first_element + event->index];
    json_t *record = nh_record_birth(events, event);
    json_object_set_new(record, "harmless", json_boolean(event->harmless));
    json_object_set_new(record, "count", json_integer(event->count));
    json_object_set_new(record, "lead", json_boolean(event == outcome->lead));
    if (harm)
        set_text(record, "reaches",
                 nh_element_name(events->trace->program, harm->output, harm->index).text);
    if (with_chain)
        nh_record_add_chain(record, events, event);
    if (nh_event_is_backends(events, event))
        json_object_set_new(record, "backend_only", json_true());
    if (event != outcome->lead)
        return record;
    set_text(record, "title", nh_event_title(events, event).text);
    set_text(record, "census", nh_step_census(events, event->step).text);
    if (outcome->remedy.kind)
        json_object_set_new(record, "remedy", record_remedy(&outcome->remedy));
    return record;
}

static json_t *record_events(const nh_outcome *outcome)
{
    json_t *events = json_array();
    json_t *last[NH_CAUSE_COUNT][2] = {{NULL}};
    int listed[NH_CAUSE_COUNT][2] = {{0}};
    int chains = 0;
    for (int i = 0; i < outcome->events.count; i++) {
        const nh_event *event = &outcome->events.list[i];
        json_t **record = &last[event->cause][event->harmless];
        if (listed[event->cause][event->harmless]++ >= MOST_ALIKE) {
            nh_json_add(*record, "count", event->count);
            nh_json_add(*record, "unlisted", 1);
            continue;
        }
        const bool with_chain =
            event == outcome->lead || (!event->harmless && chains++ < MOST_CHAINS);
        *record = record_event(outcome, event, with_chain);
        json_array_append_new(events, *record);
    }
    return events;
}

/* "f32[2, 3], 0.5" */
static nh_label operands_label(const nh_step *step)
{
    nh_label label = {""};
    for (int k = 0; k < step->operand_count; k++) {
        const nh_step *operand = step->operands[k];
        nh_label_append(&label, "%s%s", k ? ", " : "",
                        nh_step_is_literal(operand)
                            ? nh_scalar_label(operand->dtype, operand->args.number.value).text
                            : nh_outward_label(operand).text);
    }
    return label;
}

static nh_label multiple_label(double multiple)
{
    return nh_label_format(multiple >= 10 && multiple < 1e6 ? "%.0f times" : "%.2g times",
                           multiple);
}

static nh_label size_label(const nh_finding *finding)
{
    nh_label label =
        nh_label_format("%s one rounding to %s", multiple_label(finding->roundings).text,
                        nh_dtypes[finding->step->dtype].name);
    if (finding->excess > 1)
        nh_label_append(&label, ", and %s what all the roundings on the way give",
                        multiple_label(finding->excess).text);
    return label;
}

json_t *nh_record_finding(const nh_outcome *outcome, const nh_finding *finding)
{
    const nh_trace *trace = &outcome->trace;
    const nh_step *step = finding->step;
    const nh_record *results = nh_trace_record(trace, step);
    const char *op = step->args.formula ? step->args.formula->name : nh_step_op(step)->name;
    const char *explanation = finding->reason.explanation;
    json_t *record =
        json_pack("{s:s, s:s, s:s}", "id", nh_finding_id(finding, trace, outcome->family).text,
                  "verdict", nh_verdict_names[finding->verdict], "oracle", finding->reason.oracle);
    json_object_update_new(
        record, nh_record_place(trace->program, step, finding->count ? finding->index : -1));
    set_text(record, "title", nh_label_format("%s %s", op, finding->reason.title).text);
    if (!explanation)
        explanation = "no weaker contract would allow it";
    const bool is_inferred = finding->reason.explanation && finding->count > 0 &&
                             finding->verdict != NH_VERDICT_INCONCLUSIVE;
    set_text(record, "explanation",
             nh_label_format("%s%s", is_inferred ? "consistent with " : "", explanation).text);
    set_text(record, "routine", results->routine);
    set_text(record, "kernel", nh_kernel_name(trace, step));
    nh_error_sizes_add(nh_json_child(record, "error_sizes"), nh_json_string(record, "routine"),
                       finding->error_size);
    set_text(record, "call", nh_label_format("%s(%s)", op, operands_label(step).text).text);
    json_object_set_new(record, "step", json_integer(step->index));
    json_object_set_new(record, "elements", json_integer(finding->count));
    if (finding->is_estimated)
        json_object_set_new(record, "elements_estimated", json_true());
    if (finding->count > 0) {
        set_text(record, "element", nh_element_name(trace->program, step, finding->index).text);
        set_text(record, "formula", nh_element_formula(trace, step, finding->index).text);
        set_text(record, "got", nh_element_label(&results->result, finding->index).text);
        set_text(record, "reference", nh_element_label(&results->reference, finding->index).text);
        set_text(record, "allowed", finding->allowed.text);
    }
    if (finding->verdict == NH_VERDICT_SUSPECT)
        set_text(record, "usual", nh_envelope_usual_label(&finding->envelope, step->dtype).text);
    if (finding->roundings > 0)
        set_text(record, "size", size_label(finding).text);
    if (finding->pattern)
        set_text(record, "pattern", finding->pattern);
    return record;
}

/* One for each reason, at the first step that it skipped. */
static json_t *record_refusals(const nh_trace *trace)
{
    json_t *refusals = json_array();
    json_t *by_reason = json_object();
    for (int i = 0; i < trace->program->count; i++) {
        const char *reason = trace->records[i].refusal;
        if (!reason || !*reason)
            continue;
        json_t *record = json_object_get(by_reason, reason);
        if (!record) {
            record = nh_record_place(trace->program, trace->program->steps[i], -1);
            set_text(record, "reason", reason);
            json_object_set_nocheck(by_reason, reason, record);
            json_array_append_new(refusals, record);
        }
        nh_json_add(record, "count", 1);
    }
    json_decref(by_reason);
    return refusals;
}

json_t *nh_record_run(const nh_outcome *outcome, const char *backend)
{
    json_t *kernels = nh_family_is_users(outcome->family) ? json_object() : NULL;
    if (kernels)
        nh_kernels_count(kernels, outcome);
    json_t *events = record_events(outcome);
    json_t *findings = json_array();
    int programs = 0;
    for (int i = 0; i < outcome->finding_count; i++) {
        const nh_finding *finding = &outcome->findings[i];
        json_t *record = nh_record_finding(outcome, finding);
        if (finding->verdict == NH_VERDICT_INCONCLUSIVE &&
            nh_kernel_is_never_conclusive(
                json_object_get(kernels, nh_json_string(record, "kernel"))))
            json_object_set_new(record, "never_conclusive", json_true());
        nh_record_library_call(record, &outcome->trace, finding,
                               finding->verdict == NH_VERDICT_VIOLATION &&
                                   programs++ < MOST_C_PROGRAMS);
        json_array_append_new(findings, record);
    }
    return json_pack("{s:o, s:i, s:i, s:o, s:o, s:o, s:o*}", "backend", nh_json_text(backend),
                     "judged", nh_outcome_judged(outcome), "skipped",
                     outcome->tally[NH_VERDICT_SKIPPED], "refusals",
                     record_refusals(&outcome->trace), "events", events, "findings", findings,
                     "kernels", kernels);
}

json_t *nh_record_expectation(const nh_expectation *expectation, const char *status,
                              const char *message)
{
    return json_pack("{s:i, s:i, s:o, s:s, s:o}", "line", expectation->loc.line, "column",
                     expectation->loc.column, "backend",
                     nh_json_text(expectation->backend ? expectation->backend : "ref"), "status",
                     status, "message", nh_json_text(message));
}

static json_t *record_result(const nh_expectation *expectation, const nh_expectation_result *result)
{
    if (!result->holds)
        return nh_record_expectation(expectation, "failed", result->found.message);
    return result->is_idle
               ? nh_record_expectation(expectation, "skipped", "ran none of the steps behind it")
               : nh_record_expectation(expectation, "passed", "");
}

nh_status nh_record_expectations(json_t **out, const nh_case *parsed, const nh_outcome *outcome,
                                 const char *backend, nh_error *err)
{
    *out = json_array();
    for (int i = 0; i < parsed->expectation_count; i++) {
        const nh_expectation *expectation = &parsed->expectations[i];
        const char *named = expectation->backend;
        if (named && backend ? strcmp(named, backend) != 0 : named != backend)
            continue;
        nh_expectation_result result;
        const nh_status status = nh_expectation_check(&result, expectation, &outcome->events, err);
        if (status != NH_OK) {
            json_decref(*out);
            return status;
        }
        json_array_append_new(*out, record_result(expectation, &result));
    }
    return NH_OK;
}

json_t *nh_record_error(const nh_error *error)
{
    return json_pack("{s:i, s:i, s:o}", "line", error->loc.line, "column", error->loc.column,
                     "message", nh_json_text(error->message));
}

static json_t *record_environment(const char *const *variables)
{
    json_t *record = json_object();
    for (; *variables; variables++) {
        const char *value = getenv(*variables);
        json_object_set_new(record, *variables, value ? nh_json_text(value) : json_null());
    }
    return record;
}

json_t *nh_record_backend(const char *name, const nh_backend *backend, const char *reason)
{
    json_t *record =
        json_pack("{s:o, s:b}", "name", nh_json_text(name), "available", backend != NULL);
    if (!backend) {
        set_text(record, "reason", reason);
        return record;
    }
    set_text(record, "version", backend->version.text);
    set_text(record, "hardware", backend->hardware.text);
    if (backend->variables)
        json_object_set_new(record, "environment", record_environment(backend->variables));
    if (backend->is_slow_to_load)
        json_object_set_new(record, "slow_to_load", json_true());
    if (backend->survives_errors)
        json_object_set_new(record, "survives_errors", json_true());
    nh_record_exports(record, backend);
    set_text(record, "contract",
             backend->spec.family == NH_FAMILY_REF
                 ? "each op exact, and rounded once to nearest even"
                 : nh_contract_label(&backend->contract).text);
    return record;
}
