#include "reports/why.h"

#include "reports/phrases.h"

static nh_label list_label(const json_t *answer, const char *key)
{
    nh_label label = {"["};
    NH_JSON_EACH(item, answer, key) {
        nh_label_append(&label, "%s%lld", item_index ? ", " : "", json_integer_value(item));
    }
    nh_label_append(&label, "]");
    return label;
}

static void say_heading(const nh_console *console, const json_t *answer, const char *backend)
{
    const char *question = nh_json_string(answer, "question");
    const bool is_tensor = json_array_size(json_object_get(answer, "shape")) > 0;
    nh_say(console, NH_STRONG, "why %s%s is %s%s%s", question,
           is_tensor ? list_label(answer, "index").text : "", nh_json_string(answer, "value"),
           *backend ? " on " : "", backend);
    if (is_tensor)
        nh_say(console, NH_PLAIN, " (%s has the shape %s; give an index for another element)",
               question, list_label(answer, "shape").text);
    nh_say(console, NH_PLAIN, ":");
}

static void say_chain(const nh_console *console, const json_t *answer)
{
    nh_say(console, NH_PLAIN, "\n");
    NH_JSON_EACH(link, answer, "chain") {
        const int indent = 2 + 2 * (int)nh_json_integer(link, "depth");
        if (nh_json_integer(link, "left_out") > 0)
            nh_say(console, NH_FAINT, "  ... %s ...\n",
                   nh_counted(nh_json_integer(link, "left_out"), "more link").text);
        nh_say(console, NH_PLAIN, "%*sline %d: %s", indent, "", (int)nh_json_integer(link, "line"),
               nh_json_string(link, "sentence"));
        if (json_object_get(link, "kind"))
            nh_say(console, NH_DOUBTFUL, "  [%s: %s]", nh_json_string(link, "kind"),
                   nh_json_string(link, "cause"));
        nh_say(console, NH_PLAIN, "\n");
    }
}

void nh_say_answers(const nh_console *console, const json_t *record)
{
    const json_t *reference = json_array_get(json_object_get(record, "runs"), 0);
    NH_JSON_EACH(first, reference, "why") {
        NH_JSON_EACH(run, record, "runs") {
            const json_t *answer = json_array_get(json_object_get(run, "why"), first_index);
            if (run != reference && nh_json_integer(run, "judged") == 0)
                continue;
            say_heading(console, answer, run == reference ? "" : nh_json_string(run, "backend"));
            if (run != reference && json_equal(answer, first))
                nh_say(console, NH_PLAIN, " the same\n");
            else
                say_chain(console, answer);
        }
    }
}
