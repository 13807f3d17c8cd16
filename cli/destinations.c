#include "cli/destinations.h"

#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/paths.h"
#include "lib/base/file.h"

/* The real path as far as it exists, and the first name that does not, with a slash after each. */
static nh_status resolve(nh_path *out, const char *path, nh_error *err)
{
    nh_path existing;
    nh_path missing = {""};
    nh_path real;
    NH_TRY(nh_path_format(&existing, err, "%s", path));
    while (!realpath(existing.text, real.text)) {
        if (strcmp(existing.text, missing.text) == 0)
            return nh_fail_file(err, "find", path);
        missing = existing;
        NH_TRY(nh_path_parent(&existing, missing.text, err));
    }
    if (!*missing.text)
        return nh_path_format(out, err, "%s/", real.text);
    return nh_path_format(out, err, "%s/%s/", real.text, basename(missing.text));
}

static bool may_come_with(const char *folder, const char *campaign)
{
    nh_path wanted;
    nh_path made;
    nh_error ignored;
    return campaign && resolve(&wanted, folder, &ignored) == NH_OK &&
           resolve(&made, campaign, &ignored) == NH_OK &&
           strncmp(wanted.text, made.text, strlen(made.text)) == 0;
}

nh_status nh_destination_check(const char *path, const char *campaign, nh_error *err)
{
    struct stat existing;
    nh_path parent;
    nh_path folder;
    if (!path || strcmp(path, "-") == 0)
        return NH_OK;
    if (nh_path_is_folder(path)) {
        errno = EISDIR;
        return nh_fail_file(err, "write", path);
    }
    if (lstat(path, &existing) == 0 && !S_ISREG(existing.st_mode))
        return NH_OK; /* it is written directly, whatever its folder allows */
    NH_TRY(nh_path_parent(&parent, path, err));
    NH_TRY(nh_path_format(&folder, err, "%s/", parent.text)); /* which names only a folder */
    if (access(folder.text, W_OK | X_OK) == 0)
        return NH_OK;
    const bool is_missing = errno == ENOENT;
    nh_error_from_errno(err, "write", path);
    return is_missing && may_come_with(folder.text, campaign) ? NH_OK : NH_BAD_FILE;
}
