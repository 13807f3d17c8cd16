/* Wording that the terminal and HTML reports share. Like them, it only reads result records. */
#ifndef NH_REPORTS_PHRASES_H
#define NH_REPORTS_PHRASES_H

#include "lib/base/json.h"

/* A line of a case, counted from 1; empty if there is none. */
nh_word nh_source_line(const char *source, int64_t line);

/* A user's name or path, fit for a table's cell: no tabs, and a very long one loses its middle. */
nh_label nh_name_phrase(const char *name);

/* "12,345" */
nh_label nh_grouped(int64_t count);
nh_label nh_grouped_member(const json_t *record, const char *key);

/* "12,345 steps" */
nh_label nh_counted(int64_t count, const char *noun);

/* "4 steps judged, all ok", "2 steps judged, 1 violation, 1 skipped" */
nh_label nh_run_phrase(const json_t *run);

/* For a campaign's finding that has not replayed. It follows the finding's name. */
nh_label nh_recurrence_phrase(const json_t *finding);

/* "2 violations (1 known), 3 divergences"; empty for none. */
nh_label nh_findings_phrase(const json_t *findings);

/* The run's lead event, or NULL. */
const json_t *nh_lead_event(const json_t *run);

/* Whether two records are of the same birth. */
bool nh_same_event(const json_t *a, const json_t *b);

/* The run whose events a reader should see beside the reference's: one with another lead. */
bool nh_run_leads_elsewhere(const json_t *run, const json_t *reference);

/* The first run of a case that failed only because of --fail-on, which would otherwise show no
 * reason, with the `kind` that it failed on; or NULL. */
const json_t *nh_gate_hit(const char **kind, const json_t *record);

/* "; an error of 0.2% would have shown"; empty for a result with no resolution. */
nh_label nh_resolution_phrase(const json_t *result);

/* "17 cases: 16 passed, 1 failed" */
nh_label nh_suite_phrase(const json_t *suite);

/* "52,000 programs and 120,000 steps judged in 5.0 s" */
nh_label nh_campaign_phrase(const json_t *campaign);

/* "no findings", or for a search "no nan, inf or zero found" */
nh_label nh_nothing_phrase(const json_t *campaign);

/* "0:01:05  1,200 programs, 3,400 steps judged: 1 violation" */
nh_label nh_progress_phrase(const json_t *campaign, const json_t *findings_by_id);

/* "dtypes 120; broadcasting 80; ..." */
nh_label nh_families_phrase(const json_t *campaign);

/* Restarts, and the calls and programs that were given up; empty if there were none. */
nh_label nh_mishaps_phrase(const json_t *campaign);

/* An array of strings, with commas between them. */
nh_label nh_list_phrase(const json_t *words);

/* Whether a backend's name is that of a model, which no report may pass off as a GPU. */
bool nh_is_model(const char *backend);

/* A string of any length, in which what is not UTF-8 is replaced. */
json_t *nh_sentence(const char *format, ...) NH_PRINTF(1);

/* Writes text so that it stays text in HTML or XML, inside an element or a quoted attribute. */
void nh_put_markup_text(FILE *stream, const char *text);

/* How many bytes at `text` are a control character, or one that turns the direction of text; 0 if
 * none. A report shows those as U+FFFD. */
size_t nh_control_length(const char *text, size_t available);

/* What stands before the code of a remedy's edit: "on line 4: " */
nh_label nh_edit_phrase(const json_t *edit);

#endif
