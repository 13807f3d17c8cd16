#include "fuzz/campaign/triage.h"

#include <math.h>
#include <stdlib.h>

#include "fuzz/reduce/reduce.h"
#include "lib/base/clock.h"
#include "lib/case/case.h"

/* A violation is worth more of a campaign's time than a divergence. A little is spent even past the
 * campaign's end, since an unreduced program tells its reader little. */
static const double least_seconds = 0.1;
static const double divergence_seconds = 0.5;
static const double violation_seconds = 20;

typedef struct {
    nh_worker *worker;
    const char *id;
    const char *folder; /* of the files that a text loads, or NULL */
} quarry;

/* The record of the finding with that ID in a run of `text`, or NULL. */
static json_t *replay(const quarry *sought, const char *text)
{
    json_t *run = NULL;
    json_t *found = NULL;
    nh_error ignored;
    if (nh_worker_examine(&run, sought->worker,
                          &(nh_request){text, NH_FOR_VERDICTS, .folder = sought->folder},
                          &ignored) != NH_OK)
        return NULL;
    NH_JSON_EACH(finding, run, "findings") {
        if (!found && nh_json_is(finding, "id", sought->id))
            found = json_incref(finding);
    }
    json_decref(run);
    return found;
}

static bool still_found(const char *text, void *context)
{
    json_t *finding = replay(context, text);
    json_decref(finding);
    return finding != NULL;
}

/* Stores the finding with `text` as its repro, if it shows in a fresh process that reads the very
 * files which are stored. The repro names no backend, so that it can be tried on any. */
static nh_status store_if_found(bool *is_stored, const nh_triage *triage, const json_t *original,
                                const char *text, nh_arena *arena, nh_error *err)
{
    nh_case parsed;
    nh_export export;
    nh_path folder;
    char *repro = NULL;
    NH_TRY(nh_case_parse(&parsed, text, &(nh_parse_options){0}, arena, err));
    NH_TRY(nh_program_export(&export, &parsed.program, NH_REPRO_TENSORS, arena, err));
    NH_TRY(
        nh_store_draft_tensors(&folder, triage->store, export.tensors, export.tensor_count, err));
    if (asprintf(&repro, "# %s: %s.\n%s", nh_json_string(original, "verdict"),
                 nh_json_string(original, "title"), export.text) < 0)
        return nh_fail_memory(err);
    NH_TRY(nh_arena_adopt(arena, repro, free, err));

    nh_worker_retire(triage->worker);
    json_t *finding =
        replay(&(quarry){triage->worker, nh_json_string(original, "id"), folder.text}, repro);
    *is_stored = finding != NULL;
    if (!finding)
        return nh_store_draft_tensors(&folder, triage->store, NULL, 0, err);
    const json_t *backend = triage->worker->description;
    json_object_del(finding, "step");
    json_object_update_new(finding, json_pack("{s:O, s:O, s:O, s:i}", "backend",
                                              json_object_get(backend, "name"), "version",
                                              json_object_get(backend, "version"), "hardware",
                                              json_object_get(backend, "hardware"), "count", 1));
    if (json_object_get(backend, "environment"))
        json_object_set(finding, "environment", json_object_get(backend, "environment"));
    return nh_store_add_finding(triage->store, finding, repro, err);
}

/* A campaign without a deadline should repeat exactly, so there the clock seldom decides. */
static double reduction_deadline(const nh_triage *triage, const json_t *finding)
{
    const bool is_patient = nh_json_is(finding, "verdict", "violation") || isinf(triage->deadline);
    const double allowed = is_patient ? violation_seconds : divergence_seconds;
    return nh_now() + fmax(fmin(triage->deadline - nh_now(), allowed), least_seconds);
}

/* Each candidate that hangs costs two timeouts, so they are short here. The result must still hang
 * for the whole one before it is stored. */
static nh_status reduce(const char **out, const nh_triage *triage, const json_t *finding,
                        const char *text, nh_arena *arena, nh_error *err)
{
    nh_case parsed;
    NH_TRY(nh_case_parse(&parsed, text, &(nh_parse_options){0}, arena, err));
    const nh_step *culprit = parsed.program.steps[nh_json_integer(finding, "step")];
    quarry sought = {triage->worker, nh_json_string(finding, "id"), NULL};
    const nh_property property = {still_found, &sought, reduction_deadline(triage, finding)};
    const nh_limits limits = triage->worker->limits;
    if (nh_json_is(finding, "oracle", "hang"))
        triage->worker->limits.timeout /= 10;
    const nh_status status = nh_reduce(out, &parsed.program, culprit, &property, arena, err);
    triage->worker->limits = limits;
    return status;
}

static nh_status store_reduced(const nh_triage *triage, const json_t *finding, const char *text,
                               nh_arena *arena, nh_error *err)
{
    const char *reduced = NULL;
    bool is_stored = false;
    NH_TRY(reduce(&reduced, triage, finding, text, arena, err));
    NH_TRY(store_if_found(&is_stored, triage, finding, reduced, arena, err));
    /* Reduction reuses one process, so it can be misled by a fault that depends on earlier calls.
     */
    return is_stored ? NH_OK : store_if_found(&is_stored, triage, finding, text, arena, err);
}

nh_status nh_triage_case(const nh_triage *triage, const char *text, nh_error *err)
{
    json_t *run = NULL;
    nh_worker_retire(triage->worker);
    NH_TRY(nh_worker_examine(&run, triage->worker,
                             &(nh_request){.text = text, .depth = NH_FOR_VERDICTS}, err));
    nh_status status = NH_OK;
    NH_JSON_EACH(finding, run, "findings") {
        const char *id = nh_json_string(finding, "id");
        nh_arena arena = {.cap = NH_DEFAULT_MEMORY_CAP};
        if (status == NH_OK && !json_object_get(triage->store->findings, id))
            status = store_reduced(triage, finding, text, &arena, err);
        nh_arena_clear(&arena);
    }
    json_decref(run);
    return status;
}
