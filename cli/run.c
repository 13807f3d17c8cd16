/* nanhound run */
#include "cli/commands.h"
#include "cli/paths.h"
#include "oracles/suite.h"
#include "reports/terminal.h"

static nh_status find_cases(nh_words *paths, nh_options *options, nh_error *err)
{
    nh_words others = {0};
    for (int i = 0; i < options->operands.count; i++)
        NH_TRY(
            nh_paths_add(paths, &others, options->operands.items[i], &nh_case_files, options, err));
    if (paths->count + options->texts.count == 0)
        return nh_fail(err, NH_BAD_VALUE, "run needs a case file, a folder of them, or -e TEXT");
    return NH_OK;
}

static json_t *run_cases(nh_options *options, nh_worker_pool *pool, const nh_words *paths)
{
    const nh_console console = nh_console_for(options);
    const nh_console errors = nh_console_of(stderr);
    const int count = paths->count + options->texts.count;
    nh_suite suite = {.pool = pool,
                      .gate = &options->gate,
                      .questions = options->questions,
                      .wants_evidence = options->html != NULL};
    for (int i = 0; i < count; i++) {
        const json_t *record =
            i < paths->count
                ? nh_suite_run(&suite, paths->items[i], NULL)
                : nh_suite_run(&suite, "<text>", options->texts.items[i - paths->count]);
        json_t *backends = nh_worker_pool_record(pool, NULL);
        nh_terminal_case(&console, record, backends, count > 1);
        fflush(console.stream);
        nh_terminal_case_error(&errors, record);
        json_decref(backends);
    }
    json_t *record = nh_suite_finish(&suite);
    nh_terminal_suite(&console, record);
    return record;
}

static nh_exit run(nh_options *options)
{
    nh_words paths = {0};
    nh_worker_pool pool = {0};
    nh_error err;
    if (find_cases(&paths, options, &err) != NH_OK ||
        nh_worker_pool_init(&pool, options->backends.items, options->backends.count,
                            options->limits, &err) != NH_OK) {
        nh_worker_pool_clear(&pool);
        return nh_complain(&err);
    }
    json_t *record = run_cases(options, &pool, &paths);
    nh_worker_pool_clear(&pool);
    return nh_publish(options, NH_OF_RUN, record);
}

const nh_command nh_run_command = {
    "run",
    "CASE|DIR... | -e TEXT [-b BACKEND]... [--why ELEMENT]...",
    "Runs cases on the reference and on backends, and explains what went wrong.",
    (const char *const[]){"backend", "eval", "why", "json", "html", "junit", "known", "fail-on",
                          "timeout", "max-memory", NULL},
    run,
};
