/* nanhound run */
#include <fts.h>
#include <sys/stat.h>

#include "cli/commands.h"
#include "oracles/suite.h"
#include "reports/html.h"
#include "reports/terminal.h"

static int by_name(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

static nh_status add_path(nh_words *paths, const char *path, nh_arena *arena, nh_error *err)
{
    NH_TRY(NH_GROW(paths->items, paths->count, arena, err));
    paths->items[paths->count] = nh_arena_string(arena, path, strlen(path), err);
    return paths->items[paths->count++] ? NH_OK : NH_NO_MEMORY;
}

static bool is_case_name(const char *name)
{
    const char *ending = strrchr(name, '.');
    return ending && strcasecmp(ending, ".case") == 0;
}

/* A folder or a link that cannot be read is listed like a case, and so reported in its turn. */
static nh_status add_folder(nh_words *paths, const char *folder, nh_arena *arena, nh_error *err)
{
    FTS *walk = fts_open((char *const[]){(char *)folder, NULL}, FTS_LOGICAL | FTS_NOCHDIR, by_name);
    if (!walk)
        return nh_fail_file(err, "read", folder);
    const int before = paths->count;
    nh_status status = NH_OK;
    for (FTSENT *entry = NULL; status == NH_OK && (entry = fts_read(walk));) {
        const int type = entry->fts_info;
        if (entry->fts_level > 0 && entry->fts_name[0] == '.')
            fts_set(walk, entry, FTS_SKIP);
        else if (type == FTS_DNR ||
                 (type != FTS_D && type != FTS_DP && is_case_name(entry->fts_name)))
            status = add_path(paths, entry->fts_path, arena, err);
    }
    fts_close(walk);
    if (status == NH_OK && paths->count == before)
        return nh_fail(err, NH_BAD_FILE, "there is no .case file in %s", folder);
    return status;
}

static nh_status find_cases(nh_words *paths, nh_options *options, nh_error *err)
{
    for (int i = 0; i < options->operands.count; i++) {
        const char *path = options->operands.items[i];
        struct stat file;
        if (stat(path, &file) == 0 && S_ISDIR(file.st_mode))
            NH_TRY(add_folder(paths, path, &options->arena, err));
        else
            NH_TRY(add_path(paths, strcmp(path, "-") == 0 ? "/dev/stdin" : path, &options->arena,
                            err));
    }
    if (paths->count + options->texts.count == 0)
        return nh_fail(err, NH_BAD_VALUE, "run needs a case file, a folder of them, or -e TEXT");
    return NH_OK;
}

static json_t *run_cases(nh_options *options, nh_panel *panel, const nh_words *paths)
{
    const nh_console console = nh_console_for(options);
    const nh_console errors = nh_console_of(stderr);
    const int count = paths->count + options->texts.count;
    nh_suite suite = {.panel = panel, .gate = &options->gate};
    for (int i = 0; i < count; i++) {
        const json_t *record =
            i < paths->count
                ? nh_suite_run(&suite, paths->items[i], NULL)
                : nh_suite_run(&suite, "<text>", options->texts.items[i - paths->count]);
        json_t *backends = nh_panel_record(panel, NULL);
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
    nh_panel panel = {0};
    nh_error err;
    if (find_cases(&paths, options, &err) != NH_OK ||
        nh_panel_init(&panel, options->backends.items, options->backends.count, options->limits,
                      &err) != NH_OK) {
        nh_panel_clear(&panel);
        return nh_complain(&err);
    }
    json_t *record = run_cases(options, &panel, &paths);
    nh_panel_clear(&panel);
    nh_exit exit = (nh_exit)nh_json_integer(record, "exit");
    if (options->json && nh_json_save(options->json, record, &err) != NH_OK)
        exit = nh_complain(&err);
    if (options->html && nh_html_suite(options->html, record, &err) != NH_OK)
        exit = nh_complain(&err);
    json_decref(record);
    return exit;
}

const nh_command nh_run_command = {
    "run",
    "CASE|DIR... | -e TEXT [-b BACKEND]...",
    "Runs cases on the reference and on backends, and explains what went wrong.",
    (const char *const[]){"backend", "eval", "json", "html", "known", "fail-on", "timeout",
                          "max-memory", NULL},
    run,
};
