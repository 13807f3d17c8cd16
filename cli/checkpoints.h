/* The tensor files that an operand means, and what else of a checkpoint its folder holds or lacks.
 */
#ifndef NH_CLI_CHECKPOINTS_H
#define NH_CLI_CHECKPOINTS_H

#include "cli/options.h"

/* As nh_paths_add. `unread` gets the arrays `not_read`, `unchecked` and `missing` of a survey's
 * record. */
nh_status nh_checkpoint_add(nh_words *paths, json_t *unread, const char *operand,
                            nh_options *options, nh_error *err);

#endif
