#include "fuzz/campaign/job.h"

#include <inttypes.h>

#include "fuzz/harness/harness.h"
#include "lib/base/clock.h"

enum { EXIT_SECONDS = 5, STALL_SECONDS = 20, STOP_SECONDS = 2 };

static nh_harness_state *state_of(const nh_job *job)
{
    return (nh_harness_state *)job->process.watch;
}

static const char *backend_of(const nh_job *job)
{
    return nh_worker_name(job->triage.worker);
}

/* The backend's entry in campaign.json. */
static json_t *tally_of(const nh_job *job)
{
    return nh_store_find_backend(job->triage.store->campaign, backend_of(job));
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

/* The IDs of the hangs that this backend has shown since the campaign last started. */
static json_t *avoided_by(const nh_job *job)
{
    return nh_json_child(job->triage.worker->description, "avoided");
}

/* libFuzzer's own watch for crashes, hangs and memory is off: ours knows which step was running. */
nh_status nh_job_start(nh_job *job, nh_error *err)
{
    const char *folder = job->triage.store->folder;
    const nh_label slug = slug_of(backend_of(job));
    nh_path corpus;
    nh_path log;
    NH_TRY(nh_path_format(&log, err, "%s/logs", folder));
    NH_TRY(nh_folder_create(log.text, err));
    NH_TRY(nh_path_format(&log, err, "%s/logs/%s-%d.log", folder, slug.text, job->number));
    NH_TRY(nh_path_format(&corpus, err, "%s%s/corpus/%s", *folder == '-' ? "./" : "", folder,
                          slug.text));
    NH_TRY(nh_folder_create(corpus.text, err));
    const nh_label seed =
        nh_label_format("-seed=%d", nh_random_between(&job->seeds, 1, INT_MAX - 1));
    const nh_label length = nh_label_format("-max_len=%d", NH_FUZZ_MAX_TEXT);
    const char *const arguments[] = {NH_SUPERVISED_FLAG,
                                     seed.text,
                                     length.text,
                                     nh_json_integer(job->settings, "jobs") > 1 ? "-reload=10"
                                                                                : "-reload=0",
                                     "-verbosity=0",

                                     "-reduce_inputs=0",
                                     "-timeout=0",
                                     "-rss_limit_mb=0",
                                     "-detect_leaks=0",
                                     "-report_slow_units=1000000",
                                     "-handle_segv=0",
                                     "-handle_bus=0",
                                     "-handle_abrt=0",
                                     "-handle_ill=0",
                                     "-handle_fpe=0",
                                     "-exact_artifact_path=/dev/null",
                                     corpus.text,
                                     NULL};
    nh_process_clear(&job->process);
    NH_TRY(nh_process_start(
        &job->process,
        &(nh_launch){"nanhound-harness", arguments, sizeof(nh_harness_state), log.text}, err));
    job->programs = job->judged = job->skipped = 0;
    job->progress = 0;
    nh_channel_send(&job->process.channel,
                    json_pack("{s:s, s:O, s:I, s:b, s:O}", "backend", backend_of(job), "settings",
                              job->settings, "runs",
                              (json_int_t)(job->runs_left > 0 ? job->runs_left : 0), "skips_corpus",
                              job->skips_corpus, "avoided", avoided_by(job)));
    return NH_OK;
}

static void take_count(nh_job *job, const char *key, int64_t *taken, int64_t now)
{
    nh_json_add(job->triage.store->campaign, key, now - *taken);
    nh_json_add(tally_of(job), key, now - *taken);
    nh_json_add(job->triage.worker->description, key, now - *taken);
    *taken = now;
}

static void take_counts(nh_job *job)
{
    const nh_harness_state *state = state_of(job);
    const int64_t programs = state->programs;
    job->runs_left -= job->runs_left > 0 ? programs - job->programs : 0;
    take_count(job, "programs", &job->programs, programs);
    take_count(job, "judged", &job->judged, state->judged);
    take_count(job, "skipped", &job->skipped, state->skipped);
}

/* A finding is stored with a count of 1, so its first sighting is not counted again. One that never
 * replayed is no finding, but is not hidden either. */
static void count_finding(nh_job *job, const char *id, int64_t count)
{
    nh_store *store = job->triage.store;
    json_t *finding = json_object_get(store->findings, id);
    if (finding && !json_object_get(finding, "counts"))
        nh_json_add(finding, "count", -1);
    if (finding)
        nh_store_count_finding(store, id, backend_of(job), count);
    else
        nh_json_add(nh_json_child(store->campaign, "unconfirmed"), id, count);
}

static void take_ledger(nh_job *job, const json_t *ledger)
{
    const char *key = NULL;
    json_t *value = NULL;
    NH_JSON_EACH(origin, ledger, "origins") {
        nh_store_add_origin(job->triage.store, backend_of(job), origin);
    }
    json_object_foreach(json_object_get(ledger, "findings"), key, value) {
        count_finding(job, key, json_integer_value(value));
    }
    json_object_foreach(json_object_get(ledger, "judged"), key, value) {
        const char *dtype = NULL;
        json_t *count = NULL;
        json_object_foreach(value, dtype, count) {
            nh_json_add(nh_json_child(nh_json_child(tally_of(job), "ops"), key), dtype,
                        json_integer_value(count));
        }
    }
}

static nh_status take_message(nh_job *job, const json_t *message, nh_error *err)
{
    if (json_object_get(message, "ledger")) {
        take_ledger(job, json_object_get(message, "ledger"));
    } else if (json_object_get(message, "declined")) {
        json_object_set(job->triage.worker->description, "reason",
                        json_object_get(message, "declined"));
        job->is_done = true;
    } else if (!json_object_get(job->triage.store->findings, nh_json_string(message, "id"))) {
        return nh_triage_case(&job->triage, nh_json_string(message, "candidate"), err);
    }
    return NH_OK;
}

static nh_label fatality_id(const nh_job *job, nh_fault fault)
{
    nh_harness_state *state = state_of(job);
    nh_spec spec;
    nh_error impossible; /* the worker started from this name */
    nh_spec_parse(&spec, backend_of(job), &impossible);
    state->routine[sizeof state->routine - 1] = '\0';
    return nh_fault_id(fault, spec.family, (nh_op)(state->op % NH_OP_COUNT), state->routine);
}

static nh_status take_fatality(nh_job *job, bool is_hung, nh_error *err)
{
    const nh_label id = fatality_id(job, is_hung ? NH_FAULT_HANG : NH_FAULT_CRASH);
    const json_t *findings = job->triage.store->findings;
    state_of(job)->text[NH_FUZZ_MAX_TEXT] = '\0';
    if (!json_object_get(findings, id.text))
        NH_TRY(nh_triage_case(&job->triage, state_of(job)->text, err));
    count_finding(job, id.text, 1);
    if (is_hung && json_object_get(findings, id.text))
        json_object_set_new(avoided_by(job), id.text, json_true());
    return NH_OK;
}

static nh_status go_on(nh_job *job, nh_error *err)
{
    job->skips_corpus |= job->programs == 0;
    job->is_done = job->is_stopping || job->runs_left == 0;
    return job->is_done ? NH_OK : nh_job_start(job, err);
}

/* Outside a backend's call, a harness that dies is our own fault or the system's. */
static nh_status take_ending(nh_job *job, bool is_hung, nh_error *err)
{
    const nh_ending ending = nh_process_end(&job->process, is_hung ? 0 : EXIT_SECONDS);
    take_counts(job);
    if (job->is_done || (ending.is_clean && !state_of(job)->wants_restart)) {
        job->is_done = true;
        return NH_OK;
    }
    if (ending.step < 0 && !is_hung && !ending.is_clean)
        return nh_fail(err, NH_BACKEND_FAILED,
                       "the harness for %s failed outside any backend call: %s\n"
                       "its output is in %s/logs, and its last program was:\n%s",
                       backend_of(job), ending.description.text, job->triage.store->folder,
                       state_of(job)->text);
    if (ending.step >= 0)
        NH_TRY(take_fatality(job, is_hung, err));
    return go_on(job, err);
}

/* Whether our own analysis of one program, and no backend call, has long held the harness up. */
static bool is_stalled(nh_job *job)
{
    const uint64_t changes = atomic_load(&job->process.watch->changes);
    const uint64_t progress = changes + (uint64_t)job->programs;
    if (progress != job->progress || progress == 0 || changes % 2 == 1) {
        job->progress = progress;
        job->progress_at = nh_now();
    }
    return nh_now() - job->progress_at > (job->is_stopping ? STOP_SECONDS : STALL_SECONDS);
}

/* No one program may use up a campaign, or keep it from ending on time. */
static nh_status abandon_program(nh_job *job, nh_error *err)
{
    nh_process_end(&job->process, 0);
    take_counts(job);
    nh_json_add(job->triage.store->campaign, "abandoned", 1);
    return go_on(job, err);
}

nh_status nh_job_attend(nh_job *job, nh_error *err)
{
    nh_process *process = &job->process;
    json_t *message = nh_channel_receive(&process->channel, 0);
    for (; message; message = nh_channel_receive(&process->channel, 0)) {
        const nh_status status = take_message(job, message, err);
        json_decref(message);
        NH_TRY(status);
        job->progress = 0; /* it may only have been waiting for us to read */
        if (nh_now() >= job->triage.deadline)
            nh_job_stop(job);
    }
    take_counts(job);
    const bool is_hung = !process->channel.is_closed &&
                         nh_process_is_hung(process, job->triage.worker->limits.timeout);
    if (is_hung || process->channel.is_closed)
        return take_ending(job, is_hung, err);
    return is_stalled(job) ? abandon_program(job, err) : NH_OK;
}

void nh_job_stop(nh_job *job)
{
    job->is_stopping = true;
    if (job->process.pid)
        state_of(job)->stop = true;
}
