#include "fuzz/campaign/merge.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "fuzz/campaign/findings.h"
#include "fuzz/campaign/tally.h"
#include "fuzz/search/nearest.h"
#include "oracles/known.h"

static json_t *array_in(json_t *object, const char *key)
{
    if (!json_is_array(json_object_get(object, key)))
        json_object_set_new(object, key, json_array());
    return json_object_get(object, key);
}

static json_t *copy_members(const json_t *object, const char *const *keys, int count)
{
    json_t *copy = json_object();
    for (int i = 0; i < count; i++)
        json_object_set(copy, keys[i], json_object_get(object, keys[i]));
    return copy;
}

/* What does not add up stays apart, under `sources`. */
static json_t *describe_source(const nh_store *part)
{
    static const char *const keys[] = {"programs", "judged",   "seconds", "version",
                                       "hardware", "settings", "history"};
    static const char *const backend_keys[] = {"name", "version", "hardware"};
    json_t *source = copy_members(part->campaign, keys, NH_COUNT(keys));
    json_object_set_new(source, "folder", nh_json_text(part->folder));
    NH_JSON_EACH(backend, part->campaign, "backends") {
        json_array_append_new(array_in(source, "backends"),
                              copy_members(backend, backend_keys, NH_COUNT(backend_keys)));
    }
    return source;
}

/* A backend is described by the first campaign in which it was available. */
static void merge_backend(json_t *campaign, json_t *backend)
{
    json_t *total = nh_store_find_backend(campaign, nh_json_string(backend, "name"));
    if (!total) {
        json_array_append_new(array_in(campaign, "backends"), json_deep_copy(backend));
        return;
    }
    nh_tally_add(total, backend);
    if (nh_json_flag(backend, "available") && !nh_json_flag(total, "available")) {
        json_object_del(total, "reason");
        json_object_del(total, "available");
        json_object_update_missing(total, backend);
    }
}

/* Lines and distances mean something only within one case, so the first one's are kept. */
static void merge_search(json_t *total, const json_t *part)
{
    if (!json_object_get(total, "case"))
        json_object_set(total, "case", json_object_get(part, "case"));
    if (nh_json_is(json_object_get(total, "case"), "source",
                   nh_json_string(json_object_get(part, "case"), "source")))
        nh_nearest_merge(total, part);
}

static void merge_campaign(json_t *total, const nh_store *part)
{
    static const char *const keys[] = {"version", "engine", "hardware", "settings"};
    const double seconds = json_number_value(json_object_get(total, "seconds")) +
                           json_number_value(json_object_get(part->campaign, "seconds"));
    json_object_set_new(total, "seconds", json_real(seconds));
    nh_tally_add(total, part->campaign);
    merge_search(total, part->campaign);
    json_object_update_missing_new(total, copy_members(part->campaign, keys, NH_COUNT(keys)));
    NH_JSON_EACH(backend, part->campaign, "backends") {
        merge_backend(total, backend);
    }
    json_array_append_new(array_in(total, "sources"), describe_source(part));
}

static int repro_rank(const json_t *finding)
{
    return nh_json_flag(finding, "fixed") ? 0 : 1 + nh_finding_replays(finding);
}

/* It is fixed only if it is so everywhere. Its repro is the first that is not, and that replays if
 * any does. */
static void merge_finding(nh_store *total, const nh_store *part, json_t *finding)
{
    const char *id = nh_json_string(finding, "id");
    json_t *kept = json_object_get(total->findings, id);
    json_object_set_new(finding, "folder", json_string_nocheck(part->folder));
    json_t *other = finding;
    if (!kept || repro_rank(finding) > repro_rank(kept)) {
        other = kept;
        kept = finding;
    }
    const char *backend = NULL;
    json_t *count = NULL;
    nh_json_add(kept, "count", nh_json_integer(other, "count"));
    json_object_foreach(json_object_get(other, "counts"), backend, count) {
        nh_json_add(nh_json_child(kept, "counts"), backend, json_integer_value(count));
    }
    if (!nh_finding_replays(kept)) {
        nh_json_add(kept, "calls", nh_json_integer(other, "calls"));
        nh_json_add(kept, "sightings", nh_json_integer(other, "sightings"));
    }
    if (!nh_json_flag(other, "fixed"))
        nh_finding_add_error_sizes(kept, json_object_get(other, "error_sizes"));
    if (json_object_get(other, "twins"))
        json_object_update(nh_json_child(kept, "twins"), json_object_get(other, "twins"));
    json_object_set(total->findings, id, kept);
}

static void merge_store(nh_store *total, const nh_store *part)
{
    const char *key = NULL;
    json_t *value = NULL;
    merge_campaign(total->campaign, part);
    json_object_foreach(part->findings, key, value) {
        merge_finding(total, part, value);
    }
    json_object_foreach(part->origins, key, value) {
        nh_store_add_origin(total, nh_json_string(value, "backend"), value);
    }
    json_object_update(total->warnings, part->warnings);
    /* What one campaign could not confirm, another may have. */
    json_object_foreach(total->findings, key, value) {
        if (nh_finding_is_open(total, key))
            json_object_del(json_object_get(total->campaign, "unconfirmed"), key);
    }
}

static bool is_merged(const nh_store *total, const char *folder)
{
    nh_path real;
    nh_path other;
    NH_JSON_EACH(source, total->campaign, "sources") {
        if (realpath(folder, real.text) && realpath(nh_json_string(source, "folder"), other.text) &&
            strcmp(real.text, other.text) == 0)
            return true;
    }
    return false;
}

static nh_status merge_one(nh_store *total, const char *folder, nh_error *err)
{
    nh_store part;
    const nh_status status = nh_store_read(&part, folder, err);
    if (status == NH_OK && !is_merged(total, folder))
        merge_store(total, &part);
    nh_store_clear(&part);
    return status;
}

/* A shard that is only just starting has no campaign.json yet, and nothing to add. */
static nh_status merge_shard(nh_store *total, const char *shards, const char *name, nh_error *err)
{
    nh_path path;
    NH_TRY(nh_path_format(&path, err, "%s/%s/campaign.json", shards, name));
    if (name[0] == '.' || access(path.text, F_OK) != 0)
        return NH_OK;
    NH_TRY(nh_path_format(&path, err, "%s/%s", shards, name));
    return merge_one(total, path.text, err);
}

nh_status nh_merge_folder(nh_store *total, const char *folder, nh_error *err)
{
    nh_path shards;
    struct dirent **entries = NULL;
    NH_TRY(nh_path_format(&shards, err, "%s/shards", folder));
    if (access(shards.text, F_OK) != 0)
        return merge_one(total, folder, err);
    const int count = scandir(shards.text, &entries, NULL, versionsort);
    nh_status status = count < 0 ? nh_fail_file(err, "read", shards.text) : NH_OK;
    for (int i = 0; i < count; i++) {
        if (status == NH_OK)
            status = merge_shard(total, shards.text, entries[i]->d_name, err);
        free(entries[i]);
    }
    free(entries);
    return status;
}

static nh_status claim_for_shards(nh_store *top, nh_error *err)
{
    nh_path path;
    json_t *existing = NULL;
    NH_TRY(nh_store_check_folder(top->folder, err));
    NH_TRY(nh_path_format(&path, err, "%s/campaign.json", top->folder));
    if (access(path.text, F_OK) != 0) /* so no campaign holds the lock for long */
        NH_TRY(nh_store_lock(top, true, err));
    if (access(path.text, F_OK) != 0) {
        array_in(top->campaign, "sources");
        return nh_json_save(path.text, top->campaign, err);
    }
    NH_TRY(nh_json_load(&existing, path.text, NH_CAMPAIGN_FORMAT, err));
    const bool is_sharded = json_object_get(existing, "sources") != NULL;
    json_decref(existing);
    return is_sharded ? NH_OK
                      : nh_fail(err, NH_BAD_FILE,
                                "%s holds a campaign without shards; resume it without --shard, or "
                                "use another --out",
                                top->folder);
}

nh_label nh_shard_name(const json_t *settings)
{
    const char *shard = nh_json_string(settings, "shard");
    const int slash = (int)strcspn(shard, "/");
    return *shard ? nh_label_format("%.*s-of-%s", slash, shard, shard + slash + 1) : (nh_label){""};
}

nh_status nh_shard_folder(nh_path *folder, const char *out, const char *name, nh_error *err)
{
    return nh_path_format(folder, err, "%s%s%s", out, *name ? "/shards/" : "", name);
}

nh_status nh_shards_join(nh_path *folder, const char *out, const char *name, nh_error *err)
{
    nh_store top;
    nh_store_init(&top, out);
    const nh_status status = claim_for_shards(&top, err);
    nh_store_clear(&top);
    NH_TRY(status);
    return nh_shard_folder(folder, out, name, err);
}

nh_status nh_shards_refuse(const nh_store *store, nh_error *err)
{
    if (!json_object_get(store->campaign, "sources"))
        return NH_OK;
    return nh_fail(err, NH_BAD_FILE,
                   "%s holds a campaign in shards; resume it with --shard, or use another --out",
                   store->folder);
}

nh_status nh_shards_publish(nh_store *total, const char *out, nh_error *err)
{
    nh_path path;
    const char *id = NULL;
    json_t *finding = NULL;
    nh_store_init(total, out);
    NH_TRY(nh_store_lock(total, true, err));
    NH_TRY(nh_merge_folder(total, out, err));
    NH_TRY(nh_path_format(&path, err, "%s/findings", out));
    NH_TRY(nh_folder_create(path.text, err));
    json_object_foreach(total->findings, id, finding) {
        NH_TRY(nh_findings_import(total, finding, err));
    }
    return nh_store_save(total, err);
}
