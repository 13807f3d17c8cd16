/* nanhound reduce */
#include <math.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/interrupts.h"
#include "cli/paths.h"
#include "fuzz/reduce/case.h"
#include "reports/terminal.h"

/* out.case keeps its large inputs in out.safetensors. That is never a file which is there already,
 * since the case that is being reduced may well load it. */
static nh_status name_tensors(nh_path *out, const char *output, nh_error *err)
{
    const char *dot = strrchr(basename(output), '.');
    const int stem = (int)(dot ? (size_t)(dot - output) : strlen(output));
    NH_TRY(nh_path_format(out, err, "%.*s.safetensors", stem, output));
    for (int number = 2; access(out->text, F_OK) == 0; number++)
        NH_TRY(nh_path_format(out, err, "%.*s-%d.safetensors", stem, output, number));
    return NH_OK;
}

static bool writes_a_file(const nh_options *options)
{
    return options->output && strcmp(options->output, "-") != 0;
}

static nh_status reduce_case(json_t **record, nh_options *options, nh_worker_pool *pool,
                             nh_error *err)
{
    if (options->operands.count + options->texts.count != 1)
        return nh_fail(err, NH_BAD_VALUE, "reduce needs one case file, or -e TEXT");
    const json_t *time = json_object_get(options->settings, "time");
    const bool may_load = writes_a_file(options) && !strpbrk(basename(options->output), "\"\\\n");
    nh_path tensors;
    if (may_load)
        NH_TRY(name_tensors(&tensors, options->output, err));
    const nh_reduction task = {
        .path = options->operands.count ? nh_path_of_operand(options->operands.items[0]) : NULL,
        .text = options->texts.count ? options->texts.items[0] : NULL,
        .finding = options->finding,
        .tensors = may_load ? tensors.text : NULL,
        .seconds = time ? json_number_value(time) : INFINITY,
        .is_interrupted = nh_catch_interrupts()};
    NH_TRY(nh_worker_pool_init(pool, options->backends.items, options->backends.count,
                               options->limits, err));
    *record = nh_case_reduce(&task, pool, &options->gate);
    return NH_OK;
}

/* The case alone goes to standard output, unless something else has been sent there. */
static nh_status write_results(const nh_options *options, const json_t *record, nh_error *err)
{
    const json_t *finding = json_object_get(record, "finding");
    const char *text = nh_json_string(record, "case");
    const bool is_taken = nh_console_for(options).stream != stdout ||
                          (options->repro_c && strcmp(options->repro_c, "-") == 0);
    if (options->json)
        NH_TRY(nh_json_save(options->json, record, err));
    if (!*text)
        return NH_OK;
    if (writes_a_file(options))
        NH_TRY(nh_file_write(options->output, text, err));
    else if (!is_taken)
        fputs(text, stdout);
    if (options->repro_c && !json_object_get(finding, "c_program"))
        return nh_fail(err, NH_BAD_VALUE,
                       "there is no C program for %s: only a violation in one BLAS call has one",
                       options->repro_c);
    return options->repro_c
               ? nh_file_write(options->repro_c, nh_json_string(finding, "c_program"), err)
               : NH_OK;
}

static nh_exit reduce(nh_options *options)
{
    const nh_console errors = nh_console_of(stderr);
    nh_worker_pool pool = {0};
    json_t *record = NULL;
    nh_error err;
    nh_status status = reduce_case(&record, options, &pool, &err);
    nh_worker_pool_clear(&pool);
    if (status == NH_OK) {
        nh_terminal_reduction(&errors, record, options->repro_c == NULL);
        status = write_results(options, record, &err);
    }
    const nh_exit exit =
        status == NH_OK ? (nh_exit)nh_json_integer(record, "exit") : nh_complain(&err);
    json_decref(record);
    return exit;
}

const nh_command nh_reduce_command = {
    "reduce",
    "CASE | -e TEXT [-b BACKEND]... [-o FILE]",
    "Prints the smallest case with the same finding, or else with the same first event.",
    (const char *const[]){"backend", "eval", "output", "repro-c", "finding", "time", "json",
                          "known", "fail-on", "timeout", "max-memory", NULL},
    reduce,
};
