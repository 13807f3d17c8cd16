#include "reports/sections.h"

#include "reports/markup.h"
#include "reports/phrases.h"

void nh_open_header(FILE *page, const json_t *record, const char *headline)
{
    static const char *const outcomes[] = {"passed", "failed", "bad input", "not judged"};
    const int64_t exit = nh_json_integer(record, "exit");
    nh_put(
        page,
        "<header class=\"%s\"><p class=\"product\"><span class=\"tag\">%s</span> nanhound %s</p>\n"
        "<h1>%s</h1>\n",
        exit ? "bad" : "good", outcomes[exit & 3], nh_json_string(record, "version"), headline);
}

/* A backend that did nothing explains an outcome that no finding does. */
void nh_close_header(FILE *page, const json_t *record)
{
    NH_JSON_EACH(backend, record, "backends") {
        if (nh_json_flag(backend, "idle"))
            nh_put(page, "<p><code>%s</code> was asked for, and %s.</p>\n",
                   nh_json_string(backend, "name"),
                   nh_json_flag(backend, "available") ? "judged no step" : "is unavailable");
    }
    nh_put(page, "</header>\n");
}

void nh_put_backends(FILE *page, const json_t *record)
{
    nh_put(
        page,
        "<h2>Backends</h2>\n<div class=\"scroll\"><table><tr><th>Backend<th class=\"number\">Judged"
        "<th class=\"number\">Skipped<th>Version and hardware<th>Contract\n");
    NH_JSON_EACH(backend, record, "backends") {
        if (nh_json_is(backend, "name", "ref"))
            continue;
        nh_put(page, "<tr><td><code>%s</code>", nh_json_string(backend, "name"));
        if (nh_json_flag(backend, "available"))
            nh_put(page, "<td class=\"number\">%s<td class=\"number\">%s<td>%s<br>%s<td>%s\n",
                   nh_grouped_member(backend, "judged").text,
                   nh_grouped_member(backend, "skipped").text, nh_json_string(backend, "version"),
                   nh_json_string(backend, "hardware"), nh_json_string(backend, "contract"));
        else
            nh_put(page, "<td colspan=\"4\">Unavailable: %s\n", nh_json_string(backend, "reason"));
    }
    nh_put(page, "</table></div>\n");
    NH_JSON_EACH(id, record, "known_unseen") {
        nh_put(page, "<p class=\"faint\">Known, but not seen this time: <code>%s</code></p>\n",
               json_string_value(id));
    }
}

static void put_evidence(FILE *page, const json_t *finding)
{
    const int64_t more = nh_json_integer(finding, "elements") - 1;
    nh_put(page, "<dt>Element<dd><code>%s%s%s</code>", nh_json_string(finding, "element"),
           *nh_json_string(finding, "formula") ? " = " : "", nh_json_string(finding, "formula"));
    if (more > 0)
        nh_put(page, " (and %s like it)", nh_grouped(more).text);
    nh_put(page,
           "\n<dt>Backend gives<dd><code>%s</code>\n<dt>Reference gives<dd><code>%s</code>\n"
           "<dt>Contract allows<dd><code>%s</code>\n",
           nh_json_string(finding, "got"), nh_json_string(finding, "reference"),
           nh_json_string(finding, "allowed"));
    if (json_object_get(finding, "usual"))
        nh_put(page, "<dt>In practice<dd><code>%s</code>\n", nh_json_string(finding, "usual"));
    if (json_object_get(finding, "pattern"))
        nh_put(page, "<dt>Affected<dd>%s\n", nh_json_string(finding, "pattern"));
}

void nh_open_finding(FILE *page, const json_t *finding, const char *backend)
{
    const bool fails = nh_json_flag(finding, "fails");
    nh_put(
        page,
        "<details class=\"card\"%s><summary><span class=\"tag %s\">%s%s</span> <code>%s</code>: %s",
        fails ? " open" : "", fails ? "bad" : "doubtful",
        nh_json_flag(finding, "fixed")   ? "fixed "
        : nh_json_flag(finding, "known") ? "known "
                                         : "",
        nh_json_string(finding, "verdict"), backend, nh_json_string(finding, "title"));
    nh_put(page, "<span class=\"detail\">%s</span></summary>\n",
           nh_json_string(finding, "explanation"));
    nh_put(page, "<dl><dt>Call<dd><code>%s</code> by <code>%s</code>\n",
           nh_json_string(finding, "call"), nh_json_string(finding, "routine"));
    if (json_object_get(finding, "library_call"))
        nh_put(page, "<dt>Library call<dd><code>%s</code>\n",
               nh_json_string(finding, "library_call"));
    if (json_object_get(finding, "got"))
        put_evidence(page, finding);
    nh_put(page, "<dt>Finding ID<dd><code class=\"command\">%s</code>\n",
           nh_json_string(finding, "id"));
}
