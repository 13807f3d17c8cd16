#include "fuzz/campaign/campaign.h"

#include <math.h>
#include <poll.h>

#include "config.h"
#include "fuzz/campaign/job.h"
#include "fuzz/harness/ledger.h"
#include "fuzz/programs/scope.h"
#include "lib/base/clock.h"

enum { POLL_MILLISECONDS = 20 };
static const double seconds_between_saves = 2;

typedef struct {
    const nh_campaign *campaign;
    nh_store store;
    nh_job *jobs;
    struct pollfd *sockets;
    int job_count;
    double deadline, last_save;
    nh_arena arena;
} supervisor;

static bool is_fuzzed(const nh_seat *seat)
{
    return seat->standing != NH_SEAT_REFERENCE && nh_worker_is_available(&seat->worker);
}

/* Findings and counts from other backends would be reported as if they were these backends'. */
static nh_status check_same_backends(const supervisor *self, const nh_panel *panel, nh_error *err)
{
    const json_t *campaign = self->store.campaign;
    const size_t earlier = json_array_size(json_object_get(campaign, "backends"));
    bool is_same = earlier == (size_t)panel->count - 1;
    for (int i = 1; i < panel->count; i++)
        is_same =
            is_same && nh_store_find_backend(campaign, nh_worker_name(&panel->seats[i]->worker));
    if (is_same ||
        (nh_json_integer(campaign, "programs") == 0 && json_object_size(self->store.findings) == 0))
        return NH_OK;
    nh_error_set(err, (nh_loc){0},
                 "%s holds a campaign on other backends; use another --out, or resume it with",
                 self->store.folder);
    NH_JSON_EACH(backend, campaign, "backends") {
        nh_error_append(err, " -b %s", nh_json_string(backend, "name"));
    }
    return NH_BAD_FILE;
}

/* The counts carry over from earlier starts; versions and settings are the latest. */
static void describe(supervisor *self, const nh_panel *panel)
{
    json_t *campaign = self->store.campaign;
    json_t *backends = json_array();
    for (int i = 1; i < panel->count; i++) {
        const nh_worker *worker = &panel->seats[i]->worker;
        json_t *earlier = nh_store_find_backend(campaign, nh_worker_name(worker));
        json_t *entry = earlier ? json_incref(earlier) : json_object();
        json_object_del(entry, "reason");
        json_object_del(entry, "avoided");
        json_object_update(entry, worker->description);
        json_array_append_new(backends, entry);
    }
    json_object_update_new(campaign, json_pack("{s:s, s:s, s:o, s:O, s:o}", "version", NH_VERSION,
                                               "engine", NH_FUZZING_ENGINE, "hardware",
                                               nh_json_text(nh_host_label().text), "settings",
                                               self->campaign->settings, "backends", backends));
}

/* A resumed campaign mixes its count of programs into the seed, so as not to repeat itself. */
static nh_status start_jobs(supervisor *self, nh_panel *panel, nh_error *err)
{
    const json_t *settings = self->campaign->settings;
    const int64_t each = nh_json_integer(settings, "jobs");
    const int64_t runs = nh_json_integer(settings, "runs");
    nh_random seeds = {(uint64_t)nh_json_integer(settings, "seed")};
    seeds.state =
        nh_random_bits(&seeds) + (uint64_t)nh_json_integer(self->store.campaign, "programs");
    NH_TRY(NH_NEW(self->jobs, each * panel->count, &self->arena, err));
    NH_TRY(NH_NEW(self->sockets, each * panel->count, &self->arena, err));
    for (int i = 0; i < panel->count; i++) {
        for (int number = 0;
             is_fuzzed(panel->seats[i]) && number < each && (!runs || number < runs); number++) {
            nh_job *job = &self->jobs[self->job_count++];
            *job = (nh_job){.triage = {&self->store, &panel->seats[i]->worker, self->deadline},
                            .settings = settings,
                            .number = number,
                            .runs_left = runs ? runs / each + (number < runs % each) : -1,
                            .seeds = {nh_random_bits(&seeds)}};
            NH_TRY(nh_job_start(job, err));
        }
    }
    return NH_OK;
}

static nh_status save(supervisor *self, nh_error *err)
{
    json_t *campaign = self->store.campaign;
    const double now = nh_now();
    const double seconds =
        json_number_value(json_object_get(campaign, "seconds")) + now - self->last_save;
    json_object_set_new(campaign, "seconds", json_real(round(seconds * 1000) / 1000));
    self->last_save = now;
    return nh_store_save(&self->store, err);
}

static nh_status supervise(supervisor *self, nh_error *err)
{
    for (;;) {
        int running = 0;
        for (nh_job *job = self->jobs; job < self->jobs + self->job_count; job++) {
            if (*self->campaign->is_interrupted)
                job->triage.deadline = 0;
            if (nh_now() >= job->triage.deadline)
                nh_job_stop(job);
            if (!job->is_done)
                NH_TRY(nh_job_attend(job, err));
            if (!job->is_done)
                self->sockets[running++] =
                    (struct pollfd){.fd = job->process.channel.socket, .events = POLLIN};
        }
        if (running == 0)
            return NH_OK;
        if (nh_now() - self->last_save >= seconds_between_saves) {
            NH_TRY(save(self, err));
            if (self->campaign->show_progress)
                self->campaign->show_progress(self->store.campaign,
                                              json_object_size(self->store.findings));
        }
        poll(self->sockets, (nfds_t)running, POLL_MILLISECONDS);
    }
}

/* What was found is saved even if the campaign then fails. */
static nh_status run(supervisor *self, nh_panel *panel, nh_error *err)
{
    nh_scope scope;
    NH_TRY(nh_scope_read(&scope, self->campaign->settings, err));
    if (panel->count == 1)
        return nh_fail(err, NH_BAD_VALUE, "the reference is not judged; name a backend to fuzz");
    NH_TRY(nh_store_open(&self->store, self->campaign->folder, err));
    NH_TRY(check_same_backends(self, panel, err));
    describe(self, panel);
    NH_TRY(save(self, err));
    nh_status status = start_jobs(self, panel, err);
    if (status == NH_OK)
        status = supervise(self, err);
    nh_error later;
    const nh_status saved = save(self, status == NH_OK ? err : &later);
    return status == NH_OK ? saved : status;
}

static json_t *conclude(const supervisor *self, const nh_panel *panel, nh_gate *gate)
{
    json_t *record = nh_store_record(&self->store);
    bool fails = nh_json_integer(record, "skipped") > 0 && nh_gate_fails_on(gate, "skipped");
    NH_JSON_EACH(finding, record, "findings") {
        fails |= nh_gate_check_finding(gate, finding);
    }
    NH_JSON_EACH(origin, record, "origins") {
        fails |= nh_gate_fails_on(gate, nh_json_string(origin, "kind"));
    }
    nh_exit exit = fails ? NH_EXIT_FAILED : NH_EXIT_FINE;
    if (nh_json_integer(record, "judged") == 0)
        exit = nh_exit_worse(exit, NH_EXIT_NOT_JUDGED);
    json_t *seats = nh_panel_record(panel, &exit);
    for (size_t i = 1; i < json_array_size(seats); i++) {
        const json_t *seat = json_array_get(seats, i);
        json_object_update_missing(nh_store_find_backend(record, nh_json_string(seat, "name")),
                                   (json_t *)seat);
    }
    json_decref(seats);
    json_object_set_new(record, "known_unseen", nh_gate_unseen(gate));
    json_object_set_new(record, "exit", json_integer(exit));
    return record;
}

/* A gate that nothing can trip would pass for a check. */
static nh_status check_gate(const nh_gate *gate, nh_error *err)
{
    for (int kind = 0; kind < NH_KIND_COUNT; kind++) {
        if (!nh_ledger_logs((nh_kind)kind) && nh_gate_fails_on(gate, nh_kind_names[kind]))
            return nh_fail(err, NH_BAD_VALUE,
                           "--fail-on %s could never fail a campaign, which logs only nan, inf and "
                           "zero; it is for `nanhound run`",
                           nh_kind_names[kind]);
    }
    return NH_OK;
}

nh_status nh_campaign_run(json_t **record, const nh_campaign *campaign, nh_panel *panel,
                          nh_gate *gate, nh_error *err)
{
    NH_TRY(check_gate(gate, err));
    const double time = json_number_value(json_object_get(campaign->settings, "time"));
    supervisor self = {.campaign = campaign,
                       .deadline = time > 0 ? nh_now() + time : INFINITY,
                       .last_save = nh_now(),
                       .arena.cap = SIZE_MAX};
    const nh_status status = run(&self, panel, err);
    for (int i = 0; i < self.job_count; i++) {
        nh_job_stop(&self.jobs[i]);
        nh_process_clear(&self.jobs[i].process);
    }
    if (status == NH_OK)
        *record = conclude(&self, panel, gate);
    nh_store_clear(&self.store);
    nh_arena_clear(&self.arena);
    return status;
}
