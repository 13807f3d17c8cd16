#include "cli/destinations.h"

#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/paths.h"
#include "fuzz/campaign/merge.h"
#include "fuzz/campaign/store.h"

/* What realpath would give if the missing folders were made. */
static nh_status resolve(nh_path *out, const char *path, nh_error *err)
{
    nh_path copy;
    nh_path parent;
    nh_path base;
    if (realpath(path, out->text))
        return NH_OK;
    NH_TRY(nh_path_parent(&parent, path, err));
    if (strcmp(parent.text, path) == 0)
        return nh_fail_file(err, "find", path);
    NH_TRY(resolve(&base, parent.text, err));
    NH_TRY(nh_path_format(&copy, err, "%s", path));
    const char *name = basename(copy.text);
    if (strcmp(name, "..") == 0)
        return nh_path_parent(out, base.text, err);
    if (strcmp(name, ".") == 0)
        return nh_path_format(out, err, "%s", base.text);
    return nh_path_format(out, err, "%s/%s", base.text[1] ? base.text : "", name);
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
    if (!path || strcmp(path, "-") == 0)
        return NH_OK;
    NH_TRY(find_campaign(&campaign, options, err));
    NH_TRY(resolve(&file, path, err));
    NH_TRY(nh_path_parent(&folder, file.text, err));
    const bool is_new_campaign =
        strcmp(folder.text, campaign.top.text) == 0 || strcmp(folder.text, campaign.own.text) == 0;
    if (nh_store_keeps(folder.text, strrchr(file.text, '/') + 1, is_new_campaign))
        return nh_fail(err, NH_BAD_VALUE, "cannot write %s: a campaign keeps its results there",
                       path);
    if (nh_path_is_folder(path) || leads_to(&file, &campaign.own))
        return refuse(path, EISDIR, err);
    if (lstat(path, &existing) == 0 && !S_ISREG(existing.st_mode))
        return NH_OK; /* it is written directly, whatever its folder allows */
    if (access(folder.text, F_OK) == 0 && !nh_path_is_folder(folder.text))
        return refuse(path, ENOTDIR, err);
    if (access(folder.text, W_OK | X_OK) == 0 || leads_to(&folder, &campaign.own))
        return NH_OK;
    return nh_fail_file(err, "write", path);
}
