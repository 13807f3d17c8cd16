#include "cli/destinations.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/paths.h"
#include "fuzz/campaign/merge.h"
#include "fuzz/campaign/store.h"

static nh_status step_into(nh_path *real, const char *name, nh_error *err)
{
    nh_path joined;
    if (strcmp(name, ".") == 0)
        return NH_OK;
    if (strcmp(name, "..") == 0)
        return nh_path_parent(real, real->text, err);
    NH_TRY(nh_path_format(&joined, err, "%s/%s", real->text[1] ? real->text : "", name));
    if (!realpath(joined.text, real->text))
        *real = joined;
    return NH_OK;
}

/* What realpath would give if the missing folders were made. */
static nh_status resolve(nh_path *out, const char *path, nh_error *err)
{
    nh_path names;
    char *rest = NULL;
    NH_TRY(nh_path_format(&names, err, "%s", path));
    if (!realpath(*path == '/' ? "/" : ".", out->text))
        return nh_fail_file(err, "find", path);
    for (char *name = strtok_r(names.text, "/", &rest); name; name = strtok_r(NULL, "/", &rest))
        NH_TRY(step_into(out, name, err));
    return NH_OK;
}

/* Both are resolved. */
static bool leads_to(const nh_path *path, const nh_path *folder)
{
    const size_t length = strlen(path->text);
    return strncmp(path->text, folder->text, length) == 0 &&
           (folder->text[length] == '/' || folder->text[length] == '\0');
}

/* Resolved; both are empty without --out. */
typedef struct {
    nh_path top;
    nh_path own; /* a shard's, or else the same */
} campaign_folders;

static nh_status find_campaign(campaign_folders *out, const nh_options *options, nh_error *err)
{
    out->top.text[0] = out->own.text[0] = '\0';
    if (!options->out)
        return NH_OK;
    NH_TRY(resolve(&out->top, options->out, err));
    return nh_shard_folder(&out->own, out->top.text, nh_shard_name(options->settings).text, err);
}

static nh_status refuse(const char *path, int cause, nh_error *err)
{
    errno = cause;
    return nh_fail_file(err, "write", path);
}

nh_status nh_destination_check(const char *path, const nh_options *options, nh_error *err)
{
    struct stat existing;
    campaign_folders campaign;
    nh_path file;
    nh_path folder;
    NH_TRY(find_campaign(&campaign, options, err));
    NH_TRY(resolve(&file, path, err));
    NH_TRY(nh_path_parent(&folder, file.text, err));
    const bool is_new_campaign =
        strcmp(folder.text, campaign.top.text) == 0 || strcmp(folder.text, campaign.own.text) == 0;
    if (nh_store_keeps(folder.text, strrchr(file.text, '/') + 1, is_new_campaign))
        return nh_fail(err, NH_BAD_VALUE, "cannot write %s: a campaign keeps its results there",
                       path);
    if (nh_path_is_folder(path) || path[strlen(path) - 1] == '/' || leads_to(&file, &campaign.own))
        return refuse(path, EISDIR, err);
    if (lstat(path, &existing) == 0 && !S_ISREG(existing.st_mode))
        return NH_OK; /* it is written directly, whatever its folder allows */
    if (access(folder.text, F_OK) == 0 && !nh_path_is_folder(folder.text))
        return refuse(path, ENOTDIR, err);
    if (access(folder.text, W_OK | X_OK) == 0 || leads_to(&folder, &campaign.own))
        return NH_OK;
    return nh_fail_file(err, "write", path);
}

/* As resolve, and through links to a file that is not there yet. */
static bool resolve_target(nh_path *out, const char *path)
{
    enum { MOST_LINKS = 40 };
    nh_error ignored;
    bool is_resolved = resolve(out, path, &ignored) == NH_OK;
    for (int links = 0; is_resolved && links < MOST_LINKS; links++) {
        nh_path target = {""};
        nh_path joined;
        if (readlink(out->text, target.text, sizeof target.text - 1) < 0)
            break;
        is_resolved =
            nh_path_format(&joined, &ignored, "%s/../%s", out->text, target.text) == NH_OK &&
            resolve(out, *target.text == '/' ? target.text : joined.text, &ignored) == NH_OK;
    }
    return is_resolved;
}

bool nh_destinations_are_one(const char *a, const char *b)
{
    struct stat file;
    nh_path first;
    nh_path second;
    return (stat(a, &file) != 0 || S_ISREG(file.st_mode)) && resolve_target(&first, a) &&
           resolve_target(&second, b) && strcmp(first.text, second.text) == 0;
}
