#include "fuzz/campaign/findings.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "fuzz/campaign/migration.h"
#include "lib/case/case.h"
#include "oracles/gate.h"

static const char record_file[] = "finding.json";
static const char *const repro_files[] = {NH_REPRO_TENSORS, NH_REPRO_C, NH_REPRO_EVIDENCE,
                                          NH_SEEN_TENSORS, NH_REPRO_CASE};

nh_status nh_finding_path(nh_path *out, const nh_store *store, const json_t *finding,
                          const char *file, nh_error *err)
{
    const char *source = nh_json_string(finding, "folder");
    return nh_path_format(out, err, "%s/findings/%s/%s", *source ? source : store->folder,
                          nh_json_string(finding, "id"), file);
}

nh_status nh_finding_read_repro(const char **out, const nh_store *store, const json_t *finding,
                                nh_arena *arena, nh_error *err)
{
    nh_path path;
    nh_word bytes;
    NH_TRY(nh_finding_path(&path, store, finding, NH_REPRO_CASE, err));
    NH_TRY(nh_file_read(&bytes, path.text, NH_MAX_CASE_BYTES, arena, err));
    NH_TRY(nh_case_decode(out, bytes, arena, err));
    return **out ? NH_OK : nh_fail(err, NH_BAD_FILE, "%s is empty", path.text);
}

static nh_status check_whole(const nh_store *store, const json_t *finding, const char *path,
                             nh_error *err)
{
    nh_arena arena = {.cap = NH_DEFAULT_MEMORY_CAP};
    const char *repro = NULL;
    if (nh_verdict_of(finding) <= NH_VERDICT_SKIPPED && !nh_finding_is_event(finding))
        return nh_fail(err, NH_BAD_FILE, "%s is damaged: it has no verdict", path);
    const nh_status status = nh_finding_read_repro(&repro, store, finding, &arena, err);
    nh_arena_clear(&arena);
    return status;
}

/* NH_UNSUPPORTED is for a newer format. */
static nh_status load(nh_store *store, const char *id, nh_error *err)
{
    nh_path path;
    json_t *finding = NULL;
    NH_TRY(nh_path_format(&path, err, "%s/findings/%s/%s", store->folder, id, record_file));
    NH_TRY(nh_json_load(&finding, path.text, INT_MAX, err));
    json_object_set_new(finding, "id", nh_json_text(id));
    json_object_del(finding, "folder");
    nh_finding_migrate(finding);
    const nh_status status =
        nh_json_check_format(finding, path.text, NH_CAMPAIGN_FORMAT, err) == NH_OK
            ? check_whole(store, finding, path.text, err)
            : NH_UNSUPPORTED;
    if (status == NH_OK)
        json_object_set(store->findings, nh_json_string(finding, "id"), finding);
    json_decref(finding);
    return status;
}

static nh_status load_or_skip(nh_store *store, const char *id, bool skips_damaged, nh_error *err)
{
    const nh_status status = load(store, id, err);
    if (status == NH_OK || status == NH_UNSUPPORTED)
        return status;
    if (!skips_damaged) {
        nh_error_append(err, "\nmend that finding or move its folder away, and start again");
        return status;
    }
    nh_error_append(err, "; the finding %s is left out", id);
    nh_store_warn(store, err->message);
    return NH_OK;
}

static int may_be_finding(const struct dirent *entry)
{
    return entry->d_name[0] != '.' && entry->d_type != DT_REG;
}

nh_status nh_findings_load(nh_store *store, bool skips_damaged, nh_error *err)
{
    nh_path folder;
    struct dirent **entries = NULL;
    NH_TRY(nh_path_format(&folder, err, "%s/findings", store->folder));
    const int count = scandir(folder.text, &entries, may_be_finding, alphasort);
    if (count < 0)
        return errno == ENOENT ? NH_OK : nh_fail_file(err, "read", folder.text);
    nh_status status = NH_OK;
    for (int i = 0; i < count; i++) {
        if (status == NH_OK)
            status = load_or_skip(store, entries[i]->d_name, skips_damaged, err);
        free(entries[i]);
    }
    free(entries);
    return status;
}

nh_status nh_findings_draft_path(nh_path *out, const nh_store *store, const char *file,
                                 nh_error *err)
{
    return nh_path_format(out, err, "%s/.new-finding/%s", store->folder, file);
}

nh_status nh_findings_draft(nh_path *out, const nh_store *store, const char *file, nh_error *err)
{
    for (int i = 0; i < NH_COUNT(repro_files); i++) {
        NH_TRY(nh_findings_draft_path(out, store, repro_files[i], err));
        NH_TRY(nh_file_remove(out->text, err));
    }
    NH_TRY(nh_findings_draft_path(out, store, "", err));
    NH_TRY(nh_folder_create(out->text, err));
    nh_folder_sweep(out->text, "");
    return nh_findings_draft_path(out, store, file, err);
}

static nh_status save(const nh_store *store, const json_t *finding, nh_error *err)
{
    nh_path path;
    NH_TRY(nh_finding_path(&path, store, finding, record_file, err));
    return nh_json_save(path.text, finding, err);
}

/* A folder that is there already keeps its place, and gets its files one by one. */
static nh_status publish_draft(const nh_store *store, const json_t *finding, nh_error *err)
{
    nh_path from;
    nh_path to;
    NH_TRY(nh_finding_path(&to, store, finding, "", err));
    if (access(to.text, F_OK) != 0) {
        NH_TRY(nh_findings_draft_path(&from, store, record_file, err));
        NH_TRY(nh_json_save(from.text, finding, err));
        NH_TRY(nh_findings_draft_path(&from, store, "", err));
        return rename(from.text, to.text) == 0 ? NH_OK : nh_fail_file(err, "create", to.text);
    }
    for (int i = 0; i < NH_COUNT(repro_files); i++) {
        NH_TRY(nh_findings_draft_path(&from, store, repro_files[i], err));
        NH_TRY(nh_finding_path(&to, store, finding, repro_files[i], err));
        if (access(from.text, F_OK) != 0)
            NH_TRY(nh_file_remove(to.text, err));
        else if (rename(from.text, to.text) != 0)
            return nh_fail_file(err, "write", to.text);
    }
    return save(store, finding, err);
}

/* Indented, it would be mostly spaces. */
static nh_status save_evidence(const char *path, const json_t *evidence, nh_error *err)
{
    nh_output output;
    NH_TRY(nh_output_open(&output, path, err));
    json_dumpf(evidence, output.stream, JSON_COMPACT);
    return nh_output_close(&output, err);
}

nh_status nh_findings_add(nh_store *store, json_t *finding, const char *repro, nh_error *err)
{
    nh_path path;
    if (json_object_get(finding, "c_program")) {
        NH_TRY(nh_findings_draft_path(&path, store, NH_REPRO_C, err));
        NH_TRY(nh_file_write(path.text, nh_json_string(finding, "c_program"), err));
        json_object_del(finding, "c_program");
    }
    if (json_object_get(finding, "evidence")) {
        NH_TRY(nh_findings_draft_path(&path, store, NH_REPRO_EVIDENCE, err));
        NH_TRY(save_evidence(path.text, json_object_get(finding, "evidence"), err));
        json_object_del(finding, "evidence");
    }
    NH_TRY(nh_findings_draft_path(&path, store, NH_REPRO_CASE, err));
    NH_TRY(nh_file_write(path.text, repro, err));
    NH_TRY(publish_draft(store, finding, err));
    json_object_set(store->findings, nh_json_string(finding, "id"), finding);
    json_object_del(store->changed, nh_json_string(finding, "id"));
    return NH_OK;
}

static nh_status copy_file(const char *to, const char *from, nh_arena *arena, nh_error *err)
{
    nh_word bytes;
    nh_output output;
    NH_TRY(nh_file_read(&bytes, from, arena->cap / 2, arena, err));
    NH_TRY(nh_output_open(&output, to, err));
    fwrite(bytes.start, 1, bytes.length, output.stream);
    return nh_output_close(&output, err);
}

nh_status nh_findings_import(nh_store *store, json_t *finding, nh_error *err)
{
    nh_path from;
    nh_path to;
    NH_TRY(nh_findings_draft(&to, store, "", err));
    for (int i = 0; i < NH_COUNT(repro_files); i++) {
        nh_arena arena = {.cap = NH_DEFAULT_MEMORY_CAP};
        NH_TRY(nh_finding_path(&from, store, finding, repro_files[i], err));
        NH_TRY(nh_findings_draft_path(&to, store, repro_files[i], err));
        const nh_status status =
            access(from.text, F_OK) == 0 ? copy_file(to.text, from.text, &arena, err) : NH_OK;
        nh_arena_clear(&arena);
        NH_TRY(status);
    }
    json_object_del(finding, "folder");
    return publish_draft(store, finding, err);
}

nh_status nh_findings_save(nh_store *store, nh_error *err)
{
    const char *id = NULL;
    json_t *finding = NULL;
    json_object_foreach(store->changed, id, finding) {
        NH_TRY(save(store, finding, err));
    }
    json_object_clear(store->changed);
    return NH_OK;
}

bool nh_finding_is_open(const nh_store *store, const char *id)
{
    const json_t *finding = json_object_get(store->findings, id);
    return finding && !nh_json_flag(finding, "fixed");
}

int64_t nh_finding_interval(const json_t *finding)
{
    const int64_t count = nh_json_integer(finding, "sightings");
    const int64_t calls = nh_json_integer(finding, "calls");
    return count > 0 && calls > count ? (calls + count - 1) / count : 1;
}

void nh_findings_count(nh_store *store, const char *id, const char *backend, int64_t count)
{
    json_t *finding = json_object_get(store->findings, id);
    if (!nh_finding_is_open(store, id)) {
        nh_json_add(nh_json_child(store->campaign, "unconfirmed"), id, count);
        return;
    }
    nh_json_add(finding, "count", count);
    if (!nh_finding_replays(finding))
        nh_json_add(finding, "sightings", count);
    nh_json_add(nh_json_child(finding, "counts"), backend, count);
    json_object_set(store->changed, id, finding);
}
