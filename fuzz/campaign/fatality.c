#include "fuzz/campaign/fatality.h"

nh_last_call nh_last_call_of(const nh_watch *watch, const json_t *backend)
{
    nh_spec spec;
    nh_error impossible; /* the worker started from this name */
    nh_spec_parse(&spec, nh_json_string(backend, "name"), &impossible);
    nh_last_call call = {spec.family, (nh_op)(watch->op % NH_OP_COUNT),
                         .routine =
                             nh_label_format("%.*s", (int)sizeof watch->routine, watch->routine)};
    call.is_declared = nh_op_is_fused(call.op) ||
                       json_object_get(json_object_get(backend, "kernels"), call.routine.text);
    return call;
}

nh_label nh_fatality_id(nh_last_call call, nh_fault fault)
{
    return nh_fault_id(fault, call.family, call.op, call.routine.text);
}

json_t *nh_fatality_record(nh_last_call call, nh_fault fault, const nh_ending *ending)
{
    const nh_reason *reason = &nh_fault_reasons[fault];
    const char *op = nh_ops[call.op].name;
    json_t *routine = nh_json_text(call.routine.text);
    const char *kernel = call.is_declared ? json_string_value(routine) : op;
    return json_pack("{s:o, s:s, s:s, s:s, s:o, s:s, s:s, s:{s:s}, s:o}", "id",
                     nh_json_text(nh_fatality_id(call, fault).text), "verdict",
                     nh_verdict_names[NH_VERDICT_VIOLATION], "oracle", reason->oracle, "op", op,
                     "title", json_sprintf("%s %s", kernel, reason->title), "explanation",
                     ending->description.text, "kernel", kernel, "error_sizes",
                     json_string_value(routine), "", "routine", routine);
}

json_t *nh_late_crash_record(nh_last_call call, const nh_ending *ending)
{
    json_t *record = nh_fatality_record(call, NH_FAULT_CRASH, ending);
    json_object_del(record, "error_sizes");
    json_object_del(record, "routine");
    json_object_update_new(
        record,
        json_pack("{s:o, s:s, s:o}", "id",
                  json_sprintf("%s-crash-between-calls", nh_family_name(call.family)), "title",
                  "the process crashes after a call has returned", "explanation",
                  json_sprintf("%s; a call may have corrupted memory or left a thread running, or "
                               "else the fault is nanhound's",
                               ending->description.text)));
    return record;
}
