/* Commands for a reader to copy. Whatever a word holds, a shell reads it back as that one word. */
#ifndef NH_REPORTS_SHELL_H
#define NH_REPORTS_SHELL_H

#include "lib/base/json.h"

/* "nanhound" and `words`, which end with NULL, as a string. */
json_t *nh_shell_command(const char *const *words);

/* The path, spelt so that it cannot be taken for an option. */
json_t *nh_shell_path(const char *path);

/* The path of the case of a campaign's finding, and the command that replays it. */
json_t *nh_repro_path(const json_t *campaign, const json_t *finding);
json_t *nh_repro_command(const json_t *campaign, const json_t *finding);

#endif
