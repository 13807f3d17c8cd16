/* The entries of `scan` and `diff`: one for each tensor that has something the matter. */
#include "reports/tensors.h"

#include "reports/entries/entries.h"
#include "reports/phrases.h"
#include "reports/shell.h"

enum { DIGITS = 9 };

static bool fails_on(const json_t *record, const char *kind)
{
    NH_JSON_EACH(word, record, "failed_on") {
        if (nh_word_is(nh_word_of(json_string_value(word)), kind))
            return true;
    }
    return false;
}

static bool fails_by_count(const json_t *record, const json_t *tensor, const char *kind)
{
    return nh_json_integer(tensor, kind) > 0 && fails_on(record, kind);
}

static json_t *add_tensor(json_t *entries, const json_t *tensor, const char *label, bool fails,
                          json_t *title)
{
    json_t *entry = nh_entry_add(entries, label, fails ? "failing" : "note", title);
    nh_entry_set(nh_json_child(entry, "tensor"), "name",
                 nh_label_format("%s", nh_json_string(tensor, "name")).text);
    json_object_set(entry, "evidence", json_object_get(tensor, "evidence"));
    return entry;
}

static json_t *add_unread(json_t *entries, const json_t *part, const char *name)
{
    if (!json_object_get(part, "error"))
        return NULL;
    json_t *entry = nh_entry_add(entries, "error", "failing",
                                 nh_sentence("%s could not be read", nh_name_phrase(name).text));
    json_object_set(entry, "what", json_object_get(part, "error"));
    return entry;
}

static nh_label first_element(const json_t *tensor, const char *key)
{
    return nh_element_phrase(tensor, json_object_get(json_object_get(tensor, key), "index"));
}

static json_t *add_scanned(json_t *entries, const json_t *record, const json_t *file,
                           const json_t *tensor)
{
    const nh_label name = nh_name_phrase(nh_json_string(tensor, "name"));
    const bool has_nan = nh_json_integer(tensor, "nan") > 0;
    const bool is_zero = nh_json_flag(tensor, "all_zero");
    if (!has_nan && !is_zero && nh_json_integer(tensor, "inf") == 0)
        return NULL;
    const bool fails = fails_by_count(record, tensor, "nan") ||
                       fails_by_count(record, tensor, "inf") ||
                       (is_zero && fails_on(record, "zero"));
    json_t *entry = add_tensor(
        entries, tensor,
        is_zero   ? "zero"
        : has_nan ? "nan"
                  : "inf",
        fails,
        is_zero ? nh_sentence("%s is all zeros", name.text)
                : nh_sentence("%s first appears at %s", has_nan ? "NaN" : "Inf",
                              first_element(tensor, has_nan ? "first_nan" : "first_inf").text));
    json_t *path = nh_shell_path(nh_json_string(file, "path"));
    json_object_set_new(
        entry, "what",
        nh_sentence("%s has %s NaN, %s Inf and %s among its %s", nh_type_phrase(tensor).text,
                    nh_grouped_member(tensor, "nan").text, nh_grouped_member(tensor, "inf").text,
                    nh_counted(nh_json_integer(tensor, "zero"), "zero").text,
                    nh_counted(nh_json_integer(tensor, "elements"), "element").text));
    nh_entry_set(entry, "blame", "Whatever wrote the file. The values are stored that way.");
    json_object_set_new(
        entry, "command",
        nh_shell_command((const char *const[]){"scan", json_string_value(path), NULL}));
    json_object_set_new(entry, "test_name",
                        nh_sentence("%s: %s", json_string_value(path), name.text));
    json_object_set_new(entry, "path", path);
    return entry;
}

static json_t *difference_in_values(const json_t *tensor)
{
    static const char *const gravest_first[] = {"first_nan", "first_inf", "first_zero",
                                                "first_different"};
    const char *key = NULL;
    for (int i = NH_COUNT(gravest_first) - 1; i >= 0; i--)
        key = json_object_get(tensor, gravest_first[i]) ? gravest_first[i] : key;
    if (!key)
        return nh_sentence("A has %s, and B has %s",
                           json_object_get(tensor, "type_a")
                               ? nh_type_phrase(json_object_get(tensor, "type_a")).text
                               : "no such tensor",
                           json_object_get(tensor, "type_b")
                               ? nh_type_phrase(json_object_get(tensor, "type_b")).text
                               : "no such tensor");
    const json_t *first = json_object_get(tensor, key);
    const json_t *a = json_object_get(first, "a");
    const json_t *b = json_object_get(first, "b");
    if (!a || !b)
        return nh_sentence("%s is %s in %s, and has no match", first_element(tensor, key).text,
                           nh_value_phrase(a ? a : b, DIGITS).text, a ? "A" : "B");
    return nh_sentence("%s is %s in A and %s in B", first_element(tensor, key).text,
                       nh_value_phrase(a, DIGITS).text, nh_value_phrase(b, DIGITS).text);
}

static nh_label gravest_difference(const json_t *tensor)
{
    static const char *const classes[][2] = {{"nan", "NaN"}, {"inf", "Inf"}, {"zero", "zero"}};
    const int64_t ulps = nh_json_integer(json_object_get(tensor, "ulps"), "max");
    for (int i = 0; i < NH_COUNT(classes); i++) {
        if (nh_json_integer(tensor, classes[i][0]) > 0)
            return nh_label_format(", with %s on one side only in %s", classes[i][1],
                                   nh_grouped_member(tensor, classes[i][0]).text);
    }
    return ulps > 0 ? nh_label_format(", by up to %s", nh_counted(ulps, "ULP").text)
                    : (nh_label){""};
}

static json_t *difference_title(const json_t *tensor)
{
    const nh_label name = nh_name_phrase(nh_json_string(tensor, "name"));
    if (nh_json_is(tensor, "status", "different"))
        return nh_sentence("%s differs in %s of %s%s", name.text,
                           nh_grouped_member(tensor, "different").text,
                           nh_counted(nh_json_integer(tensor, "elements"), "element").text,
                           gravest_difference(tensor).text);
    return nh_sentence("%s %s%s", name.text,
                       nh_json_is(tensor, "status", "shape")    ? "differs in shape"
                       : nh_json_is(tensor, "status", "only_a") ? "is only in A"
                                                                : "is only in B",
                       gravest_difference(tensor).text);
}

static json_t *add_different(json_t *entries, const json_t *record, const json_t *tensor)
{
    static const char *const classes[] = {"zero", "inf", "nan"};
    const char *label = "differs";
    bool fails = fails_on(record, "divergence");
    for (int i = 0; i < NH_COUNT(classes); i++) {
        label = nh_json_integer(tensor, classes[i]) > 0 ? classes[i] : label;
        fails |= fails_by_count(record, tensor, classes[i]);
    }
    json_t *entry = add_tensor(entries, tensor, label, fails, difference_title(tensor));
    json_t *a = nh_shell_path(nh_json_string(record, "path_a"));
    json_t *b = nh_shell_path(nh_json_string(record, "path_b"));
    if (json_equal(json_object_get(tensor, "name"), json_object_get(record, "first_tensor"))) {
        json_object_set_new(entry, "is_first_difference", json_true());
        json_object_set_new(
            entry, "headline",
            nh_sentence("The first difference: %s", nh_json_string(entry, "title")));
    }
    json_object_set_new(entry, "what", difference_in_values(tensor));
    nh_entry_set(entry, "test_name", nh_name_phrase(nh_json_string(tensor, "name")).text);
    nh_entry_set(entry, "blame",
                 "Two dumps cannot say which is right. nanhound check can, given the op's inputs.");
    json_object_set_new(
        entry, "sides",
        nh_sentence("A is %s, and B is %s", json_string_value(a), json_string_value(b)));
    json_object_set_new(entry, "command",
                        nh_shell_command((const char *const[]){"diff", json_string_value(a),
                                                               json_string_value(b), NULL}));
    json_decref(a);
    json_decref(b);
    return entry;
}

json_t *nh_entry_add_surveyed(json_t *entries, const json_t *record, const json_t *file,
                              const json_t *tensor)
{
    if (!tensor)
        return add_unread(entries, file, nh_json_string(file, "path"));
    if (json_object_get(tensor, "error"))
        return add_unread(entries, tensor, nh_json_string(tensor, "name"));
    if (file)
        return add_scanned(entries, record, file, tensor);
    return nh_json_is(tensor, "status", "same") ? NULL : add_different(entries, record, tensor);
}
