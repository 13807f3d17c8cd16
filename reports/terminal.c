#include "reports/terminal.h"

#include <string.h>

#include "reports/phrases.h"
#include "reports/terminal_parts.h"
#include "reports/why.h"

enum { MOST_OTHER_EVENTS = 5, MOST_FINDINGS = 20, MOST_EXPECTATIONS = 50 };

static nh_diagnostic diagnostic_in(const json_t *record, const json_t *place, nh_tone tone,
                                   const char *label, const char *message)
{
    return (nh_diagnostic){nh_json_string(record, "path"),
                           nh_json_string(record, "source"),
                           place,
                           tone,
                           label,
                           message,
                           NULL};
}

static bool is_of_whole_tensor(const json_t *event)
{
    return nh_json_is(event, "kind", "broadcast") || nh_json_is(event, "cause", "times-zero") ||
           (nh_json_is(event, "kind", "zero") && nh_json_is(event, "cause", "empty"));
}

static void say_event_line(const nh_console *console, const char *prefix, const json_t *event)
{
    const int64_t more = nh_json_integer(event, "count") - 1;
    nh_say(console, NH_PLAIN, "  %sline %d: %s", prefix, (int)nh_json_integer(event, "line"),
           nh_json_string(event, "sentence"));
    if (more > 0 && !is_of_whole_tensor(event))
        nh_say(console, NH_PLAIN, " (and %s like it)", nh_grouped(more).text);
    nh_say(console, NH_PLAIN, "\n");
}

void nh_say_lead(const nh_console *console, const json_t *record, const json_t *lead,
                 const char *label)
{
    nh_diagnostic diagnostic =
        diagnostic_in(record, lead, NH_DOUBTFUL, label, nh_json_string(lead, "title"));
    diagnostic.note = nh_json_string(lead, "census");
    nh_say_diagnostic(console, &diagnostic);
    NH_JSON_EACH(link, lead, "chain") {
        say_event_line(console, "", link);
    }
    NH_JSON_EACH(link, lead, "background") {
        say_event_line(console, "", link);
    }
    const char *output = nh_json_string(lead, "reaches");
    if (*output && strncmp(nh_json_string(lead, "sentence"), output, strlen(output)) != 0 &&
        !nh_json_is(lead, "cause", "times-zero") && !nh_json_is(lead, "cause", "empty"))
        nh_say(console, NH_PLAIN, "  it reaches the output %s\n", output);
    const json_t *remedy = json_object_get(lead, "remedy");
    if (remedy) {
        nh_say(console, NH_GOOD,
               "  fix, %s:", nh_json_flag(remedy, "tried") ? "tried" : "not tried");
        nh_say(console, NH_PLAIN, " %s\n", nh_json_string(remedy, "text"));
        NH_JSON_EACH(edit, remedy, "edits") {
            nh_say(console, NH_PLAIN, "    %s%s\n", nh_edit_phrase(edit).text,
                   nh_json_string(edit, "code"));
        }
    }
}

static bool reads_alike(const json_t *a, const json_t *b)
{
    return nh_json_integer(a, "line") == nh_json_integer(b, "line") &&
           nh_json_is(a, "sentence", nh_json_string(b, "sentence"));
}

static bool is_told(const json_t *event, const json_t *lead)
{
    NH_JSON_EACH(link, lead, "chain") {
        if (nh_same_event(event, link) || reads_alike(event, link))
            return true;
    }
    return event == lead || nh_json_is(event, "sentence", nh_json_string(lead, "sentence"));
}

static bool has_lead_in_any_run(const json_t *record)
{
    NH_JSON_EACH(run, record, "runs") {
        if (nh_lead_event(run))
            return true;
    }
    return false;
}

static void say_events(const nh_console *console, const json_t *record, const json_t *run)
{
    const json_t *lead = nh_lead_event(run);
    if (lead)
        nh_say_lead(console, record, lead, "");
    const json_t *last = NULL;
    int64_t others = 0;
    int64_t harmless = 0;
    NH_JSON_EACH(event, run, "events") {
        if (nh_json_flag(event, "harmless"))
            harmless += 1 + nh_json_integer(event, "unlisted");
        else if (!is_told(event, lead) && !reads_alike(event, last) && others++ < MOST_OTHER_EVENTS)
            say_event_line(console, "also, ", event);
        last = event;
        others += nh_json_flag(event, "harmless") ? 0 : nh_json_integer(event, "unlisted");
    }
    if (others > MOST_OTHER_EVENTS)
        nh_say(console, NH_PLAIN, "  and %s; --json and --html list them\n",
               nh_counted(others - MOST_OTHER_EVENTS, "more event").text);
    const nh_label rest = nh_counted(harmless, "harmless event");
    if (!lead)
        nh_say(console, NH_PLAIN, "%s: clean%s%s%s\n", nh_json_string(record, "path"),
               has_lead_in_any_run(record) ? " on the reference" : "", harmless ? ", with " : "",
               harmless ? rest.text : "");
    else if (harmless > 0)
        nh_say(console, NH_PLAIN, "  and %s\n", rest.text);
}

/* The harmful events that a backend brought about itself, beside a lead that is told already. A
 * violation has its finding instead. */
static void say_backend_events(const nh_console *console, const json_t *run)
{
    const nh_label prefix = nh_label_format("also, on %.200s, ", nh_json_string(run, "backend"));
    int count = 0;
    NH_JSON_EACH(event, run, "events") {
        if (nh_json_flag(event, "backend_only") && !nh_json_flag(event, "harmless") &&
            !nh_json_is(event, "cause", "backend") && !nh_json_is(event, "op", "recorded") &&
            count < MOST_OTHER_EVENTS && !is_told(event, nh_lead_event(run))) {
            say_event_line(console, prefix.text, event);
            count++;
        }
    }
}

nh_tone nh_finding_tone(const json_t *finding)
{
    return nh_json_flag(finding, "fails") ? NH_BAD : NH_DOUBTFUL;
}

nh_label nh_finding_label(const json_t *finding)
{
    return nh_label_format("%s%s", nh_json_flag(finding, "known") ? "known " : "",
                           nh_json_string(finding, "verdict"));
}

void nh_say_evidence(const nh_console *console, const json_t *finding)
{
    const char *formula = nh_json_string(finding, "formula");
    const int64_t more = nh_json_integer(finding, "elements") - 1;
    if (json_object_get(finding, "got")) {
        nh_say(console, NH_PLAIN, "  %s%s%s is %s", nh_json_string(finding, "element"),
               *formula ? " = " : "", formula, nh_json_string(finding, "got"));
        if (more > 0)
            nh_say(console, NH_PLAIN, " (and %s%s like it)",
                   nh_json_flag(finding, "elements_estimated") ? "about " : "",
                   nh_grouped(more).text);
        nh_say(console, NH_PLAIN, "; the reference has %s, and the contract allows %s\n",
               nh_json_string(finding, "reference"), nh_json_string(finding, "allowed"));
    }
    if (json_object_get(finding, "usual"))
        nh_say(console, NH_PLAIN, "  in practice it gives %s\n", nh_json_string(finding, "usual"));
    if (json_object_get(finding, "size"))
        nh_say(console, NH_PLAIN, "  the error is %s\n", nh_json_string(finding, "size"));
    if (json_object_get(finding, "pattern"))
        nh_say(console, NH_PLAIN, "  affected: %s\n", nh_json_string(finding, "pattern"));
    nh_say_lines(console, 2, nh_json_string(finding, "explanation"));
    if (nh_json_flag(finding, "never_conclusive") && nh_json_flag(finding, "fails"))
        nh_say(console, NH_PLAIN, "  no call of this kernel showed it to be right\n");
    if (json_object_get(finding, "library_call"))
        nh_say(console, NH_PLAIN, "  the call: %s\n", nh_json_string(finding, "library_call"));
}

/* The line stands alone, to be copied whole. */
void nh_say_known_line(const nh_console *console, const json_t *finding)
{
    if (!nh_json_flag(finding, "fails") || !json_object_get(finding, "known_line"))
        return;
    nh_say(console, NH_FAINT, "  %s:\n",
           nh_json_flag(finding, "listed")
               ? "the known file has its ID, but in no line that excuses this; this line would"
               : "its line for a known file");
    nh_say(console, NH_FAINT, "    %s\n", nh_json_string(finding, "known_line"));
}

static void say_findings(const nh_console *console, const json_t *record, const json_t *run,
                         bool failing)
{
    int64_t count = 0;
    NH_JSON_EACH(finding, run, "findings") {
        if (nh_json_flag(finding, "fails") != failing || count++ >= MOST_FINDINGS)
            continue;
        const nh_label label = nh_label_format("%s on %.180s", nh_finding_label(finding).text,
                                               nh_json_string(run, "backend"));
        const char *routine = nh_json_string(finding, "routine");
        const nh_label note = nh_label_format("%s%s%s", nh_json_string(finding, "call"),
                                              *routine ? " by " : "", routine);
        nh_diagnostic diagnostic = diagnostic_in(record, finding, nh_finding_tone(finding),
                                                 label.text, nh_json_string(finding, "title"));
        diagnostic.note = note.text;
        nh_say_diagnostic(console, &diagnostic);
        nh_say_evidence(console, finding);
        nh_say(console, NH_FAINT, "  finding %s\n", nh_json_string(finding, "id"));
        nh_say_known_line(console, finding);
    }
    if (count > MOST_FINDINGS)
        nh_say(console, NH_PLAIN, "and %s; --json and --html list them\n",
               nh_counted(count - MOST_FINDINGS, "more finding").text);
}

static void say_refusals(const nh_console *console, const json_t *record, const json_t *run)
{
    NH_JSON_EACH(refusal, run, "refusals") {
        const int64_t count = nh_json_integer(refusal, "count");
        nh_say(console, NH_PLAIN, "%s:%d: %s skipped on %s: %s%s\n", nh_json_string(record, "path"),
               (int)nh_json_integer(refusal, "line"), nh_json_string(refusal, "op"),
               nh_json_string(run, "backend"), nh_json_string(refusal, "reason"),
               count > 1 ? nh_label_format(" (%s)", nh_counted(count, "step").text).text : "");
    }
}

static void say_expectations(const nh_console *console, const json_t *record)
{
    int64_t failed = 0;
    NH_JSON_EACH(expectation, record, "expectations") {
        const char *backend = nh_json_string(expectation, "backend");
        if (nh_json_is(expectation, "status", "skipped"))
            nh_say(console, NH_PLAIN, "%s:%d: expectation skipped: %s %s\n",
                   nh_json_string(record, "path"), (int)nh_json_integer(expectation, "line"),
                   backend, nh_json_string(expectation, "message"));
        if (!nh_json_is(expectation, "status", "failed") || failed++ >= MOST_EXPECTATIONS)
            continue;
        const nh_diagnostic diagnostic =
            diagnostic_in(record, expectation, NH_BAD, "expectation failed",
                          nh_json_string(expectation, "message"));
        nh_say_diagnostic(console, &diagnostic);
    }
    if (failed > MOST_EXPECTATIONS)
        nh_say(console, NH_PLAIN, "and %s; --json lists them\n",
               nh_counted(failed - MOST_EXPECTATIONS, "more failed expectation").text);
}

static const json_t *run_of(const json_t *record, const json_t *backend)
{
    NH_JSON_EACH(run, record, "runs") {
        if (nh_json_is(run, "backend", nh_json_string(backend, "name")))
            return run;
    }
    return NULL;
}

/* A reason's later lines give detail, such as a caret under a wrong declaration. */
static int first_line_length(const char *reason)
{
    return (int)strcspn(reason, "\n");
}

static void say_later_lines(const nh_console *console, const char *reason)
{
    const char *rest = reason + first_line_length(reason);
    nh_say_lines(console, 2, rest + (*rest == '\n'));
}

static void say_tallies(const nh_console *console, const json_t *record, const json_t *backends,
                        bool with_unavailable)
{
    const char *separator = "";
    for (size_t i = 1; i < json_array_size(backends); i++) {
        const json_t *backend = json_array_get(backends, i);
        const json_t *run = run_of(record, backend);
        const char *reason = nh_json_string(backend, "reason");
        if (run)
            nh_say(console, NH_PLAIN, "%s%s: %s", separator, nh_json_string(backend, "name"),
                   nh_run_phrase(run).text);
        else if (with_unavailable && !nh_json_flag(backend, "available"))
            nh_say(console, NH_PLAIN, "%s%s: unavailable (%.*s)", separator,
                   nh_json_string(backend, "name"), first_line_length(reason), reason);
        else
            continue;
        separator = "    ";
    }
    if (*separator || !with_unavailable)
        nh_say(console, NH_PLAIN, "\n");
}

static void say_gate_hit(const nh_console *console, const json_t *record)
{
    const char *kind = NULL;
    const json_t *run = nh_gate_hit(&kind, record);
    if (!run)
        return;
    nh_say(console, NH_BAD, "failed:");
    nh_say(console, NH_PLAIN, " --fail-on %s, on %s\n", kind, nh_json_string(run, "backend"));
}

void nh_terminal_case(const nh_console *console, const json_t *record, const json_t *backends,
                      bool is_one_of_many)
{
    const json_t *reference = json_array_get(json_object_get(record, "runs"), 0);
    if (!reference)
        return;
    const bool passed = nh_json_flag(record, "passed");
    const bool is_brief =
        is_one_of_many && passed && json_array_size(json_object_get(record, "expectations")) > 0;
    NH_JSON_EACH(line, record, "printed") {
        nh_say_lines(console, 0, nh_json_string(line, "text"));
    }
    nh_say_answers(console, record);
    say_expectations(console, record);
    NH_JSON_EACH(run, record, "runs") {
        say_findings(console, record, run, true);
    }
    if (!is_brief && nh_lead_event(reference))
        say_events(console, record, reference);
    NH_JSON_EACH(run, record, "runs") {
        say_findings(console, record, run, false);
        say_refusals(console, record, run);
        if (!is_brief && nh_run_leads_elsewhere(run, reference))
            nh_say_lead(console, record, nh_lead_event(run),
                        nh_label_format("on %.200s", nh_json_string(run, "backend")).text);
        if (!is_brief)
            say_backend_events(console, run);
    }
    /* That nothing went wrong on the reference is no answer, so it follows whatever was found. */
    if (!is_one_of_many && passed && !nh_lead_event(reference))
        say_events(console, record, reference);
    say_gate_hit(console, record);
    if (is_one_of_many) {
        nh_say(console, passed ? NH_GOOD : NH_BAD, "%s", passed ? "ok    " : "FAILED");
        nh_say(console, NH_PLAIN, " %s%s", nh_json_string(record, "path"),
               json_array_size(json_object_get(record, "runs")) > 1 ? "    " : "");
    }
    say_tallies(console, record, backends, !is_one_of_many);
}

void nh_terminal_case_error(const nh_console *console, const json_t *record)
{
    const json_t *error = json_object_get(record, "error");
    const nh_diagnostic diagnostic =
        diagnostic_in(record, error, NH_BAD, "error", nh_json_string(error, "message"));
    if (error)
        nh_say_diagnostic(console, &diagnostic);
}

void nh_say_absences(const nh_console *console, const json_t *record, bool with_unavailable)
{
    NH_JSON_EACH(backend, record, "backends") {
        const char *name = nh_json_string(backend, "name");
        const char *reason = nh_json_string(backend, "reason");
        if (nh_json_flag(backend, "idle") && nh_json_integer(record, "exit") != 2) {
            nh_say(console, NH_BAD, "not judged:");
            nh_say(console, NH_PLAIN, " %s was asked for, and %s%s%.*s\n", name,
                   nh_json_flag(backend, "available") ? "judged no step" : "is unavailable",
                   *reason ? ": " : "", first_line_length(reason), reason);
            say_later_lines(console, reason);
        } else if (with_unavailable && *reason) {
            nh_say(console, NH_PLAIN, "%s: %s (%.*s)\n", name,
                   nh_json_flag(backend, "available") ? "idle" : "unavailable",
                   first_line_length(reason), reason);
            say_later_lines(console, reason);
        }
        const char *kernel = NULL;
        json_t *why = NULL;
        json_object_foreach(json_object_get(backend, "never_judged"), kernel, why) {
            nh_say(console, NH_BAD, "not judged:");
            nh_say(console, NH_PLAIN, " %s of %s: %s\n", kernel, name, json_string_value(why));
        }
    }
    const char *separator = "known, but not seen this time: ";
    NH_JSON_EACH(id, record, "known_unseen") {
        nh_say(console, NH_PLAIN, "%s%s", separator, json_string_value(id));
        separator = ", ";
    }
    if (*separator == ',')
        nh_say(console, NH_PLAIN, "\n");
}

/* After one result has the wrong type, no other is judged. */
static void say_if_right(const nh_console *console, const json_t *run, const json_t *result)
{
    const int64_t not_finite = nh_json_integer(result, "not_finite");
    const json_t *own = NULL;
    NH_JSON_EACH(finding, run, "findings") {
        own = nh_json_is(finding, "name", nh_json_string(result, "name")) ? finding : own;
    }
    if (own ? !nh_json_is(own, "verdict", "divergence")
            : nh_json_integer(run, "judged") == 1 &&
                  json_array_size(json_object_get(run, "findings")) > 0)
        return;
    nh_say(console, NH_GOOD, "%s:", own ? "legal" : "ok");
    nh_say(console, NH_PLAIN, " %s is a right answer, in %s%s%s%s%s\n",
           nh_json_string(result, "name"),
           nh_counted(nh_json_integer(result, "elements"), "element").text, not_finite ? " (" : "",
           not_finite ? nh_grouped(not_finite).text : "", not_finite ? " NaN or Inf)" : "",
           nh_resolution_phrase(result).text);
}

void nh_terminal_check(const nh_console *console, const json_t *suite)
{
    const json_t *record = json_array_get(json_object_get(suite, "cases"), 0);
    const json_t *run = json_array_get(json_object_get(record, "runs"), 0);
    if (!run)
        return;
    say_findings(console, record, run, true);
    say_findings(console, record, run, false);
    say_if_right(console, run, json_object_get(record, "result"));
    NH_JSON_EACH(result, record, "other_results") {
        say_if_right(console, run, result);
    }
    nh_say(console, NH_FAINT, "contract: %s\n",
           nh_json_string(json_array_get(json_object_get(suite, "backends"), 0), "contract"));
    nh_say_absences(console, suite, false);
}

void nh_terminal_suite(const nh_console *console, const json_t *suite)
{
    const bool has_many = json_array_size(json_object_get(suite, "cases")) > 1;
    nh_say_absences(console, suite, has_many);
    if (has_many)
        nh_say(console, nh_json_integer(suite, "exit") ? NH_BAD : NH_GOOD, "%s\n",
               nh_suite_phrase(suite).text);
}

void nh_terminal_backends(const nh_console *console, const json_t *backends)
{
    for (size_t i = 0; i < json_array_size(backends); i++) {
        const json_t *backend = json_array_get(backends, i);
        nh_say(console, NH_STRONG, "%s: ", nh_json_string(backend, "name"));
        if (!nh_json_flag(backend, "available")) {
            nh_say(console, NH_DOUBTFUL, "unavailable");
            const char *reason = nh_json_string(backend, "reason");
            nh_say(console, NH_PLAIN, " (%.*s)\n", first_line_length(reason), reason);
            say_later_lines(console, reason);
            continue;
        }
        nh_say(console, NH_GOOD, "available\n");
        nh_say(console, NH_PLAIN, "  version:  %s\n", nh_json_string(backend, "version"));
        nh_say(console, NH_PLAIN, "  hardware: %s\n", nh_json_string(backend, "hardware"));
        nh_say(console, NH_PLAIN, "  contract: %s\n", nh_json_string(backend, "contract"));
        const char *variable = NULL;
        json_t *value = NULL;
        json_object_foreach(json_object_get(backend, "environment"), variable, value) {
            if (json_is_string(value))
                nh_say(console, NH_PLAIN, "  with:     %s=%s\n", variable,
                       json_string_value(value));
        }
    }
}
