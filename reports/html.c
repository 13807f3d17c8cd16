#include "reports/html.h"

#include <stdlib.h>
#include <string.h>

#include "reports/markup.h"
#include "reports/phrases.h"

enum { MOST_EVENTS = 200, MOST_FINDINGS = 200 };

#define TEXT nh_json_string

static nh_label number(const json_t *record, const char *key)
{
    return nh_grouped(nh_json_integer(record, key));
}

static void put_header(FILE *page, const json_t *record, const char *headline, const char *detail)
{
    static const char *const outcomes[] = {"Passed", "Failed", "Bad input", "Not judged"};
    const int64_t exit = nh_json_integer(record, "exit");
    nh_put(page,
           "<header class=\"%s\"><p class=\"product\">nanhound %s</p>\n<h1>%s: "
           "%s</h1>\n<p>%s</p></header>\n",
           exit ? "bad" : "good", TEXT(record, "version"), outcomes[exit & 3], headline, detail);
}

static void put_backends(FILE *page, const json_t *record)
{
    nh_put(
        page,
        "<h2>Backends</h2>\n<div class=\"scroll\"><table><tr><th>Backend<th class=\"number\">Judged"
        "<th class=\"number\">Skipped<th>Version and hardware<th>Contract\n");
    NH_JSON_EACH(backend, record, "backends") {
        if (nh_json_is(backend, "name", "ref"))
            continue;
        nh_put(page, "<tr><td><code>%s</code>", TEXT(backend, "name"));
        if (nh_json_flag(backend, "available"))
            nh_put(page, "<td class=\"number\">%s<td class=\"number\">%s<td>%s<br>%s<td>%s\n",
                   number(backend, "judged").text, number(backend, "skipped").text,
                   TEXT(backend, "version"), TEXT(backend, "hardware"), TEXT(backend, "contract"));
        else
            nh_put(page, "<td colspan=\"4\">Unavailable: %s\n", TEXT(backend, "reason"));
    }
    nh_put(page, "</table></div>\n");
    NH_JSON_EACH(id, record, "known_unseen") {
        nh_put(page, "<p class=\"faint\">Known, but not seen this time: <code>%s</code></p>\n",
               json_string_value(id));
    }
}

/* Leaves the card open, for the caller to add where the finding came from. */
static void open_finding(FILE *page, const json_t *finding, const char *backend)
{
    const bool fails = nh_json_flag(finding, "fails");
    nh_put(
        page,
        "<details class=\"card\"%s><summary><span class=\"tag %s\">%s%s</span> <code>%s</code>: %s",
        fails ? " open" : "", fails ? "bad" : "doubtful",
        nh_json_flag(finding, "known") ? "known " : "", TEXT(finding, "verdict"), backend,
        TEXT(finding, "title"));
    nh_put(page,
           " <span class=\"faint\">%s</span></summary>\n<dl><dt>Call<dd><code>%s</code> by "
           "<code>%s</code>\n",
           TEXT(finding, "id"), TEXT(finding, "call"), TEXT(finding, "routine"));
    if (json_object_get(finding, "got"))
        nh_put(page,
               "<dt>Element<dd><code>%s%s%s</code> (%s in all)\n<dt>Backend<dd><code>%s</code>\n"
               "<dt>Reference<dd><code>%s</code>\n<dt>Allowed<dd><code>%s</code>\n",
               TEXT(finding, "element"), *TEXT(finding, "formula") ? " = " : "",
               TEXT(finding, "formula"), number(finding, "elements").text, TEXT(finding, "got"),
               TEXT(finding, "reference"), TEXT(finding, "allowed"));
    nh_put(page, "<dt>Why<dd>%s\n", TEXT(finding, "explanation"));
}

static void put_lead(FILE *page, const json_t *lead, const char *backend)
{
    nh_put(page, "<p class=\"lead\">%s%sLine %s: %s</p>\n<ul>\n", backend, *backend ? ". " : "",
           number(lead, "line").text, TEXT(lead, "title"));
    NH_JSON_EACH(link, lead, "chain") {
        nh_put(page, "<li>Line %s: %s\n", number(link, "line").text, TEXT(link, "sentence"));
    }
    if (*TEXT(lead, "reaches"))
        nh_put(page, "<li>It reaches the output <code>%s</code>\n", TEXT(lead, "reaches"));
    const json_t *remedy = json_object_get(lead, "remedy");
    if (remedy)
        nh_put(page, "<li><strong>Fix, %s:</strong> %s\n",
               nh_json_flag(remedy, "tried") ? "tried" : "not tried", TEXT(remedy, "text"));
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
        nh_put(page, "<tr><td class=\"number\">%s<td>%s<td>%s<td class=\"number\">%s<td>%s\n",
               number(event, "line").text, TEXT(event, "kind"), TEXT(event, "cause"),
               number(event, "count").text, TEXT(event, "sentence"));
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
        open_finding(page, finding, TEXT(run, "backend"));
        nh_put(page, "<dt>Line<dd>%s</dl></details>\n", number(finding, "line").text);
    }
    if (count > MOST_FINDINGS)
        nh_put(page, "<p>And %s more findings, which --json lists.</p>\n",
               nh_grouped(count - MOST_FINDINGS).text);
}

static void put_case(FILE *page, const json_t *record, bool is_alone)
{
    const json_t *reference = json_array_get(json_object_get(record, "runs"), 0);
    const json_t *lead = nh_lead_event(reference);
    const json_t *error = json_object_get(record, "error");
    const bool passed = nh_json_flag(record, "passed");
    int64_t marked = nh_json_integer(error, "line");
    nh_put(page,
           "<details class=\"card\"%s><summary><span class=\"tag %s\">%s</span> <code>%s</code> "
           "<span class=\"faint\">%s</span></summary>\n",
           is_alone || !passed ? " open" : "", passed ? "good" : "bad",
           passed  ? "passed"
           : error ? "error"
                   : "failed",
           TEXT(record, "path"), TEXT(lead, "title"));
    if (error)
        nh_put(page, "<pre class=\"problem\">%s</pre>\n", TEXT(error, "message"));
    NH_JSON_EACH(expectation, record, "expectations") {
        if (nh_json_is(expectation, "status", "passed"))
            continue;
        nh_put(page, "<p class=\"problem\">Line %s: expectation %s on <code>%s</code>: %s</p>\n",
               number(expectation, "line").text, TEXT(expectation, "status"),
               TEXT(expectation, "backend"), TEXT(expectation, "message"));
        marked = marked ? marked : nh_json_integer(expectation, "line");
    }
    NH_JSON_EACH(run, record, "runs") {
        put_run_findings(page, run, &marked);
        if (run == reference ? lead != NULL : nh_run_leads_elsewhere(run, reference))
            put_lead(page, nh_lead_event(run), run == reference ? "" : TEXT(run, "backend"));
    }
    nh_put_source(page, TEXT(record, "source"), marked ? marked : nh_json_integer(lead, "line"));
    NH_JSON_EACH(line, record, "printed") {
        nh_put(page, "<h3>Printed by line %s</h3><pre>%s</pre>\n", number(line, "line").text,
               TEXT(line, "text"));
    }
    put_events(page, reference, false);
    put_events(page, reference, true);
    NH_JSON_EACH(run, record, "runs") {
        if (run != reference)
            nh_put(page, "<p class=\"faint\"><code>%s</code>: %s</p>\n", TEXT(run, "backend"),
                   nh_run_phrase(run).text);
    }
    nh_put(page, "</details>\n");
}

static void put_suite(FILE *page, const json_t *suite)
{
    const bool is_alone = json_array_size(json_object_get(suite, "cases")) == 1;
    put_header(
        page, suite, nh_suite_phrase(suite).text,
        "A case passes if its expectations hold and no backend breaks its contract in a new way.");
    nh_put(page, "<h2>Cases</h2>\n");
    for (int passed = 0; passed < 2; passed++) {
        NH_JSON_EACH(record, suite, "cases") {
            if (nh_json_flag(record, "passed") == passed)
                put_case(page, record, is_alone);
        }
    }
    put_backends(page, suite);
}

nh_status nh_html_suite(const char *path, const json_t *suite, nh_error *err)
{
    return nh_put_page(path, nh_suite_phrase(suite).text, put_suite, suite, err);
}

static void put_campaign_finding(FILE *page, const json_t *campaign, const json_t *finding)
{
    char *command = nh_repro_command(campaign, finding);
    open_finding(page, finding, TEXT(finding, "backend"));
    nh_put(page, "<dt>Seen<dd>%s\n<dt>Replay<dd><code class=\"command\">%s</code></dl>\n",
           nh_counted(nh_json_integer(finding, "count"), "time").text, command ? command : "");
    nh_put_source(page, TEXT(finding, "repro"), nh_json_integer(finding, "line"));
    nh_put(page, "</details>\n");
    free(command);
}

static bool same_cause(const json_t *a, const json_t *b)
{
    return nh_json_is(a, "kind", TEXT(b, "kind")) && nh_json_is(a, "cause", TEXT(b, "cause"));
}

/* All the origins with the cause of `first`, which is the most frequent of them. */
static void put_cause(FILE *page, const json_t *campaign, const json_t *first)
{
    int64_t total = 0;
    NH_JSON_EACH(origin, campaign, "origins") {
        total += same_cause(origin, first) ? nh_json_integer(origin, "count") : 0;
    }
    nh_put(page,
           "<details class=\"card\"><summary><span class=\"tag\">%s</span> %s <span "
           "class=\"faint\">%s, most often "
           "in %s</span></summary>\n<div class=\"scroll\"><table><tr><th>Op<th>Dtype<th>Backend<th "
           "class=\"number\">Steps<th>A small case\n",
           TEXT(first, "kind"), TEXT(first, "cause"), nh_counted(total, "step").text,
           TEXT(first, "op"));
    NH_JSON_EACH(origin, campaign, "origins") {
        if (same_cause(origin, first))
            nh_put(page,
                   "<tr><td>%s<td>%s<td><code>%s</code><td class=\"number\">%s<td><pre>%s</pre>\n",
                   TEXT(origin, "op"), TEXT(origin, "dtype"), TEXT(origin, "backend"),
                   number(origin, "count").text, TEXT(origin, "case"));
    }
    nh_put(page, "</table></div></details>\n");
}

static void put_origins(FILE *page, const json_t *campaign)
{
    static const char *const kinds[] = {"nan", "inf", "zero"};
    nh_put(page, "<h2>Where NaNs, Infs and zeros first appeared</h2>\n<p class=\"faint\">The "
                 "fuzzer makes these on purpose. "
                 "They are no fault of a backend, unless the cause says so.</p>\n");
    for (int i = 0; i < NH_COUNT(kinds); i++) {
        json_t *shown = json_object();
        NH_JSON_EACH(origin, campaign, "origins") {
            if (nh_json_is(origin, "kind", kinds[i]) &&
                !json_object_get(shown, TEXT(origin, "cause"))) {
                json_object_set_new(shown, TEXT(origin, "cause"), json_true());
                put_cause(page, campaign, origin);
            }
        }
        json_decref(shown);
    }
}

static void put_coverage(FILE *page, const json_t *backend)
{
    const char *op = NULL;
    json_t *dtypes = NULL;
    nh_put(page,
           "<details class=\"card\"><summary>Steps judged on <code>%s</code>, by op and "
           "result</summary><dl>\n",
           TEXT(backend, "name"));
    json_object_foreach(json_object_get(backend, "ops"), op, dtypes) {
        const char *dtype = NULL;
        const char *separator = "";
        json_t *count = NULL;
        nh_put(page, "<dt>%s<dd>", op);
        json_object_foreach(dtypes, dtype, count) {
            nh_put(page, "%s%s&nbsp;%s", separator, dtype,
                   nh_grouped(json_integer_value(count)).text);
            separator = "; ";
        }
    }
    nh_put(page, "</dl></details>\n");
}

static nh_label campaign_headline(const json_t *campaign)
{
    const nh_label findings = nh_findings_phrase(json_object_get(campaign, "findings"));
    return *findings.text ? findings : (nh_label){"no findings"};
}

static void put_campaign(FILE *page, const json_t *campaign)
{
    put_header(page, campaign, campaign_headline(campaign).text, nh_campaign_phrase(campaign).text);
    NH_JSON_EACH(warning, campaign, "warnings") {
        nh_put(page, "<p class=\"problem\">%s</p>\n", json_string_value(warning));
    }
    nh_put(page, "<h2>Findings</h2>\n<p class=\"faint\">A violation is a result that no "
                 "implementation within the backend's "
                 "contract could give. A divergence is legal, and worth knowing.</p>\n");
    for (int fails = 1; fails >= 0; fails--) {
        NH_JSON_EACH(finding, campaign, "findings") {
            if (nh_json_flag(finding, "fails") == fails)
                put_campaign_finding(page, campaign, finding);
        }
    }
    const char *id = NULL;
    json_t *count = NULL;
    json_object_foreach(json_object_get(campaign, "unconfirmed"), id, count) {
        nh_put(page,
               "<p class=\"problem\"><code>%s</code> showed %s, and did not replay in a fresh "
               "process.</p>\n",
               id, nh_counted(json_integer_value(count), "time").text);
    }
    put_origins(page, campaign);
    put_backends(page, campaign);
    NH_JSON_EACH(backend, campaign, "backends") {
        if (json_object_get(backend, "ops"))
            put_coverage(page, backend);
    }
}

nh_status nh_html_campaign(const char *path, const json_t *campaign, nh_error *err)
{
    return nh_put_page(path, campaign_headline(campaign).text, put_campaign, campaign, err);
}
