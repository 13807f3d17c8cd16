/* What a campaign tested: op by dtype for each backend, and the worst error of each op. */
#include <math.h>

#include "reports/html/parts.h"
#include "reports/phrases.h"

enum { SHADES = 4 };

typedef struct {
    const json_t *backend;
    json_t *ops;   /* by op, the dtypes that it can give */
    json_t *cards; /* by op and dtype, the worst of this backend's */
    json_t *part;
} coverage;

static json_t *at(const json_t *table, const char *op, const char *dtype)
{
    return json_object_get(json_object_get(table, op), dtype);
}

static json_t *cards_by_cell(const json_t *page, const char *backend)
{
    json_t *cells = json_object();
    NH_JSON_EACH(card, page, "cards") {
        const json_t *finding = json_object_get(card, "finding");
        const bool is_its = nh_json_is(card, "backend", backend) ||
                            json_object_get(json_object_get(finding, "counts"), backend);
        const char *op = nh_json_string(finding, "op");
        const char *dtype = nh_json_string(finding, "dtype");
        if (is_its && !nh_json_is(card, "standing", "fixed") && !at(cells, op, dtype) &&
            (nh_json_is(card, "label", "violation") || nh_json_is(card, "label", "suspect")))
            json_object_set(nh_json_child(cells, op), dtype, card);
    }
    return cells;
}

static json_t *cell_of(const coverage *self, const char *op, const char *dtype)
{
    const int64_t steps = json_integer_value(at(json_object_get(self->backend, "ops"), op, dtype));
    if (steps <= 0 && !at(self->ops, op, dtype))
        return json_object();
    nh_json_add(self->part, steps > 0 ? "tested" : "untested", 1);
    const int shade = steps > 0 ? 1 + (int)fmin(log10((double)steps), SHADES) : 0;
    return json_pack("{s:o, s:o, s:I, s:i, s:O*}", "op", nh_json_text(op), "dtype",
                     nh_json_text(dtype), "steps", (json_int_t)steps, "shade", shade, "card",
                     at(self->cards, op, dtype));
}

static void add_grid(const coverage *self, const json_t *evidence)
{
    const char *op = NULL;
    json_t *ignored = NULL;
    json_object_foreach(self->ops, op, ignored) {
        json_array_append_new(
            nh_page_array(self->part, "ops"),
            json_pack("{s:s, s:b}", "name", op, "is_tested",
                      json_object_get(json_object_get(self->backend, "ops"), op) != NULL));
    }
    NH_JSON_EACH(dtype, evidence, "dtypes") {
        json_t *row = json_pack("{s:O}", "dtype", dtype);
        json_object_foreach(self->ops, op, ignored) {
            json_array_append_new(nh_page_array(row, "cells"),
                                  cell_of(self, op, json_string_value(dtype)));
        }
        json_array_append_new(nh_page_array(self->part, "rows"), row);
    }
}

static json_t *worst_of(const json_t *backend, const char *op, json_t *steps_by_dtype)
{
    json_t *row = json_pack("{s:s}", "op", op);
    double ulps = 0;
    double nearness = 0;
    const char *dtype = NULL;
    json_t *steps = NULL;
    json_object_foreach(steps_by_dtype, dtype, steps) {
        const double own = json_number_value(at(json_object_get(backend, "worst_ulps"), op, dtype));
        if (own > ulps)
            nh_entry_set(row, "dtype", dtype);
        ulps = fmax(ulps, own);
        nearness = fmax(
            nearness, json_number_value(at(json_object_get(backend, "worst_nearness"), op, dtype)));
        nh_json_add(row, "steps", json_integer_value(steps));
    }
    json_object_set_new(row, "ulps", ulps < 1e7 ? json_integer(llround(ulps)) : json_real(ulps));
    json_object_set_new(row, "is_beyond_counting", json_boolean(ulps >= 0x1p52));
    nh_json_add(row, "share", llround(100 * fmin(nearness, 1)));
    return row;
}

/* The largest first. Ops that were always correctly rounded are only named. */
static void add_worst(const coverage *self)
{
    json_t *rows = nh_page_array(self->part, "worst");
    const char *op = NULL;
    json_t *steps = NULL;
    json_object_foreach(json_object_get(self->backend, "ops"), op, steps) {
        json_t *row = worst_of(self->backend, op, steps);
        const double ulps = json_number_value(json_object_get(row, "ulps"));
        size_t place = 0;
        while (json_number_value(json_object_get(json_array_get(rows, place), "ulps")) > ulps)
            place++;
        if (ulps > 0 || nh_json_integer(row, "share") > 0)
            json_array_insert_new(rows, place, row);
        else
            json_array_append_new(nh_page_array(self->part, "exact"), row);
    }
}

void nh_page_add_coverage(json_t *page, const json_t *campaign)
{
    const json_t *evidence = json_object_get(campaign, "evidence");
    NH_JSON_EACH(backend, campaign, "backends") {
        const char *name = nh_json_string(backend, "name");
        if (!json_object_get(backend, "ops"))
            continue;
        const coverage self = {backend, json_object_get(evidence, "ops"), cards_by_cell(page, name),
                               json_pack("{s:O, s:b, s:i, s:i}", "backend", backend, "is_model",
                                         nh_is_model(name), "tested", 0, "untested", 0)};
        add_grid(&self, evidence);
        add_worst(&self);
        json_array_append_new(nh_page_array(page, "coverage"), self.part);
        json_decref(self.cards);
    }
}
