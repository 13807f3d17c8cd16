#include "fuzz/campaign/store.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/case/case.h"
#include "lib/files/tensor_file.h"
#include "oracles/verdicts/judge.h"

static nh_status lock_folder(nh_store *store, nh_error *err)
{
    nh_path path;
    NH_TRY(nh_path_format(&path, err, "%s/.lock", store->folder));
    store->lock = open(path.text, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (store->lock < 0)
        return nh_fail_file(err, "write in", store->folder);
    /* Some shared file systems have no locks, and that alone should not stop a campaign. */
    if (flock(store->lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return nh_fail(err, NH_BAD_FILE, "another campaign is running in %s", store->folder);
    return NH_OK;
}

static void warn(nh_store *store, const nh_error *problem)
{
    json_array_append_new(store->warnings, nh_json_text(problem->message));
}

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

static nh_status load_finding(nh_store *store, const char *id, nh_error *err)
{
    nh_path path;
    json_t *finding = NULL;
    NH_TRY(nh_path_format(&path, err, "%s/findings/%s/finding.json", store->folder, id));
    NH_TRY(nh_json_load(&finding, path.text, NH_CAMPAIGN_FORMAT, err));
    json_object_set_new(finding, "id", nh_json_text(id));
    json_object_set_new(store->findings, nh_json_string(finding, "id"), finding);
    return NH_OK;
}

/* An unreadable finding stops the campaign: its verdict belongs in the exit status. */
static nh_status load_findings(nh_store *store, nh_error *err)
{
    nh_path folder;
    struct dirent **entries = NULL;
    NH_TRY(nh_path_format(&folder, err, "%s/findings", store->folder));
    NH_TRY(nh_folder_create(folder.text, err));
    const int count = scandir(folder.text, &entries, is_visible, alphasort);
    if (count < 0)
        return nh_fail_file(err, "read", folder.text);
    nh_status status = NH_OK;
    for (int i = 0; i < count; i++) {
        if (status == NH_OK && entries[i]->d_type != DT_REG)
            status = load_finding(store, entries[i]->d_name, err);
        free(entries[i]);
    }
    free(entries);
    if (status != NH_OK)
        nh_error_append(err, "\nmend that finding or move its folder away, and start again");
    return status;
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
        nh_error_set(&problem, (nh_loc){0}, "%s:%d is damaged, and its count starts again",
                     path.text, number);
        if (json_is_object(origin))
            nh_store_add_origin(store, nh_json_string(origin, "backend"), origin);
        else if (line[strspn(line, " \r\n")] != '\0')
            warn(store, &problem);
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

/* Without a campaign.json, whatever bears one of a campaign's names is someone else's. */
static nh_status check_nothing_is_replaced(const char *folder, nh_error *err)
{
    static const char *const names[] = {"report.html", "origins.jsonl", "findings", "corpus",
                                        "logs"};
    for (int i = 0; i < NH_COUNT(names); i++) {
        if (holds(folder, names[i]) && !holds(folder, "campaign.json"))
            return nh_fail(err, NH_BAD_FILE,
                           "%s has no campaign.json, and a campaign would write over its %s; use "
                           "another --out",
                           folder, names[i]);
    }
    return NH_OK;
}

nh_status nh_store_open(nh_store *store, const char *folder, nh_error *err)
{
    nh_path path;
    *store =
        (nh_store){folder, -1, NULL, json_object(), json_object(), json_object(), json_array()};
    NH_TRY(check_nothing_is_replaced(folder, err));
    NH_TRY(nh_folder_create(folder, err));
    NH_TRY(lock_folder(store, err));
    NH_TRY(nh_path_format(&path, err, "%s/campaign.json", folder));
    if (access(path.text, F_OK) == 0) {
        NH_TRY(nh_json_load(&store->campaign, path.text, NH_CAMPAIGN_FORMAT, err));
    } else { /* saved before all else, so that a start that is cut short can be resumed */
        store->campaign = json_pack("{s:i, s:i, s:i, s:i, s:f}", "format", NH_CAMPAIGN_FORMAT,
                                    "programs", 0, "judged", 0, "skipped", 0, "seconds", 0.0);
        NH_TRY(nh_json_save(path.text, store->campaign, err));
    }
    NH_TRY(load_findings(store, err));
    return load_origins(store, err);
}

static nh_status write_finding(const char *folder, const json_t *finding, const char *repro,
                               nh_error *err)
{
    nh_path path;
    NH_TRY(nh_path_format(&path, err, "%s/finding.json", folder));
    NH_TRY(nh_json_save(path.text, finding, err));
    NH_TRY(nh_path_format(&path, err, "%s/repro.case", folder));
    return repro ? nh_file_write(path.text, repro, err) : NH_OK;
}

static nh_status path_of_draft(nh_path *out, const nh_store *store, nh_error *err)
{
    return nh_path_format(out, err, "%s/.new-finding", store->folder);
}

nh_status nh_store_draft_tensors(nh_path *folder, nh_store *store, const nh_named_tensor *tensors,
                                 int count, nh_error *err)
{
    nh_path path;
    NH_TRY(path_of_draft(folder, store, err));
    NH_TRY(nh_path_format(&path, err, "%s/" NH_REPRO_TENSORS, folder->text));
    if (count == 0)
        return unlink(path.text) == 0 || errno == ENOENT ? NH_OK
                                                         : nh_fail_file(err, "remove", path.text);
    NH_TRY(nh_folder_create(folder->text, err));
    return nh_safetensors_write(path.text, tensors, count, err);
}

nh_status nh_store_add_finding(nh_store *store, json_t *finding, const char *repro, nh_error *err)
{
    json_t *stored = json_pack("{s:i}", "format", NH_CAMPAIGN_FORMAT);
    json_object_update_new(stored, finding);
    const char *id = nh_json_string(stored, "id");
    json_object_set_new(store->findings, id, stored);

    nh_path aside;
    nh_path folder;
    NH_TRY(path_of_draft(&aside, store, err));
    NH_TRY(nh_path_format(&folder, err, "%s/findings/%s", store->folder, id));
    NH_TRY(nh_folder_create(aside.text, err));
    NH_TRY(write_finding(aside.text, stored, repro, err));
    return rename(aside.text, folder.text) == 0 ? NH_OK : nh_fail_file(err, "create", folder.text);
}

json_t *nh_store_find_backend(const json_t *campaign, const char *name)
{
    NH_JSON_EACH(backend, campaign, "backends") {
        if (nh_json_is(backend, "name", name))
            return backend;
    }
    return NULL;
}

void nh_store_count_finding(nh_store *store, const char *id, const char *backend, int64_t count)
{
    json_t *finding = json_object_get(store->findings, id);
    nh_json_add(finding, "count", count);
    nh_json_add(nh_json_child(finding, "counts"), backend, count);
    json_object_set(store->changed, id, finding);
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
    nh_path path;
    const char *id = NULL;
    json_t *finding = NULL;
    json_object_foreach(store->changed, id, finding) {
        NH_TRY(nh_path_format(&path, err, "%s/findings/%s", store->folder, id));
        NH_TRY(write_finding(path.text, finding, NULL, err));
    }
    json_object_clear(store->changed);
    NH_TRY(save_origins(store, err));
    NH_TRY(nh_path_format(&path, err, "%s/campaign.json", store->folder));
    return nh_json_save(path.text, store->campaign, err);
}

static int severity(const json_t *record)
{
    int verdict = NH_VERDICT_COUNT - 1;
    while (verdict > 0 && !nh_json_is(record, "verdict", nh_verdict_names[verdict]))
        verdict--;
    return verdict;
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
            const int graver = severity(record) - severity(other);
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
    json_t *warnings = json_copy(store->warnings);
    json_object_set_new(record, "folder", nh_json_text(store->folder));
    json_object_set_new(record, "findings", sorted_copies(store->findings));
    json_object_set_new(record, "origins", sorted_copies(store->origins));
    json_object_set_new(record, "warnings", warnings);
    NH_JSON_EACH(finding, record, "findings") {
        nh_arena arena = {.cap = NH_DEFAULT_MEMORY_CAP};
        nh_path path;
        nh_word text;
        nh_error problem;
        if (nh_path_format(&path, &problem, "%s/findings/%s/repro.case", store->folder,
                           nh_json_string(finding, "id")) == NH_OK &&
            nh_file_read(&text, path.text, NH_MAX_CASE_BYTES, &arena, &problem) == NH_OK)
            json_object_set_new(finding, "repro", nh_json_text(text.start));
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
