/* The search of a case's inputs in the terminal. */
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

/* The lines of a repro are those of the case, but the values have moved their columns. */
void nh_say_search_finding(const nh_console *console, const json_t *campaign, const json_t *finding)
{
    const char *path = nh_json_string(json_object_get(campaign, "case"), "path");
    const bool is_backends = !nh_json_is(finding, "backend", "ref");
    const nh_label label = nh_label_format(
        "%s%s%s%.200s", nh_json_flag(finding, "known") ? "known" : "",
        nh_json_flag(finding, "known") && is_backends ? ", " : "", is_backends ? "on " : "",
        is_backends ? nh_json_string(finding, "backend") : "");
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
