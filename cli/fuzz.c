/* nanhound fuzz */
#include <time.h>
#include <unistd.h>

#include "cli/commands.h"
#include "config.h"
#include "fuzz/campaign/campaign.h"
#include "lib/base/random.h"
#include "reports/html.h"
#include "reports/phrases.h"
#include "reports/terminal.h"

enum { DEFAULT_SECONDS = 60 };

static volatile sig_atomic_t is_interrupted;

static void interrupt(int signal_number)
{
    (void)signal_number;
    is_interrupted = 1;
}

/* The first signal ends the campaign cleanly, and a second ends it at once. */
static void catch_interruptions(void)
{
    const struct sigaction action = {.sa_handler = interrupt,
                                     .sa_flags = SA_RESETHAND | SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
}

static void show_progress(const json_t *campaign, size_t findings)
{
    nh_say_progress(stderr, nh_label_format("%s: %s", nh_campaign_phrase(campaign).text,
                                            nh_counted((int64_t)findings, "finding").text)
                                .text);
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

static nh_status run_campaign(json_t **record, nh_options *options, nh_panel *panel, nh_error *err)
{
    if (!options->out)
        return nh_fail(err, NH_BAD_VALUE, "fuzz needs --out DIR, for the campaign's directory");
    if (options->operands.count > 0)
        return nh_fail(err, NH_BAD_VALUE, "fuzz takes only options, not '%s'",
                       options->operands.items[0]);
    if (strcmp(NH_FUZZING_ENGINE, "libFuzzer") != 0)
        fputs("nanhound: built without libFuzzer, so the search is unguided; build with clang for "
              "more\n",
              stderr);
    complete_settings(options);
    const bool is_watched = nh_is_watched(stderr);
    const nh_campaign campaign = {options->out, options->settings, &is_interrupted,
                                  is_watched ? show_progress : NULL};
    NH_TRY(nh_panel_init(panel, options->backends.items, options->backends.count, options->limits,
                         err));
    catch_interruptions();
    const nh_status status = nh_campaign_run(record, &campaign, panel, &options->gate, err);
    if (is_watched)
        nh_say_progress(stderr, "");
    return status;
}

static nh_status write_reports(const nh_options *options, const json_t *record, nh_error *err)
{
    nh_path report;
    NH_TRY(nh_path_format(&report, err, "%s/report.html", options->out));
    NH_TRY(nh_html_campaign(report.text, record, err));
    const nh_console console = nh_console_for(options);
    nh_terminal_campaign(&console, record);
    return options->json ? nh_json_save(options->json, record, err) : NH_OK;
}

static nh_exit fuzz(nh_options *options)
{
    nh_panel panel = {0};
    json_t *record = NULL;
    nh_error err;
    nh_status status = run_campaign(&record, options, &panel, &err);
    nh_panel_clear(&panel);
    if (status == NH_OK)
        status = write_reports(options, record, &err);
    const nh_exit exit =
        status == NH_OK ? (nh_exit)nh_json_integer(record, "exit") : nh_complain(&err);
    json_decref(record);
    return exit;
}

const nh_command nh_fuzz_command = {
    "fuzz",
    "[-b BACKEND]... --out DIR [--time 10m]",
    "Judges backends on generated programs, and keeps each finding with a small case.",
    (const char *const[]){"backend", "out", "time", "runs", "jobs", "seed", "ops", "dtypes",
                          "max-dim", "steps", "feedback", "timeout", "json", "known", "fail-on",
                          NULL},
    fuzz,
};
