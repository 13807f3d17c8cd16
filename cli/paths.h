/* From the operands of a command to the files that they mean. */
#ifndef NH_CLI_PATHS_H
#define NH_CLI_PATHS_H

#include "cli/options.h"

typedef struct nh_file_kind {
    const char *noun;                      /* as in "there is no NOUN in FOLDER" */
    const char *const *endings;            /* of the files' names, in any case; NULL ends them */
    const struct nh_file_kind *unreadable; /* what a user may expect to be read too, or NULL */
} nh_file_kind;

extern const nh_file_kind nh_case_files, nh_tensor_files;
extern const nh_file_kind nh_foreign_files; /* tensors in formats that are not read */

/* "-" is standard input. */
const char *nh_path_of_operand(const char *operand);

bool nh_path_is_of_kind(const char *path, const nh_file_kind *kind);
bool nh_path_is_folder(const char *path);

/* Adds a file as it is, and for a folder the files of that kind under it: in order of name, with
 * numbers by their value, and without hidden ones. A folder or a link in it that cannot be read is
 * listed too, and so reported in its turn. Files of the kind's `unreadable` go to `not_read`. */
nh_status nh_paths_add(nh_words *paths, nh_words *not_read, const char *operand,
                       const nh_file_kind *kind, nh_arena *arena, nh_error *err);

#endif
