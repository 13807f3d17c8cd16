/* What the terminal says in the same way of a run and of a campaign. */
#ifndef NH_REPORTS_TERMINAL_PARTS_H
#define NH_REPORTS_TERMINAL_PARTS_H

#include "reports/console.h"

nh_tone nh_finding_tone(const json_t *finding);

/* "known violation" */
nh_label nh_finding_label(const json_t *finding);

void nh_say_evidence(const nh_console *console, const json_t *finding);
void nh_say_known_line(const nh_console *console, const json_t *finding);

/* Backends that were asked for and did nothing, and known findings that did not show. */
void nh_say_absences(const nh_console *console, const json_t *record, bool with_unavailable);

/* An event with its chain and its remedy. `record` has the `path` and the `source`. */
void nh_say_lead(const nh_console *console, const json_t *record, const json_t *lead,
                 const char *label);

/* terminal_search.c */
void nh_say_inputs(const nh_console *console, const json_t *finding);
void nh_say_searched_events(const nh_console *console, const json_t *campaign);
void nh_say_nearest(const nh_console *console, const json_t *campaign);

#endif
