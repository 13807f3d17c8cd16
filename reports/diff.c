#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "reports/phrases.h"
#include "reports/survey.h"
#include "reports/table.h"
#include "reports/tensors.h"

enum {
    FEWEST_DIGITS = 6,
    MOST_DIGITS = 19, /* those of an i64, which a float may have to be told from */
    GAP_DIGITS = 3,
};

static const json_t *ulps_of(const json_t *tensor)
{
    return json_object_get(tensor, "ulps");
}

static double max_ulps(const json_t *tensor)
{
    return json_number_value(json_object_get(ulps_of(tensor), "max"));
}

static nh_label ulps_phrase(const json_t *tensor)
{
    const json_t *max = json_object_get(ulps_of(tensor), "max");
    return json_is_integer(max) ? nh_count_cell(json_integer_value(max))
                                : nh_value_phrase(max, GAP_DIGITS);
}

static bool has_two_dtypes(const json_t *tensor)
{
    return ulps_of(tensor) &&
           !nh_json_is(json_object_get(tensor, "type_a"), "dtype",
                       nh_json_string(json_object_get(tensor, "type_b"), "dtype"));
}

static int64_t count_with(const json_t *diff, const char *status)
{
    int64_t count = 0;
    NH_JSON_EACH(tensor, diff, "tensors") {
        count += nh_json_is(tensor, "status", status);
    }
    return count;
}

static long double read_back(const json_t *value, int digits)
{
    return strtold(nh_value_phrase(value, digits).text, NULL);
}

/* Enough digits for the printed values to be about as far apart as the true ones. */
static int digits_to_tell_apart(const json_t *a, const json_t *b)
{
    const long double gap = read_back(a, MOST_DIGITS) - read_back(b, MOST_DIGITS);
    int digits = FEWEST_DIGITS;
    while (isfinite(gap) && digits < MOST_DIGITS &&
           fabsl(read_back(a, digits) - read_back(b, digits) - gap) > fabsl(gap) / 2)
        digits++;
    return digits;
}

/* "y[3]: 1 in A, 1.0000001 in B" */
static void say_element(const nh_console *console, const json_t *tensor, const json_t *element)
{
    const json_t *a = json_object_get(element, "a");
    const json_t *b = json_object_get(element, "b");
    const int digits = digits_to_tell_apart(a, b);
    nh_say(console, NH_STRONG, "%s",
           nh_element_phrase(tensor, json_object_get(element, "index")).text);
    nh_say(console, NH_PLAIN, ": %s in A, %s in B\n", nh_value_phrase(a, digits).text,
           nh_value_phrase(b, digits).text);
}

static const json_t *first_to_part(const json_t *diff)
{
    NH_JSON_EACH(tensor, diff, "tensors") {
        if (nh_json_is(tensor, "status", "different") || nh_json_is(tensor, "status", "shape"))
            return tensor;
    }
    return NULL;
}

static int64_t total_of(const json_t *diff, const char *key)
{
    int64_t total = 0;
    NH_JSON_EACH(tensor, diff, "tensors") {
        total += nh_json_integer(tensor, key);
    }
    return total;
}

static const char *why_no_pair(const json_t *diff)
{
    const bool a_has_some = count_with(diff, "only_a") > 0;
    const bool b_has_some = count_with(diff, "only_b") > 0;
    if (count_with(diff, "error") > 0)
        return "no tensor could be read from both sides";
    if (a_has_some && b_has_some)
        return "no names match, and tensors pair by name";
    if (a_has_some || b_has_some)
        return a_has_some ? "B holds no tensor" : "A holds no tensor";
    return "neither side holds a tensor";
}

static void say_headline(const nh_console *console, const json_t *diff)
{
    const json_t *first = first_to_part(diff);
    const int64_t same = count_with(diff, "same");
    const char *reserve = total_of(diff, "rounded") ? " beyond rounding" : "";
    if (first && nh_json_is(first, "status", "shape")) {
        nh_say(console, NH_DOUBTFUL, "first difference: ");
        nh_say(console, NH_STRONG, "%s", nh_element_phrase(first, NULL).text);
        nh_say(console, NH_PLAIN, " is %s in A, %s in B\n",
               nh_type_phrase(json_object_get(first, "type_a")).text,
               nh_type_phrase(json_object_get(first, "type_b")).text);
    } else if (first) {
        nh_say(console, NH_DOUBTFUL, "first difference: ");
        say_element(console, first, json_object_get(first, "first_different"));
    } else if (same == 0) {
        nh_say(console, NH_BAD, "nothing was compared: %s\n", why_no_pair(diff));
    } else if (same < (int64_t)json_array_size(json_object_get(diff, "tensors")) ||
               json_array_size(json_object_get(diff, "not_read")) > 0) {
        nh_say(console, NH_DOUBTFUL, "no difference%s in the %s that could be compared\n", reserve,
               nh_counted(same, "tensor").text);
    } else {
        nh_say(console, NH_GOOD, "no difference%s\n", reserve);
    }
}

static void say_class(const nh_console *console, const json_t *diff, const char *key,
                      const char *title)
{
    const nh_label first_key = nh_label_format("first_%s", key);
    const json_t *first = NULL;
    int64_t count = 0;
    NH_JSON_EACH(tensor, diff, "tensors") {
        count += nh_json_integer(tensor, key);
        first = !first && count > 0 ? tensor : first;
    }
    if (!first)
        return;
    nh_say(console, NH_PLAIN, "  %s on one side only in %s, first ", title,
           nh_counted(count, "element").text);
    say_element(console, first, json_object_get(first, first_key.text));
}

/* A bucket's key is its least distance, and the next key ends it. */
static void say_histogram(const nh_console *console, json_t *histogram)
{
    const char *separator = "  elements by ULPs apart: ";
    for (void *at = json_object_iter(histogram), *next = NULL; at; at = next) {
        next = json_object_iter_next(histogram, at);
        const int64_t count = json_integer_value(json_object_iter_value(at));
        const int64_t least = strtoll(json_object_iter_key(at), NULL, 10);
        const int64_t most = next ? strtoll(json_object_iter_key(next), NULL, 10) - 1 : 0;
        if (count == 0)
            continue;
        nh_say(console, NH_PLAIN, "%s%s at %s", separator, nh_grouped(count).text,
               nh_grouped(least).text);
        if (most != least)
            nh_say(console, NH_PLAIN, "%s%s", next ? " to " : " or more", nh_count_cell(most).text);
        separator = "; ";
    }
    nh_say(console, NH_PLAIN, "\n");
}

static void say_distances(const nh_console *console, const json_t *diff)
{
    const json_t *worst = NULL;
    json_t *histogram = json_object();
    NH_JSON_EACH(tensor, diff, "tensors") {
        const char *bucket = NULL;
        json_t *count = NULL;
        json_object_foreach(json_object_get(ulps_of(tensor), "histogram"), bucket, count) {
            nh_json_add(histogram, bucket, json_integer_value(count));
        }
        worst = max_ulps(tensor) > max_ulps(worst) ? tensor : worst;
    }
    if (worst) {
        nh_say(console, NH_PLAIN, "  at most %s %s of %s apart, at ", ulps_phrase(worst).text,
               max_ulps(worst) == 1 ? "ULP" : "ULPs", nh_json_string(ulps_of(worst), "dtype"));
        say_element(console, worst, json_object_get(ulps_of(worst), "worst"));
        say_histogram(console, histogram);
    }
    json_decref(histogram);
}

static void say_dtypes(const nh_console *console, const json_t *diff)
{
    int64_t tensors = 0;
    const int64_t rounded = total_of(diff, "rounded");
    NH_JSON_EACH(tensor, diff, "tensors") {
        tensors += has_two_dtypes(tensor);
    }
    if (tensors == 0)
        return;
    nh_say(console, NH_PLAIN, "  the dtypes differ in %s, so ULPs are those of the narrower",
           nh_counted(tensors, "tensor").text);
    if (rounded > 0)
        nh_say(console, NH_PLAIN, "; not counted: %s equal once rounded to it",
               nh_counted(rounded, "element").text);
    nh_say(console, NH_PLAIN, "\n");
}

static void say_statuses(const nh_console *console, const json_t *diff)
{
    static const char *const statuses[][2] = {
        {"same", "the same"},    {"different", "different"}, {"shape", "of another shape"},
        {"only_a", "only in A"}, {"only_b", "only in B"},    {"error", "unreadable"},
    };
    const int64_t total = (int64_t)json_array_size(json_object_get(diff, "tensors"));
    const char *separator = ":";
    nh_say(console, NH_PLAIN, "  %s", nh_counted(total, "tensor").text);
    if (total > 1)
        nh_say(console, NH_PLAIN, ", in %s",
               nh_json_is(diff, "order", "name") ? "order of name" : "A's order");
    for (int i = 0; i < NH_COUNT(statuses); i++) {
        const int64_t count = count_with(diff, statuses[i][0]);
        if (count == 0)
            continue;
        nh_say(console, NH_PLAIN, "%s %s %s", separator, nh_grouped(count).text, statuses[i][1]);
        separator = ",";
    }
    nh_say(console, NH_PLAIN, "\n");
}

static void say_answer(const nh_console *console, const json_t *diff)
{
    say_headline(console, diff);
    nh_say(console, NH_PLAIN, "  A is %s, B is %s\n",
           nh_name_phrase(nh_json_string(diff, "path_a")).text,
           nh_name_phrase(nh_json_string(diff, "path_b")).text);
    say_statuses(console, diff);
    nh_say_not_read(console, diff);
    say_class(console, diff, "nan", "NaN");
    say_class(console, diff, "inf", "Inf");
    say_class(console, diff, "zero", "zero");
    say_distances(console, diff);
    say_dtypes(console, diff);
}

/* clang-format off */
static const nh_column columns[] = {
    {"tensor",      false, NH_PLAIN},
    {"type",        false, NH_PLAIN},
    {"type in B",   false, NH_PLAIN},
    {"different",   true,  NH_PLAIN},
    {"NaN",         true,  NH_BAD},
    {"Inf",         true,  NH_BAD},
    {"zero",        true,  NH_DOUBTFUL},
    {"sign of 0",   true,  NH_PLAIN},
    {"max ULPs",    true,  NH_PLAIN},
    {"max |a - b|", true,  NH_PLAIN},
};
/* clang-format on */

static const char *note_on(const json_t *tensor)
{
    static const char *const notes[][2] = {{"shape", "the shapes differ"},
                                           {"only_a", "only in A"},
                                           {"only_b", "only in B"},
                                           {"error", "could not be read"}};
    for (int i = 0; i < NH_COUNT(notes); i++) {
        if (nh_json_is(tensor, "status", notes[i][0]))
            return notes[i][1];
    }
    return "";
}

static void add_row(nh_table *table, const json_t *tensor)
{
    const nh_label a = nh_type_phrase(json_object_get(tensor, "type_a"));
    const nh_label b = nh_type_phrase(json_object_get(tensor, "type_b"));
    const json_t *gap = json_object_get(tensor, "max_abs");
    const bool has_gap = json_is_string(gap) || json_number_value(gap) > 0;
    const nh_label cells[NH_COUNT(columns)] = {
        nh_name_phrase(nh_json_string(tensor, "name")),
        *a.text ? a : b,
        *a.text && strcmp(a.text, b.text) != 0 ? b : (nh_label){""},
        nh_count_cell(nh_json_integer(tensor, "different")),
        nh_count_cell(nh_json_integer(tensor, "nan")),
        nh_count_cell(nh_json_integer(tensor, "inf")),
        nh_count_cell(nh_json_integer(tensor, "zero")),
        nh_count_cell(nh_json_integer(tensor, "zero_sign")),
        ulps_phrase(tensor),
        nh_value_phrase(has_gap ? gap : NULL, GAP_DIGITS),
    };
    nh_table_add(table, cells, note_on(tensor));
}

void nh_terminal_diff(const nh_console *console, const nh_console *errors, const json_t *diff)
{
    nh_table table = nh_table_start(columns, NH_COUNT(columns));
    NH_JSON_EACH(tensor, diff, "tensors") {
        if (!nh_json_is(tensor, "status", "same"))
            add_row(&table, tensor);
    }
    say_answer(console, diff);
    if (nh_table_finish(console, &table)) {
        nh_say(console, NH_PLAIN, "\n");
        say_answer(console, diff);
    }
    nh_say_failed_on(console, diff);
    fflush(console->stream);
    NH_JSON_EACH(tensor, diff, "tensors") {
        nh_say_unread(errors, tensor);
    }
}
