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

static const struct {
    const char *key, *first_key, *title;
} classes[] = {
    {"nan", "first_nan", "NaN"}, {"inf", "first_inf", "Inf"}, {"zero", "first_zero", "zero"}};

/* It owns each json_t. */
typedef struct {
    int64_t tensors, with_two_dtypes, rounded;
    json_t *statuses, *histogram; /* counts, by key */
    json_t *first_to_part, *worst;
    struct {
        json_t *first, *last;   /* of the tensors that have a relative error above 0 */
        json_t *before, *after; /* the neighbours between which it grows most */
    } growth;
    struct {
        int64_t elements; /* on one side only */
        json_t *first;    /* the first tensor that has any */
    } classes[NH_COUNT(classes)];
    nh_table table;
    nh_spool errors;
} summary;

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

static double relative_error(const json_t *tensor)
{
    return json_number_value(json_object_get(tensor, "relative_error"));
}

static double steepest_growth(const summary *all)
{
    const json_t *before = all->growth.before;
    return before ? relative_error(all->growth.after) / relative_error(before) : 1;
}

static void keep(json_t **place, json_t *tensor)
{
    json_incref(tensor);
    json_decref(*place);
    *place = tensor;
}

static void follow_growth(summary *all, json_t *tensor)
{
    if (!all->growth.first) {
        keep(&all->growth.first, tensor);
    } else if (relative_error(tensor) > steepest_growth(all) * relative_error(all->growth.last)) {
        keep(&all->growth.before, all->growth.last);
        keep(&all->growth.after, tensor);
    }
    keep(&all->growth.last, tensor);
}

static void count_tensor(summary *all, json_t *tensor)
{
    all->tensors++;
    all->with_two_dtypes += has_two_dtypes(tensor);
    all->rounded += nh_json_integer(tensor, "rounded");
    nh_json_add(all->statuses, nh_json_string(tensor, "status"), 1);
    if (!all->first_to_part &&
        (nh_json_is(tensor, "status", "different") || nh_json_is(tensor, "status", "shape")))
        all->first_to_part = json_incref(tensor);
    for (int i = 0; i < NH_COUNT(classes); i++) {
        all->classes[i].elements += nh_json_integer(tensor, classes[i].key);
        if (!all->classes[i].first && all->classes[i].elements > 0)
            all->classes[i].first = json_incref(tensor);
    }
    const char *bucket = NULL;
    json_t *count = NULL;
    json_object_foreach(json_object_get(ulps_of(tensor), "histogram"), bucket, count) {
        nh_json_add(all->histogram, bucket, json_integer_value(count));
    }
    if (max_ulps(tensor) > max_ulps(all->worst))
        keep(&all->worst, tensor);
    if (relative_error(tensor) > 0)
        follow_growth(all, tensor);
}

static int64_t count_with(const summary *all, const char *status)
{
    return nh_json_integer(all->statuses, status);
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
    nh_say(console, NH_PLAIN, ": %s in A, %s in B\n",
           a ? nh_value_phrase(a, digits).text : "unmatched",
           b ? nh_value_phrase(b, digits).text : "unmatched");
}

static const char *why_no_pair(const summary *all)
{
    const bool a_has_some = count_with(all, "only_a") > 0;
    const bool b_has_some = count_with(all, "only_b") > 0;
    if (count_with(all, "error") > 0)
        return "no tensor could be read from both sides";
    if (a_has_some && b_has_some)
        return "no names match, and tensors pair by name";
    if (a_has_some || b_has_some)
        return a_has_some ? "B holds no tensor" : "A holds no tensor";
    return "neither side holds a tensor";
}

static void say_headline(const nh_console *console, const json_t *diff, const summary *all)
{
    const json_t *first = all->first_to_part;
    const int64_t same = count_with(all, "same");
    const char *reserve = all->rounded ? " beyond rounding" : "";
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
        nh_say(console, NH_BAD, "nothing was compared: %s\n", why_no_pair(all));
    } else if (same < all->tensors || json_array_size(json_object_get(diff, "not_read")) > 0 ||
               json_array_size(json_object_get(diff, "missing")) > 0) {
        nh_say(console, NH_DOUBTFUL, "no difference%s in the %s that could be compared\n", reserve,
               nh_counted(same, "tensor").text);
    } else {
        nh_say(console, NH_GOOD, "no difference%s\n", reserve);
    }
}

static void say_class(const nh_console *console, const summary *all, int which)
{
    const json_t *first = all->classes[which].first;
    if (!first)
        return;
    nh_say(console, NH_PLAIN, "  %s on one side only in %s, first ", classes[which].title,
           nh_counted(all->classes[which].elements, "element").text);
    say_element(console, first, json_object_get(first, classes[which].first_key));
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

static void say_distances(const nh_console *console, const summary *all)
{
    const json_t *worst = all->worst;
    if (!worst)
        return;
    nh_say(console, NH_PLAIN, "  at most %s %s of %s apart, at ", ulps_phrase(worst).text,
           max_ulps(worst) == 1 ? "ULP" : "ULPs", nh_json_string(ulps_of(worst), "dtype"));
    say_element(console, worst, json_object_get(ulps_of(worst), "worst"));
    say_histogram(console, all->histogram);
}

static void say_dtypes(const nh_console *console, const summary *all)
{
    if (all->with_two_dtypes == 0)
        return;
    nh_say(console, NH_PLAIN, "  the dtypes differ in %s, so ULPs are those of the narrower",
           nh_counted(all->with_two_dtypes, "tensor").text);
    if (all->rounded > 0)
        nh_say(console, NH_PLAIN, "; not counted: %s equal once rounded to it",
               nh_counted(all->rounded, "element").text);
    nh_say(console, NH_PLAIN, "\n");
}

static void say_relative_error(const nh_console *console, const char *start, const json_t *tensor)
{
    nh_say(console, NH_PLAIN, "%s%.2g in %s", start, relative_error(tensor),
           nh_element_phrase(tensor, NULL).text);
}

static void say_growth(const nh_console *console, const summary *all)
{
    if (!all->growth.first)
        return;
    say_relative_error(console, "  the relative error is ", all->growth.first);
    if (all->growth.last != all->growth.first)
        say_relative_error(console, ", and ", all->growth.last);
    if (all->growth.after) {
        nh_say(console, NH_PLAIN, "\n");
        say_relative_error(console, "  it grows most from ", all->growth.before);
        say_relative_error(console, " to ", all->growth.after);
    }
    nh_say(console, NH_PLAIN, "\n");
}

static void say_statuses(const nh_console *console, const json_t *diff, const summary *all)
{
    static const char *const statuses[][2] = {
        {"same", "the same"},    {"different", "different"}, {"shape", "of another shape"},
        {"only_a", "only in A"}, {"only_b", "only in B"},    {"error", "unreadable"},
    };
    const char *separator = ":";
    nh_say(console, NH_PLAIN, "  %s", nh_counted(all->tensors, "tensor").text);
    if (all->tensors > 1)
        nh_say(console, NH_PLAIN, ", in %s",
               nh_json_is(diff, "order", "name") ? "order of name" : "A's order");
    for (int i = 0; i < NH_COUNT(statuses); i++) {
        const int64_t count = count_with(all, statuses[i][0]);
        if (count == 0)
            continue;
        nh_say(console, NH_PLAIN, "%s %s %s", separator, nh_grouped(count).text, statuses[i][1]);
        separator = ",";
    }
    nh_say(console, NH_PLAIN, "\n");
}

static void say_answer(const nh_console *console, const json_t *diff, const summary *all)
{
    say_headline(console, diff, all);
    nh_say(console, NH_PLAIN, "  A is %s, B is %s\n",
           nh_name_phrase(nh_json_string(diff, "path_a")).text,
           nh_name_phrase(nh_json_string(diff, "path_b")).text);
    say_statuses(console, diff, all);
    nh_say_not_read(console, diff);
    for (int i = 0; i < NH_COUNT(classes); i++)
        say_class(console, all, i);
    say_distances(console, all);
    say_dtypes(console, all);
    say_growth(console, all);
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
    {"rel. error",  true,  NH_PLAIN},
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

static nh_status add_row(nh_table *table, const json_t *tensor, nh_error *err)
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
        nh_value_phrase(json_object_get(tensor, "relative_error"), GAP_DIGITS),
    };
    return nh_table_add(table, cells, note_on(tensor), err);
}

static nh_status add(void *state, json_t *file, json_t *tensor, nh_error *err)
{
    (void)file;
    summary *all = state;
    count_tensor(all, tensor);
    if (!nh_json_is(tensor, "status", "same"))
        NH_TRY(add_row(&all->table, tensor, err));
    return nh_keep_unread(&all->errors, tensor, err);
}

static nh_status say(const void *state, const nh_console *console, const nh_console *errors,
                     const json_t *diff, nh_error *err)
{
    const summary *all = state;
    say_answer(console, diff, all);
    NH_TRY(nh_table_say(console, &all->table, err));
    if (nh_table_is_long(&all->table)) {
        nh_say(console, NH_PLAIN, "\n");
        say_answer(console, diff, all);
    }
    nh_say_failed_on(console, diff);
    fflush(console->stream);
    return nh_say_unread(*errors, &all->errors, err);
}

static void release(void *state)
{
    summary *all = state;
    json_decref(all->statuses);
    json_decref(all->histogram);
    json_decref(all->first_to_part);
    json_decref(all->worst);
    json_decref(all->growth.first);
    json_decref(all->growth.last);
    json_decref(all->growth.before);
    json_decref(all->growth.after);
    for (int i = 0; i < NH_COUNT(classes); i++)
        json_decref(all->classes[i].first);
    nh_table_clear(&all->table);
    nh_spool_clear(&all->errors);
}

nh_status nh_diff_digest(nh_digest *out, nh_arena *arena, nh_error *err)
{
    summary *all = NULL;
    NH_TRY(NH_NEW(all, 1, arena, err));
    all->statuses = json_object();
    all->histogram = json_object();
    all->table = nh_table_start(columns, NH_COUNT(columns));
    *out = (nh_digest){all, add, say};
    return nh_arena_adopt(arena, all, release, err);
}
