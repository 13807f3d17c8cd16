/* From the operands of a command to the files that they mean. */
#ifndef NH_CLI_PATHS_H
#define NH_CLI_PATHS_H

#include "cli/options.h"

typedef struct {
    const char *noun;           /* as in "there is no NOUN in FOLDER" */
    const char *const *endings; /* of the files' names, in any case; NULL ends them */
} nh_file_kind;

extern const nh_file_kind nh_case_files, nh_tensor_files;

/* "-" is standard input. */
const char *nh_path_of_operand(const char *operand);

bool nh_path_is_of_kind(const char *path, const nh_file_kind *kind);
bool nh_path_is_folder(const char *path);

/* Whether a pattern of --ignore matches the path, or its end from any folder on. */
bool nh_path_is_ignored(const char *path, const nh_options *options);

/* Adds a file as it is, and for a folder the files of that kind under it: in order of name, with
 * numbers by their value, and without hidden or ignored ones. A folder or a link in it that cannot
 * be read is listed too, and so reported in its turn. The folder's other files go to `others`. */
nh_status nh_paths_add(nh_words *paths, nh_words *others, const char *operand,
                       const nh_file_kind *kind, nh_options *options, nh_error *err);

#endif
