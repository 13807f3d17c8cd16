/* Whether an output can be written, asked before the work whose results it is to hold. */
#ifndef NH_CLI_DESTINATIONS_H
#define NH_CLI_DESTINATIONS_H

#include "cli/options.h"

/* Refuses a `path` that cannot be written even once --out has been made, or that is a file in which
 * a campaign keeps its results. It creates nothing. `path` is not empty. */
nh_status nh_destination_check(const char *path, const nh_options *options, nh_error *err);

/* Whether both lead to one file that writing would replace, which need not be there yet. */
bool nh_destinations_are_one(const char *a, const char *b);

#endif
