#include "fuzz/harness/supervisor_link.h"

#include <stdlib.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "lib/files/tensor_file.h"
#include "oracles/known.h"
#include "oracles/records/records.h"
#include "oracles/worker/process.h"

enum { MOST_PER_REPORT = 4096 };
static const double seconds_between_reports = 0.5;

nh_status nh_supervisor_attach(nh_supervisor_link *supervisor, nh_error *err)
{
    void *shared = NULL;
    NH_TRY(nh_process_attach(&supervisor->channel, &shared, sizeof *supervisor->state, err));
    supervisor->state = shared;
    supervisor->sightings = json_object();
    supervisor->orders = nh_channel_receive(&supervisor->channel, -1);
    supervisor->runs = nh_json_integer(supervisor->orders, "runs");
    return supervisor->orders ? NH_OK : nh_fail(err, NH_UNAVAILABLE, "its supervisor has ended");
}

void nh_supervisor_tell(nh_supervisor_link *supervisor, const char *kind, const nh_error *error)
{
    nh_channel_send(&supervisor->channel, json_pack("{s:o}", kind, nh_json_text(error->message)));
}

static bool send_statistics(nh_supervisor_link *supervisor)
{
    return nh_channel_send(
        &supervisor->channel,
        json_pack("{s:o}", "statistics", nh_statistics_drain(&supervisor->statistics)));
}

static nh_status save_call(const nh_supervisor_link *supervisor, const nh_record *record,
                           const nh_step *step, nh_error *err)
{
    nh_named_tensor tensors[NH_MAX_OPERANDS + 3] = {{"reference", record->reference}};
    nh_label names[NH_MAX_OPERANDS];
    nh_path path;
    int count = 1;
    if (record->fault == NH_NO_FAULT)
        tensors[count++] = (nh_named_tensor){"got", record->result};
    if (record->rerun.result.data)
        tensors[count++] = (nh_named_tensor){"got_again", record->rerun.result};
    for (int k = 0; k < step->operand_count; k++) {
        names[k] = nh_label_format("operand%d", k);
        tensors[count++] = (nh_named_tensor){names[k].text, record->operands[k].tensor};
    }
    for (nh_named_tensor *it = tensors; it < tensors + count; it++) {
        if (!nh_fills_bytes(it->tensor.dtype, &it->tensor.shape))
            it->tensor.dtype = NH_U8; /* its elements' bits, one to a byte */
    }
    NH_TRY(nh_path_from_json(&path, json_object_get(supervisor->orders, "seen"), err));
    return nh_safetensors_write(path.text, tensors, count, err);
}

json_t *nh_supervisor_sighting(nh_supervisor_link *supervisor, const nh_outcome *outcome,
                               const nh_finding *finding, bool saves_call)
{
    nh_error warning;
    if (saves_call && finding->verdict >= NH_VERDICT_SUSPECT &&
        save_call(supervisor, nh_trace_record(&outcome->trace, finding->step), finding->step,
                  &warning) != NH_OK)
        nh_supervisor_tell(supervisor, "warning", &warning);
    return nh_record_finding(outcome, finding);
}

/* A finding is offered at its 1st, 2nd, 4th... sighting, in case an earlier one did not replay, and
 * whenever it has a new routine or a larger error, which a known file may not excuse. The process
 * stands still meanwhile, so that the supervisor can read its program and its history. */
static bool offer(nh_supervisor_link *supervisor, const nh_outcome *outcome,
                  const nh_finding *finding, const char *id)
{
    json_t *settled = json_object_get(supervisor->orders, "settled");
    const bool is_news = nh_error_sizes_add(
        nh_json_child(json_object_get(supervisor->orders, "error_sizes"), id),
        nh_trace_record(&outcome->trace, finding->step)->routine, finding->error_size);
    const bool is_settled = json_object_get(settled, id) != NULL;
    nh_json_add(supervisor->sightings, id, 1);
    const int64_t sightings = nh_json_integer(supervisor->sightings, id);
    if (!is_news && (is_settled || sightings & (sightings - 1)))
        return false;
    if (!is_settled)
        send_statistics(supervisor);
    nh_channel_send(&supervisor->channel,
                    json_pack("{s:s, s:o}", "candidate", id, "record",
                              nh_supervisor_sighting(supervisor, outcome, finding, !is_settled)));
    json_t *reply = nh_channel_receive(&supervisor->channel, -1);
    if (nh_json_flag(reply, "settled"))
        json_object_set_new(settled, id, json_true());
    json_decref(reply);
    return true;
}

void nh_supervisor_note(nh_supervisor_link *supervisor, const nh_outcome *outcome, bool is_new)
{
    nh_harness_state *state = supervisor->state;
    if (is_new) {
        state->judged += nh_outcome_judged(outcome);
        state->skipped += outcome->tally[NH_VERDICT_SKIPPED];
        nh_statistics_note(&supervisor->statistics, outcome);
    }
    for (int i = 0; i < outcome->finding_count; i++) {
        const nh_finding *finding = &outcome->findings[i];
        const nh_label id = nh_finding_id(finding, &outcome->trace, outcome->family);
        if (!offer(supervisor, outcome, finding, id.text) && is_new)
            nh_statistics_count_finding(&supervisor->statistics, id.text);
        const nh_record *record = nh_trace_record(&outcome->trace, finding->step);
        state->wants_restart |=
            !outcome->trace.backend->survives_errors &&
            (record->fault == NH_FAULT_ERROR || record->rerun.fault == NH_FAULT_ERROR);
    }
}

/* A crash loses what was not reported, so the first reports go early. With a number of runs they go
 * by that number alone, and the clock then has no say in what the campaign records. */
static bool is_report_due(const nh_supervisor_link *supervisor)
{
    return supervisor->state->programs >= supervisor->next_report ||
           (supervisor->runs == 0 && nh_now() - supervisor->last_report >= seconds_between_reports);
}

void nh_supervisor_report(nh_supervisor_link *supervisor, bool is_urgent)
{
    const nh_harness_state *state = supervisor->state;
    const int64_t programs = state->programs;
    const bool is_done = state->stop || state->wants_restart || state->wants_renewal ||
                         (supervisor->runs > 0 && programs >= supervisor->runs);
    if (!is_done && !is_urgent && !is_report_due(supervisor))
        return;
    supervisor->next_report =
        programs + 1 + (programs < MOST_PER_REPORT ? programs : MOST_PER_REPORT);
    supervisor->last_report = nh_now();
    if (!send_statistics(supervisor) || is_done)
        _exit(EXIT_SUCCESS);
}
