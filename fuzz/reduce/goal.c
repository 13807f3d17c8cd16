#include "fuzz/reduce/goal.h"

#include <math.h>
#include <stdlib.h>

#include "fuzz/reduce/reduce.h"
#include "lib/base/clock.h"
#include "lib/case/case.h"
#include "lib/files/tensor_file.h"
#include "oracles/known.h"

/* What a test costs whatever its size, roughly, in seconds. */
static const double request_seconds = 2e-4, process_seconds = 0.01;

static const double last_seconds = 1;

typedef struct {
    const nh_reduction_goal *goal;
    double deadline;
    bool skips_repeats;
    double grace; /* left to it once the goal is no longer wanted */
} time_limit;

static bool keeps_waiting(void *context)
{
    time_limit *self = context;
    const nh_reduction_goal *goal = self->goal;
    if (goal->is_wanted && !goal->is_wanted(goal->context))
        self->deadline = fmin(self->deadline, nh_now() + self->grace);
    return nh_now() < self->deadline;
}

static bool is_same_birth(const json_t *a, const json_t *b)
{
    return nh_json_is(a, "kind", nh_json_string(b, "kind")) &&
           nh_json_is(a, "cause", nh_json_string(b, "cause")) &&
           nh_json_is(a, "op", nh_json_string(b, "op"));
}

/* An event is explained from the root of its chain, so that must stay as well: a 0 / 0 whose zero
 * was an underflow is not the same as one whose zero was typed. Lost digits are no root. */
static const json_t *root_of(const json_t *event)
{
    const json_t *root = event;
    NH_JSON_EACH(link, event, "chain") {
        root = nh_json_is(link, "kind", "imprecise") ? root : link;
    }
    return root;
}

/* Takes the reference to `run`. */
static json_t *find_in(json_t *run, const nh_reduction_goal *goal)
{
    json_t *found = NULL;
    NH_JSON_EACH(record, run, goal->id ? "findings" : "events") {
        if (!found &&
            (goal->id ? nh_json_is(record, "id", goal->id) && !nh_known_excuses(goal->known, record)
                      : nh_json_flag(record, "lead") && is_same_birth(record, goal->event) &&
                            is_same_birth(root_of(record), root_of(goal->event))))
            found = json_incref(record);
    }
    json_decref(run);
    return found;
}

static json_t *examine(time_limit *limit, nh_request request)
{
    json_t *run = NULL;
    nh_error ignored; /* a case that cannot be run does not show the goal */
    request.depth = limit->goal->id ? NH_FOR_VERDICTS : NH_FOR_EVENTS;
    request.keeps_waiting = keeps_waiting;
    request.context = limit;
    request.skips_repeats = limit->skips_repeats;
    return nh_worker_examine(&run, limit->goal->worker, &request, &ignored) == NH_OK ? run : NULL;
}

static json_t *examine_in_haste(time_limit *limit, const char *text, const char *folder)
{
    nh_worker *worker = limit->goal->worker;
    const nh_limits limits = worker->limits;
    if (limit->goal->needs_fresh)
        nh_worker_retire(worker);
    if (limit->goal->is_hang)
        worker->limits.timeout = nh_hasty_timeout(limits.timeout);
    json_t *run = examine(limit, (nh_request){.text = text, .folder = folder, .is_hasty = true});
    worker->limits = limits;
    return run;
}

json_t *nh_goal_run(const nh_reduction_goal *goal, const char *text, const char *folder)
{
    return examine_in_haste(&(time_limit){goal, INFINITY, .grace = last_seconds}, text, folder);
}

json_t *nh_goal_seek(const nh_reduction_goal *goal, const char *text)
{
    return find_in(nh_goal_run(goal, text, NULL), goal);
}

/* The goal's record in a fresh process, as `nanhound run` would give it. A hang's first timeout
 * only tells which step to limit, so it may be short. */
static json_t *confirm(const nh_reduction_goal *goal, const char *text, const char *folder)
{
    nh_request request = {.text = text,
                          .folder = folder,
                          .has_hung = goal->is_hang,
                          .wants_evidence = goal->wants_evidence};
    if (goal->is_hang) {
        json_t *first = find_in(nh_goal_run(goal, text, folder), goal);
        if (!first)
            return NULL;
        request.hung_step = (int)nh_json_integer(first, "step");
        json_decref(first);
    }
    nh_worker_retire(goal->worker);
    time_limit limit = {goal, goal->cutoff > 0 ? goal->cutoff : INFINITY, .grace = last_seconds};
    return find_in(examine(&limit, request), goal);
}

nh_reduced nh_reduced_size(const nh_program *program)
{
    nh_reduced size = {0};
    for (int i = 0; i < program->count; i++) {
        const nh_step *step = program->steps[i];
        if (step->is_inner || step->role != NH_ROLE_PROGRAM)
            continue;
        const bool sets_element = step->target && nh_step_is_literal(step->operands[0]);
        size.steps += nh_op_computes(nh_step_op(step)) && !sets_element;
        size.elements -= sets_element; /* its literal, which takes an element's place */
        size.elements += nh_step_op(step)->form == NH_INPUT ? nh_step_element_count(step) : 0;
    }
    return size;
}

static nh_status write_tensors(const char **text, const nh_program *program, const char *tensors,
                               nh_arena *arena, nh_error *err)
{
    nh_export export;
    if (!tensors)
        return nh_program_text(text, program, NH_DECIMAL, arena, err);
    NH_TRY(nh_program_export(&export, program, basename(tensors), arena, err));
    *text = export.text;
    if (export.tensor_count > 0)
        return nh_safetensors_write(tensors, export.tensors, export.tensor_count, err);
    return NH_OK;
}

typedef struct {
    nh_reduction_goal goal;
    const json_t *seen;
    const char *tensors;
    nh_arena *arena;
    bool skips_repeats;
} reduction;

static nh_answer test(const char *text, void *context)
{
    const reduction *self = context;
    const nh_reduction_goal *goal = &self->goal;
    time_limit limit = {goal, goal->deadline, .skips_repeats = self->skips_repeats};
    json_t *record =
        keeps_waiting(&limit) ? find_in(examine_in_haste(&limit, text, NULL), goal) : NULL;
    const bool holds = record != NULL;
    json_decref(record);
    return holds ? NH_HOLDS : keeps_waiting(&limit) ? NH_LACKS : NH_GIVE_UP;
}

/* What is confirmed is the very text and file that the user gets. The text names no backend, so
 * that it can be tried on any. */
static nh_status confirm_as_repro(nh_reduced *out, const reduction *self, const nh_program *program,
                                  nh_error *err)
{
    const char *body = NULL;
    char *text = NULL;
    nh_path folder;
    *out = nh_reduced_size(program);
    const bool needs_earlier_call = self->goal.needs_fresh && out->steps > 1;
    NH_TRY(write_tensors(&body, program, self->tensors, self->arena, err));
    NH_TRY(nh_path_parent(&folder, self->tensors ? self->tensors : ".", err));
    if (asprintf(&text, "# %s: %s%s.\n%s",
                 nh_json_string(self->seen, self->goal.id ? "verdict" : "kind"),
                 nh_json_string(self->seen, self->goal.id ? "title" : "cause"),
                 needs_earlier_call ? ", after an earlier call" : "", body) < 0)
        return nh_fail_memory(err);
    NH_TRY(nh_arena_adopt(self->arena, text, free, err));
    out->text = text;
    out->has_tensors = self->tensors && strstr(body, "load(");
    out->record = confirm(&self->goal, text, folder.text);
    if (needs_earlier_call) /* the C program makes only the last one */
        json_object_del(out->record, "c_program");
    return NH_OK;
}

static nh_status reduce_and_confirm(nh_reduced *out, reduction *self, const nh_program *program,
                                    nh_error *err)
{
    const nh_reduction_goal *goal = &self->goal;
    const bool ends_process = goal->id && !nh_json_is(self->seen, "oracle", "envelope");
    nh_property property = {test, self, goal->effort,
                            goal->needs_fresh || ends_process ? process_seconds : request_seconds};
    const nh_step *culprit = goal->id ? program->steps[nh_json_integer(self->seen, "step")] : NULL;
    nh_program reduced;
    NH_TRY(nh_reduce(&reduced, program, culprit, &property, self->arena, err));
    NH_TRY(confirm_as_repro(out, self, &reduced, err));
    out->is_cut_short = property.effort <= 0;
    return NH_OK;
}

/* The quickest way is for one process to serve many tests, with no repeats. A fault that an earlier
 * test woke would mislead it, and so would one that only a repeat's decoy wakes. Either shows in
 * the confirmation, and the next way is then tried. */
nh_status nh_goal_reduce(nh_reduced *out, const nh_reduction_goal *goal, const nh_program *program,
                         const json_t *seen, const char *tensors, nh_arena *arena, nh_error *err)
{
    static const struct {
        bool needs_fresh, skips_repeats;
    } ways[] = {{false, true}, {true, true}, {false, false}, {true, false}};
    const bool needs_repeats = nh_json_is(seen, "oracle", "repeat");
    const char *text = NULL;
    nh_reduction_goal kept = *goal;
    if (nh_known_excuses(goal->known, seen))
        kept.known = NULL;
    out->record = NULL;
    for (int i = 0; i < NH_COUNT(ways) && !out->record; i++) {
        reduction self = {kept, seen, tensors, arena, ways[i].skips_repeats};
        self.goal.needs_fresh = ways[i].needs_fresh;
        if (ways[i].needs_fresh < goal->needs_fresh || (needs_repeats && ways[i].skips_repeats))
            continue;
        if (ways[i].needs_fresh && !text)
            NH_TRY(nh_program_text(&text, program, NH_HEXADECIMAL, arena, err));
        if (ways[i].needs_fresh && test(text, &self) != NH_HOLDS) /* too dear to try in vain */
            continue;
        NH_TRY(reduce_and_confirm(out, &self, program, err));
        if (goal->is_hang) /* each confirmation costs a whole timeout */
            break;
    }
    return out->record ? NH_OK
                       : confirm_as_repro(out, &(reduction){kept, seen, tensors, arena, false},
                                          program, err);
}
