#include <stdlib.h>

#include "reports/html.h"
#include "reports/markup.h"
#include "reports/phrases.h"
#include "reports/sections.h"

static void put_campaign_finding(FILE *page, const json_t *campaign, const json_t *finding)
{
    char *command = nh_repro_command(campaign, finding);
    nh_open_finding(page, finding, nh_json_string(finding, "backend"));
    if (json_object_get(finding, "c_file"))
        nh_put(page, "<dt>In plain C<dd><code>%s</code>\n", nh_json_string(finding, "c_file"));
    nh_put(page, "<dt>Seen<dd>%s\n<dt>Replay<dd><code class=\"command\">%s</code></dl>\n",
           nh_counted(nh_json_integer(finding, "count"), "time").text, command ? command : "");
    nh_put_source(page, nh_json_string(finding, "repro"), nh_json_integer(finding, "line"));
    nh_put(page, "</details>\n");
    free(command);
}

static bool same_cause(const json_t *a, const json_t *b)
{
    return nh_json_is(a, "kind", nh_json_string(b, "kind")) &&
           nh_json_is(a, "cause", nh_json_string(b, "cause"));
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
           "in %s, giving %s</span></summary>\n<div "
           "class=\"scroll\"><table><tr><th>Op<th>Dtype<th>Backend<th "
           "class=\"number\">Steps<th>A small case\n",
           nh_json_string(first, "kind"), nh_json_string(first, "cause"),
           nh_counted(total, "step").text, nh_json_string(first, "op"),
           nh_json_string(first, "dtype"));
    NH_JSON_EACH(origin, campaign, "origins") {
        if (same_cause(origin, first))
            nh_put(page,
                   "<tr><td>%s<td>%s<td><code>%s</code><td class=\"number\">%s<td><pre>%s</pre>\n",
                   nh_json_string(origin, "op"), nh_json_string(origin, "dtype"),
                   nh_json_string(origin, "backend"), nh_grouped_member(origin, "count").text,
                   nh_json_string(origin, "case"));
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
                !json_object_get(shown, nh_json_string(origin, "cause"))) {
                json_object_set_new(shown, nh_json_string(origin, "cause"), json_true());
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
           nh_json_string(backend, "name"));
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
    const nh_label uncalled = nh_list_phrase(json_object_get(backend, "never_called"));
    if (*uncalled.text)
        nh_put(page, "<dt>Never called<dd>%s\n", uncalled.text);
    nh_put(page, "</dl></details>\n");
}

static nh_label campaign_headline(const json_t *campaign)
{
    const nh_label findings = nh_findings_phrase(json_object_get(campaign, "findings"));
    return *findings.text ? findings : (nh_label){"no findings"};
}

static void put_campaign_header(FILE *page, const json_t *campaign)
{
    const char *separator = ", on ";
    nh_open_header(page, campaign, campaign_headline(campaign).text);
    nh_put(page, "<p>%s", nh_campaign_phrase(campaign).text);
    NH_JSON_EACH(backend, campaign, "backends") {
        if (nh_json_integer(backend, "judged") == 0)
            continue;
        nh_put(page, "%s<code>%s</code>", separator, nh_json_string(backend, "name"));
        separator = ", ";
    }
    nh_put(page, "</p>\n");
    if (json_object_get(campaign, "families"))
        nh_put(page, "<p>Programs by family: %s</p>\n", nh_families_phrase(campaign).text);
    if (*nh_mishaps_phrase(campaign).text)
        nh_put(page, "<p>%s</p>\n", nh_mishaps_phrase(campaign).text);
    nh_close_header(page, campaign);
}

static void put_settings(FILE *page, const json_t *campaign)
{
    const char *name = NULL;
    json_t *value = NULL;
    nh_put(page, "<h2>Settings of the latest start</h2>\n<dl><dt>engine<dd>%s\n",
           nh_json_string(campaign, "engine"));
    json_object_foreach(json_object_get(campaign, "settings"), name, value) {
        char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(6));
        nh_put(page, "<dt>%s<dd><code>%s</code>\n", name, text ? text : "");
        free(text);
    }
    nh_put(page, "</dl>\n");
}

static void put_sources(FILE *page, const json_t *campaign)
{
    nh_put(page, "<h2>Merged from</h2>\n<div class=\"scroll\"><table><tr><th>Directory<th>Work"
                 "<th>Backends\n");
    NH_JSON_EACH(source, campaign, "sources") {
        nh_put(page, "<tr><td><code>%s</code><td>%s<td>", nh_json_string(source, "folder"),
               nh_campaign_phrase(source).text);
        NH_JSON_EACH(backend, source, "backends") {
            nh_put(page, "<code>%s</code>: %s, %s<br>\n", nh_json_string(backend, "name"),
                   nh_json_string(backend, "version"), nh_json_string(backend, "hardware"));
        }
    }
    nh_put(page, "</table></div>\n");
}

static void put_campaign(FILE *page, const json_t *campaign)
{
    put_campaign_header(page, campaign);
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
    nh_put_backends(page, campaign);
    NH_JSON_EACH(backend, campaign, "backends") {
        if (json_object_get(backend, "ops"))
            put_coverage(page, backend);
    }
    if (json_array_size(json_object_get(campaign, "sources")) > 1)
        put_sources(page, campaign);
    else
        put_settings(page, campaign);
}

nh_status nh_html_campaign(const char *path, const json_t *campaign, nh_error *err)
{
    return nh_put_page(path, campaign_headline(campaign).text, put_campaign, campaign, err);
}
