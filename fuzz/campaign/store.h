/* A campaign's directory. Every file in it is replaced whole, and a finding's folder appears whole.
 * docs/formats.md describes it. */
#ifndef NH_FUZZ_STORE_H
#define NH_FUZZ_STORE_H

#include "lib/base/file.h"
#include "lib/base/json.h"

enum { NH_CAMPAIGN_FORMAT = 1 };

/* Beside a repro.case that has large inputs. */
#define NH_REPRO_TENSORS "repro.safetensors"

typedef struct {
    const char *folder;
    int lock;
    json_t *campaign; /* campaign.json */
    json_t *findings; /* by ID: finding.json */
    json_t *origins;  /* by backend, kind, cause, op and dtype: a line of origins.jsonl */
    json_t *changed;  /* by ID: the findings whose files are behind */
    json_t *warnings; /* about damaged parts that the campaign can do without */
} nh_store;

/* Creates the directory, or reads what an earlier start left there. It stays locked until cleared.
 */
nh_status nh_store_open(nh_store *store, const char *folder, nh_error *err);

/* Sets the tensors, if any, that the next finding's repro loads. Until that finding is added they
 * lie in `folder`, where the repro can be tried. */
nh_status nh_store_draft_tensors(nh_path *folder, nh_store *store, const nh_named_tensor *tensors,
                                 int count, nh_error *err);

/* Takes the reference to `finding`, a record with an `id`. */
nh_status nh_store_add_finding(nh_store *store, json_t *finding, const char *repro, nh_error *err);

/* A backend's entry in campaign.json, or in a record made from it; NULL if it has none. */
json_t *nh_store_find_backend(const json_t *campaign, const char *name);

/* The finding must be stored. */
void nh_store_count_finding(nh_store *store, const char *id, const char *backend, int64_t count);

/* Adds an origin's count to its line, which keeps the shorter case. */
void nh_store_add_origin(nh_store *store, const char *backend, const json_t *origin);

nh_status nh_store_save(nh_store *store, nh_error *err);

/* campaign.json, with `folder`, `findings` (worst first, each with its `repro`), `origins` (most
 * frequent first) and `warnings`. */
json_t *nh_store_record(const nh_store *store);

void nh_store_clear(nh_store *store);

#endif
