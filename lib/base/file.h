/* Whole files and paths. */
#ifndef NH_BASE_FILE_H
#define NH_BASE_FILE_H

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>

#include "lib/base/arena.h"
#include "lib/base/text.h"

typedef struct {
    char text[PATH_MAX];
} nh_path;

nh_status nh_path_format(nh_path *out, nh_error *err, const char *format, ...) NH_PRINTF(3);

/* The folder that holds `path`: "." for a bare name. */
nh_status nh_path_parent(nh_path *out, const char *path, nh_error *err);

/* A program or module that is installed with the command, or built beside it. */
nh_status nh_path_of_helper(nh_path *out, const char *name, nh_error *err);

/* Fails with "cannot VERB PATH: " and errno's text. */
#define nh_fail_file(err, verb, path) (nh_error_from_errno(err, verb, path), NH_BAD_FILE)
void nh_error_from_errno(nh_error *err, const char *verb, const char *path);

/* Reads a file or pipe of at most `limit` bytes. A terminator follows the content. */
nh_status nh_file_read(nh_word *out, const char *path, size_t limit, nh_arena *arena,
                       nh_error *err);

/* As much of it as fits. Empty if the file cannot be read. */
nh_label nh_file_first_line(const char *path);

/* Creates a folder and any missing parents. */
nh_status nh_folder_create(const char *path, nh_error *err);

/* Succeeds if there is no such file, too. */
nh_status nh_file_remove(const char *path, nh_error *err);

/* A file that appears whole or not at all: written aside, then renamed over its path. A path
 * that is a link, a device or a pipe is written directly, and "-" is standard output. */
typedef struct {
    FILE *stream;
    nh_path path, aside; /* `aside` is empty when writing directly */
    bool is_unnamed;     /* until it is whole, so that a kill leaves no part of it */
} nh_output;

nh_status nh_output_open(nh_output *output, const char *path, nh_error *err);

/* Reports any write that failed since opening; the old file is then kept. */
nh_status nh_output_close(nh_output *output, nh_error *err);

/* The same if `writing` is NH_OK. Otherwise it keeps the old file, and passes that failure on. */
nh_status nh_output_finish(nh_output *output, nh_status writing, nh_error *err);

nh_status nh_file_write(const char *path, const char *text, nh_error *err);

/* Whether a name is that of a file which an output has written aside. */
bool nh_path_is_aside(const char *name);

/* Removes what killed processes left aside in a folder, of the names that start with `prefix`. No
 * one may be writing those. */
void nh_folder_sweep(const char *path, const char *prefix);

#endif
