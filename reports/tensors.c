#include "reports/tensors.h"

#include <inttypes.h>

#include "reports/phrases.h"

nh_label nh_value_phrase(const json_t *value, int digits)
{
    if (json_is_integer(value))
        return nh_label_format("%" PRId64, (int64_t)json_integer_value(value));
    if (json_is_real(value))
        return nh_label_format("%.*g", digits, json_real_value(value));
    return nh_label_format("%s", json_is_string(value) ? json_string_value(value) : "");
}

nh_label nh_count_cell(int64_t count)
{
    return count ? nh_grouped(count) : (nh_label){""};
}

static nh_label bracketed(const json_t *numbers)
{
    nh_label label = {"["};
    for (size_t i = 0; i < json_array_size(numbers); i++)
        nh_label_append(&label, "%s%s", i ? ", " : "",
                        nh_value_phrase(json_array_get(numbers, i), 0).text);
    nh_label_append(&label, "]");
    return label;
}

nh_label nh_type_phrase(const json_t *typed)
{
    const json_t *shape = json_object_get(typed, "shape");
    return nh_label_format("%s%s", nh_json_string(typed, "dtype"),
                           shape ? bracketed(shape).text : "");
}

nh_label nh_element_phrase(const json_t *tensor, const json_t *index)
{
    return nh_label_format("%s%s", nh_name_phrase(nh_json_string(tensor, "name")).text,
                           json_array_size(index) ? bracketed(index).text : "");
}

static void say_paths(const nh_console *console, const json_t *paths, const char *before)
{
    enum { MOST_NAMED = 10 };
    const size_t count = json_array_size(paths);
    for (size_t i = 0; i < count && i < MOST_NAMED; i++) {
        nh_say(console, NH_DOUBTFUL, "  %s: ", before);
        nh_say(console, NH_PLAIN, "%s",
               nh_name_phrase(json_string_value(json_array_get(paths, i))).text);
        if (i + 1 == MOST_NAMED && count > MOST_NAMED)
            nh_say(console, NH_PLAIN, " and %s",
                   nh_counted((int64_t)count - MOST_NAMED, "more file").text);
        nh_say(console, NH_PLAIN, "\n");
    }
}

void nh_say_not_read(const nh_console *console, const json_t *record)
{
    say_paths(console, json_object_get(record, "not_read"), "not read, being in another format");
    say_paths(console, json_object_get(record, "missing"), "a shard is missing");
}

nh_label nh_unchecked_phrase(const json_t *record)
{
    const json_t *missing = json_object_get(record, "missing");
    const json_t *unchecked = json_object_get(record, "unchecked");
    const int64_t count = (int64_t)(json_array_size(missing) + json_array_size(unchecked));
    if (count == 0 || nh_json_integer(record, "exit") != 3)
        return (nh_label){""};
    const json_t *first = json_array_get(json_array_size(missing) ? missing : unchecked, 0);
    nh_label label = nh_name_phrase(json_string_value(first));
    if (count > 1)
        nh_label_append(&label, " and %s", nh_counted(count - 1, "more file").text);
    nh_label_append(&label, " may hold weights, and went unread");
    return label;
}

void nh_say_failed_on(const nh_console *console, const json_t *record)
{
    nh_label kinds = {""};
    if (*nh_unchecked_phrase(record).text) {
        nh_say(console, NH_BAD, "not judged:");
        nh_say(console, NH_PLAIN, " %s; --ignore GLOB leaves a file out\n",
               nh_unchecked_phrase(record).text);
    } else if (nh_json_integer(record, "exit") == 3) {
        nh_say(console, NH_BAD, "not judged:");
        nh_say(console, NH_PLAIN, " no element was checked\n");
    }
    NH_JSON_EACH(kind, record, "failed_on") {
        nh_label_append(&kinds, "%s%s", *kinds.text ? "," : "", json_string_value(kind));
    }
    if (!*kinds.text)
        return;
    nh_say(console, NH_BAD, "failed:");
    nh_say(console, NH_PLAIN, " --fail-on %s\n", kinds.text);
}

nh_status nh_keep_unread(nh_spool *messages, const json_t *part, nh_error *err)
{
    const json_t *error = json_object_get(part, "error");
    if (!error)
        return NH_OK;
    return nh_spool_add(messages, json_string_value(error), json_string_length(error) + 1, err);
}

static nh_status say_error(void *console, const void *message, nh_error *err)
{
    (void)err;
    nh_say_diagnostic(console, &(nh_diagnostic){"nanhound", .tone = NH_BAD, .label = "error",
                                                .message = message});
    return NH_OK;
}

nh_status nh_say_unread(nh_console console, const nh_spool *messages, nh_error *err)
{
    return nh_spool_each(messages, say_error, &console, err);
}
