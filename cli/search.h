/* What `nanhound fuzz` does only when it is given a case. */
#ifndef NH_CLI_SEARCH_H
#define NH_CLI_SEARCH_H

#include "cli/options.h"
#include "fuzz/search/target.h"

/* Reads the case that the options name, or says why it cannot. */
bool nh_search_read(nh_target *target, const nh_options *options, nh_arena *arena);

/* Refuses the options that are about generated programs, and adds to the settings what is sought:
 * `kinds`, `verdicts`, and `tiny` if a zero that takes tiny inputs counts too. */
nh_status nh_search_settings(const nh_options *options, nh_error *err);

#endif
