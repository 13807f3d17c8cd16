#include "fuzz/campaign/intermittent.h"

#include <errno.h>

#include "fuzz/campaign/findings.h"

static int64_t calls_of(const json_t *kernels, const json_t *finding)
{
    return nh_json_integer(json_object_get(kernels, nh_json_string(finding, "kernel")), "judged");
}

nh_status nh_intermittent_store(const nh_triage *triage, const json_t *record, const char *repro,
                                const char *seen, nh_error *err)
{
    nh_store *store = triage->store;
    const char *id = nh_json_string(record, "id");
    if (nh_finding_is_open(store, id)) {
        nh_triage_count(triage, id, 1);
        return NH_OK;
    }
    nh_path kept;
    NH_TRY(nh_findings_draft_path(&kept, store, NH_SEEN_TENSORS, err));
    if (rename(seen, kept.text) != 0 && errno != ENOENT)
        return nh_fail_file(err, "write", kept.text);
    const json_t *backend = nh_store_find_backend(store->campaign, nh_worker_name(triage->worker));
    const int64_t calls = triage->search ? nh_json_integer(backend, "judged")
                                         : calls_of(json_object_get(backend, "kernels"), record);
    json_t *finding =
        json_pack("{s:b, s:i, s:I}", "replays", false, "sightings", 1, "calls", (json_int_t)calls);
    json_object_update(finding, (json_t *)record);
    const nh_status status = nh_triage_store(triage, finding, repro, err);
    json_decref(finding);
    return status;
}

/* The kernel is the same throughout a start. So every call of a start with a sighting goes to the
 * interval, and only a later start's can be clean. */
static void add_calls(json_t *finding, int64_t calls, bool was_seen)
{
    const int64_t clean = nh_json_integer(finding, "clean_calls") + calls;
    json_object_set_new(finding, "clean_calls", json_integer(was_seen ? 0 : clean));
    if (was_seen)
        nh_json_add(finding, "calls", clean);
    else if (clean >= NH_INTERVALS_TO_BE_FIXED * nh_finding_interval(finding))
        json_object_set_new(finding, "fixed", json_true());
}

void nh_intermittent_add_calls(const nh_triage *triage, const json_t *kernels, int64_t total)
{
    nh_store *store = triage->store;
    const char *id = NULL;
    json_t *finding = NULL;
    json_object_foreach(store->findings, id, finding) {
        if (!nh_finding_is_open(store, id) || nh_finding_replays(finding) ||
            !json_object_get(json_object_get(finding, "counts"), nh_worker_name(triage->worker)))
            continue;
        add_calls(finding, kernels ? calls_of(kernels, finding) : total,
                  json_object_get(triage->sightings, id) != NULL);
        json_object_set(store->changed, id, finding);
    }
}
