/* The entries of `run` and `check`. */
#include <string.h>

#include "reports/entries/entries.h"
#include "reports/phrases.h"
#include "reports/shell.h"

enum { LONGEST_QUOTED_CASE = 4000 };

typedef struct {
    json_t *entries;
    const nh_report *report;
    json_t *record;
    int64_t number;
} telling;

static bool has_file(const json_t *record)
{
    const char *path = nh_json_string(record, "path");
    return !nh_json_is(record, "path", "<text>") && !nh_json_is(record, "path", "<formula>") &&
           strcmp(path, "/dev/stdin") != 0 && strncmp(path, "/dev/fd/", strlen("/dev/fd/")) != 0;
}

/* `verb` on this case and backend, with one more option unless that is NULL. */
static json_t *command_for(const telling *self, const char *verb, const char *backend,
                           const char *option, const char *value)
{
    const char *source = nh_json_string(self->record, "source");
    if (self->report->kind == NH_OF_CHECK)
        return nh_shell_command((const char *const *)self->report->arguments);
    if (!has_file(self->record))
        return strlen(source) > LONGEST_QUOTED_CASE
                   ? NULL
                   : nh_shell_command((const char *const[]){verb, "-e", source, "-b", backend,
                                                            option, value, NULL});
    json_t *path = nh_shell_path(nh_json_string(self->record, "path"));
    json_t *command = nh_shell_command(
        (const char *const[]){verb, json_string_value(path), "-b", backend, option, value, NULL});
    json_decref(path);
    return command;
}

/* `fail_on` is what the command must be told to fail on, or NULL. */
static void place_in_case(json_t *entry, const telling *self, const char *backend,
                          const char *fail_on)
{
    json_object_set(entry, "path", json_object_get(self->record, "path"));
    json_object_set(entry, "source", json_object_get(self->record, "source"));
    json_object_set_new(entry, "has_no_file", json_boolean(!has_file(self->record)));
    json_object_set_new(entry, "case", json_integer(self->number));
    json_object_set_new(entry, "command",
                        command_for(self, "run", backend, fail_on ? "--fail-on" : NULL, fail_on));
    if (fail_on && self->report->kind == NH_OF_RUN)
        nh_entry_set(entry, "fail_on", fail_on);
}

static void add_error(const telling *self, json_t *error)
{
    json_t *entry = nh_entry_add(
        self->entries, "error", "failing",
        nh_sentence("%s could not be run",
                    has_file(self->record) ? nh_json_string(self->record, "path") : "The case"));
    json_object_set(entry, "line", json_object_get(error, "line"));
    json_object_set(entry, "column", json_object_get(error, "column"));
    json_object_set(entry, "what", json_object_get(error, "message"));
    nh_entry_set(entry, "blame", "The input's or the setup's. No result was judged wrong by this.");
    place_in_case(entry, self, "ref", NULL);
}

static void add_expectations(const telling *self)
{
    json_t *failed = json_array();
    NH_JSON_EACH(expectation, self->record, "expectations") {
        if (nh_json_is(expectation, "status", "failed"))
            json_array_append(failed, expectation);
    }
    json_t *first = json_array_get(failed, 0);
    if (first) {
        const nh_word line =
            nh_source_line(nh_json_string(self->record, "source"), nh_json_integer(first, "line"));
        json_t *entry = nh_entry_add(self->entries, "expectation", "failing",
                                     nh_sentence("An expectation failed: %s",
                                                 nh_name_phrase(nh_word_label(line).text).text));
        static const char *const keys[] = {"line", "column", "backend"};
        for (int i = 0; i < NH_COUNT(keys); i++)
            json_object_set(entry, keys[i], json_object_get(first, keys[i]));
        json_object_set(entry, "what", json_object_get(first, "message"));
        json_object_set(entry, "expectations", failed);
        nh_entry_set(entry, "blame",
                     nh_json_is(first, "backend", "ref")
                         ? "The program's, or the expectation is out of date. No library ran it."
                         : "That backend does not do what the case expects of it.");
        place_in_case(entry, self, nh_json_string(first, "backend"), NULL);
    }
    json_decref(failed);
}

/* One for each ID, at its first step. */
static void add_findings(const telling *self, const json_t *run)
{
    const char *backend = nh_json_string(run, "backend");
    json_t *by_id = json_object();
    NH_JSON_EACH(finding, run, "findings") {
        const char *id = nh_json_string(finding, "id");
        json_t *entry = json_object_get(by_id, id);
        if (!entry) {
            const bool needs_fail_on =
                nh_json_flag(finding, "fails") && !nh_json_is(finding, "verdict", "violation");
            entry = nh_entry_add_finding(self->entries, finding, backend);
            place_in_case(entry, self, backend,
                          needs_fail_on ? nh_json_string(finding, "verdict") : NULL);
            if (has_file(self->record) && self->report->kind == NH_OF_RUN)
                json_object_set_new(entry, "reduce",
                                    command_for(self, "reduce", backend, "--finding", id));
            json_object_set(by_id, id, entry);
        }
        nh_json_add(entry, "steps", 1);
    }
    json_decref(by_id);
}

static json_t *first_failing_event(const json_t *run)
{
    NH_JSON_EACH(event, run, "events") {
        if (nh_json_flag(event, "fails"))
            return event;
    }
    return NULL;
}

static void add_event(const telling *self, json_t *run, json_t *event, bool fails)
{
    const char *backend = nh_json_string(run, "backend");
    json_t *entry = nh_entry_add_event(self->entries, event, backend, fails);
    place_in_case(entry, self, backend, fails ? nh_json_string(event, "kind") : NULL);
    json_object_set(entry, "run", run);
    json_object_set_new(
        entry, "is_expected",
        json_boolean(json_array_size(json_object_get(self->record, "expectations")) > 0));
    if (has_file(self->record) && nh_json_flag(event, "lead"))
        json_object_set_new(entry, "reduce", command_for(self, "reduce", backend, NULL, NULL));
}

/* A backend's lead is told only where it is not the reference's, or alone fails the case. */
static void add_events(const telling *self, json_t *run, const json_t *reference)
{
    json_t *lead = (json_t *)nh_lead_event(run);
    json_t *failing =
        run == reference || !first_failing_event(reference) ? first_failing_event(run) : NULL;
    const bool lead_fails = failing && nh_json_flag(lead, "fails");
    if (lead && (run == reference || lead_fails || nh_run_leads_elsewhere(run, reference)))
        add_event(self, run, lead, lead_fails);
    if (failing && !lead_fails)
        add_event(self, run, failing, true);
}

static void add_skips(const telling *self)
{
    const char *kind = NULL;
    const json_t *run = nh_gate_hit(&kind, self->record);
    if (!run || strcmp(kind, "skipped") != 0)
        return;
    const char *backend = nh_json_string(run, "backend");
    json_t *entry =
        nh_entry_add(self->entries, kind, "failing",
                     nh_sentence("%s skipped %s", backend,
                                 nh_counted(nh_json_integer(run, "skipped"), "step").text));
    nh_entry_set(entry, "backend", backend);
    place_in_case(entry, self, backend, kind);
}

/* A case that is run alone is worth a look even when nothing is wrong with it. */
static void add_clean(const telling *self, json_t *run)
{
    const json_t *result = json_object_get(self->record, "result");
    json_t *entry = nh_entry_add(
        self->entries, "clean", "note",
        result ? nh_sentence("%s is a right answer, in %s%s", nh_json_string(result, "name"),
                             nh_counted(nh_json_integer(result, "elements"), "element").text,
                             nh_resolution_phrase(result).text)
               : json_string("No NaN, Inf or lost value reaches an output"));
    json_object_set(entry, "evidence", json_object_get(run, "evidence"));
    json_object_set(entry, "run", run);
    place_in_case(entry, self, "ref", NULL);
    if (has_file(self->record)) /* it was clean on every backend, and not on the reference alone */
        json_object_set_new(entry, "command",
                            nh_shell_command((const char *const *)self->report->arguments));
    nh_entry_set(entry, "what",
                 result ? "Every element is within what rounding could give."
                        : "Every step that a backend ran is within what rounding could give.");
}

static void add_case(const telling *self, bool is_alone)
{
    const size_t before = json_array_size(self->entries);
    json_t *reference = json_array_get(json_object_get(self->record, "runs"), 0);
    if (json_object_get(self->record, "error"))
        add_error(self, json_object_get(self->record, "error"));
    add_expectations(self);
    NH_JSON_EACH(run, self->record, "runs") {
        add_findings(self, run);
        add_events(self, run, reference);
    }
    add_skips(self);
    if (is_alone && json_array_size(self->entries) == before)
        add_clean(self, reference);
}

void nh_entries_add_cases(json_t *entries, const nh_report *report)
{
    NH_JSON_EACH(record, report->record, "cases") {
        add_case(&(telling){entries, report, record, (int64_t)record_index},
                 json_array_size(record_array) == 1);
    }
}
