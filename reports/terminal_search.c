/* The search of a case's inputs in the terminal. */
#include <string.h>

#include "reports/phrases.h"
#include "reports/shell.h"
#include "reports/terminal_parts.h"

void nh_say_inputs(const nh_console *console, const json_t *finding)
{
    NH_JSON_EACH(input, finding, "inputs") {
        const char *name = nh_json_string(input, "name");
        if (*name)
            nh_say(console, NH_PLAIN, "  with %s", name);
        else
            nh_say(console, NH_PLAIN, "  with the input on line %d",
                   (int)nh_json_integer(input, "line"));
        nh_say(console, NH_PLAIN, " = %s\n", nh_json_string(input, "values"));
    }
}

/* The reference's NaN comes first, and a backend's zero last. */
static int rank_of(const json_t *finding)
{
    const int kind = nh_json_is(finding, "verdict", "nan")   ? 0
                     : nh_json_is(finding, "verdict", "inf") ? 1
                                                             : 2;
    return 2 * kind + !nh_json_is(finding, "backend", "ref");
}

static bool is_to_tell(const json_t *finding)
{
    return json_object_get(finding, "event") && !nh_json_flag(finding, "fixed");
}

/* The lines of a repro are those of the case, but the values have moved their columns. */
static void say_in_full(const nh_console *console, const json_t *campaign, const json_t *finding)
{
    const char *path = nh_json_string(json_object_get(campaign, "case"), "path");
    const char *backend = nh_json_string(finding, "backend");
    const nh_label label =
        strcmp(backend, "ref") == 0 ? (nh_label){""} : nh_label_format("on %.200s", backend);
    json_t *record = json_pack("{s:s, s:s}", "path", *path ? path : "repro.case", "source",
                               nh_json_string(finding, "repro"));
    json_t *event = json_copy(json_object_get(finding, "event"));
    json_t *command = nh_repro_command(campaign, finding);
    json_object_set(event, "title", json_object_get(finding, "title"));
    nh_say_lead(console, record, event, label.text);
    if (nh_json_flag(finding, "constant"))
        nh_say(console, NH_PLAIN, "  no input() leads there, so no choice of values avoids it\n");
    else
        nh_say_inputs(console, finding);
    nh_say(console, NH_FAINT, "  %s\n", json_string_value(command));
    json_decref(command);
    json_decref(event);
    json_decref(record);
}

/* Jobs that run side by side often meet one fault in several forms, so only one is told in full. */
void nh_say_searched_events(const nh_console *console, const json_t *campaign)
{
    const json_t *first = NULL;
    NH_JSON_EACH(finding, campaign, "findings") {
        if (is_to_tell(finding) && nh_json_flag(finding, "fails") &&
            (!first || rank_of(finding) < rank_of(first)))
            first = finding;
    }
    if (first)
        say_in_full(console, campaign, first);
    NH_JSON_EACH(finding, campaign, "findings") {
        if (!is_to_tell(finding) || finding == first)
            continue;
        json_t *command = nh_repro_command(campaign, finding);
        nh_say(console, nh_finding_tone(finding), "%s on %s:", nh_finding_label(finding).text,
               nh_json_string(finding, "backend"));
        nh_say(console, NH_PLAIN, " line %d: %s\n", (int)nh_json_integer(finding, "line"),
               nh_json_string(finding, "title"));
        nh_say(console, NH_FAINT, "  %s\n", json_string_value(command));
        json_decref(command);
    }
}

void nh_say_nearest(const nh_console *console, const json_t *campaign)
{
    static const struct {
        const char *key, *noun;
    } edges[] = {{"overflow", "an overflow"},
                 {"underflow", "an underflow"},
                 {"pole", "a pole"},
                 {"domain", "a domain's end"}};
    for (int i = 0; i < NH_COUNT(edges); i++) {
        const json_t *it = json_object_get(json_object_get(campaign, "nearest"), edges[i].key);
        if (it)
            nh_say(console, NH_PLAIN, "  nearest to %s, line %d: %s\n", edges[i].noun,
                   (int)nh_json_integer(it, "line"), nh_json_string(it, "sentence"));
    }
    nh_say(console, NH_PLAIN, "that is no proof: values that were not tried may still fail\n");
}
