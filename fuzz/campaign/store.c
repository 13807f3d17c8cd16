#include "fuzz/campaign/store.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "fuzz/campaign/findings.h"
#include "oracles/gate.h"

void nh_store_init(nh_store *store, const char *folder)
{
    *store =
        (nh_store){folder, -1, NULL, json_object(), json_object(), json_object(), json_object()};
    store->campaign = json_pack("{s:i, s:i, s:i, s:i, s:f}", "format", NH_CAMPAIGN_FORMAT,
                                "programs", 0, "judged", 0, "skipped", 0, "seconds", 0.0);
}

nh_status nh_store_lock(nh_store *store, bool waits, nh_error *err)
{
    nh_path path;
    NH_TRY(nh_folder_create(store->folder, err));
    NH_TRY(nh_path_format(&path, err, "%s/.lock", store->folder));
    store->lock = open(path.text, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (store->lock < 0)
        return nh_fail_file(err, "write in", store->folder);
    /* Some shared file systems have no locks, and that alone should not stop a campaign. */
    if (flock(store->lock, LOCK_EX | (waits ? 0 : LOCK_NB)) != 0 && errno == EWOULDBLOCK)
        return nh_fail(err, NH_BAD_FILE,
                       "another campaign is running in %s; use another --out or --shard",
                       store->folder);
    return NH_OK;
}

void nh_store_warn(nh_store *store, const char *warning)
{
    json_t *text = nh_json_text(warning);
    json_object_set_new(store->warnings, json_string_value(text), json_true());
    json_decref(text);
}

static nh_status load_origins(nh_store *store, nh_error *err)
{
    nh_path path;
    NH_TRY(nh_path_format(&path, err, "%s/origins.jsonl", store->folder));
    FILE *stream = fopen(path.text, "re");
    if (!stream)
        return errno == ENOENT ? NH_OK : nh_fail_file(err, "read", path.text);
    char *line = NULL;
    size_t capacity = 0;
    for (int number = 1; getline(&line, &capacity, stream) > 0; number++) {
        json_t *origin = json_loads(line, 0, NULL);
        nh_error problem;
        nh_error_set(&problem, (nh_loc){0}, "%s:%d is damaged, and is left out", path.text, number);
        if (json_is_object(origin))
            nh_store_add_origin(store, nh_json_string(origin, "backend"), origin);
        else if (line[strspn(line, " \r\n")] != '\0')
            nh_store_warn(store, problem.message);
        json_decref(origin);
    }
    free(line);
    fclose(stream);
    return NH_OK;
}

static bool holds(const char *folder, const char *name)
{
    nh_path path;
    nh_error ignored;
    struct stat status;
    return nh_path_format(&path, &ignored, "%s/%s", folder, name) == NH_OK &&
           lstat(path.text, &status) == 0;
}

nh_status nh_store_check_folder(const char *folder, nh_error *err)
{
    static const char *const names[] = {"report.html", "origins.jsonl", "findings", "corpus",
                                        "logs",        "pending",       "shards"};
    for (int i = 0; i < NH_COUNT(names); i++) {
        if (holds(folder, names[i]) && !holds(folder, "campaign.json"))
            return nh_fail(err, NH_BAD_FILE,
                           "%s has no campaign.json, and a campaign would write over its %s; use "
                           "another --out",
                           folder, names[i]);
    }
    return NH_OK;
}

bool nh_store_keeps(const char *folder, const char *name, bool is_campaign)
{
    if (strcmp(name, "campaign.json") == 0 || strcmp(name, "origins.jsonl") == 0)
        return is_campaign || (holds(folder, "campaign.json") && holds(folder, "findings"));
    if (strcmp(name, "report.html") == 0 && is_campaign)
        return true;
    const bool is_of_finding = strcmp(name, "finding.json") == 0 ||
                               strcmp(name, NH_REPRO_EVIDENCE) == 0 ||
                               strcmp(name, NH_REPRO_CASE) == 0 || strcmp(name, NH_REPRO_C) == 0;
    return is_of_finding && holds(folder, NH_REPRO_CASE) && holds(folder, "finding.json");
}

static nh_status load(nh_store *store, bool skips_damaged, nh_error *err)
{
    nh_path path;
    json_t *campaign = NULL;
    NH_TRY(nh_path_format(&path, err, "%s/campaign.json", store->folder));
    NH_TRY(nh_json_load(&campaign, path.text, NH_CAMPAIGN_FORMAT, err));
    json_object_update_new(store->campaign, campaign);
    NH_TRY(nh_findings_load(store, skips_damaged, err));
    return load_origins(store, err);
}

static nh_status save_campaign(const nh_store *store, nh_error *err)
{
    nh_path path;
    NH_TRY(nh_path_format(&path, err, "%s/campaign.json", store->folder));
    return nh_json_save(path.text, store->campaign, err);
}

/* An unreadable finding stops the campaign: its verdict belongs in the exit status. */
nh_status nh_store_open(nh_store *store, const char *folder, nh_error *err)
{
    nh_path path;
    const char *id = NULL;
    json_t *finding = NULL;
    nh_store_init(store, folder);
    NH_TRY(nh_store_check_folder(folder, err));
    NH_TRY(nh_store_lock(store, false, err));
    /* A new one is saved before all else, so that a start that is cut short can be resumed. */
    NH_TRY(holds(folder, "campaign.json") ? load(store, false, err) : save_campaign(store, err));
    nh_folder_sweep(folder, "campaign.json.");
    nh_folder_sweep(folder, "origins.jsonl.");
    nh_folder_sweep(folder, "report.html.");
    json_object_foreach(store->findings, id, finding) {
        NH_TRY(nh_finding_path(&path, store, finding, "", err));
        nh_folder_sweep(path.text, "");
    }
    NH_TRY(nh_path_format(&path, err, "%s/findings", folder));
    return nh_folder_create(path.text, err);
}

nh_status nh_store_read(nh_store *store, const char *folder, nh_error *err)
{
    nh_store_init(store, folder);
    if (access(folder, F_OK) != 0)
        return nh_fail_file(err, "read", folder);
    if (!holds(folder, "campaign.json"))
        return nh_fail(err, NH_BAD_FILE, "%s has no campaign.json, so it is no campaign", folder);
    return load(store, true, err);
}

json_t *nh_store_find_backend(const json_t *campaign, const char *name)
{
    NH_JSON_EACH(backend, campaign, "backends") {
        if (nh_json_is(backend, "name", name))
            return backend;
    }
    return NULL;
}

void nh_store_add_origin(nh_store *store, const char *backend, const json_t *origin)
{
    static const char *const parts[] = {"kind", "cause", "op", "dtype"};
    nh_label key =
        nh_label_format("%016llx", (unsigned long long)nh_hash(backend, strlen(backend)));
    for (int i = 0; i < NH_COUNT(parts); i++)
        nh_label_append(&key, " %.40s", nh_json_string(origin, parts[i]));
    json_t *line = nh_json_child(store->origins, key.text);
    if (!line)
        return;
    json_object_set_new(line, "backend", nh_json_text(backend));
    for (int i = 0; i < NH_COUNT(parts); i++)
        json_object_set_new(line, parts[i], json_string(nh_json_string(origin, parts[i])));
    nh_json_add(line, "count", nh_json_integer(origin, "count"));
    const char *offered = nh_json_string(origin, "case");
    const char *kept = nh_json_string(line, "case");
    if (!*kept || (*offered && strlen(offered) < strlen(kept)))
        json_object_set_new(line, "case", json_string(offered));
}

static nh_status save_origins(const nh_store *store, nh_error *err)
{
    nh_path path;
    nh_output output;
    const char *key = NULL;
    json_t *line = NULL;
    NH_TRY(nh_path_format(&path, err, "%s/origins.jsonl", store->folder));
    NH_TRY(nh_output_open(&output, path.text, err));
    json_object_foreach(store->origins, key, line) {
        json_dumpf(line, output.stream, 0);
        fputc('\n', output.stream);
    }
    return nh_output_close(&output, err);
}

nh_status nh_store_save(nh_store *store, nh_error *err)
{
    NH_TRY(nh_findings_save(store, err));
    NH_TRY(save_origins(store, err));
    return save_campaign(store, err);
}

/* By verdict, where there is one, and then by count. */
static json_t *sorted_copies(json_t *records)
{
    json_t *sorted = json_array();
    const char *key = NULL;
    json_t *record = NULL;
    json_object_foreach(records, key, record) {
        size_t low = 0;
        for (size_t high = json_array_size(sorted); low < high;) {
            const size_t middle = (low + high) / 2;
            const json_t *other = json_array_get(sorted, middle);
            const int graver = (int)nh_verdict_of(record) - (int)nh_verdict_of(other);
            if (graver > 0 ||
                (graver == 0 && nh_json_integer(record, "count") > nh_json_integer(other, "count")))
                high = middle;
            else
                low = middle + 1;
        }
        json_array_insert_new(sorted, low, json_copy(record));
    }
    return sorted;
}

json_t *nh_store_record(const nh_store *store)
{
    json_t *record = json_copy(store->campaign);
    json_t *warnings = json_array();
    const char *warning = NULL;
    json_t *value = NULL;
    json_object_foreach(store->warnings, warning, value) {
        json_array_append_new(warnings, json_string(warning));
    }
    json_object_set_new(record, "folder", nh_json_text(store->folder));
    json_object_set_new(record, "findings", sorted_copies(store->findings));
    json_object_set_new(record, "origins", sorted_copies(store->origins));
    json_object_set_new(record, "warnings", warnings);
    NH_JSON_EACH(finding, record, "findings") {
        nh_arena arena = {.cap = NH_DEFAULT_MEMORY_CAP};
        const char *repro = NULL;
        nh_path path;
        nh_error problem;
        if (nh_finding_path(&path, store, finding, NH_REPRO_C, &problem) == NH_OK &&
            access(path.text, F_OK) == 0)
            json_object_set_new(finding, "c_file", nh_json_text(path.text));
        if (nh_finding_path(&path, store, finding, NH_SEEN_TENSORS, &problem) == NH_OK &&
            access(path.text, F_OK) == 0)
            json_object_set_new(finding, "seen_file", nh_json_text(path.text));
        if (!nh_finding_replays(finding))
            json_object_set_new(finding, "interval", json_integer(nh_finding_interval(finding)));
        if (nh_finding_read_repro(&repro, store, finding, &arena, &problem) == NH_OK)
            json_object_set_new(finding, "repro", nh_json_text(repro));
        else
            json_array_append_new(warnings, nh_json_text(problem.message));
        nh_arena_clear(&arena);
    }
    return record;
}

void nh_store_clear(nh_store *store)
{
    if (store->folder && store->lock >= 0)
        close(store->lock);
    json_t *parts[] = {store->campaign, store->findings, store->origins, store->changed,
                       store->warnings};
    for (int i = 0; i < NH_COUNT(parts); i++)
        json_decref(parts[i]);
    *store = (nh_store){0};
}
