/* What --json, --junit and --html may replace. A forgotten file name, as in `run --json *.case`,
 * makes the next argument the output, and that must not cost the user a file. */
#ifndef NH_CLI_OUTPUTS_H
#define NH_CLI_OUTPUTS_H

#include "cli/options.h"

/* Refuses an output that this command reads, that is of a kind that any command reads, or that
 * cannot be written. */
nh_status nh_outputs_check(const nh_options *options, nh_error *err);

/* The same for an output that is itself a case or a program, and may replace an earlier one. */
nh_status nh_output_check_not_read(const char *option, const char *path, const nh_options *options,
                                   nh_error *err);

#endif
