/* The records of scan and diff, for the terminal: the answer, then a table with a row for each
 * tensor. What could not be read goes to `errors`, last. */
#ifndef NH_REPORTS_SURVEY_H
#define NH_REPORTS_SURVEY_H

#include "reports/console.h"

void nh_terminal_scan(const nh_console *console, const nh_console *errors, const json_t *scan);
void nh_terminal_diff(const nh_console *console, const nh_console *errors, const json_t *diff);

#endif
