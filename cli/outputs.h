/* What an output may replace. A forgotten file name, as in `run --json *.case`, makes the next
 * argument the output, and that must not cost the user a file. */
#ifndef NH_CLI_OUTPUTS_H
#define NH_CLI_OUTPUTS_H

#include "cli/options.h"

/* Refuses an output that cannot be written, that another of this command's would replace, or that
 * would itself replace anything but an empty file or an earlier output of its own kind. */
nh_status nh_outputs_check(const nh_options *options, nh_error *err);

#endif
