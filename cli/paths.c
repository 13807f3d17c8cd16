#include "cli/paths.h"

#include <fnmatch.h>
#include <fts.h>
#include <strings.h>
#include <sys/stat.h>

const nh_file_kind nh_case_files = {".case file", (const char *const[]){".case", NULL}};

const nh_file_kind nh_tensor_files = {".npy, .npz or .safetensors file",
                                      (const char *const[]){".npy", ".npz", ".safetensors", NULL}};

const char *nh_path_of_operand(const char *operand)
{
    return strcmp(operand, "-") == 0 ? "/dev/stdin" : operand;
}

bool nh_path_is_of_kind(const char *path, const nh_file_kind *kind)
{
    const char *dot = strrchr(path, '.');
    for (const char *const *ending = kind->endings; dot && *ending; ending++) {
        if (strcasecmp(dot, *ending) == 0)
            return true;
    }
    return false;
}

bool nh_path_is_folder(const char *path)
{
    struct stat file;
    return stat(path, &file) == 0 && S_ISDIR(file.st_mode);
}

bool nh_path_is_ignored(const char *path, const nh_options *options)
{
    for (int i = 0; i < options->ignored.count; i++) {
        for (const char *at = path; *at; at++) {
            if ((at == path || at[-1] == '/') && fnmatch(options->ignored.items[i], at, 0) == 0)
                return true;
        }
    }
    return false;
}

static int by_name(const FTSENT **a, const FTSENT **b)
{
    return strverscmp((*a)->fts_name, (*b)->fts_name);
}

static nh_status add_path(nh_words *paths, const char *path, nh_arena *arena, nh_error *err)
{
    NH_TRY(NH_GROW(paths->items, paths->count, arena, err));
    paths->items[paths->count] = nh_arena_string(arena, path, strlen(path), err);
    return paths->items[paths->count++] ? NH_OK : NH_NO_MEMORY;
}

static nh_status add_folder(nh_words *paths, nh_words *others, const char *folder,
                            const nh_file_kind *kind, nh_options *options, nh_error *err)
{
    FTS *walk = fts_open((char *const[]){(char *)folder, NULL},
                         FTS_LOGICAL | FTS_NOCHDIR | FTS_NOSTAT, by_name);
    if (!walk)
        return nh_fail_file(err, "read", folder);
    const int paths_before = paths->count;
    nh_status status = NH_OK;
    for (FTSENT *entry = NULL; status == NH_OK && (entry = fts_read(walk));) {
        const bool is_wanted =
            entry->fts_info == FTS_DNR || nh_path_is_of_kind(entry->fts_name, kind);
        if (entry->fts_level > 0 &&
            (entry->fts_name[0] == '.' || nh_path_is_ignored(entry->fts_path, options)))
            fts_set(walk, entry, FTS_SKIP);
        else if (entry->fts_info != FTS_D && entry->fts_info != FTS_DP)
            status = add_path(is_wanted ? paths : others, entry->fts_path, &options->arena, err);
    }
    fts_close(walk);
    if (status != NH_OK || paths->count > paths_before)
        return status;
    return nh_fail(err, NH_BAD_FILE, "there is no %s in %s", kind->noun, folder);
}

nh_status nh_paths_add(nh_words *paths, nh_words *others, const char *operand,
                       const nh_file_kind *kind, nh_options *options, nh_error *err)
{
    if (nh_path_is_folder(operand))
        return add_folder(paths, others, operand, kind, options, err);
    return add_path(paths, nh_path_of_operand(operand), &options->arena, err);
}
