#include "fuzz/campaign/triage.h"

#include <math.h>

#include "fuzz/campaign/findings.h"
#include "fuzz/campaign/intermittent.h"
#include "fuzz/campaign/pending.h"
#include "fuzz/reduce/twins.h"
#include "lib/base/clock.h"
#include "lib/case/case.h"
#include "oracles/known.h"

/* A violation is worth more of a campaign's time than a divergence. A little is spent even past the
 * campaign's end, since an unreduced program tells its reader little. */
static const double lesser_overtime = 0.2, violation_overtime = 1.5;

/* A suspect needs many terms and their very values, so nearly every try to reduce it fails. */
static const double efforts[NH_VERDICT_COUNT] = {
    [NH_VERDICT_SUSPECT] = 1, [NH_VERDICT_VIOLATION] = 10};
static const double least_effort = 0.3;

/* On a case that joins earlier programs, so that the worker stays as small as a harness. */
static const double most_joined_bytes = 256 << 20;

enum { ALWAYS_TRIED = 4, HISTORY_GROWTH = 8 };

static const char *finding_behind(const nh_triage *triage, const char *id)
{
    const char *alias = nh_json_string(triage->aliases, id);
    return *alias ? alias : id;
}

static bool has_repro(const nh_store *store, const char *id)
{
    return nh_finding_is_open(store, id) &&
           nh_finding_replays(json_object_get(store->findings, id));
}

bool nh_triage_is_settled(const nh_triage *triage, const char *id)
{
    return has_repro(triage->store, finding_behind(triage, id));
}

/* Whether a known file excuses the stored finding, and not this record of it. Its repro should then
 * show what the run fails for. */
static bool outgrows_known(const nh_triage *triage, const json_t *record)
{
    const json_t *stored = json_object_get(triage->store->findings, nh_json_string(record, "id"));
    return stored && nh_known_excuses(triage->gate->known, stored) &&
           !nh_known_excuses(triage->gate->known, record);
}

bool nh_triage_is_worth_storing(const nh_triage *triage, const json_t *record)
{
    return record && (!nh_triage_is_settled(triage, nh_json_string(record, "id")) ||
                      outgrows_known(triage, record));
}

void nh_triage_count(const nh_triage *triage, const char *id, int64_t count)
{
    nh_findings_count(triage->store, finding_behind(triage, id), nh_worker_name(triage->worker),
                      count);
}

bool nh_triage_is_cut_short(const nh_triage *triage)
{
    return nh_now() > triage->deadline || !triage->is_wanted(triage->context);
}

nh_reduction_goal nh_triage_goal(const nh_triage *triage, const char *id, bool is_hang)
{
    return (nh_reduction_goal){.worker = triage->worker,
                               .id = id,
                               .is_hang = is_hang,
                               .is_wanted = triage->is_wanted,
                               .context = triage->context};
}

/* A case in which a fresh process shows the fault. */
typedef struct {
    const char *text;
    nh_case parsed;
    json_t *finding; /* or NULL */
    bool has_earlier_programs;
} evidence;

static const char *id_of(const nh_sighting *sighting)
{
    return nh_json_string(sighting->record, "id");
}

/* A worker tests more closely than a harness, so it may know the step's fault by another ID. */
static json_t *finding_at(const json_t *run, const nh_sighting *sighting, int step)
{
    NH_JSON_EACH(finding, run, "findings") {
        const bool is_hang = nh_json_is(finding, "oracle", "hang");
        if (nh_json_integer(finding, "step") == step && is_hang == sighting->is_hang &&
            (nh_json_is(finding, "id", id_of(sighting)) ||
             (nh_verdict_of(finding) == NH_VERDICT_VIOLATION &&
              nh_verdict_of(sighting->record) == NH_VERDICT_VIOLATION)))
            return json_incref(finding);
    }
    return NULL;
}

/* The index of the op that has so many after it, or -1. */
static int step_before(const nh_program *program, int later_ops)
{
    int i = program->count - 1;
    while (i >= 0 && !(nh_step_is_judged(program->steps[i]) && later_ops-- == 0))
        i--;
    return i;
}

/* The program is tried alone, and then after more and more of those that came before it. */
static nh_status gather(evidence *out, const nh_triage *triage, const nh_sighting *sighting,
                        nh_arena *arena, nh_error *err)
{
    const nh_reduction_goal goal = nh_triage_goal(triage, id_of(sighting), sighting->is_hang);
    const nh_arena_mark mark = nh_arena_here(arena);
    bool is_all = false;
    for (int earlier = 0; !out->finding && !is_all;
         earlier = earlier ? earlier * HISTORY_GROWTH : 1) {
        const char *text = NULL;
        nh_error too_large;
        nh_arena_rewind(arena, mark);
        NH_TRY(nh_history_join(&text, &is_all, sighting->history, earlier, sighting->text, arena,
                               err));
        if (nh_case_parse(&out->parsed, text, &(nh_parse_options){0}, arena, &too_large) != NH_OK ||
            (earlier > 0 && out->parsed.program.bytes > most_joined_bytes))
            break;
        nh_worker_retire(triage->worker);
        json_t *run = nh_goal_run(&goal, text, NULL);
        out->finding =
            finding_at(run, sighting, step_before(&out->parsed.program, sighting->later_ops));
        out->text = text;
        out->has_earlier_programs = earlier > 0;
        json_decref(run);
        is_all |= nh_triage_is_cut_short(triage);
    }
    return NH_OK;
}

/* The sightings that did not replay before are of this finding after all. */
static json_t *finding_to_store(const nh_triage *triage, json_t *record)
{
    static const char *const circumstances[] = {"version", "hardware", "environment"};
    const char *id = nh_json_string(record, "id");
    const char *backend = nh_worker_name(triage->worker);
    const json_t *earlier = json_object_get(triage->store->findings, id);
    const int64_t count =
        1 + nh_json_integer(json_object_get(triage->store->campaign, "unconfirmed"), id);
    json_t *finding = json_pack("{s:i}", "format", NH_CAMPAIGN_FORMAT);
    json_object_update(finding, record);
    json_object_del(finding, "step");
    json_object_del(finding, "never_conclusive");
    json_object_set_new(finding, "error_sizes", json_copy(json_object_get(record, "error_sizes")));
    if (nh_finding_is_open(triage->store, id)) {
        nh_finding_add_error_sizes(finding, json_object_get(earlier, "error_sizes"));
        json_object_set(finding, "twins", json_object_get(earlier, "twins"));
        json_object_set(finding, "calls", json_object_get(earlier, "calls"));
        json_object_set(finding, "sightings", json_object_get(earlier, "sightings"));
    }
    json_object_set_new(finding, "backend", json_string(backend));
    for (int i = 0; i < NH_COUNT(circumstances); i++)
        json_object_set(finding, circumstances[i],
                        json_object_get(triage->worker->description, circumstances[i]));
    nh_json_add(finding, "count", nh_json_integer(earlier, "count") + count);
    json_object_set_new(finding, "counts", json_copy(json_object_get(earlier, "counts")));
    nh_json_add(nh_json_child(finding, "counts"), backend, count);
    return finding;
}

/* If the disk will not take the finding, the error message keeps it. */
nh_status nh_triage_store(const nh_triage *triage, json_t *record, const char *repro, nh_error *err)
{
    json_t *finding = finding_to_store(triage, record);
    const char *id = nh_json_string(finding, "id");
    const nh_status status = nh_findings_add(triage->store, finding, repro, err);
    if (status == NH_OK)
        json_object_del(json_object_get(triage->store->campaign, "unconfirmed"), id);
    else
        nh_error_append(err, "\nthe finding %s could not be saved; its case is:\n%s", id, repro);
    json_decref(finding);
    return status;
}

static nh_status reduce_and_store(bool *is_stored, const nh_triage *triage, const evidence *found,
                                  nh_arena *arena, nh_error *err);

/* Whether the stored repro of `twin`, in `dtype`, shows `finding`. */
static bool leads_back(const nh_triage *triage, const nh_reduction_goal *goal, const json_t *twin,
                       const json_t *finding, nh_dtype dtype, nh_arena *arena)
{
    const char *text = NULL;
    nh_path folder;
    nh_case parsed;
    nh_case retyped;
    nh_error ignored;
    if (nh_finding_path(&folder, triage->store, twin, "", &ignored) != NH_OK ||
        nh_finding_read_repro(&text, triage->store, twin, arena, &ignored) != NH_OK ||
        nh_case_parse(&parsed, text, &(nh_parse_options){.folder = folder.text}, arena, &ignored) !=
            NH_OK)
        return false;
    json_t *again = nh_twin_seek(&retyped, goal, &parsed.program, dtype, finding, arena);
    const bool is_same = nh_json_is(again, "id", nh_json_string(finding, "id"));
    json_decref(again);
    return is_same;
}

/* A finding with a twin in f32 is counted under that one's ID, whichever was seen first. So the
 * twin is stored now if it is new. */
static nh_status join_twin(bool *is_counted, const nh_triage *triage, const nh_reduction_goal *goal,
                           const nh_reduced *repro, nh_arena *arena, nh_error *err)
{
    nh_case parsed;
    evidence twin = {.has_earlier_programs = goal->needs_fresh};
    NH_TRY(nh_case_parse(&parsed, repro->text, &(nh_parse_options){0}, arena, err));
    const nh_dtype dtype = nh_twin_dtype(&parsed.program);
    if (dtype != NH_F32)
        twin.finding =
            nh_twin_seek(&twin.parsed, goal, &parsed.program, NH_F32, repro->record, arena);
    const char *id = nh_json_string(twin.finding, "id");
    const bool is_other = twin.finding && strcmp(id, goal->id) != 0;
    nh_status status = NH_OK;
    bool is_new = false;
    if (is_other && !has_repro(triage->store, id))
        status = reduce_and_store(&is_new, triage, &twin, arena, err);
    json_t *stored = json_object_get(triage->store->findings, id);
    if (status == NH_OK && is_other && has_repro(triage->store, id) &&
        leads_back(triage, goal, stored, repro->record, dtype, arena)) {
        json_object_set_new(triage->aliases, goal->id, json_string(id));
        json_object_set(nh_json_child(stored, "twins"), goal->id,
                        json_object_get(repro->record, "routine"));
        nh_finding_add_error_sizes(stored, json_object_get(repro->record, "error_sizes"));
        json_object_set(triage->store->changed, id, stored);
        *is_counted = is_new;
    }
    json_decref(twin.finding);
    return status;
}

static bool has_failing_violation(const nh_triage *triage)
{
    const nh_store *store = triage->store;
    const char *id = NULL;
    json_t *finding = NULL;
    json_object_foreach(store->findings, id, finding) {
        if (nh_verdict_of(finding) == NH_VERDICT_VIOLATION && nh_finding_is_open(store, id) &&
            !nh_known_excuses(triage->gate->known, finding))
            return true;
    }
    return false;
}

/* Proving a hang takes whole timeouts. Past the campaign's end they are spent only on its first
 * violation that is not known, without which it would pass for clean. */
static nh_status reduce_and_store(bool *is_stored, const nh_triage *triage, const evidence *found,
                                  nh_arena *arena, nh_error *err)
{
    const json_t *seen = found->finding;
    nh_reduction_goal goal =
        nh_triage_goal(triage, nh_json_string(seen, "id"), nh_json_is(seen, "oracle", "hang"));
    goal.known = triage->gate->known;
    goal.wants_evidence = true;
    goal.needs_fresh = found->has_earlier_programs;
    const bool is_grave = nh_verdict_of(seen) >= NH_VERDICT_SUSPECT;
    goal.effort = fmax(efforts[nh_verdict_of(seen)], least_effort);
    goal.deadline =
        fmax(triage->deadline, nh_now() + (is_grave ? violation_overtime : lesser_overtime));
    if (goal.is_hang && has_failing_violation(triage))
        goal.cutoff = triage->deadline + violation_overtime;
    nh_path tensors;
    nh_reduced repro;
    NH_TRY(nh_findings_draft(&tensors, triage->store, NH_REPRO_TENSORS, err));
    NH_TRY(nh_goal_reduce(&repro, &goal, &found->parsed.program, seen, tensors.text, arena, err));
    nh_status status = NH_OK;
    if (repro.record && !repro.has_tensors && triage->takes_f32)
        status = join_twin(is_stored, triage, &goal, &repro, arena, err);
    if (status == NH_OK && !repro.has_tensors) /* which drops any tensors of an earlier try */
        status = nh_findings_draft(&tensors, triage->store, NH_REPRO_TENSORS, err);
    if (status == NH_OK && nh_triage_is_worth_storing(triage, repro.record)) {
        status = nh_triage_store(triage, repro.record, repro.text, err);
        *is_stored = true;
    }
    json_decref(repro.record);
    return status;
}

static void drop_if_decided(const nh_triage *triage, const char *id)
{
    if (nh_triage_is_settled(triage, id) || !nh_triage_is_cut_short(triage))
        nh_pending_drop(triage->store, id);
}

static nh_status pursue(bool *is_stored, const nh_triage *triage, const evidence *found,
                        nh_arena *arena, nh_error *err)
{
    const char *id = nh_json_string(found->finding, "id");
    if (!nh_triage_is_worth_storing(triage, found->finding))
        return NH_OK;
    if (nh_verdict_of(found->finding) == NH_VERDICT_VIOLATION)
        nh_pending_keep(triage->store, id, found->text);
    NH_TRY(reduce_and_store(is_stored, triage, found, arena, err));
    drop_if_decided(triage, id);
    return NH_OK;
}

static bool is_of_hang(const char *id)
{
    const char *last = strrchr(id, '-');
    return last && strcmp(last + 1, nh_fault_reasons[NH_FAULT_HANG].id) == 0;
}

nh_status nh_triage_resume(const nh_triage *triage, const char *id, const char *text, nh_error *err)
{
    nh_arena arena = {.cap = NH_DEFAULT_MEMORY_CAP};
    evidence found = {.text = text};
    nh_error damage; /* a case that cannot be run shows nothing */
    bool is_stored = false;
    if (!nh_triage_is_settled(triage, id) && !nh_triage_is_cut_short(triage) &&
        nh_case_parse(&found.parsed, text, &(nh_parse_options){0}, &arena, &damage) == NH_OK) {
        const nh_reduction_goal goal = nh_triage_goal(triage, id, is_of_hang(id));
        nh_worker_retire(triage->worker);
        found.finding = nh_goal_seek(&goal, text);
    }
    const nh_status status = pursue(&is_stored, triage, &found, &arena, err);
    if (!found.finding)
        drop_if_decided(triage, id);
    json_decref(found.finding);
    nh_arena_clear(&arena);
    nh_worker_retire(triage->worker);
    return status;
}

static nh_status settle(bool *is_stored, const nh_triage *triage, const nh_sighting *sighting,
                        nh_error *err)
{
    nh_arena arena = {.cap = NH_DEFAULT_MEMORY_CAP};
    evidence found = {0};
    /* What fails no run is not worth the seconds that each fresh import of a framework takes. */
    triage->worker->may_be_used = nh_verdict_of(sighting->record) < NH_VERDICT_SUSPECT;
    nh_status status = gather(&found, triage, sighting, &arena, err);
    const char *id = nh_json_string(found.finding, "id");
    if (status == NH_OK)
        status = pursue(is_stored, triage, &found, &arena, err);
    if (strcmp(id, id_of(sighting)) != 0 && nh_triage_is_settled(triage, id))
        json_object_set_new(triage->aliases, id_of(sighting),
                            json_string(finding_behind(triage, id)));
    json_decref(found.finding);
    nh_arena_clear(&arena);
    nh_worker_retire(triage->worker); /* it may be large, and is seldom needed */
    triage->worker->may_be_used = false;
    return status;
}

/* What never replays is tried ever less often. */
static bool is_due(const nh_triage *triage, const char *id)
{
    nh_json_add(triage->sightings, id, 1);
    const int64_t count = nh_json_integer(triage->sightings, id);
    return count <= ALWAYS_TRIED || (count & (count - 1)) == 0;
}

/* Adds the sighting's routine and size of error to its finding. */
static void add_error_size(const nh_triage *triage, const nh_sighting *sighting)
{
    const char *id = finding_behind(triage, id_of(sighting));
    json_t *finding = json_object_get(triage->store->findings, id);
    if (!nh_finding_is_open(triage->store, id))
        return;
    nh_finding_add_error_sizes(finding, json_object_get(sighting->record, "error_sizes"));
    json_object_set(triage->store->changed, id, finding);
}

nh_status nh_triage_sighting(const nh_triage *triage, const nh_sighting *sighting, nh_error *err)
{
    const char *id = id_of(sighting);
    bool is_stored = false;
    nh_path draft;
    if (nh_triage_is_settled(triage, id) ? outgrows_known(triage, sighting->record)
                                         : is_due(triage, id) && !sighting->has_no_step)
        NH_TRY(settle(&is_stored, triage, sighting, err));
    const bool is_settled = nh_triage_is_settled(triage, id);
    if (!is_settled && !sighting->needs_replay &&
        nh_verdict_of(sighting->record) >= NH_VERDICT_INCONCLUSIVE) {
        NH_TRY(nh_findings_draft(&draft, triage->store, "", err));
        NH_TRY(
            nh_intermittent_store(triage, sighting->record, sighting->text, sighting->seen, err));
    } else if (!is_stored && (is_settled || !sighting->is_hang)) {
        nh_triage_count(triage, id, 1);
    }
    add_error_size(triage, sighting);
    return NH_OK;
}
