#include "reports/phrases.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

nh_word nh_source_line(const char *source, int64_t line)
{
    for (; line > 1 && *source; line--) {
        source += strcspn(source, "\n");
        source += *source == '\n';
    }
    return (nh_word){source, line == 1 ? strcspn(source, "\n") : 0};
}

/* The start of the UTF-8 character that `at` is in. */
static const char *character_start(const char *text, const char *at)
{
    while (at > text && ((unsigned char)*at & 0xC0) == 0x80)
        at--;
    return at;
}

nh_label nh_name_phrase(const char *name)
{
    enum { KEPT_AT_EACH_END = 80 };
    const size_t length = strlen(name);
    nh_label label = nh_label_format("%s", *name ? name : "\"\"");
    if (length > (size_t)2 * KEPT_AT_EACH_END + strlen("..."))
        label = nh_label_format("%.*s...%s",
                                (int)(character_start(name, name + KEPT_AT_EACH_END) - name), name,
                                character_start(name, name + length - KEPT_AT_EACH_END));
    for (char *at = label.text; (at = strchr(at, '\t'));)
        *at = ' ';
    return label;
}

nh_label nh_grouped(int64_t count)
{
    if (count < 1000)
        return nh_label_format("%" PRId64, count);
    return nh_label_format("%s,%03d", nh_grouped(count / 1000).text, (int)(count % 1000));
}

nh_label nh_grouped_member(const json_t *record, const char *key)
{
    return nh_grouped(nh_json_integer(record, key));
}

nh_label nh_counted(int64_t count, const char *noun)
{
    return nh_label_format("%s %s%s", nh_grouped(count).text, noun, count == 1 ? "" : "s");
}

static void append_verdict(nh_label *label, const json_t *findings, const char *verdict,
                           const char *plural)
{
    int64_t count = 0;
    int64_t known = 0;
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *finding = json_array_get(findings, i);
        count += nh_json_is(finding, "verdict", verdict) && !nh_json_flag(finding, "fixed");
        known += nh_json_is(finding, "verdict", verdict) && nh_json_flag(finding, "known");
    }
    if (count > 0)
        nh_label_append(label, "%s%s %s%s", *label->text ? ", " : "", nh_grouped(count).text,
                        verdict, count > 1 ? plural : "");
    if (known > 0)
        nh_label_append(label, " (%s known)",
                        known == count && count > 1 ? "all" : nh_grouped(known).text);
}

nh_label nh_findings_phrase(const json_t *findings)
{
    nh_label label = {""};
    append_verdict(&label, findings, "violation", "s");
    append_verdict(&label, findings, "suspect", "s");
    append_verdict(&label, findings, "inconclusive", "");
    append_verdict(&label, findings, "divergence", "s");
    int64_t fixed = 0;
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *finding = json_array_get(findings, i);
        fixed += nh_json_flag(finding, "fixed");
        if (json_object_get(finding, "event") && !nh_json_flag(finding, "fixed"))
            nh_label_append(&label, "%s%s%s", *label.text ? ", " : "",
                            nh_json_string(finding, "id"),
                            nh_json_flag(finding, "known") ? " (known)" : "");
    }
    if (fixed > 0)
        nh_label_append(&label, "%s%s fixed", *label.text ? ", " : "", nh_grouped(fixed).text);
    return label;
}

nh_label nh_recurrence_phrase(const json_t *finding)
{
    const nh_label interval = nh_counted(nh_json_integer(finding, "interval"), "call");
    const nh_label clean = nh_counted(nh_json_integer(finding, "clean_calls"), "call");
    if (nh_json_flag(finding, "fixed"))
        return nh_label_format("showed once in about %s, and has not in the last %s", interval.text,
                               clean.text);
    nh_label label = nh_label_format("has not replayed, and shows once in about %s", interval.text);
    if (nh_json_integer(finding, "clean_calls") > 0)
        nh_label_append(&label, "; it has not in the last %s, too few to call it fixed",
                        clean.text);
    return label;
}

nh_label nh_run_phrase(const json_t *run)
{
    const int64_t judged = nh_json_integer(run, "judged");
    const int64_t skipped = nh_json_integer(run, "skipped");
    const nh_label findings = nh_findings_phrase(json_object_get(run, "findings"));
    nh_label label = {""};
    if (judged > 0)
        label = nh_label_format("%s judged, %s", nh_counted(judged, "step").text,
                                *findings.text ? findings.text : "all ok");
    if (skipped > 0)
        nh_label_append(&label, "%s%s skipped", judged ? ", " : "", nh_grouped(skipped).text);
    return *label.text ? label : (nh_label){"no step to judge"};
}

const json_t *nh_lead_event(const json_t *run)
{
    NH_JSON_EACH(event, run, "events") {
        if (nh_json_flag(event, "lead"))
            return event;
    }
    return NULL;
}

nh_label nh_edit_phrase(const json_t *edit)
{
    const int line = (int)nh_json_integer(edit, "line");
    const char *name = nh_json_string(edit, "name");
    if (nh_json_is(edit, "action", "remove"))
        return nh_label_format("drop %.40s%sline %d", name, *name ? " from " : "", line);
    return nh_label_format("%s line %d: ", nh_json_is(edit, "action", "add") ? "after" : "on",
                           line);
}

bool nh_same_event(const json_t *a, const json_t *b)
{
    static const char *const keys[] = {"kind", "cause", "line", "column"};
    for (int i = 0; i < NH_COUNT(keys); i++) {
        if (!json_equal(json_object_get(a, keys[i]), json_object_get(b, keys[i])))
            return false;
    }
    return true;
}

bool nh_run_leads_elsewhere(const json_t *run, const json_t *reference)
{
    const json_t *lead = nh_lead_event(run);
    return lead && !nh_json_is(lead, "cause", "backend") &&
           !nh_same_event(lead, nh_lead_event(reference));
}

const json_t *nh_gate_hit(const char **kind, const json_t *record)
{
    NH_JSON_EACH(run, record, "runs") {
        bool has_failing_finding = false;
        NH_JSON_EACH(event, run, "events") {
            *kind = nh_json_string(event, "kind");
            if (nh_json_flag(event, "fails"))
                return run;
        }
        NH_JSON_EACH(finding, run, "findings") {
            has_failing_finding |= nh_json_flag(finding, "fails");
        }
        *kind = "skipped";
        if (nh_json_flag(run, "fails") && !has_failing_finding)
            return run;
    }
    return NULL;
}

nh_label nh_resolution_phrase(const json_t *result)
{
    const double resolution = json_number_value(json_object_get(result, "resolution"));
    return resolution > 0
               ? nh_label_format("; an error of %.2g%% would have shown", 100 * resolution)
               : (nh_label){""};
}

nh_label nh_suite_phrase(const json_t *suite)
{
    int64_t passed = 0;
    int64_t broken = 0;
    NH_JSON_EACH(item, suite, "cases") {
        passed += nh_json_flag(item, "passed");
        broken += json_object_get(item, "error") != NULL;
    }
    const int64_t count = (int64_t)json_array_size(json_object_get(suite, "cases"));
    nh_label label =
        nh_label_format("%s: %s passed", nh_counted(count, "case").text, nh_grouped(passed).text);
    if (count > passed + broken)
        nh_label_append(&label, ", %s failed", nh_grouped(count - passed - broken).text);
    if (broken > 0)
        nh_label_append(&label, ", %s could not be run", nh_grouped(broken).text);
    return label;
}

nh_label nh_campaign_phrase(const json_t *campaign)
{
    if (json_object_get(campaign, "case"))
        return nh_label_format("%s of inputs tried, over %.1f s",
                               nh_counted(nh_json_integer(campaign, "programs"), "set").text,
                               json_number_value(json_object_get(campaign, "seconds")));
    return nh_label_format("%s judged in %s, over %.1f s",
                           nh_counted(nh_json_integer(campaign, "judged"), "step").text,
                           nh_counted(nh_json_integer(campaign, "programs"), "program").text,
                           json_number_value(json_object_get(campaign, "seconds")));
}

nh_label nh_nothing_phrase(const json_t *campaign)
{
    const json_t *settings = json_object_get(campaign, "settings");
    const size_t count = json_array_size(json_object_get(settings, "kinds"));
    nh_label label = {"no "};
    NH_JSON_EACH(kind, settings, "kinds") {
        nh_label_append(&label, "%s%s",
                        kind_index == 0          ? ""
                        : kind_index + 1 < count ? ", "
                                                 : " or ",
                        json_is_string(kind) ? json_string_value(kind) : "");
    }
    nh_label_append(&label, count > 0 ? " found" : "findings");
    return label;
}

nh_label nh_progress_phrase(const json_t *campaign, const json_t *findings_by_id)
{
    const int64_t seconds = (int64_t)json_number_value(json_object_get(campaign, "seconds"));
    json_t *findings = json_array();
    const char *id = NULL;
    json_t *finding = NULL;
    json_object_foreach((json_t *)findings_by_id, id, finding) {
        json_array_append(findings, finding);
    }
    const nh_label found = nh_findings_phrase(findings);
    json_decref(findings);
    return nh_label_format("%" PRId64 ":%02d:%02d  %s, %s judged: %s", seconds / 3600,
                           (int)(seconds / 60 % 60), (int)(seconds % 60),
                           nh_counted(nh_json_integer(campaign, "programs"), "program").text,
                           nh_counted(nh_json_integer(campaign, "judged"), "step").text,
                           *found.text ? found.text : "no findings");
}

nh_label nh_families_phrase(const json_t *campaign)
{
    nh_label label = {""};
    const char *family = NULL;
    json_t *count = NULL;
    json_object_foreach(json_object_get(campaign, "families"), family, count) {
        nh_label_append(&label, "%s%s %s", *label.text ? "; " : "", family,
                        nh_grouped(json_integer_value(count)).text);
    }
    return label;
}

nh_label nh_mishaps_phrase(const json_t *campaign)
{
    static const char *const mishaps[][3] = {
        {"restarts", "restart", ""},
        {"renewals", "renewal", " to free memory"},
        {"spared", "call", " left out as likely to end the process again"},
        {"slow_calls", "call", " slow, but not hung"},
        {"abandoned", "program", " abandoned"}};
    nh_label label = {""};
    for (int i = 0; i < NH_COUNT(mishaps); i++) {
        const int64_t count = nh_json_integer(campaign, mishaps[i][0]);
        if (count > 0)
            nh_label_append(&label, "%s%s%s", *label.text ? "; " : "",
                            nh_counted(count, mishaps[i][1]).text, mishaps[i][2]);
    }
    return label;
}

nh_label nh_list_phrase(const json_t *words)
{
    nh_label label = {""};
    for (size_t i = 0; i < json_array_size(words); i++) {
        const char *word = json_string_value(json_array_get(words, i));
        nh_label_append(&label, "%s%s", i ? ", " : "", word ? word : "");
    }
    return label;
}

bool nh_is_model(const char *backend)
{
    return strncmp(backend, "model:", strlen("model:")) == 0;
}

json_t *nh_sentence(const char *format, ...)
{
    char *text = NULL;
    va_list args;
    va_start(args, format);
    const int length = vasprintf(&text, format, args);
    va_end(args);
    if (length < 0)
        return json_string("");
    json_t *sentence = nh_json_text(text);
    free(text);
    return sentence;
}

void nh_put_markup_text(FILE *stream, const char *text)
{
    for (const char *end = text + strlen(text); text < end;) {
        const size_t size = nh_utf8_length(text, (size_t)(end - text));
        const bool is_noncharacter =
            strncmp(text, "\xEF\xBF", 2) == 0 && size == 3 && (unsigned char)text[2] >= 0xBE;
        if (!size || is_noncharacter || nh_control_length(text, (size_t)(end - text)))
            fputs("&#xFFFD;", stream);
        else if (strchr("&<>\"'\n", *text))
            fprintf(stream, "&#%d;", *text);
        else
            fwrite(text, 1, size, stream);
        text += size ? size : 1;
    }
}

size_t nh_control_length(const char *text, size_t available)
{
    const unsigned char *bytes = (const unsigned char *)text;
    if ((bytes[0] < 0x20 && bytes[0] != '\n' && bytes[0] != '\t') || bytes[0] == 0x7F)
        return 1;
    if (available >= 2 && bytes[0] == 0xC2 && bytes[1] < 0xA0)
        return 2;
    const bool is_directional = available >= 3 && bytes[0] == 0xE2 &&
                                ((bytes[1] == 0x80 && bytes[2] >= 0xAA && bytes[2] <= 0xAE) ||
                                 (bytes[1] == 0x81 && bytes[2] >= 0xA6 && bytes[2] <= 0xA9));
    return is_directional ? 3 : 0;
}
