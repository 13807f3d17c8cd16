/* Entries: the things that a record has to tell, all in one form, worst first. The page, the JUnit
 * file and the annotations are each made from these.
 *
 *   label            a verdict, a kind of event, "error", "expectation", ...
 *   standing         "failing", "new", "known", "fixed" or "note"
 *   title, headline  what went wrong; the headline names the backend too
 *   what, blame      the values that show it, and whose fault it is
 *   explanation      of a finding's values
 *   root_line        where an event's chain starts, if that is another event
 *   path, source, line, column, command      where, and how to see it again
 *   backend, id, seen, case                  `case` is the number of a run's case
 *   finding, event, expectations             the record that it tells of
 *   tensor           an object with the start of its `name`
 *   test_name        of a tensor, the same whatever is the matter with it
 *   sides            the two dumps of a diff, in place of a path
 *   is_first_difference                      its tensor is where two dumps first part
 *   is_excerpt       it is one of the gravest of a scan or a diff, which may have more
 *   evidence         for the figures, if there is any */
#ifndef NH_REPORTS_ENTRIES_H
#define NH_REPORTS_ENTRIES_H

#include "reports/report.h"

/* An array. One of them is failing if the record's exit status is not 0. */
json_t *nh_entries_of(const nh_report *report);

static inline bool nh_entry_fails(const json_t *entry)
{
    return nh_json_is(entry, "standing", "failing");
}

/* Whether it tells that something could not be judged, and not that it was wrong. */
static inline bool nh_entry_is_error(const json_t *entry)
{
    return nh_json_is(entry, "label", "error");
}

/* The parts of nh_entries_of. Each adds to `entries`, and returns what it added. */
json_t *nh_entry_add(json_t *entries, const char *label, const char *standing, json_t *title);
json_t *nh_entry_add_finding(json_t *entries, json_t *finding, const char *backend);
json_t *nh_entry_add_event(json_t *entries, json_t *event, const char *backend, bool fails);

/* For what a survey's onlooker is shown. NULL if nothing is the matter with it. */
json_t *nh_entry_add_surveyed(json_t *entries, const json_t *record, const json_t *file,
                              const json_t *tensor);

void nh_entries_add_cases(json_t *entries, const nh_report *report);

/* Sets a member to a copy of `text`. */
void nh_entry_set(json_t *entry, const char *key, const char *text);

#endif
