#include "fuzz/campaign/job.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "fuzz/campaign/fatality.h"
#include "fuzz/campaign/findings.h"
#include "fuzz/campaign/intermittent.h"
#include "fuzz/campaign/search_triage.h"
#include "fuzz/campaign/summary.h"
#include "fuzz/campaign/tally.h"
#include "fuzz/harness/input_search.h"
#include "fuzz/search/nearest.h"
#include "lib/base/clock.h"

enum {
    EXIT_SECONDS = 5,
    STALL_SECONDS = 30,
    STOP_SECONDS = 1,
    MOST_LOG_BYTES = 1 << 20,
    MOST_EARLY_LOSSES = 3,
    EARLY_PROGRAMS = 20000,

    /* The first of a hang's two timeouts only raises the suspicion, so it is this much shorter. */
    SUSPICION_SHARE = 5,
};

/* Thirty times what our own analysis usually takes. */
static const double most_seconds_per_cost = 1e-6;

static nh_harness_state *state_of(const nh_job *job)
{
    return (nh_harness_state *)job->process.watch;
}

static const char *backend_of(const nh_job *job)
{
    return nh_worker_name(job->triage->worker);
}

/* The backend's entry in campaign.json. */
static json_t *entry_of(const nh_job *job)
{
    return nh_store_find_backend(job->triage->store->campaign, backend_of(job));
}

static void count(const nh_job *job, const char *key, int64_t amount)
{
    nh_json_add(job->triage->store->campaign, key, amount);
    nh_json_add(entry_of(job), key, amount);
}

static json_t *orders_for(const nh_job *job)
{
    const nh_store *store = job->triage->store;
    json_t *settled = json_copy(job->triage->aliases);
    json_t *sizes = json_object();
    const char *id = NULL;
    json_t *finding = NULL;
    json_object_foreach(store->findings, id, finding) {
        if (!nh_triage_is_settled(job->triage, id))
            continue;
        json_object_set_new(settled, id, json_true());
        json_object_set(sizes, id, json_object_get(finding, "error_sizes"));
    }
    return json_pack("{s:s, s:O, s:o, s:o, s:I, s:I, s:o, s:o}", "backend", backend_of(job),
                     "settings", job->settings, "corpus", nh_json_path(job->corpus), "seen",
                     nh_json_path(job->seen.text), "runs",
                     (json_int_t)(job->runs_left > 0 ? job->runs_left : 0), "age",
                     (json_int_t)nh_json_integer(entry_of(job), "programs"), "settled", settled,
                     "error_sizes", sizes);
}

static json_t *orders_to_search(nh_job *job)
{
    const nh_target *target = job->triage->search->target;
    json_t *orders = orders_for(job);
    json_object_update_new(orders, json_pack("{s:i, s:{s:s, s:o, s:I}}", "seed",
                                             nh_random_between(&job->seeds, 1, INT_MAX - 1), "case",
                                             "source", target->text, "folder",
                                             nh_json_path(target->folder.text), "memory_cap",
                                             (json_int_t)job->triage->worker->limits.memory_cap));
    return orders;
}

/* libFuzzer's own watch for crashes, hangs and memory is off: ours knows which step was running. */
nh_status nh_job_start(nh_job *job, nh_error *err)
{
    const nh_label seed =
        nh_label_format("-seed=%d", nh_random_between(&job->seeds, 1, INT_MAX - 1));
    const nh_label length = nh_label_format("-max_len=%d", NH_FUZZ_MAX_TEXT);
    /* clang-format off */
    const char *const arguments[] = {
        NH_SUPERVISED_FLAG, seed.text, length.text, "-verbosity=0", "-reduce_inputs=0", "-entropic=0", "-mutate_depth=1",
        "-timeout=0", "-rss_limit_mb=0", "-detect_leaks=0", "-report_slow_units=1000000",
        "-handle_segv=0", "-handle_bus=0", "-handle_abrt=0", "-handle_ill=0", "-handle_fpe=0",
        "-handle_int=0", "-handle_term=0", "-handle_xfsz=0", "-exact_artifact_path=/dev/null", NULL};
    /* clang-format on */
    const nh_search *search = job->triage->search;
    const size_t shared_size = sizeof(nh_harness_state) +
                               (search ? (size_t)search->target->space.size * sizeof(double) : 0);
    nh_process next;
    NH_TRY(nh_process_start(
        &next, &(nh_launch){"nanhound-harness", arguments, shared_size, job->log.text}, err));
    if (state_of(job))
        ((nh_harness_state *)next.watch)->carried = state_of(job)->carried;
    nh_process_clear(&job->process);
    job->process = next;
    job->programs = job->judged = job->skipped = job->spared = 0;
    job->progress = 0;
    job->stalled = (nh_stopwatch){0};
    nh_crash_filter_forget_call(&state_of(job)->carried.crash_filter);
    nh_channel_send(&job->process.channel, search ? orders_to_search(job) : orders_for(job));
    return NH_OK;
}

static void take_count(nh_job *job, const char *key, int64_t *taken, int64_t now)
{
    count(job, key, now - *taken);
    nh_json_add(job->triage->worker->description, key, now - *taken);
    *taken = now;
}

static void take_counts(nh_job *job)
{
    const nh_harness_state *state = state_of(job);
    const int64_t programs = state->programs;
    job->runs_left -= job->runs_left > 0 ? programs - job->programs : 0;
    job->programs_since_loss += programs - job->programs;
    take_count(job, "programs", &job->programs, programs);
    const int64_t judged = state->judged;
    if (job->triage->search)
        nh_intermittent_add_calls(job->triage, NULL, judged - job->judged);
    take_count(job, "judged", &job->judged, judged);
    take_count(job, "skipped", &job->skipped, state->skipped);
    take_count(job, "spared", &job->spared, state->spared);
}

/* A library that prints at each call must not fill the disk. */
static void trim_log(const nh_job *job)
{
    struct stat file;
    if (stat(job->log.text, &file) == 0 && file.st_size > MOST_LOG_BYTES &&
        truncate(job->log.text, 0) != 0)
        nh_store_warn(job->triage->store, "a log has grown large, and could not be emptied");
}

static void take_statistics(nh_job *job, const json_t *statistics)
{
    nh_store *store = job->triage->store;
    const char *id = NULL;
    json_t *sightings = NULL;
    NH_JSON_EACH(origin, statistics, "origins") {
        nh_store_add_origin(store, backend_of(job), origin);
    }
    json_object_foreach(json_object_get(statistics, "findings"), id, sightings) {
        nh_triage_count(job->triage, id, json_integer_value(sightings));
    }
    const json_t *kernels = json_object_get(json_object_get(statistics, "tally"), "kernels");
    nh_intermittent_add_calls(job->triage, kernels, 0);
    nh_tally_add(entry_of(job), json_object_get(statistics, "tally"));
    nh_tally_add(store->campaign, json_object_get(statistics, "totals"));
    nh_tally_add(entry_of(job), json_object_get(statistics, "totals"));
    trim_log(job);
}

static nh_status take_sighting(nh_job *job, nh_sighting sighting, int step, nh_error *err)
{
    nh_harness_state *state = state_of(job);
    for (int i = 0; i < state->op_count && i < NH_FUZZ_MAX_STEPS; i++)
        sighting.later_ops += state->op_steps[i] > step;
    state->text[NH_FUZZ_MAX_TEXT] = '\0';
    sighting.text = state->text;
    sighting.seen = job->seen.text;
    sighting.history = &state->history;
    take_counts(job);
    NH_TRY(nh_triage_sighting(job->triage, &sighting, err));
    return nh_file_remove(job->seen.text, err);
}

static nh_status take_candidate(nh_job *job, const json_t *message, nh_error *err)
{
    const char *id = nh_json_string(message, "candidate");
    const json_t *record = json_object_get(message, "record");
    NH_TRY(take_sighting(job, (nh_sighting){.record = record}, (int)nh_json_integer(record, "step"),
                         err));
    if (job->stop_time > 0)
        job->stop_time = nh_now();
    nh_channel_send(&job->process.channel,
                    json_pack("{s:b}", "settled", nh_triage_is_settled(job->triage, id)));
    return NH_OK;
}

static nh_status take_claim(bool *fails, bool *is_stored, nh_job *job, nh_claim claim,
                            nh_error *err)
{
    json_t *finding = NULL;
    claim.point = nh_shared_point(state_of(job));
    claim.seen = job->seen.text;
    take_counts(job);
    NH_TRY(nh_triage_claim(&finding, job->triage, &claim, err));
    NH_TRY(nh_file_remove(job->seen.text, err));
    *is_stored = finding != NULL;
    *fails = finding && nh_summary_fails(job->triage->gate, finding);
    job->has_found |= *fails;
    return NH_OK;
}

static nh_status take_found_point(nh_job *job, const json_t *message, nh_error *err)
{
    const json_t *record = json_object_get(message, "record");
    const nh_claim claim = {nh_json_string(message, "candidate"), record, .is_event = !record};
    bool fails = false;
    bool is_stored = false;
    NH_TRY(take_claim(&fails, &is_stored, job, claim, err));
    if (job->stop_time > 0)
        job->stop_time = nh_now();
    nh_channel_send(&job->process.channel,
                    json_pack("{s:b, s:b}", "settled", is_stored, "fails", fails));
    return NH_OK;
}

static nh_status take_message(nh_job *job, const json_t *message, nh_error *err)
{
    if (json_object_get(message, "candidate"))
        return job->triage->search ? take_found_point(job, message, err)
                                   : take_candidate(job, message, err);
    if (json_object_get(message, "nearest")) {
        nh_nearest_merge(job->triage->store->campaign, message);
        trim_log(job);
    }
    if (json_object_get(message, "failed"))
        return nh_fail(err, NH_BAD_FILE, "%s", nh_json_string(message, "failed"));
    if (json_object_get(message, "statistics"))
        take_statistics(job, json_object_get(message, "statistics"));
    if (json_object_get(message, "warning"))
        nh_store_warn(job->triage->store, nh_json_string(message, "warning"));
    if (json_object_get(message, "declined")) {
        json_object_set(job->triage->worker->description, "reason",
                        json_object_get(message, "declined"));
        job->is_done = true;
    }
    return NH_OK;
}

static nh_last_call last_call(const nh_job *job)
{
    return nh_last_call_of(job->process.watch, entry_of(job));
}

/* A routine that is known to hang gets little time: each wait only teaches which calls to spare. */
static bool is_hung(nh_job *job)
{
    const nh_worker *worker = job->triage->worker;
    const double timeout = worker->limits.timeout;
    double patience = job->has_slow_calls ? timeout : timeout / SUSPICION_SHARE;
    if (job->process.call.seconds > 0 &&
        nh_triage_is_settled(job->triage, nh_fatality_id(last_call(job), NH_FAULT_HANG).text))
        patience = 0;
    if (patience < nh_hasty_timeout(timeout))
        patience = nh_hasty_timeout(timeout);
    return nh_process_is_hung(&job->process, nh_worker_patience(worker, patience));
}

/* The process could not count its last call. */
static void count_fatal_call(nh_job *job)
{
    count(job, "judged", 1);
    nh_json_add(job->triage->worker->description, "judged", 1);
    nh_json_add(nh_json_child(entry_of(job), "routines"), last_call(job).routine.text, 1);
}

static nh_status offer_fatality(nh_job *job, const nh_ending *ending, bool is_hang, nh_error *err)
{
    json_t *record =
        nh_fatality_record(last_call(job), is_hang ? NH_FAULT_HANG : NH_FAULT_CRASH, ending);
    const bool needs_replay = is_hang || ending->was_killed;
    const nh_claim claim = {nh_json_string(record, "id"), needs_replay ? NULL : record,
                            .is_hang = is_hang, .is_fatal = true, .step = ending->step};
    const nh_sighting sighting = {record, .is_hang = is_hang, .needs_replay = needs_replay};
    bool fails = false;
    /* A search would only come back to the same call, so a fault that is stored ends it. */
    const nh_status status = job->triage->search
                                 ? take_claim(&fails, &job->is_done, job, claim, err)
                                 : take_sighting(job, sighting, ending->step, err);
    json_decref(record);
    return status;
}

/* A suspicion whose test was cut short is neither a hang nor a slow call. */
static nh_status take_fatality(nh_job *job, const nh_ending *ending, bool is_hang, nh_error *err)
{
    const nh_triage *triage = job->triage;
    const nh_label id = nh_fatality_id(last_call(job), is_hang ? NH_FAULT_HANG : NH_FAULT_CRASH);
    NH_TRY(offer_fatality(job, ending, is_hang, err));
    const bool is_settled = nh_triage_is_settled(triage, id.text);
    const bool was_slow = is_hang && !is_settled;
    if (is_settled)
        count_fatal_call(job);
    else if (is_hang && nh_triage_is_cut_short(triage))
        nh_triage_count(triage, id.text, 1);
    else if (is_hang)
        count(job, "slow_calls", 1);
    /* A call that crashes only now and then is not spared, or its interval would never be known. */
    if (is_settled || (is_hang ? job->has_slow_calls : ending->was_killed))
        nh_crash_filter_learn(&state_of(job)->carried.crash_filter, job->process.watch);
    job->has_slow_calls |= was_slow;
    return NH_OK;
}

/* `key` counts the starts of this kind. */
static nh_status go_on(nh_job *job, const char *key, nh_error *err)
{
    job->is_done |= job->stop_time > 0 || job->runs_left == 0;
    if (job->is_done)
        return NH_OK;
    count(job, key, 1);
    return nh_job_start(job, err);
}

/* No one program may end a campaign or use it up. It is kept, since the fault may well be ours. */
static nh_status abandon_program(nh_job *job, const char *reason, nh_error *err)
{
    nh_path path;
    nh_error warning;
    state_of(job)->text[NH_FUZZ_MAX_TEXT] = '\0';
    count(job, "abandoned", 1);
    if (job->triage->search)
        return nh_fail(err, NH_BACKEND_FAILED, "the search on %s %s; its output is in %s",
                       backend_of(job), reason, job->log.text);
    NH_TRY(nh_path_format(&path, err, "%s.%" PRId64 ".abandoned.case", job->log.text,
                          nh_json_integer(entry_of(job), "abandoned")));
    NH_TRY(nh_file_write(path.text, state_of(job)->text, err));
    nh_error_set(&warning, (nh_loc){0}, "the harness for %s %s; its latest program is in %s",
                 backend_of(job), reason, path.text);
    job->early_losses = job->programs_since_loss < EARLY_PROGRAMS ? job->early_losses + 1 : 0;
    job->programs_since_loss = 0;
    if (job->early_losses == MOST_EARLY_LOSSES)
        return nh_fail(err, NH_BACKEND_FAILED, "%s\nthat is %d times in a row; its output is in %s",
                       warning.message, MOST_EARLY_LOSSES, job->log.text);
    nh_store_warn(job->triage->store, warning.message);
    return go_on(job, "restarts", err);
}

static nh_status take_late_crash(nh_job *job, const nh_ending *ending, nh_error *err)
{
    json_t *record = nh_late_crash_record(last_call(job), ending);
    const nh_status status =
        take_sighting(job, (nh_sighting){record, .has_no_step = true}, -1, err);
    json_decref(record);
    return status;
}

static nh_status take_ending(nh_job *job, bool is_hang, nh_error *err)
{
    const nh_ending ending = nh_process_end(&job->process, is_hang ? 0 : EXIT_SECONDS);
    take_counts(job);
    if (ending.is_clean && state_of(job)->wants_renewal && !state_of(job)->wants_restart)
        return go_on(job, "renewals", err);
    if (job->is_done || (ending.is_clean && !state_of(job)->wants_restart)) {
        job->is_done = true;
        return NH_OK;
    }
    if (ending.step < 0 && ending.has_crashed && job->judged > 0 && !job->triage->search)
        NH_TRY(take_late_crash(job, &ending, err));
    if (ending.step < 0 && !is_hang && !ending.is_clean)
        return abandon_program(
            job,
            nh_label_format("failed outside any backend call (%s)", ending.description.text).text,
            err);
    if (ending.step >= 0 && !ending.in_decoy)
        NH_TRY(take_fatality(job, &ending, is_hang, err));
    else if (ending.in_decoy || ending.is_clean) /* a call that failed costs a restart too */
        nh_crash_filter_learn(&state_of(job)->carried.crash_filter, job->process.watch);
    return go_on(job, "restarts", err);
}

bool nh_job_is_loading(const nh_job *job)
{
    return !job->is_done && job->process.pid && !state_of(job)->has_loaded;
}

/* Whether our own analysis of one program, and no backend call, has long held the harness up. The
 * end of loading counts as progress, since the limit is lower from then on. */
static bool is_stalled(nh_job *job)
{
    const uint64_t changes = atomic_load(&job->process.watch->changes);
    const uint64_t progress = changes + (uint64_t)job->programs + state_of(job)->has_loaded;
    if (progress == job->progress && changes % 2 == 0)
        return nh_stopwatch_read(&job->stalled, job->process.pid) >
               (nh_job_is_loading(job) ? NH_LOAD_SECONDS : STALL_SECONDS) +
                   state_of(job)->cost * most_seconds_per_cost;
    job->progress = progress;
    job->stalled = (nh_stopwatch){0};
    return false;
}

/* A search may be about to tell of a find, which takes it two more runs of its case. */
static double seconds_to_stop(const nh_job *job)
{
    return STOP_SECONDS +
           (job->triage->search ? state_of(job)->cost * most_seconds_per_cost / 4 : 0);
}

/* One message at a time, so that the campaign can look at its clock between two reductions. */
nh_status nh_job_attend(nh_job *job, nh_error *err)
{
    nh_process *process = &job->process;
    json_t *message = nh_channel_receive(&process->channel, 0);
    job->has_more = message != NULL;
    if (message) {
        const nh_status status = take_message(job, message, err);
        json_decref(message);
        return status;
    }
    take_counts(job);
    if (process->channel.is_closed || is_hung(job))
        return take_ending(job, !process->channel.is_closed, err);
    const bool is_late = job->stop_time > 0 && nh_now() - job->stop_time > seconds_to_stop(job);
    if (!is_late && !is_stalled(job))
        return NH_OK;
    nh_process_end(process, 0);
    take_counts(job);
    return is_late ? go_on(job, "restarts", err)
                   : abandon_program(job, "stood still outside any backend call", err);
}

void nh_job_stop(nh_job *job)
{
    if (job->stop_time == 0)
        job->stop_time = nh_now();
    if (job->process.pid)
        state_of(job)->stop = true;
}
