/* The table of all the tensors of `scan` or `diff`. */
#include "reports/tensors.h"

#include <math.h>

#include "reports/html/parts.h"
#include "reports/phrases.h"

enum { MOST_ROWS = 3000, DIGITS = 3 };

/* The bar of a range spans this many octaves on each side of 1; tables.css places f16 on it. */
static const double octaves = 40;

static double number_in(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

static double place_on_bar(double magnitude)
{
    return 50 + 50 * fmax(-1, fmin(1, log2(magnitude) / octaves));
}

static void set_value(json_t *row, const char *key, const json_t *value)
{
    nh_entry_set(row, key, nh_value_phrase(value, DIGITS).text);
}

static json_t *row_of(json_t *tensor, const json_t *typed)
{
    return json_pack("{s:O, s:o, s:s}", "tensor", tensor, "name",
                     nh_json_text(nh_name_phrase(nh_json_string(tensor, "name")).text), "type",
                     nh_type_phrase(typed).text);
}

static json_t *scanned_row(json_t *tensor)
{
    static const char *const casts[] = {"f16", "bf16", "e4m3", "e5m2"};
    json_t *row = row_of(tensor, tensor);
    set_value(row, "min", json_object_get(tensor, "min"));
    set_value(row, "max", json_object_get(tensor, "max"));
    if (json_object_get(tensor, "smallest")) {
        const double low = place_on_bar(number_in(tensor, "smallest"));
        const double high =
            place_on_bar(fmax(fabs(number_in(tensor, "min")), fabs(number_in(tensor, "max"))));
        json_object_set_new(row, "bar",
                            json_pack("{s:f, s:f}", "start", low, "length", high - low));
    }
    for (int i = 0; i < NH_COUNT(casts); i++) {
        json_t *loss = json_object_get(json_object_get(tensor, "casts"), casts[i]);
        json_array_append_new(nh_page_array(row, "casts"),
                              loss ? json_incref(loss) : json_object());
    }
    return row;
}

static json_t *compared_row(json_t *tensor)
{
    const json_t *ulps = json_object_get(tensor, "ulps");
    json_t *row =
        row_of(tensor, json_object_get(tensor, nh_json_is(tensor, "status", "only_b") ? "type_b"
                                                                                      : "type_a"));
    if (number_in(ulps, "max") > 0) {
        set_value(row, "gap", json_object_get(tensor, "max_abs"));
        json_object_set_new(row, "share",
                            json_real(fmin(100, 100 * log2(1 + number_in(ulps, "max")) / 32)));
    }
    nh_entry_set(row, "status",
                 nh_json_is(tensor, "status", "only_a")   ? "only in A"
                 : nh_json_is(tensor, "status", "only_b") ? "only in B"
                                                          : nh_json_string(tensor, "status"));
    return row;
}

void nh_page_add_tensors(json_t *page, const nh_report *report)
{
    json_t *rows = json_array();
    NH_JSON_EACH(file, report->record, "files") {
        NH_JSON_EACH(tensor, file, "tensors") {
            json_t *row = scanned_row(tensor);
            if (tensor_index == 0)
                json_object_set(row, "file", json_object_get(file, "path"));
            json_array_append_new(rows, row);
        }
    }
    NH_JSON_EACH(tensor, report->record, "tensors") {
        json_array_append_new(rows, compared_row(tensor));
    }
    nh_page_add_list(page, report->kind == NH_OF_SCAN ? "scanned" : "compared", rows, MOST_ROWS);
    json_decref(rows);
}
