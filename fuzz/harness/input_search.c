#include "fuzz/harness/input_search.h"

#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "fuzz/programs/cost.h"
#include "fuzz/search/nearest.h"
#include "fuzz/search/plain.h"
#include "fuzz/search/slopes.h"
#include "fuzz/search/steer.h"
#include "fuzz/search/target.h"
#include "oracles/kernels.h"

enum { RUNS_PER_JUDGING = 16, MOST_RUNS_PER_REPORT = 256, MOST_OFFERS = 3 };

/* Shares of effort, as so many runs of a program of this cost, and within bounds. */
typedef struct {
    double cost, least, most;
} allowance;
static const allowance for_reducing = {3e7, 40, 3000}, for_lingering = {6e7, 300, 20000};
static const double most_cost_to_linger = 2e7;

typedef struct {
    nh_label id;
    bool is_event, is_lead;
    double *point;
} candidate;

typedef struct {
    nh_supervisor_link *supervisor;
    nh_backend *backend;
    nh_target target;
    nh_edges edges;
    nh_course course;
    nh_kinds kinds; /* that are sought */
    json_t *offers; /* by ID: how often; MOST_OFFERS once it has been stored */
    json_t *nearest;
    int64_t runs, next_report;
    nh_arena lasting, scratch;
    nh_outcome outcome;
    nh_status status;
    nh_error *err;

    candidate latest, held;
    int64_t held_until; /* in runs; 0 if none is held */
    bool has_found;
} searcher;

static int64_t runs_of(const searcher *self, allowance share)
{
    return (int64_t)fmin(fmax(share.cost / self->supervisor->state->cost, share.least), share.most);
}

static bool is_listed(const searcher *self, const char *list, const char *name)
{
    NH_JSON_EACH(item, json_object_get(self->supervisor->orders, "settings"), list) {
        if (strcmp(json_string_value(item), name) == 0)
            return true;
    }
    return false;
}

/* Any edge may lie on the way to a NaN: 0 / 0 starts with an underflow. */
static unsigned types_for(nh_kinds kinds)
{
    const unsigned all = (1U << NH_EDGE_TYPE_COUNT) - 1;
    return kinds == nh_kind_bit(NH_KIND_WRAP) ? 1U << NH_EDGE_OVERFLOW | 1U << NH_EDGE_SWITCH : all;
}

/* Most runs have only ordinary numbers, and are spared the ideal run. */
static bool may_have_event(const searcher *self)
{
    const nh_trace *trace = &self->outcome.trace;
    if (self->kinds & ~(NH_NOT_FINITE | nh_kind_bit(NH_KIND_ZERO)) || self->runs <= 1)
        return true;
    for (int s = 0; s < trace->program->count; s++) {
        const nh_step *step = trace->program->steps[s];
        const bool minds_zero = self->kinds & nh_kind_bit(NH_KIND_ZERO) &&
                                nh_op_computes(nh_step_op(step)) && step->dtype != NH_BOOL &&
                                !(nh_step_op(step)->traits & NH_SELECTS);
        const int64_t count = step->is_inner ? 0 : nh_step_element_count(step);
        for (int64_t i = 0; i < count; i++) {
            const double value = nh_tensor_real(&trace->records[s].result, i);
            if (!isfinite(value) || (value == 0 && minds_zero))
                return true;
        }
    }
    return false;
}

static nh_status examine(searcher *self, const double *point, bool judges)
{
    nh_harness_state *state = self->supervisor->state;
    const nh_program *program = &self->target.parsed.program;
    const nh_runner runner = {self->backend, &state->watch, .skips_repeats = true};
    nh_outcome *outcome = &self->outcome;
    nh_point_copy(&self->target.space, nh_shared_point(state), point);
    nh_space_load(&self->target.space, point);
    nh_arena_rewind(&self->scratch, (nh_arena_mark){0});
    atomic_fetch_add(&state->watch.changes, 2); /* a sign of life */
    if (judges && self->backend)
        return nh_examine(outcome, program, &runner, NH_FOR_EVENTS, &self->scratch, self->err);
    *outcome = (nh_outcome){0};
    NH_TRY(nh_run(&outcome->trace, program, &runner, &self->scratch, self->err));
    return may_have_event(self) ? nh_events_find(&outcome->events, &outcome->trace, NULL, self->err)
                                : NH_OK;
}

static nh_label id_of(const nh_event *event)
{
    const nh_cause_info *cause = &nh_cause_table[event->cause];
    return nh_event_id(nh_kind_names[cause->kind], cause->name, nh_step_op(event->step)->name,
                       event->step->name ? event->step->name : "");
}

/* A zero that the ideal run has too is not lost. */
static bool is_sought(const searcher *self, const nh_event *event, const double *point)
{
    const nh_kind kind = nh_cause_table[event->cause].kind;
    const bool is_mild = kind == NH_KIND_ZERO || kind == NH_KIND_IMPRECISE;
    return !event->harmless && self->kinds & nh_kind_bit(kind) &&
           event->cause != NH_ZERO_TIMES_ZERO && event->cause != NH_ZERO_EMPTY &&
           !(is_mild && self->course.spares_tiny && nh_space_has_tiny(&self->target.space, point));
}

static const nh_step *spoilt_by(const nh_events *events, const nh_event *event)
{
    const nh_harm *harm = events->harms[event->step->first_element + event->index];
    return harm ? harm->output : NULL;
}

/* The first event of the gravest kind that is still to be offered. A milder one on the way to the
 * same output as one that is done with is taken for a part of that. */
static const nh_event *pick_event(const searcher *self, const double *point)
{
    const nh_events *events = &self->outcome.events;
    const nh_step *explained = NULL;
    for (int rank = 0; rank < NH_KIND_COUNT; rank++) {
        const nh_step *explained_before = explained;
        for (int at = 0; at < events->count; at++) {
            const nh_event *it = &events->list[at];
            if (nh_cause_table[it->cause].kind != nh_kinds_gravest_first[rank] ||
                !is_sought(self, it, point))
                continue;
            if (nh_json_integer(self->offers, id_of(it).text) >= MOST_OFFERS)
                explained = spoilt_by(events, it);
            else if (!explained_before || explained_before != spoilt_by(events, it))
                return it;
        }
    }
    return NULL;
}

static const nh_finding *pick_finding(nh_label *id, const searcher *self)
{
    const nh_outcome *outcome = &self->outcome;
    for (int i = 0; i < outcome->finding_count; i++) {
        const nh_finding *it = &outcome->findings[i];
        *id = nh_finding_id(it, &outcome->trace, outcome->family);
        const bool is_users_suspect =
            it->verdict == NH_VERDICT_SUSPECT && nh_family_is_users(outcome->family);
        if ((is_users_suspect || is_listed(self, "verdicts", nh_verdict_names[it->verdict])) &&
            nh_json_integer(self->offers, id->text) < MOST_OFFERS)
            return it;
    }
    return NULL;
}

static bool still_shows(const double *point, void *context)
{
    searcher *self = context;
    nh_label id;
    if (self->supervisor->state->stop || examine(self, point, !self->latest.is_event) != NH_OK)
        return false;
    if (!self->latest.is_event)
        return pick_finding(&id, self) && strcmp(id.text, self->latest.id.text) == 0;
    const nh_event *event = pick_event(self, point);
    return event && strcmp(id_of(event).text, self->latest.id.text) == 0 &&
           (!self->latest.is_lead || event == nh_events_lead(&self->outcome.events));
}

/* Makes `plain` of `point`, at which the candidate shows, and leaves the outcome as it was.
 * `event` is NULL for a backend's fault. */
static nh_status reduce(double *plain, searcher *self, const double *point, const nh_event *event)
{
    const nh_space *space = &self->target.space;
    const nh_arena_mark mark = nh_arena_here(&self->lasting);
    nh_slopes slopes = {0};
    if (event) {
        NH_TRY(nh_slopes_init(&slopes, space, &self->lasting, self->err));
        nh_slopes_add(&slopes, event->step->first_element + event->index, 0);
        nh_slopes_spread(&slopes, &self->outcome.trace, event->step, false);
    }
    const nh_plain_test test = {still_shows, self, runs_of(self, for_reducing), slopes.matters};
    nh_point_copy(space, plain, point);
    NH_TRY(nh_point_make_plain(plain, space, test, &self->lasting, self->err));
    nh_arena_rewind(&self->lasting, mark);
    return examine(self, point, false);
}

/* Waits for the supervisor to replay it. A finding that fails ends the search. `record`, whose
 * reference this takes, is NULL for an event. */
static void offer(searcher *self, const candidate *it, json_t *record)
{
    nh_point_copy(&self->target.space, nh_shared_point(self->supervisor->state), it->point);
    nh_channel_send(&self->supervisor->channel,
                    json_pack("{s:s, s:o*}", "candidate", it->id.text, "record", record));
    json_t *reply = nh_channel_receive(&self->supervisor->channel, -1);
    nh_json_add(self->offers, it->id.text, nh_json_flag(reply, "settled") ? MOST_OFFERS : 1);
    self->has_found |= nh_json_flag(reply, "fails");
    json_decref(reply);
}

/* A NaN or an Inf often lies just behind a milder event, and says more. So that is held back for a
 * while, unless runs are so slow that the end of the search might cut one short. */
static bool holds_back(searcher *self, const nh_event *event)
{
    if (nh_kind_bit(nh_cause_table[event->cause].kind) & NH_GRAVE || !(self->kinds & NH_GRAVE) ||
        self->supervisor->state->cost > most_cost_to_linger)
        return false;
    double *spare = self->held.point;
    self->held = self->latest;
    self->latest.point = spare;
    self->held_until = self->runs + runs_of(self, for_lingering);
    self->course.spares_tiny = false;
    self->kinds &= NH_GRAVE;
    return true;
}

static void seek_all_kinds(searcher *self)
{
    const json_t *settings = json_object_get(self->supervisor->orders, "settings");
    self->held_until = 0;
    self->course.spares_tiny = !nh_json_flag(settings, "tiny");
    for (int kind = 0; kind < NH_KIND_COUNT; kind++)
        self->kinds |= is_listed(self, "kinds", nh_kind_names[kind]) ? nh_kind_bit(kind) : 0;
}

static nh_status offer_what_shows(searcher *self, const double *point)
{
    candidate *it = &self->latest;
    const nh_finding *finding = pick_finding(&it->id, self);
    it->is_event = !finding;
    if (finding) {
        json_t *record = nh_supervisor_sighting(self->supervisor, &self->outcome, finding, true);
        NH_TRY(reduce(it->point, self, point, NULL));
        offer(self, it, record);
    }
    const nh_event *picked = self->has_found ? NULL : pick_event(self, point);
    if (!picked)
        return NH_OK;
    const nh_event event = *picked;
    *it = (candidate){id_of(picked), true, picked == nh_events_lead(&self->outcome.events),
                      it->point};
    NH_TRY(reduce(it->point, self, point, &event));
    if (!holds_back(self, &event))
        offer(self, it, NULL);
    return NH_OK;
}

/* It ends the process once the search is over. */
static void report(searcher *self)
{
    nh_supervisor_link *supervisor = self->supervisor;
    const bool is_spent = supervisor->state->stop || self->runs == supervisor->runs;
    if (self->held_until && !self->has_found && (is_spent || self->runs >= self->held_until)) {
        offer(self, &self->held, NULL);
        seek_all_kinds(self);
    }
    const bool is_over = is_spent || self->has_found;
    if (!is_over && self->runs < self->next_report)
        return;
    self->next_report =
        self->runs + (self->runs < MOST_RUNS_PER_REPORT ? self->runs : MOST_RUNS_PER_REPORT);
    const bool is_heard =
        nh_channel_send(&supervisor->channel, json_pack("{s:O}", "nearest", self->nearest));
    if (is_over || !is_heard)
        _exit(EXIT_SUCCESS);
}

static nh_status try_point(searcher *self, const double *point)
{
    nh_harness_state *state = self->supervisor->state;
    const bool judges = self->runs % RUNS_PER_JUDGING == 0;
    state->programs = ++self->runs;
    NH_TRY(examine(self, point, judges));
    state->judged += nh_outcome_judged(&self->outcome);
    state->skipped += self->outcome.tally[NH_VERDICT_SKIPPED];
    if (self->runs == 1)
        NH_TRY(nh_edges_find(&self->edges, &self->target.space, &self->outcome.trace,
                             &self->lasting, self->err));
    const bool is_tiny = self->course.spares_tiny && nh_space_has_tiny(&self->target.space, point);
    nh_nearest_note(self->nearest, &self->edges, is_tiny ? ~(1U << NH_EDGE_UNDERFLOW) : ~0U,
                    &self->outcome.trace);
    NH_TRY(offer_what_shows(self, point));
    report(self);
    return NH_OK;
}

static const nh_trace *run_point(const double *point, void *context)
{
    searcher *self = context;
    self->status = try_point(self, point);
    return self->status == NH_OK ? &self->outcome.trace : NULL;
}

/* The first point is the one that `nanhound run` takes. */
static nh_status search(searcher *self, nh_random *random)
{
    const nh_space *space = &self->target.space;
    double *point = NULL;
    NH_TRY(NH_NEW(point, space->size, &self->lasting, self->err));
    NH_EACH_RANGE(it, space) {
        for (int64_t i = 0; i < it->count; i++)
            point[it->first + i] =
                nh_scalar_real(it->step->dtype, nh_typed_between(it->step, i).value);
    }
    NH_TRY(try_point(self, point));
    NH_TRY(nh_steer(&self->course, point, random, &self->lasting, self->err));
    return self->status;
}

nh_status nh_search_inputs(nh_supervisor_link *supervisor, nh_backend *backend, nh_error *err)
{
    static searcher self; /* it is large, and its memory is the process's until that ends */
    const json_t *orders = supervisor->orders;
    const json_t *given = json_object_get(orders, "case");
    nh_random random = {(uint64_t)nh_json_integer(orders, "seed")};
    self = (searcher){supervisor,
                      backend,
                      .target.text = nh_json_string(given, "source"),
                      .offers = json_object(),
                      .nearest = json_object(),
                      .lasting.cap = SIZE_MAX,
                      .scratch.cap = (size_t)nh_json_integer(given, "memory_cap"),
                      .err = err};
    NH_TRY(nh_path_from_json(&self.target.folder, json_object_get(given, "folder"), err));
    NH_TRY(nh_target_parse(&self.target, &self.lasting, err));
    supervisor->state->cost = nh_program_cost(&self.target.parsed.program);
    NH_TRY(NH_NEW(self.latest.point, self.target.space.size, &self.lasting, err));
    NH_TRY(NH_NEW(self.held.point, self.target.space.size, &self.lasting, err));
    self.course = (nh_course){&self.target.space, &self.edges, .run = run_point, .context = &self};
    seek_all_kinds(&self);
    if (!json_is_false(json_object_get(json_object_get(orders, "settings"), "steer")))
        self.course.types = types_for(self.kinds);
    return search(&self, &random);
}
