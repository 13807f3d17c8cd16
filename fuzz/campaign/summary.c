#include "fuzz/campaign/summary.h"

#include <sys/stat.h>

#include "fuzz/campaign/findings.h"
#include "fuzz/campaign/kernels.h"
#include "fuzz/harness/statistics.h"
#include "oracles/evidence/evidence.h"
#include "oracles/kernels.h"

/* A page has room for no more than this, though for any amount of small evidence. */
enum { MOST_EVIDENCE_BYTES = 8 << 20, SMALL_EVIDENCE_BYTES = 4 << 10 };

nh_status nh_summary_check_gate(const nh_gate *gate, nh_error *err)
{
    for (int kind = 0; kind < NH_KIND_COUNT; kind++) {
        if (!nh_statistics_logs((nh_kind)kind) && nh_gate_fails_on(gate, nh_kind_names[kind]))
            return nh_fail(err, NH_BAD_VALUE,
                           "--fail-on %s could never fail a campaign, which logs only nan, inf and "
                           "zero; it is for `nanhound run`",
                           nh_kind_names[kind]);
    }
    return NH_OK;
}

/* The kinds of routine that the library exports, and of which no call was judged. */
static void name_uncalled(json_t *backend)
{
    const json_t *exports = json_object_get(backend, "exports");
    const char *kind = NULL;
    json_t *ignored = NULL;
    json_t *kinds = json_array();
    json_object_foreach((json_t *)exports, kind, ignored) {
        int64_t calls = 0;
        NH_JSON_EACH(routine, exports, kind) {
            calls += json_is_string(routine) ? nh_json_integer(json_object_get(backend, "routines"),
                                                               json_string_value(routine))
                                             : 0;
        }
        if (calls == 0)
            json_array_append_new(kinds, json_string(kind));
    }
    if (exports)
        json_object_set(backend, "never_called", kinds);
    json_decref(kinds);
}

/* A finding stands without its evidence, so one that cannot be read is only a warning. */
static void add_evidence(json_t *record, const nh_store *store)
{
    int64_t bytes = 0;
    json_object_set_new(record, "evidence", nh_evidence_of_ops());
    NH_JSON_EACH(finding, record, "findings") {
        nh_path path;
        nh_error problem;
        struct stat file;
        json_t *evidence = NULL;
        if (nh_finding_path(&path, store, finding, NH_REPRO_EVIDENCE, &problem) != NH_OK ||
            stat(path.text, &file) != 0 ||
            (file.st_size > SMALL_EVIDENCE_BYTES && bytes + file.st_size > MOST_EVIDENCE_BYTES))
            continue;
        bytes += file.st_size;
        if (nh_json_load(&evidence, path.text, NH_EVIDENCE_FORMAT, &problem) == NH_OK) {
            json_object_set_new(finding, "evidence", evidence);
            continue;
        }
        nh_error_append(&problem, "; the finding is shown without its figures");
        json_array_append_new(json_object_get(record, "warnings"), nh_json_text(problem.message));
    }
}

static bool check_finding(nh_gate *gate, json_t *finding)
{
    const bool fails = nh_gate_check_finding(gate, finding);
    if (!nh_finding_is_event(finding) || nh_gate_names_a_kind(gate) ||
        nh_json_flag(finding, "known"))
        return fails;
    json_object_set_new(finding, "fails", json_true());
    return true;
}

bool nh_summary_fails(nh_gate *gate, const json_t *finding)
{
    json_t *copy = json_copy((json_t *)finding);
    const bool fails = check_finding(gate, copy);
    json_decref(copy);
    return fails;
}

/* A fixed finding fails nothing, and its line in a known file is named as one that can go. */
json_t *nh_summary_record(const nh_store *store, nh_gate *gate)
{
    json_t *record = nh_store_record(store);
    bool fails = nh_json_integer(record, "skipped") > 0 && nh_gate_fails_on(gate, "skipped");
    NH_JSON_EACH(finding, record, "findings") {
        if (nh_verdict_of(finding) == NH_VERDICT_INCONCLUSIVE)
            json_object_set_new(finding, "never_conclusive",
                                json_boolean(nh_kernels_never_conclusive(record, finding)));
        if (nh_json_flag(finding, "fixed"))
            json_object_update_new(finding,
                                   json_pack("{s:b, s:b}", "known", false, "fails", false));
        else
            fails |= check_finding(gate, finding);
    }
    NH_JSON_EACH(origin, record, "origins") {
        fails |= nh_gate_fails_on(gate, nh_json_string(origin, "kind"));
    }
    nh_exit exit = fails ? NH_EXIT_FAILED : NH_EXIT_FINE;
    NH_JSON_EACH(backend, record, "backends") {
        if (!json_object_get(record, "case"))
            name_uncalled(backend);
        if (nh_kernels_name_unjudged(backend))
            exit = nh_exit_worse(exit, NH_EXIT_NOT_JUDGED);
    }
    add_evidence(record, store);
    if (nh_json_integer(record, json_object_get(record, "case") ? "programs" : "judged") == 0)
        exit = nh_exit_worse(exit, NH_EXIT_NOT_JUDGED);
    json_object_set_new(record, "known_unseen", nh_gate_unseen(gate));
    json_object_set_new(record, "exit", json_integer(exit));
    return record;
}
