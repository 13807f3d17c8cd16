#include "reports/html.h"
#include "reports/markup.h"
#include "reports/phrases.h"
#include "reports/sections.h"

enum { MOST_EVENTS = 200, MOST_FINDINGS = 200, MOST_EXPECTATIONS = 200 };

static void put_link(FILE *page, const json_t *link)
{
    nh_put(page, "<li>Line %s: %s\n", nh_grouped_member(link, "line").text,
           nh_json_string(link, "sentence"));
}

static void put_lead(FILE *page, const json_t *lead, const char *backend)
{
    nh_put(page, "<p class=\"lead\">%s%sLine %s: %s</p>\n<ul>\n", backend, *backend ? ". " : "",
           nh_grouped_member(lead, "line").text, nh_json_string(lead, "title"));
    NH_JSON_EACH(link, lead, "chain") {
        put_link(page, link);
    }
    NH_JSON_EACH(link, lead, "background") {
        put_link(page, link);
    }
    if (*nh_json_string(lead, "reaches"))
        nh_put(page, "<li>It reaches the output <code>%s</code>\n",
               nh_json_string(lead, "reaches"));
    const json_t *remedy = json_object_get(lead, "remedy");
    if (remedy)
        nh_put(page, "<li><strong>Fix, %s:</strong> %s\n",
               nh_json_flag(remedy, "tried") ? "tried" : "not tried",
               nh_json_string(remedy, "text"));
    NH_JSON_EACH(edit, remedy, "edits") {
        nh_put(page, "<br>%s<code>%s</code>\n", nh_edit_phrase(edit).text,
               nh_json_string(edit, "code"));
    }
    nh_put(page, "</ul>\n");
}

static void put_events(FILE *page, const json_t *run, bool harmless)
{
    int64_t count = 0;
    NH_JSON_EACH(event, run, "events") {
        if (nh_json_flag(event, "harmless") != harmless || count++ >= MOST_EVENTS)
            continue;
        if (count == 1)
            nh_put(page,
                   "<h3>%s</h3><div class=\"scroll\"><table><tr><th "
                   "class=\"number\">Line<th>Kind<th>Cause"
                   "<th class=\"number\">Elements<th>The first of them\n",
                   harmless ? "Harmless events" : "Events");
        nh_put(
            page,
            "<tr><td class=\"number\">%s<td>%s<td class=\"word\">%s<td class=\"number\">%s<td>%s\n",
            nh_grouped_member(event, "line").text, nh_json_string(event, "kind"),
            nh_json_string(event, "cause"), nh_grouped_member(event, "count").text,
            nh_json_string(event, "sentence"));
    }
    if (count > MOST_EVENTS)
        nh_put(page, "<tr><td colspan=\"5\">And %s more, which --json lists.\n",
               nh_grouped(count - MOST_EVENTS).text);
    if (count > 0)
        nh_put(page, "</table></div>\n");
}

static void put_run_findings(FILE *page, const json_t *run, int64_t *marked)
{
    int64_t count = 0;
    NH_JSON_EACH(finding, run, "findings") {
        if (!*marked && nh_json_flag(finding, "fails"))
            *marked = nh_json_integer(finding, "line");
        if (count++ >= MOST_FINDINGS)
            continue;
        nh_open_finding(page, finding, nh_json_string(run, "backend"));
        nh_put(page, "<dt>Line<dd>%s</dl></details>\n", nh_grouped_member(finding, "line").text);
    }
    if (count > MOST_FINDINGS)
        nh_put(page, "<p>And %s more findings, which --json lists.</p>\n",
               nh_grouped(count - MOST_FINDINGS).text);
}

static void put_expectations(FILE *page, const json_t *record, int64_t *marked)
{
    int64_t count = 0;
    NH_JSON_EACH(expectation, record, "expectations") {
        if (nh_json_is(expectation, "status", "passed") || count++ >= MOST_EXPECTATIONS)
            continue;
        nh_put(page, "<p class=\"problem\">Line %s: expectation %s on <code>%s</code>: %s</p>\n",
               nh_grouped_member(expectation, "line").text, nh_json_string(expectation, "status"),
               nh_json_string(expectation, "backend"), nh_json_string(expectation, "message"));
        *marked = *marked ? *marked : nh_json_integer(expectation, "line");
    }
    if (count > MOST_EXPECTATIONS)
        nh_put(page, "<p>And %s more expectations, which --json lists.</p>\n",
               nh_grouped(count - MOST_EXPECTATIONS).text);
}

static const json_t *reference_of(const json_t *record)
{
    return json_array_get(json_object_get(record, "runs"), 0);
}

/* The answer to "where did it first go wrong?". */
static const char *case_answer(const json_t *record)
{
    const json_t *lead = nh_lead_event(reference_of(record));
    if (json_object_get(record, "error"))
        return "the case could not be run";
    return lead ? nh_json_string(lead, "title") : "no harmful event in the reference run";
}

/* The summary shows findings too, since a case that passes is folded and may still have some. */
static void open_case(FILE *page, const json_t *record, bool is_alone)
{
    const bool passed = nh_json_flag(record, "passed");
    const char *failure = json_object_get(record, "error") ? "error" : "failed";
    nh_put(page,
           "<details class=\"card\"%s><summary><span class=\"tag %s\">%s</span> <code>%s</code>",
           is_alone || !passed ? " open" : "", passed ? "good" : "bad", passed ? "passed" : failure,
           nh_json_string(record, "path"));
    NH_JSON_EACH(run, record, "runs") {
        const nh_label findings = nh_findings_phrase(json_object_get(run, "findings"));
        if (*findings.text)
            nh_put(page, " <span class=\"found\">%s on %s</span>", findings.text,
                   nh_json_string(run, "backend"));
    }
    nh_put(page, "<span class=\"detail preview\">%s</span></summary>\n", case_answer(record));
    const char *kind = NULL;
    const json_t *hit = nh_gate_hit(&kind, record);
    if (hit)
        nh_put(page,
               "<p class=\"problem\">Failed by <code>--fail-on %s</code>, on <code>%s</code></p>\n",
               kind, nh_json_string(hit, "backend"));
}

static void put_case(FILE *page, const json_t *record, bool is_alone)
{
    const json_t *reference = reference_of(record);
    const json_t *lead = nh_lead_event(reference);
    const json_t *error = json_object_get(record, "error");
    int64_t marked = nh_json_integer(error, "line");
    open_case(page, record, is_alone);
    if (error)
        nh_put(page, "<pre class=\"problem\">%s</pre>\n", nh_json_string(error, "message"));
    put_expectations(page, record, &marked);
    NH_JSON_EACH(run, record, "runs") {
        put_run_findings(page, run, &marked);
        if (run == reference ? lead != NULL : nh_run_leads_elsewhere(run, reference))
            put_lead(page, nh_lead_event(run),
                     run == reference ? "" : nh_json_string(run, "backend"));
    }
    nh_put_source(page, nh_json_string(record, "source"),
                  marked ? marked : nh_json_integer(lead, "line"));
    NH_JSON_EACH(line, record, "printed") {
        nh_put(page, "<h3>Printed by line %s</h3><pre>%s</pre>\n",
               nh_grouped_member(line, "line").text, nh_json_string(line, "text"));
    }
    put_events(page, reference, false);
    put_events(page, reference, true);
    NH_JSON_EACH(run, record, "runs") {
        if (run != reference)
            nh_put(page, "<p class=\"faint\"><code>%s</code>: %s</p>\n",
                   nh_json_string(run, "backend"), nh_run_phrase(run).text);
    }
    nh_put(page, "</details>\n");
}

/* Whoever runs one case wants its answer, and whoever runs many wants the score. */
static nh_label suite_headline(const json_t *suite)
{
    const json_t *cases = json_object_get(suite, "cases");
    if (json_array_size(cases) != 1 || nh_json_integer(suite, "exit") != 0)
        return nh_suite_phrase(suite);
    return nh_label_format("%s", case_answer(json_array_get(cases, 0)));
}

static void put_suite(FILE *page, const json_t *suite)
{
    const bool is_alone = json_array_size(json_object_get(suite, "cases")) == 1;
    nh_open_header(page, suite, suite_headline(suite).text);
    nh_put(page,
           "<p>A case passes if its expectations hold and no backend breaks its contract in a "
           "new way. A NaN, Inf or zero alone does not fail it.</p>\n");
    nh_close_header(page, suite);
    nh_put(page, "<h2>%s</h2>\n", is_alone ? "Case" : "Cases");
    for (int passed = 0; passed < 2; passed++) {
        NH_JSON_EACH(record, suite, "cases") {
            if (nh_json_flag(record, "passed") == passed)
                put_case(page, record, is_alone);
        }
    }
    nh_put_backends(page, suite);
}

nh_status nh_html_suite(const char *path, const json_t *suite, nh_error *err)
{
    return nh_put_page(path, suite_headline(suite).text, put_suite, suite, err);
}
