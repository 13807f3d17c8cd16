/* The commands, and what they share. Only this folder prints for the user or decides to exit. */
#ifndef NH_CLI_COMMANDS_H
#define NH_CLI_COMMANDS_H

#include "cli/options.h"
#include "reports/console.h"
#include "reports/report.h"

extern const nh_command nh_run_command, nh_fuzz_command, nh_reduce_command, nh_report_command,
    nh_check_command, nh_verify_command, nh_scan_command, nh_diff_command, nh_backends_command;

/* Says what went wrong, on standard error. */
nh_exit nh_complain(const nh_error *err);

/* Standard output, unless a file is being written there. */
nh_console nh_console_for(const nh_options *options);

/* Writes the files that the options ask for, and under GitHub Actions the annotations. Frees the
 * record, and returns its exit status. */
nh_exit nh_publish(const nh_options *options, nh_report_kind kind, json_t *record);

/* The same for a report with more parts. Its record and its arguments are filled in. */
nh_exit nh_publish_report(const nh_options *options, nh_report report, json_t *record);

/* Whether a page, a JUnit file or annotations will be made. */
bool nh_wants_entries(const nh_options *options);

#endif
