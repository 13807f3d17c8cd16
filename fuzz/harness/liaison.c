#include "fuzz/harness/liaison.h"

#include <stdlib.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "lib/files/tensor_file.h"
#include "oracles/known.h"
#include "oracles/records/records.h"
#include "oracles/worker/process.h"

enum { MOST_PER_LEDGER = 4096 };
static const double seconds_between_ledgers = 0.5;

nh_status nh_liaison_attach(nh_liaison *liaison, nh_error *err)
{
    void *shared = NULL;
    NH_TRY(nh_process_attach(&liaison->channel, &shared, sizeof *liaison->state, err));
    liaison->state = shared;
    liaison->sightings = json_object();
    liaison->orders = nh_channel_receive(&liaison->channel, -1);
    liaison->runs = nh_json_integer(liaison->orders, "runs");
    return liaison->orders ? NH_OK : nh_fail(err, NH_UNAVAILABLE, "its supervisor has ended");
}

void nh_liaison_tell(nh_liaison *liaison, const char *kind, const nh_error *error)
{
    nh_channel_send(&liaison->channel, json_pack("{s:o}", kind, nh_json_text(error->message)));
}

static bool send_ledger(nh_liaison *liaison)
{
    return nh_channel_send(&liaison->channel,
                           json_pack("{s:o}", "ledger", nh_ledger_drain(&liaison->ledger)));
}

static nh_status save_call(const nh_liaison *liaison, const nh_record *record, const nh_step *step,
                           nh_error *err)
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
    NH_TRY(nh_path_from_json(&path, json_object_get(liaison->orders, "seen"), err));
    return nh_safetensors_write(path.text, tensors, count, err);
}

json_t *nh_liaison_sighting(nh_liaison *liaison, const nh_outcome *outcome,
                            const nh_finding *finding, bool saves_call)
{
    nh_error warning;
    if (saves_call && finding->verdict >= NH_VERDICT_SUSPECT &&
        save_call(liaison, nh_trace_record(&outcome->trace, finding->step), finding->step,
                  &warning) != NH_OK)
        nh_liaison_tell(liaison, "warning", &warning);
    return nh_record_finding(outcome, finding);
}

/* A finding is offered at its 1st, 2nd, 4th... sighting, in case an earlier one did not replay, and
 * whenever it has a new routine or a larger error, which a known file may not excuse. The process
 * stands still meanwhile, so that the supervisor can read its program and its history. */
static bool offer(nh_liaison *liaison, const nh_outcome *outcome, const nh_finding *finding,
                  const char *id)
{
    json_t *settled = json_object_get(liaison->orders, "settled");
    const bool is_news = nh_error_sizes_add(
        nh_json_child(json_object_get(liaison->orders, "error_sizes"), id),
        nh_trace_record(&outcome->trace, finding->step)->routine, finding->error_size);
    const bool is_settled = json_object_get(settled, id) != NULL;
    nh_json_add(liaison->sightings, id, 1);
    const int64_t sightings = nh_json_integer(liaison->sightings, id);
    if (!is_news && (is_settled || sightings & (sightings - 1)))
        return false;
    if (!is_settled)
        send_ledger(liaison);
    nh_channel_send(&liaison->channel,
                    json_pack("{s:s, s:o}", "candidate", id, "record",
                              nh_liaison_sighting(liaison, outcome, finding, !is_settled)));
    json_t *reply = nh_channel_receive(&liaison->channel, -1);
    if (nh_json_flag(reply, "settled"))
        json_object_set_new(settled, id, json_true());
    json_decref(reply);
    return true;
}

void nh_liaison_note(nh_liaison *liaison, const nh_outcome *outcome, bool is_new)
{
    nh_harness_state *state = liaison->state;
    if (is_new) {
        state->judged += nh_outcome_judged(outcome);
        state->skipped += outcome->tally[NH_VERDICT_SKIPPED];
        nh_ledger_note(&liaison->ledger, outcome);
    }
    for (int i = 0; i < outcome->finding_count; i++) {
        const nh_finding *finding = &outcome->findings[i];
        const nh_label id = nh_finding_id(finding, &outcome->trace, outcome->family);
        if (!offer(liaison, outcome, finding, id.text) && is_new)
            nh_ledger_count_finding(&liaison->ledger, id.text);
        const nh_record *record = nh_trace_record(&outcome->trace, finding->step);
        state->wants_restart |=
            !outcome->trace.backend->survives_errors &&
            (record->fault == NH_FAULT_ERROR || record->rerun.fault == NH_FAULT_ERROR);
    }
}

/* A crash loses the ledger, so the first ones go early. With a number of runs they go by that
 * number alone, and the clock then has no say in what the campaign records. */
static bool is_ledger_due(const nh_liaison *liaison)
{
    return liaison->state->programs >= liaison->next_ledger ||
           (liaison->runs == 0 && nh_now() - liaison->last_ledger >= seconds_between_ledgers);
}

void nh_liaison_report(nh_liaison *liaison, bool is_urgent)
{
    const nh_harness_state *state = liaison->state;
    const int64_t programs = state->programs;
    const bool is_done = state->stop || state->wants_restart || state->wants_renewal ||
                         (liaison->runs > 0 && programs >= liaison->runs);
    if (!is_done && !is_urgent && !is_ledger_due(liaison))
        return;
    liaison->next_ledger = programs + 1 + (programs < MOST_PER_LEDGER ? programs : MOST_PER_LEDGER);
    liaison->last_ledger = nh_now();
    if (!send_ledger(liaison) || is_done)
        _exit(EXIT_SUCCESS);
}
