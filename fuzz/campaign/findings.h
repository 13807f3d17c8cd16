/* The findings/ folder of a campaign's store. */
#ifndef NH_FUZZ_CAMPAIGN_FINDINGS_H
#define NH_FUZZ_CAMPAIGN_FINDINGS_H

#include "fuzz/campaign/store.h"

/* A finding that cannot be read is an error, or with `skips_damaged` a warning. One of a newer
 * format is always an error. */
nh_status nh_findings_load(nh_store *store, bool skips_damaged, nh_error *err);

/* A file of a finding. In a merged store it lies in the campaign that the finding came from. */
nh_status nh_finding_path(nh_path *out, const nh_store *store, const json_t *finding,
                          const char *file, nh_error *err);

nh_status nh_finding_read_repro(const char **out, const nh_store *store, const json_t *finding,
                                nh_arena *arena, nh_error *err);

/* Empties the folder in which the next finding is put together, and gives the path of a file in it.
 */
nh_status nh_findings_draft(nh_path *out, const nh_store *store, const char *file, nh_error *err);

/* The same path, with the draft left as it is. */
nh_status nh_findings_draft_path(nh_path *out, const nh_store *store, const char *file,
                                 nh_error *err);

/* Completes the draft with `finding`, a record with an `id`, and `repro`. It takes the place of any
 * earlier finding with that ID. The store keeps a reference. */
nh_status nh_findings_add(nh_store *store, json_t *finding, const char *repro, nh_error *err);

/* Writes a finding of a merged store to that store's own folder. */
nh_status nh_findings_import(nh_store *store, json_t *finding, nh_error *err);

nh_status nh_findings_save(nh_store *store, nh_error *err);

static inline bool nh_finding_is_event(const json_t *finding)
{
    return nh_json_is(finding, "oracle", NH_SEARCH_ORACLE);
}

static inline bool nh_finding_replays(const json_t *finding)
{
    return !json_is_false(json_object_get(finding, "replays"));
}

/* A fault that is still there gets through so many intervals once in 500 million times. */
enum { NH_INTERVALS_TO_BE_FIXED = 20 };

/* The calls of its kernel for each sighting that did not replay, or 1. */
int64_t nh_finding_interval(const json_t *finding);

/* Whether the finding is stored, and not marked as fixed. */
bool nh_finding_is_open(const nh_store *store, const char *id);

/* Sightings of what is not open are counted as unconfirmed. */
void nh_findings_count(nh_store *store, const char *id, const char *backend, int64_t count);

#endif
