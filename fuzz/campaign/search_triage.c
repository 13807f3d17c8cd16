#include "fuzz/campaign/search_triage.h"

#include "fuzz/campaign/findings.h"
#include "fuzz/campaign/intermittent.h"
#include "fuzz/reduce/goal.h"
#include "fuzz/search/plain.h"

/* Each try at a crash or a hang costs a process. */
enum { FATAL_TRIES = 24 };

typedef struct {
    const nh_triage *triage;
    const nh_claim *claim;
    nh_path tensors, folder; /* of the draft */
    nh_arena arena;
    const char *repro;
    nh_error *err;
} trial;

static nh_label id_of(const json_t *event)
{
    return nh_event_id(nh_json_string(event, "kind"), nh_json_string(event, "cause"),
                       nh_json_string(event, "op"), nh_json_string(event, "name"));
}

static json_t *event_in(const json_t *run, const char *id)
{
    NH_JSON_EACH(event, run, "events") {
        if (!nh_json_flag(event, "harmless") && strcmp(id_of(event).text, id) == 0)
            return event;
    }
    return NULL;
}

bool nh_event_recurs(const json_t *run, const json_t *finding)
{
    return event_in(run, id_of(json_object_get(finding, "event")).text) != NULL;
}

static json_t *finding_in(const json_t *run, const char *id)
{
    NH_JSON_EACH(finding, run, "findings") {
        if (nh_json_is(finding, "id", id))
            return finding;
    }
    return NULL;
}

static nh_status write_repro(trial *self, const double *point)
{
    return nh_target_repro(&self->repro, self->triage->search->target, point, self->tensors.text,
                           &self->arena, self->err);
}

static nh_status replay(json_t **run, const trial *self, nh_worker *worker)
{
    const nh_request request = {self->repro,
                                self->claim->is_event ? NH_FOR_REMEDIES : NH_FOR_VERDICTS,
                                self->folder.text,
                                .has_hung = self->claim->is_hang,
                                .hung_step = self->claim->step,
                                .wants_evidence = true};
    nh_worker_retire(worker);
    const nh_status status = nh_worker_examine(run, worker, &request, self->err);
    nh_worker_retire(worker);
    return status;
}

static bool is_still_fatal(const double *point, void *context)
{
    trial *self = context;
    const nh_triage *triage = self->triage;
    const nh_reduction_goal goal = {triage->worker, self->claim->id,
                                    .is_hang = self->claim->is_hang};
    if (!triage->is_wanted(triage->context) || write_repro(self, point) != NH_OK)
        return false;
    json_t *run = nh_goal_run(&goal, self->repro, self->folder.text);
    const bool is_fatal = finding_in(run, self->claim->id) != NULL;
    json_decref(run);
    return is_fatal;
}

/* The harness reduces whatever it survives. */
static nh_status draft(trial *self)
{
    const nh_space *space = &self->triage->search->target->space;
    double *point = NULL;
    NH_TRY(nh_findings_draft(&self->tensors, self->triage->store, NH_REPRO_TENSORS, self->err));
    NH_TRY(nh_path_parent(&self->folder, self->tensors.text, self->err));
    NH_TRY(NH_NEW(point, space->size, &self->arena, self->err));
    nh_point_copy(space, point, self->claim->point);
    if (self->claim->is_fatal)
        NH_TRY(nh_point_make_plain(point, space,
                                   (nh_plain_test){is_still_fatal, self, .tries = FATAL_TRIES},
                                   &self->arena, self->err));
    return write_repro(self, point);
}

/* Events alone fail no run, so the repro ends by expecting none. `backend` may be NULL. */
static nh_status add_expectation(trial *self, const json_t *event, const char *backend)
{
    const size_t room = strlen(self->repro) + 2 * strlen(backend ? backend : "") + sizeof(nh_label);
    char *text = NULL;
    NH_TRY(NH_NEW(text, (int64_t)room, &self->arena, self->err));
    char *end = text + snprintf(text, room, "%sexpect no harmful %s%s", self->repro,
                                nh_json_string(event, "kind"), backend ? " on \"" : "");
    for (const char *at = backend ? backend : ""; *at; at++) {
        if (*at == '"' || *at == '\\')
            *end++ = '\\';
        *end++ = *at;
    }
    if (backend)
        *end++ = '"';
    *end = '\n';
    self->repro = text;
    return NH_OK;
}

static bool depends_on_inputs(const nh_space *space, const json_t *event)
{
    for (int i = 0; i < space->program->count; i++) {
        const nh_loc loc = space->program->steps[i]->loc;
        if (space->varies[i] && loc.line == nh_json_integer(event, "line"))
            return true;
    }
    return false;
}

/* An event that only a backend has goes by the name of that backend's family too. */
static nh_status describe_event(json_t **out, trial *self, json_t *event, const nh_worker *worker)
{
    const nh_search *search = self->triage->search;
    const char *backend = worker == search->reference ? NULL : nh_worker_name(worker);
    const char *title = nh_json_string(event, nh_json_flag(event, "lead") ? "title" : "sentence");
    nh_spec spec;
    NH_TRY(nh_spec_parse(&spec, nh_worker_name(worker), self->err));
    NH_TRY(add_expectation(self, event, backend));
    const nh_label id = nh_label_format("%s%s%s", backend ? nh_family_name(spec.family) : "",
                                        backend ? "-" : "", id_of(event).text);
    *out = json_pack("{s:s, s:O, s:s, s:O, s:O, s:O, s:s, s:b, s:O}", "id", id.text, "verdict",
                     json_object_get(event, "kind"), "oracle", NH_SEARCH_ORACLE, "op",
                     json_object_get(event, "op"), "name", json_object_get(event, "name"), "line",
                     json_object_get(event, "line"), "title", title, "constant",
                     !depends_on_inputs(&search->target->space, event), "event", event);
    json_object_set(*out, "evidence", json_object_get(event, "evidence"));
    json_object_del(event, "evidence");
    return NH_OK;
}

/* `out` stays NULL if that worker does not show it. */
static nh_status confirm_on(json_t **out, trial *self, nh_worker *worker)
{
    json_t *run = NULL;
    NH_TRY(replay(&run, self, worker));
    json_t *event = self->claim->is_event ? event_in(run, self->claim->id) : NULL;
    *out = json_incref(finding_in(run, self->claim->id));
    const nh_status status = event ? describe_event(out, self, event, worker) : NH_OK;
    json_decref(run);
    return status;
}

/* An event that the reference has too, here or at other values, is the case's own. */
static nh_status settle(json_t **finding, trial *self)
{
    nh_triage teller = *self->triage;
    json_t *record = NULL;
    NH_TRY(draft(self));
    if (self->claim->is_event && nh_finding_is_open(teller.store, self->claim->id))
        record = json_incref(json_object_get(teller.store->findings, self->claim->id));
    else if (self->claim->is_event && teller.worker != teller.search->reference)
        NH_TRY(confirm_on(&record, self, teller.search->reference));
    if (record)
        teller.worker = teller.search->reference;
    else
        NH_TRY(confirm_on(&record, self, teller.worker));
    const char *id = record ? nh_json_string(record, "id") : self->claim->id;
    nh_status status = NH_OK;
    const json_t *seen = record ? NULL : self->claim->record;
    if (seen) {
        nh_json_add(teller.sightings, id, 1);
        status = nh_intermittent_store(&teller, seen, self->repro, self->claim->seen, self->err);
    } else if (record && nh_triage_is_worth_storing(&teller, record)) {
        json_object_set_new(record, "inputs", nh_target_inputs(teller.search->target));
        status = nh_triage_store(&teller, record, self->repro, self->err);
    } else if (record || !self->claim->is_hang) {
        nh_triage_count(&teller, id, 1);
    }
    *finding = record || seen ? json_object_get(teller.store->findings, id) : NULL;
    json_decref(record);
    return status;
}

nh_status nh_triage_claim(json_t **finding, const nh_triage *triage, const nh_claim *claim,
                          nh_error *err)
{
    trial self = {triage, claim, .arena.cap = SIZE_MAX, .err = err};
    const nh_status status = settle(finding, &self);
    nh_arena_clear(&self.arena);
    return status;
}
