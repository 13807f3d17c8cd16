/* Campaigns and reductions in the terminal. */
#include <stdlib.h>

#include "reports/phrases.h"
#include "reports/shell.h"
#include "reports/terminal.h"
#include "reports/terminal_parts.h"

enum { MOST_WARNINGS = 10 };

static void say_warnings(const nh_console *console, const json_t *campaign)
{
    int64_t count = 0;
    NH_JSON_EACH(warning, campaign, "warnings") {
        if (count++ >= MOST_WARNINGS)
            continue;
        nh_say(console, NH_DOUBTFUL, "warning:");
        nh_say(console, NH_PLAIN, " %s\n", json_string_value(warning));
    }
    if (count > MOST_WARNINGS)
        nh_say(console, NH_PLAIN, "and %s, in the report\n",
               nh_counted(count - MOST_WARNINGS, "more warning").text);
}

static void say_finding(const nh_console *console, const json_t *campaign, const json_t *finding)
{
    json_t *command = nh_repro_command(campaign, finding);
    nh_say(console, nh_finding_tone(finding), "%s on %s:", nh_finding_label(finding).text,
           nh_json_string(finding, "backend"));
    nh_say(console, NH_STRONG, " %s", nh_json_string(finding, "title"));
    nh_say(console, NH_PLAIN, " (%s)\n",
           nh_counted(nh_json_integer(finding, "count"), "time").text);
    if (nh_json_flag(finding, "fails"))
        nh_say_evidence(console, finding);
    nh_say_inputs(console, finding);
    if (json_object_get(finding, "interval"))
        nh_say(console, NH_PLAIN, "  it %s\n", nh_recurrence_phrase(finding).text);
    if (json_object_get(finding, "seen_file"))
        nh_say(console, NH_PLAIN, "  its operands and result: %s\n",
               nh_json_string(finding, "seen_file"));
    const char *twin = NULL;
    json_t *routine = NULL;
    json_object_foreach(json_object_get(finding, "twins"), twin, routine) {
        nh_say(console, NH_PLAIN, "  in another dtype too: %s\n", twin);
    }
    nh_say(console, NH_FAINT, "  %s\n", json_string_value(command));
    if (nh_json_flag(finding, "fails") && json_object_get(finding, "c_file"))
        nh_say(console, NH_FAINT, "  in plain C: %s\n", nh_json_string(finding, "c_file"));
    nh_say_known_line(console, finding);
    json_decref(command);
}

static void say_findings(const nh_console *console, const json_t *campaign)
{
    NH_JSON_EACH(finding, campaign, "findings") {
        if (nh_json_flag(finding, "fixed")) {
            nh_say(console, NH_GOOD, "fixed:");
            nh_say(console, NH_PLAIN, " %s %s\n", nh_json_string(finding, "id"),
                   json_object_get(finding, "interval") ? nh_recurrence_phrase(finding).text
                                                        : "no longer replays");
        } else if (json_object_get(finding, "event")) {
            continue;
        } else if (nh_json_flag(finding, "fails") || nh_json_is(finding, "verdict", "violation") ||
                   nh_json_is(finding, "verdict", "suspect")) {
            say_finding(console, campaign, finding);
        }
    }
    const char *id = NULL;
    json_t *count = NULL;
    json_object_foreach(json_object_get(campaign, "unconfirmed"), id, count) {
        nh_say(console, NH_DOUBTFUL, "unconfirmed:");
        nh_say(console, NH_PLAIN, " %s showed %s, and did not replay in a fresh process\n", id,
               nh_counted(json_integer_value(count), "time").text);
    }
}

static int most_first(const void *a, const void *b)
{
    const json_int_t first = json_integer_value(json_object_iter_value(*(void *const *)a));
    const json_int_t second = json_integer_value(json_object_iter_value(*(void *const *)b));
    return (first < second) - (first > second);
}

/* The commonest reasons for which a backend skipped steps. */
static void say_refusals(const nh_console *console, const json_t *backend)
{
    enum { MOST_RANKED = 64, MOST_SAID = 5 };
    json_t *refusals = json_object_get(backend, "refusals");
    void *ranked[MOST_RANKED];
    int count = 0;
    for (void *it = json_object_iter(refusals); it && count < MOST_RANKED;
         it = json_object_iter_next(refusals, it))
        ranked[count++] = it;
    qsort(ranked, (size_t)count, sizeof *ranked, most_first);
    for (int i = 0; i < count && i < MOST_SAID; i++)
        nh_say(console, NH_PLAIN, "%s skipped on %s: %s\n",
               nh_counted(json_integer_value(json_object_iter_value(ranked[i])), "step").text,
               nh_json_string(backend, "name"), json_object_iter_key(ranked[i]));
    if (count > MOST_SAID)
        nh_say(console, NH_PLAIN, "  campaign.json has %s\n",
               nh_counted(count - MOST_SAID, "more reason").text);
}

/* What was tested, and what was not. */
static void say_reach(const nh_console *console, const json_t *campaign)
{
    if (nh_json_integer(campaign, "judged") > 0 && json_object_get(campaign, "families"))
        nh_say(console, NH_PLAIN, "programs by family: %s\n", nh_families_phrase(campaign).text);
    if (*nh_mishaps_phrase(campaign).text)
        nh_say(console, NH_PLAIN, "%s\n", nh_mishaps_phrase(campaign).text);
    NH_JSON_EACH(backend, campaign, "backends") {
        say_refusals(console, backend);
        const nh_label kinds = nh_list_phrase(json_object_get(backend, "never_called"));
        if (*kinds.text)
            nh_say(console, NH_PLAIN, "exported by %s, and never called: %s\n",
                   nh_json_string(backend, "name"), kinds.text);
    }
}

void nh_terminal_campaign(const nh_console *console, const json_t *campaign)
{
    const nh_label findings = nh_findings_phrase(json_object_get(campaign, "findings"));
    const int64_t unconfirmed = (int64_t)json_object_size(json_object_get(campaign, "unconfirmed"));
    say_warnings(console, campaign);
    nh_say_searched_events(console, campaign);
    say_findings(console, campaign);
    nh_say_absences(console, campaign, true);
    nh_say(console, nh_json_integer(campaign, "exit") ? NH_BAD : NH_GOOD, "%s: %s",
           nh_campaign_phrase(campaign).text,
           *findings.text ? findings.text : nh_nothing_phrase(campaign).text);
    if (unconfirmed > 0)
        nh_say(console, NH_DOUBTFUL, "; %s unconfirmed", nh_grouped(unconfirmed).text);
    nh_say(console, NH_PLAIN, "\n");
    if (json_object_get(campaign, "case") && nh_json_integer(campaign, "exit") != 1)
        nh_say_nearest(console, campaign);
    say_reach(console, campaign);
}

void nh_terminal_campaign_files(const nh_console *console, const json_t *campaign)
{
    const char *folder = nh_json_string(campaign, "folder");
    if (!json_object_get(campaign, "case"))
        nh_say(console, NH_PLAIN, "%s of NaN, Inf or zero: %s/origins.jsonl\n",
               nh_counted((int64_t)json_array_size(json_object_get(campaign, "origins")), "origin")
                   .text,
               folder);
    nh_say(console, NH_PLAIN, "report: %s/report.html\n", folder);
}

static nh_label size_phrase(const json_t *size)
{
    return nh_label_format("%s on %s", nh_counted(nh_json_integer(size, "steps"), "step").text,
                           nh_counted(nh_json_integer(size, "elements"), "element").text);
}

void nh_terminal_reduction(const nh_console *console, const json_t *record, bool offers_c)
{
    const json_t *finding = json_object_get(record, "finding");
    nh_terminal_case_error(console, record);
    nh_say_absences(console, record, false);
    if (json_object_get(record, "error"))
        return;
    if (finding) {
        nh_say(console, nh_finding_tone(finding), "%s on %s:", nh_finding_label(finding).text,
               nh_json_string(record, "backend"));
        nh_say(console, NH_STRONG, " %s", nh_json_string(finding, "title"));
        nh_say(console, NH_PLAIN, " (%s)\n", nh_json_string(finding, "id"));
        nh_say_evidence(console, finding);
    } else {
        nh_say(console, NH_STRONG, "%s\n",
               nh_json_string(json_object_get(record, "event"), "title"));
    }
    nh_say(console, NH_PLAIN, "reduced from %s to %s%s\n",
           size_phrase(json_object_get(record, "before")).text,
           size_phrase(json_object_get(record, "after")).text,
           nh_json_flag(record, "finished") ? "" : ", and cut short; more --time may give less");
    if (offers_c && json_object_get(finding, "c_program"))
        nh_say(console, NH_FAINT, "--repro-c FILE writes it as a stand-alone C program\n");
}
