#include "fuzz/reduce/case.h"

#include <math.h>

#include "config.h"
#include "fuzz/reduce/goal.h"
#include "lib/base/clock.h"
#include "oracles/records/records.h"
#include "oracles/suite.h"

/* As in nh_property, for a reduction that has no time set. */
static const double usual_effort = 60;

typedef struct {
    const json_t *record; /* a finding or an event */
    const char *backend;
    int weight;
} choice;

/* What fails the command comes first, and then the worse verdict. */
static int weight_of(const json_t *finding)
{
    return 1 + (int)nh_verdict_of(finding) + NH_VERDICT_COUNT * nh_json_flag(finding, "fails");
}

/* The reference's run is the first, so an event is a backend's only if the reference lacks one. */
static choice choose(const json_t *examined, const char *id)
{
    choice best = {0};
    NH_JSON_EACH(run, examined, "runs") {
        NH_JSON_EACH(event, run, "events") {
            if (!id && !best.record && nh_json_flag(event, "lead"))
                best = (choice){event, nh_json_string(run, "backend"), 0};
        }
        NH_JSON_EACH(finding, run, "findings") {
            if ((!id || nh_json_is(finding, "id", id)) && weight_of(finding) > best.weight)
                best = (choice){finding, nh_json_string(run, "backend"), weight_of(finding)};
        }
    }
    return best;
}

/* A divergence fails nothing, and the NaN beside it is what its user came for. */
static choice choose_for_user(const json_t *examined, const nh_reduction *task,
                              const nh_worker_pool *pool)
{
    const choice best = choose(examined, task->finding);
    const bool is_asked_for =
        task->finding || (pool->count > 1 && pool->members[1]->role == NH_MEMBER_NAMED);
    if (is_asked_for || best.weight == 0 || nh_json_flag(best.record, "fails") ||
        nh_verdict_of(best.record) >= NH_VERDICT_SUSPECT)
        return best;
    NH_JSON_EACH(event, json_array_get(json_object_get(examined, "runs"), 0), "events") {
        if (nh_json_flag(event, "lead"))
            return (choice){event, "ref", 0};
    }
    return best;
}

static bool is_wanted(void *task)
{
    return !*((const nh_reduction *)task)->is_interrupted;
}

static json_t *record_size(nh_reduced size)
{
    return json_pack("{s:i, s:I}", "steps", size.steps, "elements", (json_int_t)size.elements);
}

static nh_status reduce(json_t *record, const nh_reduction *task, const json_t *examined,
                        nh_worker_pool *pool, const nh_gate *gate, nh_arena *arena, nh_error *err)
{
    const choice kept = choose_for_user(examined, task, pool);
    if (!kept.record && task->finding)
        return nh_fail(err, NH_BAD_VALUE, "the case has no finding %s", task->finding);
    if (!kept.record)
        return nh_fail(err, NH_BAD_VALUE,
                       "there is nothing to reduce: the case has no finding and no harmful event");
    nh_pool_member *member = NULL;
    nh_path folder;
    nh_case parsed;
    NH_TRY(nh_worker_pool_member(&member, pool, kept.backend, err));
    NH_TRY(nh_suite_folder(&folder, task->path, err));
    NH_TRY(nh_case_parse(&parsed, nh_json_string(examined, "source"),
                         &(nh_parse_options){.folder = folder.text}, arena, err));
    const bool is_finding = kept.weight > 0;
    const nh_reduction_goal goal = {.worker = &member->worker,
                                    .id = is_finding ? nh_json_string(kept.record, "id") : NULL,
                                    .event = kept.record,
                                    .known = gate->known,
                                    .is_hang = nh_json_is(kept.record, "oracle", "hang"),
                                    .effort = isinf(task->seconds) ? usual_effort : INFINITY,
                                    .deadline = nh_now() + task->seconds,
                                    .is_wanted = is_wanted,
                                    .context = (void *)task};
    nh_reduced repro;
    NH_TRY(nh_goal_reduce(&repro, &goal, &parsed.program, kept.record, task->tensors, arena, err));
    if (task->tensors && !(repro.record && repro.has_tensors))
        NH_TRY(nh_file_remove(task->tensors, err));
    if (!repro.record)
        return nh_fail(err, NH_BAD_VALUE, "\"%s\" showed once, and not again in a fresh process",
                       nh_json_string(kept.record, "title"));
    json_object_update_new(record, json_pack("{s:s, s:o, s:s, s:o, s:o, s:b}", "backend",
                                             kept.backend, is_finding ? "finding" : "event",
                                             repro.record, "case", repro.text, "before",
                                             record_size(nh_reduced_size(&parsed.program)), "after",
                                             record_size(repro), "finished", !repro.is_cut_short));
    return NH_OK;
}

json_t *nh_case_reduce(const nh_reduction *task, nh_worker_pool *pool, nh_gate *gate)
{
    nh_suite suite = {.pool = pool, .gate = gate, .skips_remedies = true};
    const json_t *examined = nh_suite_run(&suite, task->path ? task->path : "<text>", task->text);
    json_t *record = json_pack("{s:i, s:s, s:O}", "format", NH_RECORD_FORMAT, "version", NH_VERSION,
                               "path", json_object_get(examined, "path"));
    nh_arena arena = {.cap = pool->limits.memory_cap, .has_option = true};
    nh_error err;
    nh_exit exit = NH_EXIT_FINE;
    json_t *backends = nh_worker_pool_record(pool, &exit);
    if (json_object_get(examined, "error")) {
        json_object_set(record, "error", json_object_get(examined, "error"));
        json_object_set(record, "source", json_object_get(examined, "source"));
        exit = suite.exit;
    } else if (reduce(record, task, examined, pool, gate, &arena, &err) != NH_OK) {
        json_object_set_new(record, "error", nh_record_error(&err));
        exit = exit == NH_EXIT_NOT_JUDGED ? exit : NH_EXIT_BAD_INPUT;
    } else if (json_object_get(record, "finding")
                   ? nh_gate_check_finding(gate, json_object_get(record, "finding"))
                   : nh_gate_fails_on(gate,
                                      nh_json_string(json_object_get(record, "event"), "kind"))) {
        exit = NH_EXIT_FAILED;
    }
    json_object_update_new(record, json_pack("{s:o, s:i}", "backends", backends, "exit", exit));
    json_decref(nh_suite_finish(&suite));
    nh_arena_clear(&arena);
    return record;
}
