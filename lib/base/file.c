#include "lib/base/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <libgen.h>
#include <stdarg.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "config.h"

nh_status nh_path_format(nh_path *out, nh_error *err, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const int length = vsnprintf(out->text, sizeof out->text, format, args);
    va_end(args);
    if (length < 0 || (size_t)length >= sizeof out->text)
        return nh_fail(err, NH_BAD_FILE, "the path %.80s... is too long", out->text);
    return NH_OK;
}

nh_status nh_path_parent(nh_path *out, const char *path, nh_error *err)
{
    nh_path copy;
    NH_TRY(nh_path_format(&copy, err, "%s", path));
    return nh_path_format(out, err, "%s", dirname(copy.text));
}

/* Found from the running program and never from a prefix, so that an installed tree can move. */
nh_status nh_path_of_helper(nh_path *out, const char *name, nh_error *err)
{
    nh_path self = {0};
    nh_path folder;
    if (readlink("/proc/self/exe", self.text, sizeof self.text - 1) < 0)
        return nh_fail_file(err, "read", "/proc/self/exe");
    NH_TRY(nh_path_parent(&folder, self.text, err));
    NH_TRY(nh_path_format(out, err, "%s/%s", folder.text, name));
    if (access(out->text, F_OK) == 0)
        return NH_OK;
    NH_TRY(nh_path_format(out, err, "%s/%s/%s", folder.text, NH_HELPERS_FROM_BINDIR, name));
    return access(out->text, F_OK) == 0 ? NH_OK : nh_fail_file(err, "find", out->text);
}

void nh_error_from_errno(nh_error *err, const char *verb, const char *path)
{
    nh_error_set(err, (nh_loc){0}, "cannot %s %s: %s", verb, path, strerror(errno));
}

static nh_status read_stream(nh_word *out, FILE *stream, const char *path, size_t limit,
                             nh_arena *arena, nh_error *err)
{
    char *text = NULL;
    size_t length = 0;
    for (size_t capacity = 4096; !feof(stream); capacity *= 4) {
        const size_t wanted = capacity <= limit ? capacity : limit + 1;
        char *larger = NULL;
        NH_TRY(NH_NEW(larger, (int64_t)wanted + 1, arena, err));
        text = text ? memcpy(larger, text, length) : larger;
        length += fread(text + length, 1, wanted - length, stream);
        if (ferror(stream))
            return nh_fail_file(err, "read", path);
        if (length > limit)
            return nh_fail(err, NH_TOO_LARGE, "%s is larger than the limit of %s", path,
                           nh_bytes_label((double)limit).text);
    }
    *out = (nh_word){text, length};
    return NH_OK;
}

nh_status nh_file_read(nh_word *out, const char *path, size_t limit, nh_arena *arena, nh_error *err)
{
    FILE *stream = fopen(path, "rbe");
    if (!stream)
        return nh_fail_file(err, "read", path);
    const nh_status status = read_stream(out, stream, path, limit, arena, err);
    fclose(stream);
    return status;
}

nh_label nh_file_first_line(const char *path)
{
    nh_label line = {""};
    FILE *stream = fopen(path, "re");
    if (!stream)
        return line;
    const bool is_read = fgets(line.text, sizeof line.text, stream) != NULL;
    fclose(stream);
    return is_read ? line : (nh_label){""};
}

nh_status nh_folder_create(const char *path, nh_error *err)
{
    nh_path partial;
    NH_TRY(nh_path_format(&partial, err, "%s/", path));
    for (char *slash = strchr(partial.text + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdir(partial.text, 0777) != 0 && errno != EEXIST)
            return nh_fail_file(err, "create the folder", partial.text);
        *slash = '/';
    }
    /* With its trailing slash, the path names only a folder. */
    return access(partial.text, F_OK) == 0 ? NH_OK : nh_fail_file(err, "use the folder", path);
}

nh_status nh_file_remove(const char *path, nh_error *err)
{
    return unlink(path) == 0 || errno == ENOENT ? NH_OK : nh_fail_file(err, "remove", path);
}

/* NULL where the file system has no unnamed files, as on NFS. */
static FILE *open_unnamed(const char *path)
{
    nh_path folder;
    nh_error ignored;
    if (nh_path_parent(&folder, path, &ignored) != NH_OK)
        return NULL;
    const int file = open(folder.text, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
    FILE *stream = file < 0 ? NULL : fdopen(file, "w");
    if (file >= 0 && !stream)
        close(file);
    return stream;
}

static bool give_name(FILE *stream, const char *path)
{
    unlink(path);
    return linkat(AT_FDCWD, nh_label_format("/proc/self/fd/%d", fileno(stream)).text, AT_FDCWD,
                  path, AT_SYMLINK_FOLLOW) == 0;
}

nh_status nh_output_open(nh_output *output, const char *path, nh_error *err)
{
    struct stat existing;
    output->aside.text[0] = '\0';
    output->is_unnamed = false;
    NH_TRY(nh_path_format(&output->path, err, "%s", path));
    if (strcmp(path, "-") == 0) {
        output->stream = stdout;
    } else if (lstat(path, &existing) == 0 && !S_ISREG(existing.st_mode)) {
        output->stream = fopen(path, "we");
    } else {
        NH_TRY(nh_path_format(&output->aside, err, "%s.%ld.tmp", path, (long)getpid()));
        output->stream = open_unnamed(path);
        output->is_unnamed = output->stream != NULL;
        if (!output->is_unnamed)
            output->stream = fopen(output->aside.text, "we");
    }
    return output->stream ? NH_OK : nh_fail_file(err, "write", path);
}

nh_status nh_output_close(nh_output *output, nh_error *err)
{
    const bool aside = output->aside.text[0] != '\0';
    bool whole = fflush(output->stream) == 0 && !ferror(output->stream);
    if (whole && output->is_unnamed)
        whole = give_name(output->stream, output->aside.text);
    if (output->stream != stdout)
        whole = fclose(output->stream) == 0 && whole;
    if (whole && (!aside || rename(output->aside.text, output->path.text) == 0))
        return NH_OK;
    nh_error_from_errno(err, "write", output->path.text);
    if (aside)
        unlink(output->aside.text);
    return NH_BAD_FILE;
}

nh_status nh_output_finish(nh_output *output, nh_status writing, nh_error *err)
{
    if (writing == NH_OK)
        return nh_output_close(output, err);
    if (output->stream != stdout)
        fclose(output->stream);
    if (output->aside.text[0] != '\0')
        unlink(output->aside.text);
    return writing;
}

nh_status nh_file_write(const char *path, const char *text, nh_error *err)
{
    nh_output output;
    NH_TRY(nh_output_open(&output, path, err));
    fputs(text, output.stream);
    return nh_output_close(&output, err);
}

bool nh_path_is_aside(const char *name)
{
    return fnmatch("*.[0-9]*.tmp", name, 0) == 0;
}

void nh_folder_sweep(const char *path, const char *prefix)
{
    DIR *folder = opendir(path);
    if (!folder)
        return;
    for (const struct dirent *entry = NULL; (entry = readdir(folder));) {
        if (nh_path_is_aside(entry->d_name) && strncmp(entry->d_name, prefix, strlen(prefix)) == 0)
            unlinkat(dirfd(folder), entry->d_name, 0);
    }
    closedir(folder);
}
