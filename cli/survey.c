/* nanhound scan and nanhound diff */
#include "oracles/survey/survey.h"
#include "cli/checkpoints.h"
#include "cli/commands.h"
#include "cli/interrupts.h"
#include "cli/paths.h"
#include "lib/base/clock.h"
#include "oracles/evidence/evidence.h"
#include "reports/phrases.h"
#include "reports/survey.h"

typedef struct {
    json_t *record;
    nh_digest digest;
    nh_excerpt excerpt;
    nh_listing listing;
    bool wants_excerpt, wants_listing;
} survey_result;

typedef struct {
    const char *name;
    const char *const *failures; /* what --fail-on may name; NULL ends them */
    nh_status (*conduct)(survey_result *out, nh_options *options, nh_survey *survey, nh_error *err);
    nh_report_kind report;
} survey_kind;

/* A condition that this command can never meet would pass for a check. */
static nh_status check_failures(const nh_options *options, const survey_kind *kind, nh_error *err)
{
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach(options->gate.fail_on, name, value) {
        nh_label choices = {""};
        const char *const *choice = kind->failures;
        for (; *choice && strcmp(*choice, name) != 0; choice++)
            nh_label_append(&choices, "%s%s", *choices.text ? ", " : "", *choice);
        if (!*choice)
            return nh_fail(err, NH_BAD_VALUE, "%s cannot fail on %s; the choices are %s",
                           kind->name, name, choices.text);
    }
    return NH_OK;
}

/* `context` is the time of the next update. A quick survey ends before the first. */
static void show_progress(void *context, const char *name, int64_t done, int64_t total)
{
    double *due = context;
    if (nh_now() < *due)
        return;
    *due = nh_now() + 0.1;
    nh_say_progress(
        stderr,
        nh_label_format("%3d%% of %s", (int)(100 * done / total), nh_name_phrase(name).text).text);
    fflush(stderr);
}

/* Each output keeps what it needs of a tensor. */
static nh_status see(void *context, const json_t *record, json_t *file, json_t *tensor,
                     nh_error *err)
{
    survey_result *result = context;
    if (result->wants_excerpt) {
        NH_TRY(nh_excerpt_add(&result->excerpt, record, file, tensor, err));
        nh_evidence_strip(tensor);
    }
    if (result->wants_listing)
        NH_TRY(nh_listing_add(&result->listing, file, tensor, err));
    return result->digest.add(result->digest.state, file, tensor, err);
}

static nh_status conduct(survey_result *out, nh_options *options, const survey_kind *kind,
                         nh_error *err)
{
    NH_TRY(check_failures(options, kind, err));
    const bool is_watched = nh_is_watched(stderr);
    double due = nh_now() + 0.25;
    nh_survey survey = {&options->gate, .progress = {is_watched ? show_progress : NULL, &due},
                        .onlooker = {see, out},
                        .unread =
                            json_pack("{s:[], s:[], s:[]}", "not_read", "unchecked", "missing"),
                        .wants_evidence = options->html != NULL};
    const nh_status status = kind->conduct(out, options, &survey, err);
    json_decref(survey.unread);
    if (is_watched)
        nh_say_progress(stderr, "");
    fflush(stderr);
    return status;
}

static nh_exit tell(survey_result *result, nh_options *options, const survey_kind *kind)
{
    const nh_console console = nh_console_for(options);
    const nh_console errors = nh_console_of(stderr);
    nh_error err;
    if (conduct(result, options, kind, &err) != NH_OK ||
        result->digest.say(result->digest.state, &console, &errors, result->record, &err) != NH_OK)
        return nh_complain(&err);
    const nh_report report = {kind->report, .excerpt = &result->excerpt,
                              .listing = &result->listing};
    return nh_publish_report(options, report, json_incref(result->record));
}

static nh_exit run_survey(nh_options *options, const survey_kind *kind)
{
    setvbuf(stderr, NULL, _IOLBF, BUFSIZ); /* it may get a line for each tensor */
    survey_result result = {.excerpt = nh_excerpt_start(options->junit != NULL),
                            .wants_excerpt = nh_wants_entries(options),
                            .wants_listing = options->json != NULL};
    nh_outlast_failed_writes(); /* of scratch files too */
    const nh_exit exit = tell(&result, options, kind);
    json_decref(result.record);
    nh_excerpt_clear(&result.excerpt);
    nh_listing_clear(&result.listing);
    return exit;
}

static nh_status scan_operands(survey_result *out, nh_options *options, nh_survey *survey,
                               nh_error *err)
{
    nh_words paths = {0};
    if (options->operands.count == 0)
        return nh_fail(err, NH_BAD_VALUE, "scan needs a %s, or a folder of them",
                       nh_tensor_files.noun);
    for (int i = 0; i < options->operands.count; i++) {
        const char *operand = options->operands.items[i];
        if (!nh_path_is_ignored(operand, options))
            NH_TRY(nh_checkpoint_add(&paths, survey->unread, operand, options, err));
    }
    if (paths.count == 0)
        return nh_fail(err, NH_BAD_VALUE, "--ignore leaves nothing to scan");
    NH_TRY(nh_scan_digest(&out->digest, paths.count, &options->arena, err));
    return nh_survey_scan(&out->record, survey, paths.items, paths.count, err);
}

static nh_exit scan(nh_options *options)
{
    const survey_kind kind = {"scan", (const char *const[]){"nan", "inf", "zero", NULL},
                              scan_operands, NH_OF_SCAN};
    return run_survey(options, &kind);
}

static nh_status list_side(nh_diff_side *side, json_t *unread, nh_options *options, nh_error *err)
{
    nh_words paths = {0};
    NH_TRY(nh_checkpoint_add(&paths, unread, side->path, options, err));
    if (!nh_path_is_folder(side->path))
        return nh_dump_add_file(&side->dump, paths.items[0], err);
    for (int i = 0; i < paths.count; i++)
        NH_TRY(nh_dump_add_member(&side->dump, side->path, paths.items[i], err));
    return NH_OK;
}

static nh_status diff_operands(survey_result *out, nh_options *options, nh_survey *survey,
                               nh_error *err)
{
    if (options->operands.count != 2)
        return nh_fail(err, NH_BAD_VALUE,
                       "diff needs two tensor files or folders, and was given %d",
                       options->operands.count);
    NH_TRY(nh_diff_digest(&out->digest, &options->arena, err));
    nh_diff_side sides[] = {{options->operands.items[0], NH_EMPTY_DUMP},
                            {options->operands.items[1], NH_EMPTY_DUMP}};
    nh_status status = NH_OK;
    for (int i = 0; i < NH_COUNT(sides) && status == NH_OK; i++)
        status = list_side(&sides[i], survey->unread, options, err);
    if (status == NH_OK)
        status = nh_survey_diff(&out->record, survey, sides, err);
    for (int i = 0; i < NH_COUNT(sides); i++)
        nh_dump_clear(&sides[i].dump);
    return status;
}

static nh_exit diff(nh_options *options)
{
    const survey_kind kind = {"diff",
                              (const char *const[]){"nan", "inf", "zero", "divergence", NULL},
                              diff_operands, NH_OF_DIFF};
    return run_survey(options, &kind);
}

const nh_command nh_scan_command = {
    "scan",
    "FILE|DIR... [--fail-on nan,inf,zero]",
    "Counts NaN, Inf and zeros in each tensor, and what a cast to f16, bf16 or fp8 would lose.",
    (const char *const[]){"json", "html", "junit", "fail-on", "ignore", NULL},
    scan,
};

const nh_command nh_diff_command = {
    "diff",
    "A B [--fail-on nan,inf,zero,divergence]",
    "Finds where two dumps first part, and measures each tensor by class and in ULPs.",
    (const char *const[]){"json", "html", "junit", "fail-on", "ignore", NULL},
    diff,
};
