/* nanhound fuzz */
#include <math.h>
#include <time.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/interrupts.h"
#include "cli/search.h"
#include "fuzz/campaign/campaign.h"
#include "lib/base/clock.h"
#include "lib/base/random.h"
#include "reports/phrases.h"
#include "reports/terminal.h"

enum { DEFAULT_SECONDS = 60, FIRST_LOG_SECONDS = 2, MOST_LOG_SECONDS = 300 };

/* A terminal's line is redrawn. A log gets plain lines, ever less often. */
typedef struct {
    bool is_watched;
    double start, next_line;
    char *const *arguments; /* for the report at the end */
} progress;

static void show_progress(const json_t *campaign, const json_t *findings, void *context)
{
    progress *self = context;
    const double passed = nh_now() - self->start;
    const nh_label line = nh_progress_phrase(campaign, findings);
    if (self->is_watched) {
        nh_say_progress(stderr, line.text);
    } else if (passed >= self->next_line) {
        fprintf(stderr, "%s\n", line.text);
        self->next_line += fmin(self->next_line, MOST_LOG_SECONDS);
    }
}

static nh_status write_report(const json_t *record, const char *folder, void *context,
                              nh_error *err)
{
    const progress *self = context;
    nh_path report;
    NH_TRY(nh_path_format(&report, err, "%s/report.html", folder));
    const nh_report page = {NH_OF_CAMPAIGN, record, .arguments = self->arguments};
    return nh_report_html(report.text, &page, err);
}

static void complete_settings(const nh_options *options)
{
    nh_random random = {(uint64_t)time(NULL) << 24 ^ (uint64_t)getpid()};
    const bool has_runs = json_object_get(options->settings, "runs") != NULL;
    json_object_update_missing_new(options->settings,
                                   json_pack("{s:f, s:i, s:i, s:i, s:f}", "time",
                                             has_runs ? 0.0 : DEFAULT_SECONDS, "runs", 0, "jobs", 1,
                                             "seed", nh_random_between(&random, 1, 999999999),
                                             "timeout", options->limits.timeout));
}

static nh_status run_campaign(json_t **record, nh_options *options, const nh_target *target,
                              nh_worker_pool *pool, nh_error *err)
{
    if (!options->out)
        return nh_fail(err, NH_BAD_VALUE, "fuzz needs --out DIR, for the campaign's directory");
    if (target)
        NH_TRY(nh_search_settings(options, err));
    else if (json_object_get(options->settings, "steer"))
        return nh_fail(err, NH_BAD_VALUE, "--steer is for a search of a case's inputs");
    complete_settings(options);
    progress shown = {nh_is_watched(stderr), nh_now(), FIRST_LOG_SECONDS, options->arguments};
    const nh_campaign campaign = {
        options->out, options->settings, nh_catch_interrupts(), show_progress, &shown, write_report,
        target};
    NH_TRY(nh_worker_pool_init(pool, options->backends.items, options->backends.count,
                               options->limits, err));
    const nh_status status = nh_campaign_run(record, &campaign, pool, &options->gate, err);
    if (shown.is_watched)
        nh_say_progress(stderr, "");
    return status;
}

/* If only the report could not be written, there is still a summary to show. */
static nh_exit conduct(nh_options *options, const nh_target *target)
{
    const nh_console console = nh_console_for(options);
    nh_worker_pool pool = {0};
    json_t *record = NULL;
    nh_error err;
    nh_status status = run_campaign(&record, options, target, &pool, &err);
    nh_worker_pool_clear(&pool);
    if (record)
        nh_terminal_campaign(&console, record);
    if (status != NH_OK) {
        json_decref(record);
        return nh_complain(&err);
    }
    nh_terminal_campaign_files(&console, record);
    return nh_publish(options, NH_OF_CAMPAIGN, record);
}

static nh_exit fuzz(nh_options *options)
{
    if (options->operands.count == 0)
        return conduct(options, NULL);
    nh_arena arena = {.cap = options->limits.memory_cap};
    nh_target target;
    const nh_exit exit =
        nh_search_read(&target, options, &arena) ? conduct(options, &target) : NH_EXIT_BAD_INPUT;
    nh_arena_clear(&arena);
    return exit;
}

const nh_command nh_fuzz_command = {
    "fuzz",
    "[CASE] [-b BACKEND]... --out DIR [--time 10m]",
    "Judges backends on generated programs, or searches CASE's input() ranges for a NaN.",
    (const char *const[]){"backend", "out", "time", "runs", "jobs", "seed", "shard", "ops",
                          "dtypes", "max-dim", "steps", "steer", "timeout", "json", "junit",
                          "known", "fail-on", NULL},
    fuzz,
};
