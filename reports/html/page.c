/* The page as a whole, within its limit of size. */
#include <stdlib.h>
#include <string.h>

#include "reports/html/parts.h"
#include "reports/html/template.h"

/* Evidence is left out, from the least grave entry up, before a page would pass these. */
enum { ONE_CASE_BYTES = 950000, PAGE_BYTES = 9500000 };
enum { SMALL_EVIDENCE_BYTES = 4096, BYTES_AROUND_EVIDENCE = 100 };

json_t *nh_page_array(json_t *part, const char *key)
{
    if (!json_is_array(json_object_get(part, key)))
        json_object_set_new(part, key, json_array());
    return json_object_get(part, key);
}

void nh_page_add_list(json_t *part, const char *key, const json_t *items, size_t most)
{
    json_t *list = json_array();
    for (size_t i = 0; i < json_array_size(items) && i < most; i++)
        json_array_append(list, json_array_get(items, i));
    nh_json_add(part, nh_label_format("%s_more", key).text,
                (int64_t)(json_array_size(items) - json_array_size(list)));
    json_object_set_new(part, key, list);
}

static ssize_t count_bytes(void *total, const char *bytes, size_t size)
{
    (void)bytes;
    *(int64_t *)total += (int64_t)size;
    return (ssize_t)size;
}

static int64_t size_of(const json_t *page)
{
    int64_t size = 0;
    FILE *stream = fopencookie(&size, "w", (cookie_io_functions_t){.write = count_bytes});
    if (stream) {
        nh_template_render(stream, "page.html", page);
        fclose(stream);
    }
    return size;
}

/* The first card comes first, then all small evidence, and then the rest as far as it fits. */
static void add_evidence(json_t *page, int64_t room)
{
    for (int pass = 0; pass < 2; pass++) {
        NH_JSON_EACH(card, page, "cards") {
            if (json_object_get(card, "data"))
                continue;
            char *text = json_dumps(json_object_get(card, "evidence"),
                                    JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(6));
            const int64_t size = text ? (int64_t)strlen(text) + BYTES_AROUND_EVIDENCE : INT64_MAX;
            if (size <= room && (pass > 0 || card_index == 0 || size <= SMALL_EVIDENCE_BYTES)) {
                json_object_set_new(card, "data", json_string(text));
                room -= size;
            }
            free(text);
        }
    }
}

static json_t *page_of(const nh_report *report)
{
    const json_t *record = report->record;
    json_t *entries = nh_entries_of(report);
    json_t *page = json_pack("{s:O, s:s}", "record", record, "command", report->arguments[0]);
    nh_page_add_cards(page, entries);
    nh_page_add_summary(page, report);
    if (report->kind == NH_OF_CAMPAIGN) {
        nh_page_add_campaign(page, record);
        nh_page_add_coverage(page, record);
    } else if (report->kind == NH_OF_SCAN || report->kind == NH_OF_DIFF) {
        nh_page_add_tensors(page, report);
    } else {
        nh_page_add_cases(page, record, entries);
    }
    const bool is_one_case = json_array_size(json_object_get(record, "cases")) == 1;
    add_evidence(page, (is_one_case ? ONE_CASE_BYTES : PAGE_BYTES) - size_of(page));
    json_decref(entries);
    return page;
}

nh_status nh_report_html(const char *path, const nh_report *report, nh_error *err)
{
    nh_output output;
    NH_TRY(nh_output_open(&output, path, err));
    json_t *page = page_of(report);
    nh_template_render(output.stream, "page.html", page);
    json_decref(page);
    return nh_output_close(&output, err);
}
