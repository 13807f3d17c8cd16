/* A campaign's directory. Every file in it is replaced whole, and a finding's folder appears whole.
 * docs/formats.md describes it. */
#ifndef NH_FUZZ_CAMPAIGN_STORE_H
#define NH_FUZZ_CAMPAIGN_STORE_H

#include "lib/base/file.h"
#include "lib/base/json.h"

enum { NH_CAMPAIGN_FORMAT = 1 };

/* The `oracle` of a finding that is an event. Its `verdict` is the kind of that event. */
#define NH_SEARCH_ORACLE "search"

/* The files of a finding, beside its finding.json. Only the first is always there. */
#define NH_REPRO_CASE "repro.case"
#define NH_REPRO_TENSORS "repro.safetensors"
#define NH_REPRO_C "repro.c"
#define NH_REPRO_EVIDENCE "evidence.json"
#define NH_SEEN_TENSORS "seen.safetensors"

typedef struct {
    const char *folder;
    int lock;
    json_t *campaign; /* campaign.json */
    json_t *findings; /* by ID: finding.json */
    json_t *origins;  /* by backend, kind, cause, op and dtype: a line of origins.jsonl */
    json_t *changed;  /* by ID: the findings whose files are behind */
    json_t *warnings; /* as keys; about damaged parts that the campaign can do without */
} nh_store;

/* An empty one, in memory. Each of these three must be cleared, even on failure. */
void nh_store_init(nh_store *store, const char *folder);

/* Creates the directory, or reads what an earlier start left there. It stays locked until cleared.
 */
nh_status nh_store_open(nh_store *store, const char *folder, nh_error *err);

/* Reads a campaign, which may be running. A damaged finding is left out, with a warning. */
nh_status nh_store_read(nh_store *store, const char *folder, nh_error *err);

/* Locks the store's folder. With `waits`, it waits for whoever has it. */
nh_status nh_store_lock(nh_store *store, bool waits, nh_error *err);

/* Without a campaign.json, whatever bears one of a campaign's names is someone else's. */
nh_status nh_store_check_folder(const char *folder, nh_error *err);

/* Whether the file `name` in `folder` holds results, which no start could make again.
 * `is_campaign` says that the folder is one, or is about to be. */
bool nh_store_keeps(const char *folder, const char *name, bool is_campaign);

void nh_store_warn(nh_store *store, const char *warning);

/* A backend's entry in campaign.json, or in a record made from it; NULL if it has none. */
json_t *nh_store_find_backend(const json_t *campaign, const char *name);

/* Adds an origin's count to its line, which keeps the shorter case. */
void nh_store_add_origin(nh_store *store, const char *backend, const json_t *origin);

nh_status nh_store_save(nh_store *store, nh_error *err);

/* campaign.json, with `folder`, `findings` (worst first, each with its `repro`), `origins` (most
 * frequent first) and `warnings`. */
json_t *nh_store_record(const nh_store *store);

void nh_store_clear(nh_store *store);

#endif
