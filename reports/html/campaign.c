/* How a campaign went: its families of inputs, its progress, its origins and its settings. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "reports/html/parts.h"
#include "reports/phrases.h"

enum { MOST_CURVES = 32, LONGEST_SHOWN_CASE = 600 };

static void add_families(json_t *page, const json_t *campaign)
{
    static const char *const meanings[][2] = {
        {"dtypes", "operands of mismatched dtypes"},
        {"broadcasting", "operands stretched to another shape"},
        {"range", "values that overflow or underflow"},
        {"zero-divisors", "division by zero"}};
    const double programs = fmax(1, (double)nh_json_integer(campaign, "programs"));
    const char *name = NULL;
    json_t *count = NULL;
    json_object_foreach(json_object_get(campaign, "families"), name, count) {
        json_t *row = json_pack("{s:s, s:O, s:f}", "name", name, "programs", count, "share",
                                round(1000 * json_number_value(count) / programs) / 10);
        for (int i = 0; i < NH_COUNT(meanings); i++) {
            if (strcmp(name, meanings[i][0]) == 0)
                nh_entry_set(row, "meaning", meanings[i][1]);
        }
        json_array_append_new(nh_page_array(page, "families"), row);
    }
}

static double highest(const json_t *sources, const char *key)
{
    double most = 0;
    for (size_t i = 0; i < json_array_size(sources); i++) {
        NH_JSON_EACH(point, json_array_get(sources, i), "history") {
            most = fmax(most, json_number_value(json_object_get(point, key)));
        }
    }
    return most;
}

/* The points of one history, in a square of side 100 with its origin at the bottom left. */
static json_t *curve_of(const json_t *source, const char *key, double seconds, double most)
{
    json_t *points = json_array();
    NH_JSON_EACH(point, source, "history") {
        json_array_append_new(
            points,
            nh_sentence("%.1f,%.1f",
                        100 * json_number_value(json_object_get(point, "seconds")) / seconds,
                        100 - 100 * json_number_value(json_object_get(point, key)) / most));
    }
    return points;
}

static nh_label duration_phrase(double seconds)
{
    return seconds < 120    ? nh_label_format("%.1f s", seconds)
           : seconds < 7200 ? nh_label_format("%.0f min", seconds / 60)
                            : nh_label_format("%.1f h", seconds / 3600);
}

/* Each campaign or shard has a curve of its own, since their clocks ran side by side. */
static void add_progress(json_t *page, const json_t *campaign)
{
    static const char *const charts[][2] = {{"programs", "Programs"},
                                            {"findings", "Findings"},
                                            {"origins", "Origins of NaN, Inf or zero"}};
    json_t *sources = json_array_size(json_object_get(campaign, "sources"))
                          ? json_incref(json_object_get(campaign, "sources"))
                          : json_pack("[O]", campaign);
    const double seconds = highest(sources, "seconds");
    for (int i = 0; i < NH_COUNT(charts) && seconds > 0; i++) {
        const double most = highest(sources, charts[i][0]);
        if (most == 0)
            continue;
        json_t *chart =
            json_pack("{s:s, s:I, s:s}", "name", charts[i][1], "most",
                      (json_int_t)fmin(most, 0x1p62), "duration", duration_phrase(seconds).text);
        for (size_t k = 0; k < json_array_size(sources) && k < MOST_CURVES; k++)
            json_array_append_new(
                nh_page_array(chart, "curves"),
                json_pack("{s:o}", "points",
                          curve_of(json_array_get(sources, k), charts[i][0], seconds, most)));
        json_array_append_new(nh_page_array(page, "progress"), chart);
    }
    json_object_set_new(page, "is_merged", json_boolean(json_array_size(sources) > 1));
    json_decref(sources);
}

/* The members of an object, as an array with the largest `count` first. */
static json_t *by_count(json_t *rows)
{
    json_t *sorted = json_array();
    const char *key = NULL;
    json_t *row = NULL;
    json_object_foreach(rows, key, row) {
        size_t place = 0;
        while (place < json_array_size(sorted) &&
               nh_json_integer(json_array_get(sorted, place), "count") >=
                   nh_json_integer(row, "count"))
            place++;
        json_array_insert(sorted, place, row);
    }
    return sorted;
}

static json_t *tally_in(json_t *rows, const json_t *origin, const char *key)
{
    json_t *row = nh_json_child(rows, nh_json_string(origin, key));
    nh_entry_set(row, key, nh_json_string(origin, key));
    nh_json_add(row, "count", nh_json_integer(origin, "count"));
    return row;
}

static void tally_origin(json_t *causes, const json_t *origin)
{
    json_t *op = tally_in(nh_json_child(tally_in(causes, origin, "cause"), "ops"), origin, "op");
    const size_t length = strlen(nh_json_string(origin, "case"));
    const size_t kept = strlen(nh_json_string(op, "case"));
    tally_in(nh_json_child(op, "dtypes"), origin, "dtype");
    tally_in(nh_json_child(op, "backends"), origin, "backend");
    if (length < (kept ? kept : LONGEST_SHOWN_CASE))
        nh_entry_set(op, "case", nh_json_string(origin, "case"));
}

static void sort_member(json_t *row, const char *key)
{
    json_object_set_new(row, key, by_count(json_object_get(row, key)));
}

static void add_origins(json_t *page, const json_t *campaign, const char *kind)
{
    enum { LEADING_OPS = 4 };
    json_t *part = json_pack("{s:s, s:{}}", "kind", kind, "causes");
    NH_JSON_EACH(origin, campaign, "origins") {
        if (nh_json_is(origin, "kind", kind))
            tally_origin(json_object_get(part, "causes"), origin);
    }
    sort_member(part, "causes");
    NH_JSON_EACH(cause, part, "causes") {
        const double most = (double)nh_json_integer(json_array_get(cause_array, 0), "count");
        json_object_set_new(
            cause, "share",
            json_real(100 * (double)nh_json_integer(cause, "count") / fmax(most, 1)));
        nh_entry_set(cause, "kind", kind);
        sort_member(cause, "ops");
        nh_page_add_list(cause, "leading", json_object_get(cause, "ops"), LEADING_OPS);
        NH_JSON_EACH(op, cause, "ops") {
            sort_member(op, "dtypes");
            sort_member(op, "backends");
        }
        json_array_append(nh_page_array(page, "origins"), cause);
    }
    json_decref(part);
}

static void add_settings(json_t *page, const json_t *campaign)
{
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach(json_object_get(campaign, "settings"), name, value) {
        char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(6));
        json_array_append_new(nh_page_array(page, "settings"),
                              json_pack("{s:s, s:s?}", "name", name, "value", text));
        free(text);
    }
}

void nh_page_add_campaign(json_t *page, const json_t *campaign)
{
    add_families(page, campaign);
    add_progress(page, campaign);
    add_origins(page, campaign, "nan");
    add_origins(page, campaign, "inf");
    add_origins(page, campaign, "zero");
    add_settings(page, campaign);
}
