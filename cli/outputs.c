#include "cli/outputs.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "cli/destinations.h"
#include "cli/paths.h"
#include "lib/base/file.h"
#include "lib/files/catalog.h"

static const nh_file_kind known_files = {".known file", (const char *const[]){".known", NULL},
                                         NULL};

/* What the name's ending promises, or NULL if that is no kind of input. */
static const char *kind_by_name(const char *path)
{
    if (nh_path_is_of_kind(path, &nh_case_files))
        return "a case file";
    if (nh_path_is_of_kind(path, &known_files))
        return "a file of known findings";
    if (nh_path_is_of_kind(path, &nh_tensor_files) || nh_path_is_of_kind(path, &nh_foreign_files))
        return "a tensor file";
    return NULL;
}

/* A case may load tensors from a file of any name. One with more of them than there is room to
 * list is spared too. */
static bool holds_tensors(const char *path)
{
    nh_arena arena = {.cap = NH_DEFAULT_MEMORY_CAP};
    nh_catalog catalog;
    nh_error ignored;
    const nh_status status = nh_catalog_open(&catalog, path, &arena, &ignored);
    nh_catalog_clear(&catalog);
    nh_arena_clear(&arena);
    return status == NH_OK || status == NH_NO_MEMORY;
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

/* What writing to `path` would destroy, or NULL. A device or a pipe has nothing to lose. */
static const char *kind_of_input(const char *path, const nh_options *options)
{
    struct stat file;
    nh_path target;
    if (kind_by_name(path) || stat(path, &file) != 0 || !S_ISREG(file.st_mode))
        return kind_by_name(path);
    if (realpath(path, target.text) && kind_by_name(target.text))
        return kind_by_name(target.text);
    if (holds_tensors(path))
        return "a tensor file";
    return is_read(&file, options) ? "one of this command's inputs" : NULL;
}

static nh_status check_output(const char *option, const char *path, const nh_options *options,
                              nh_error *err)
{
    const char *kind = path && strcmp(path, "-") != 0 ? kind_of_input(path, options) : NULL;
    if (kind)
        return nh_fail(err, NH_BAD_VALUE,
                       "--%s takes the file to write, and %s names %s; for standard output, use "
                       "--%s -",
                       option, path, kind, option);
    return nh_destination_check(path, options, err);
}

nh_status nh_outputs_check(const nh_options *options, nh_error *err)
{
    NH_TRY(check_output("json", options->json, options, err));
    NH_TRY(check_output("junit", options->junit, options, err));
    return check_output(options->output ? "output" : "html", options->html, options, err);
}

nh_status nh_output_check_not_read(const char *option, const char *path, const nh_options *options,
                                   nh_error *err)
{
    struct stat file;
    if (path && stat(path, &file) == 0 && S_ISREG(file.st_mode) &&
        (is_read(&file, options) || holds_tensors(path)))
        return nh_fail(
            err, NH_BAD_VALUE,
            "--%s would replace %s, which is a tensor file or one of this command's inputs", option,
            path);
    return nh_destination_check(path, options, err);
}
