/* Result records for the terminal: the answer first, in a compiler's manner. */
#ifndef NH_REPORTS_TERMINAL_H
#define NH_REPORTS_TERMINAL_H

#include "reports/console.h"

/* One case of a run. Among many, one that passes its expectations gets a line and no more, but for
 * its findings. `backends` are those of the run so far. */
void nh_terminal_case(const nh_console *console, const json_t *record, const json_t *backends,
                      bool is_one_of_many);

/* Why a case could not be run, if it could not. */
void nh_terminal_case_error(const nh_console *console, const json_t *record);

/* The answer of `nanhound check`. */
void nh_terminal_check(const nh_console *console, const json_t *suite);

/* What follows the cases. */
void nh_terminal_suite(const nh_console *console, const json_t *suite);

void nh_terminal_campaign(const nh_console *console, const json_t *campaign);

/* Where a campaign has left its results. */
void nh_terminal_campaign_files(const nh_console *console, const json_t *campaign);

/* All but the reduced case itself. */
void nh_terminal_reduction(const nh_console *console, const json_t *record, bool offers_c);

void nh_terminal_backends(const nh_console *console, const json_t *backends);

#endif
