#include "fuzz/campaign/campaign.h"

#include <inttypes.h>
#include <math.h>
#include <poll.h>

#include "config.h"
#include "fuzz/campaign/findings.h"
#include "fuzz/campaign/fixed.h"
#include "fuzz/campaign/job.h"
#include "fuzz/campaign/kernels.h"
#include "fuzz/campaign/merge.h"
#include "fuzz/campaign/pending.h"
#include "fuzz/campaign/summary.h"
#include "fuzz/campaign/tally.h"
#include "fuzz/programs/scope.h"
#include "lib/base/clock.h"

enum { POLL_MILLISECONDS = 20 };
static const double seconds_between_saves = 2, seconds_between_ticks = 0.1;

typedef struct {
    const nh_campaign *campaign;
    nh_label shard; /* "2-of-4", or empty */
    nh_path shard_folder;
    nh_store store;
    nh_gate *gate;
    nh_search search;
    int first_member;   /* the reference has a part only in a search */
    nh_triage *triages; /* one for each backend that is fuzzed */
    int triage_count;
    nh_job *jobs;
    struct pollfd *sockets;
    int job_count;
    double deadline, last_tick, last_save;
    nh_arena arena;
} supervisor;

/* `campaign` is what an earlier start, or another shard, has left. */
static nh_status check_same_case(const supervisor *self, const json_t *campaign, nh_error *err)
{
    const nh_target *target = self->campaign->target;
    const json_t *earlier = json_object_get(campaign, "case");
    const char *folder = self->campaign->folder;
    if (!earlier && target && json_object_get(campaign, "backends"))
        return nh_fail(err, NH_BAD_FILE, "%s holds a campaign without a case; use another --out",
                       folder);
    if (earlier && !target)
        return nh_fail(err, NH_BAD_FILE,
                       "%s holds a search of %s; name that case, or use another --out", folder,
                       nh_json_string(earlier, "path"));
    if (earlier && !nh_json_is(earlier, "source", target->text))
        return nh_fail(err, NH_BAD_FILE,
                       "%s holds a search of another case (%s, as it was then); use another --out",
                       folder, nh_json_string(earlier, "path"));
    return NH_OK;
}

/* A shard that cannot be read now is met again when the shards are merged. */
static nh_status check_other_shards(const supervisor *self, nh_error *err)
{
    nh_store others;
    nh_error ignored;
    nh_store_init(&others, self->campaign->folder);
    nh_merge_folder(&others, self->campaign->folder, &ignored);
    const nh_status status = check_same_case(self, others.campaign, err);
    nh_store_clear(&others);
    return status;
}

/* Findings and counts from other backends would be reported as if they were these backends'. */
static nh_status check_same_backends(const supervisor *self, const nh_worker_pool *pool,
                                     nh_error *err)
{
    const json_t *campaign = self->store.campaign;
    const size_t earlier = json_array_size(json_object_get(campaign, "backends"));
    bool is_same = earlier == (size_t)(pool->count - self->first_member);
    for (int i = self->first_member; i < pool->count; i++)
        is_same =
            is_same && nh_store_find_backend(campaign, nh_worker_name(&pool->members[i]->worker));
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
static void describe(supervisor *self, const nh_worker_pool *pool)
{
    json_t *campaign = self->store.campaign;
    json_t *backends = json_array();
    for (int i = self->first_member; i < pool->count; i++) {
        const nh_worker *worker = &pool->members[i]->worker;
        json_t *earlier = nh_store_find_backend(campaign, nh_worker_name(worker));
        json_t *entry = earlier ? json_incref(earlier) : json_object();
        json_object_del(entry, "reason");
        nh_kernels_restart(entry);
        json_object_update(entry, worker->description);
        json_array_append_new(backends, entry);
    }
    json_object_update_new(campaign, json_pack("{s:s, s:s, s:o, s:O, s:o}", "version", NH_VERSION,
                                               "engine", NH_FUZZING_ENGINE, "hardware",
                                               nh_json_text(nh_host_label().text), "settings",
                                               self->campaign->settings, "backends", backends));
    const nh_target *target = self->campaign->target;
    if (target)
        json_object_set_new(
            campaign, "case",
            json_pack("{s:o, s:s}", "path", nh_json_text(target->path), "source", target->text));
}

static void count_seconds(supervisor *self)
{
    json_t *campaign = self->store.campaign;
    const double passed = floor((nh_now() - self->last_tick) * 1000) / 1000;
    const double seconds = json_number_value(json_object_get(campaign, "seconds")) + passed;
    json_object_set_new(campaign, "seconds", json_real(round(seconds * 1000) / 1000));
    self->last_tick += passed;
}

/* One job's find ends a search, but with a number of runs no job depends on another's pace. */
static void stop_after_find(supervisor *self)
{
    bool is_found = false;
    for (int i = 0; i < self->job_count; i++)
        is_found |= self->jobs[i].has_found && self->jobs[i].is_done;
    for (nh_job *job = self->jobs; is_found && job < self->jobs + self->job_count; job++) {
        if (job->runs_left < 0 && job->programs > 1)
            nh_job_stop(job);
    }
}

/* Also called throughout a reduction, so that the progress line lives and Ctrl-C is heard. */
static bool tick(void *context)
{
    supervisor *self = context;
    const nh_campaign *campaign = self->campaign;
    const bool is_wanted = !*campaign->is_interrupted;
    if (nh_now() - self->last_tick >= seconds_between_ticks) {
        count_seconds(self);
        campaign->show_progress(self->store.campaign, self->store.findings, campaign->context);
    }
    for (int i = 0; (!is_wanted || nh_now() >= self->deadline) && i < self->job_count; i++)
        nh_job_stop(&self->jobs[i]);
    return is_wanted;
}

/* A finding is fixed if none of the backends that had it has it now. The library may have been
 * rebuilt without a change of version, so this is asked at every start. */
static void replay_findings(supervisor *self)
{
    const char *id = NULL;
    json_t *finding = NULL;
    json_object_foreach(self->store.findings, id, finding) {
        const json_t *counts = json_object_get(finding, "counts");
        size_t fixed_on = 0;
        if (!tick(self) || nh_now() >= self->deadline)
            return;
        if (!nh_finding_replays(finding))
            continue;
        for (const nh_triage *it = self->triages; it < self->triages + self->triage_count; it++)
            fixed_on += json_object_get(counts, nh_worker_name(it->worker)) &&
                        nh_repro_is_fixed(it, finding);
        const bool is_fixed = fixed_on > 0 && fixed_on == json_object_size(counts);
        if (is_fixed != nh_json_flag(finding, "fixed") && tick(self)) {
            json_object_set_new(finding, "fixed", json_boolean(is_fixed));
            json_object_set(self->store.changed, id, finding);
        }
    }
}

static nh_status finish_pending(supervisor *self, nh_error *err)
{
    json_t *cases = nh_pending_read(&self->store);
    nh_status status = NH_OK;
    const char *id = NULL;
    json_t *text = NULL;
    json_object_foreach(cases, id, text) {
        for (int i = 0; status == NH_OK && i < self->triage_count; i++)
            status = nh_triage_resume(&self->triages[i], id, json_string_value(text), err);
    }
    json_decref(cases);
    return status;
}

static void warn_of_pending(supervisor *self)
{
    json_t *cases = nh_pending_read(&self->store);
    const char *id = NULL;
    json_t *text = NULL;
    json_object_foreach(cases, id, text) {
        nh_error warning;
        nh_error_set(&warning, (nh_loc){0},
                     "the campaign ended while %s was being confirmed; resume it to finish that",
                     id);
        nh_store_warn(&self->store, warning.message);
    }
    json_decref(cases);
}

/* A backend's name as a folder's: itself if it is a plain word, and otherwise with a hash. */
static nh_label slug_of(const char *backend)
{
    const size_t plain = strspn(backend, "abcdefghijklmnopqrstuvwxyz");
    if (backend[plain] == '\0')
        return nh_label_format("%s", backend);
    return nh_label_format("%.*s-%08" PRIx32, (int)plain, backend,
                           (uint32_t)nh_hash(backend, strlen(backend)));
}

static nh_status start_jobs_for(supervisor *self, const nh_triage *triage, nh_random *seeds,
                                nh_error *err)
{
    const json_t *settings = self->campaign->settings;
    const int64_t each = nh_json_integer(settings, "jobs");
    const int64_t runs = nh_json_integer(settings, "runs");
    const nh_label slug = slug_of(nh_worker_name(triage->worker));
    nh_path *corpus = NULL;
    nh_spec spec;
    NH_TRY(nh_spec_parse(&spec, nh_worker_name(triage->worker), err));
    NH_TRY(NH_NEW(corpus, 1, &self->arena, err));
    NH_TRY(nh_path_format(corpus, err, "%s/corpus/%s%s%s", self->campaign->folder, slug.text,
                          *self->shard.text ? "." : "", self->shard.text));
    if (!triage->search)
        NH_TRY(nh_folder_create(corpus->text, err));
    nh_folder_sweep(corpus->text, "");
    for (int number = 0; number < each && (!runs || number < runs); number++) {
        nh_job *job = &self->jobs[self->job_count++];
        *job = (nh_job){.triage = triage,
                        .settings = settings,
                        .corpus = corpus->text,
                        .runs_left = runs ? runs / each + (number < runs % each) : -1,
                        .has_slow_calls = spec.on_gpu || spec.family == NH_FAMILY_PYTHON,
                        .seeds = {nh_random_bits(seeds)}};
        NH_TRY(nh_path_format(&job->log, err, "%s/logs/%s-%d.log", self->store.folder, slug.text,
                              number));
        NH_TRY(nh_path_format(&job->seen, err, "%s.seen", job->log.text));
        NH_TRY(nh_file_write(job->log.text, "", err));
        NH_TRY(nh_job_start(job, err));
    }
    return NH_OK;
}

/* The shard and the count of programs are mixed into the seed, so that neither another shard nor a
 * resumed campaign repeats the work. */
static nh_status start_jobs(supervisor *self, nh_error *err)
{
    const json_t *settings = self->campaign->settings;
    const int64_t most = nh_json_integer(settings, "jobs") * self->triage_count;
    nh_random seeds = {(uint64_t)nh_json_integer(settings, "seed")};
    seeds.state = nh_random_bits(&seeds) + nh_hash(self->shard.text, strlen(self->shard.text)) +
                  (uint64_t)nh_json_integer(self->store.campaign, "programs");
    nh_path logs;
    NH_TRY(nh_path_format(&logs, err, "%s/logs", self->store.folder));
    NH_TRY(nh_folder_create(logs.text, err));
    NH_TRY(NH_NEW(self->jobs, most, &self->arena, err));
    NH_TRY(NH_NEW(self->sockets, most, &self->arena, err));
    for (int i = 0; i < self->triage_count; i++)
        NH_TRY(start_jobs_for(self, &self->triages[i], &seeds, err));
    return NH_OK;
}

static nh_status save(supervisor *self, nh_error *err)
{
    count_seconds(self);
    self->last_save = nh_now();
    return nh_store_save(&self->store, err);
}

/* The time to fuzz starts once the backends have loaded, which takes a framework many seconds. */
static void await_loading(supervisor *self)
{
    const double start = nh_now();
    const double deadline = self->deadline;
    self->deadline = INFINITY;
    for (nh_job *job = self->jobs; job < self->jobs + self->job_count; job++) {
        struct pollfd channel = {.fd = job->process.channel.socket, .events = POLLIN};
        while (nh_job_is_loading(job) && tick(self) && nh_now() - start < NH_LOAD_SECONDS &&
               poll(&channel, 1, 1) == 0)
            continue;
    }
    self->deadline = deadline + (nh_now() - start);
    for (int i = 0; i < self->triage_count; i++)
        self->triages[i].deadline = self->deadline;
}

static nh_status supervise(supervisor *self, nh_error *err)
{
    await_loading(self);
    for (;;) {
        int running = 0;
        bool has_more = false;
        for (nh_job *job = self->jobs; job < self->jobs + self->job_count; job++) {
            tick(self);
            if (!job->is_done)
                NH_TRY(nh_job_attend(job, err));
            if (job->is_done)
                continue;
            has_more |= job->has_more;
            self->sockets[running++] =
                (struct pollfd){.fd = job->process.channel.socket, .events = POLLIN};
        }
        if (running == 0)
            return NH_OK;
        stop_after_find(self);
        nh_tally_note_progress(&self->store, false);
        if (nh_now() - self->last_save >= seconds_between_saves)
            NH_TRY(save(self, err));
        poll(self->sockets, (nfds_t)running, has_more ? 0 : POLL_MILLISECONDS);
    }
}

static nh_status open_store(supervisor *self, nh_error *err)
{
    self->shard = nh_shard_name(self->campaign->settings);
    if (!*self->shard.text) {
        NH_TRY(nh_store_open(&self->store, self->campaign->folder, err));
        return nh_shards_refuse(&self->store, err);
    }
    NH_TRY(nh_shards_join(&self->shard_folder, self->campaign->folder, self->shard.text, err));
    NH_TRY(check_other_shards(self, err));
    return nh_store_open(&self->store, self->shard_folder.text, err);
}

static nh_status prepare(supervisor *self, nh_worker_pool *pool, nh_error *err)
{
    nh_scope scope;
    NH_TRY(nh_scope_read(&scope, self->campaign->settings, err));
    if (pool->count == self->first_member)
        return nh_fail(err, NH_BAD_VALUE,
                       "the reference is not judged; name a backend to fuzz, or a case to search");
    NH_TRY(open_store(self, err));
    NH_TRY(check_same_case(self, self->store.campaign, err));
    NH_TRY(check_same_backends(self, pool, err));
    describe(self, pool);
    NH_TRY(NH_NEW(self->triages, pool->count, &self->arena, err));
    for (int i = 0; i < pool->count; i++) {
        nh_worker *worker = &pool->members[i]->worker;
        nh_worker_retire(worker);
        if (i >= self->first_member && nh_worker_is_available(worker))
            self->triages[self->triage_count++] =
                (nh_triage){&self->store,
                            worker,
                            json_object(),
                            json_object(),
                            scope.dtypes[NH_F32],
                            self->deadline,
                            tick,
                            self,
                            self->gate,
                            .search = self->search.target ? &self->search : NULL};
    }
    return save(self, err);
}

/* What was found is saved even if the campaign then fails. */
static nh_status run(supervisor *self, nh_error *err)
{
    replay_findings(self);
    nh_status status = finish_pending(self, err);
    if (status == NH_OK)
        status = start_jobs(self, err);
    if (status == NH_OK)
        status = supervise(self, err);
    for (int i = 0; i < self->job_count; i++) {
        nh_job_stop(&self->jobs[i]);
        nh_process_clear(&self->jobs[i].process);
        remove(self->jobs[i].seen.text);
    }
    warn_of_pending(self);
    count_seconds(self);
    nh_tally_note_progress(&self->store, true);
    nh_error later;
    const nh_status saved = save(self, status == NH_OK ? err : &later);
    return status == NH_OK ? saved : status;
}

/* A backend that was asked for must have judged something in this very start. */
static json_t *record_of(const nh_store *store, const nh_worker_pool *pool, nh_gate *gate)
{
    json_t *record = nh_summary_record(store, gate);
    nh_exit exit = (nh_exit)nh_json_integer(record, "exit");
    json_t *members = nh_worker_pool_record(pool, &exit);
    for (size_t i = 1; i < json_array_size(members); i++) {
        const json_t *member = json_array_get(members, i);
        json_object_update_missing(nh_store_find_backend(record, nh_json_string(member, "name")),
                                   (json_t *)member);
    }
    json_decref(members);
    json_object_set_new(record, "exit", json_integer(exit));
    return record;
}

static nh_status conclude(json_t **record, const supervisor *self, const nh_worker_pool *pool,
                          nh_gate *gate, nh_error *err)
{
    nh_store all_shards = {0};
    nh_status status = NH_OK;
    if (*self->shard.text) {
        status = nh_shards_publish(&all_shards, self->campaign->folder, err);
        json_object_update(all_shards.warnings, self->store.warnings);
    }
    if (status == NH_OK) {
        *record = record_of(*self->shard.text ? &all_shards : &self->store, pool, gate);
        status = self->campaign->write_report(*record, self->campaign->folder,
                                              self->campaign->context, err);
    }
    nh_store_clear(&all_shards);
    return status;
}

nh_status nh_campaign_run(json_t **record, const nh_campaign *campaign, nh_worker_pool *pool,
                          nh_gate *gate, nh_error *err)
{
    if (!campaign->target)
        NH_TRY(nh_summary_check_gate(gate, err));
    const double time = json_number_value(json_object_get(campaign->settings, "time"));
    supervisor self = {.campaign = campaign,
                       .gate = gate,
                       .search = {campaign->target, &pool->members[0]->worker},
                       .first_member = campaign->target ? 0 : 1,
                       .deadline = time > 0 ? nh_now() + time : INFINITY,
                       .last_tick = nh_now(),
                       .arena.cap = SIZE_MAX};
    nh_status status = prepare(&self, pool, err);
    if (status == NH_OK)
        status = run(&self, err);
    if (status == NH_OK)
        status = conclude(record, &self, pool, gate, err);
    for (int i = 0; i < self.triage_count; i++) {
        json_decref(self.triages[i].sightings);
        json_decref(self.triages[i].aliases);
    }
    nh_store_clear(&self.store);
    nh_arena_clear(&self.arena);
    return status;
}

nh_status nh_campaigns_merge(json_t **record, const char *const *folders, int count, nh_gate *gate,
                             nh_error *err)
{
    nh_store total;
    nh_store_init(&total, folders[0]);
    nh_status status = NH_OK;
    for (int i = 0; status == NH_OK && i < count; i++)
        status = nh_merge_folder(&total, folders[i], err);
    if (status == NH_OK && !json_object_get(total.campaign, "case"))
        status = nh_summary_check_gate(gate, err);
    if (status == NH_OK)
        *record = nh_summary_record(&total, gate);
    nh_store_clear(&total);
    return status;
}
