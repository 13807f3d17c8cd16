#include "cli/outputs.h"

#include <regex.h>
#include <sys/stat.h>

#include "cli/destinations.h"
#include "cli/paths.h"
#include "lib/base/file.h"

/* A page names its maker only after its styles. */
enum { HEAD_BYTES = 64 << 10 };

/* Every release has started its outputs in the same way. */
typedef struct {
    const char *noun;
    const char *start;  /* a regular expression */
    const char *edited; /* and one for what only a person adds, or NULL */
} output_kind;

static const output_kind record = {
    "JSON record",
    "^\\{\n  \"format\": [0-9]+,\n  (\"version\": \"[^\"]*\",\n  \"(exit|backends|path)\"|"
    "\"programs\": [0-9]+,\n  \"judged\"):",
    NULL};
static const output_kind page = {
    "report", "^<!doctype html>.*<nav aria-label=\"Sections\">[[:space:]]*<b>nanhound ", NULL};
static const output_kind junit = {
    "JUnit file", "^<\\?xml[^<]*<testsuites[^<]*<testsuite name=\"nanhound\\.", NULL};
/* Each name that is printed ends in its number, and the only comment is the first line. */
static const output_kind reduced_case = {
    "reduced case", "^# ((violation|suspect|inconclusive|divergence): [^\n]*|[a-z]+: [a-z-]+)\\.\n",
    "\n(.*#|[^a-z \n]|[a-z_]+[^a-z_0-9])"};
static const output_kind c_program = {
    "C program", "^/\\* [^\n]*(\n \\*[^\n]*)*\n \\* Found by nanhound in ", NULL};

typedef struct {
    const char *option, *path;
    const output_kind *kind;
} output;

static bool matches(const char *text, const char *pattern)
{
    regex_t compiled;
    if (regcomp(&compiled, pattern, REG_EXTENDED | REG_NOSUB) != 0)
        return false;
    const bool is_match = regexec(&compiled, text, 0, NULL, 0) == 0;
    regfree(&compiled);
    return is_match;
}

static bool is_earlier_output(const char *path, const output_kind *kind)
{
    char head[HEAD_BYTES];
    FILE *stream = fopen(path, "re");
    if (!stream)
        return false;
    head[fread(head, 1, sizeof head - 1, stream)] = '\0';
    fclose(stream);
    return matches(head, kind->start) && !(kind->edited && matches(head, kind->edited));
}

static bool is_file(const struct stat *file, const char *path)
{
    struct stat other;
    return stat(path, &other) == 0 && file->st_dev == other.st_dev && file->st_ino == other.st_ino;
}

static bool is_among(const struct stat *file, const nh_words *paths)
{
    for (int i = 0; i < paths->count; i++) {
        if (is_file(file, nh_path_of_operand(paths->items[i])))
            return true;
    }
    return false;
}

static bool is_a_backend(const struct stat *file, const nh_words *backends)
{
    for (int i = 0; i < backends->count; i++) {
        nh_spec spec;
        nh_error ignored;
        if (nh_spec_parse(&spec, backends->items[i], &ignored) == NH_OK &&
            is_file(file, spec.library.text))
            return true;
    }
    return false;
}

static bool is_read(const struct stat *file, const nh_options *options)
{
    return is_among(file, &options->operands) || is_among(file, &options->known) ||
           is_a_backend(file, &options->backends);
}

/* A device or a pipe has nothing to lose. */
static nh_status check_replacing(const output *it, const nh_options *options, nh_error *err)
{
    struct stat file;
    if (stat(it->path, &file) != 0 || !S_ISREG(file.st_mode))
        return NH_OK;
    const bool is_input = is_read(&file, options);
    if (!is_input && (file.st_size == 0 || is_earlier_output(it->path, it->kind)))
        return NH_OK;
    return nh_fail(
        err, NH_BAD_VALUE,
        "--%s takes the file to write, and would replace %s, which is %s%s; name another "
        "file, or - for standard output",
        it->option, it->path, is_input ? "one of this command's inputs" : "not an earlier ",
        is_input ? "" : it->kind->noun);
}

static bool is_standard_output(const output *it)
{
    return strcmp(it->path, "-") == 0;
}

/* A reduced case gives way there to any other output. */
static bool collide(const output *a, const output *b)
{
    if (!is_standard_output(a) && !is_standard_output(b))
        return nh_destinations_are_one(a->path, b->path);
    return is_standard_output(a) && is_standard_output(b) && a->kind != &reduced_case &&
           b->kind != &reduced_case;
}

nh_status nh_outputs_check(const nh_options *options, nh_error *err)
{
    const bool is_reduce = strcmp(options->arguments[0], "reduce") == 0;
    const output outputs[] = {{"json", options->json, &record},
                              {"html", options->html, &page},
                              {"junit", options->junit, &junit},
                              {"output", options->output, is_reduce ? &reduced_case : &page},
                              {"repro-c", options->repro_c, &c_program}};
    for (const output *it = outputs; it < outputs + NH_COUNT(outputs); it++) {
        if (it->path && !is_standard_output(it)) {
            NH_TRY(nh_destination_check(it->path, options, err));
            NH_TRY(check_replacing(it, options, err));
        }
        for (const output *other = outputs; it->path && other < it; other++) {
            if (other->path && collide(it, other))
                return nh_fail(err, NH_BAD_VALUE,
                               "--%s and --%s both name %s; give each its own file", other->option,
                               it->option, it->path);
        }
    }
    return NH_OK;
}
