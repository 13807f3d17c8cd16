#include "fuzz/triage.h"

#include <math.h>
#include <stdlib.h>

#include "fuzz/reduce.h"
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
} quarry;

/* The record of the finding with that ID in a run of `text`, or NULL. */
static json_t *replay(const quarry *sought, const char *text)
{
    json_t *run = NULL;
    json_t *found = NULL;
    nh_error ignored;
    if (nh_worker_examine(&run, sought->worker,
                          &(nh_request){.text = text, .depth = NH_FOR_VERDICTS}, &ignored) != NH_OK)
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

/* Stores the finding with `text` as its repro, if it shows in a fresh process. The repro names no
 * backend, so that it can be tried on any. */
static nh_status store_if_found(bool *is_stored, const nh_triage *triage, const json_t *original,
                                const char *text, nh_error *err)
{
    char *repro = NULL;
    if (asprintf(&repro, "# %s: %s.\n%s", nh_json_string(original, "verdict"),
                 nh_json_string(original, "title"), text) < 0)
        return nh_fail_memory(err);
    nh_worker_retire(triage->worker);
    json_t *finding = replay(&(quarry){triage->worker, nh_json_string(original, "id")}, repro);
    nh_status status = NH_OK;
    *is_stored = finding != NULL;
    if (finding) {
        const json_t *backend = triage->worker->description;
        json_object_del(finding, "step");
        json_object_update_new(
            finding, json_pack("{s:O, s:O, s:O, s:i}", "backend", json_object_get(backend, "name"),
                               "version", json_object_get(backend, "version"), "hardware",
                               json_object_get(backend, "hardware"), "count", 1));
        status = nh_store_add_finding(triage->store, finding, repro, err);
    }
    free(repro);
    return status;
}

static nh_status store_reduced(const nh_triage *triage, const json_t *finding, const char *text,
                               nh_arena *arena, nh_error *err)
{
    const double allowed =
        nh_json_is(finding, "verdict", "violation") ? violation_seconds : divergence_seconds;
    quarry sought = {triage->worker, nh_json_string(finding, "id")};
    const nh_property property = {
        still_found, &sought,
        nh_now() + fmax(fmin(triage->deadline - nh_now(), allowed), least_seconds)};
    nh_case parsed;
    const char *reduced = NULL;
    bool is_stored = false;
    NH_TRY(nh_case_parse(&parsed, text, &(nh_parse_options){0}, arena, err));
    const nh_step *culprit = parsed.program.steps[nh_json_integer(finding, "step")];
    NH_TRY(nh_reduce(&reduced, &parsed.program, culprit, &property, arena, err));
    NH_TRY(store_if_found(&is_stored, triage, finding, reduced, err));
    /* Reduction reuses one process, so it can be misled by a fault that depends on earlier calls.
     */
    return is_stored ? NH_OK : store_if_found(&is_stored, triage, finding, text, err);
}

nh_status nh_triage_case(json_t *ids, const nh_triage *triage, const char *text, nh_error *err)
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
        if (json_object_get(triage->store->findings, id))
            json_object_set(ids, id, json_object_get(finding, "oracle"));
        nh_arena_clear(&arena);
    }
    json_decref(run);
    return status;
}
