#include "oracles/evidence/picture.h"

#include <inttypes.h>
#include <math.h>

#include "lib/tensor/ulps.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "a datum's low bytes come first");

/* A slice is drawn as rows and columns, and a reader steps through the axes before those. */
enum { LONGEST_SIDE = 64, LONGEST_LINE = 512, SLICE_WEIGHT = 2 };

static const char *const mark_names[NH_MARK_COUNT] = {"",        "imprecise", "wrap", "zero",
                                                      "inf",     "undefined", "nan",  "divergence",
                                                      "suspect", "violation"};

nh_datum nh_datum_at(nh_dtype dtype, const void *array, int64_t index)
{
    nh_datum datum = {dtype, 0};
    nh_element_copy(dtype, &datum.bits, 0, array, index);
    return datum;
}

nh_datum nh_datum_of(nh_dtype dtype, long double value)
{
    nh_datum datum = {dtype, 0};
    nh_scalar_store(dtype, &datum.bits, 0, nh_scalar_of(dtype, value));
    return datum;
}

static long double value_of(nh_datum datum)
{
    return nh_scalar_exact(datum.dtype, nh_scalar_load(datum.dtype, &datum.bits, 0));
}

json_t *nh_datum_record(nh_datum datum)
{
    return json_sprintf("%" PRIx64, datum.bits);
}

nh_mark nh_datum_mark(nh_datum datum)
{
    const long double value = value_of(datum);
    return isnan(value) ? NH_MARK_NAN : isinf(value) ? NH_MARK_INF : NH_UNMARKED;
}

/* The axis whose blocks should double next, or -1 if the grid is small enough. */
static int axis_to_shrink(const nh_shape *grid, int64_t most_cells)
{
    int longest = -1;
    int64_t most = 1;
    for (int axis = 0; axis < grid->rank; axis++) {
        const int64_t size = grid->dims[axis];
        const int64_t weight = size > 1 && axis < grid->rank - 2 ? size * SLICE_WEIGHT : size;
        if (size > (size == nh_shape_count(grid) ? LONGEST_LINE : LONGEST_SIDE))
            return axis;
        if (weight > most) {
            most = weight;
            longest = axis;
        }
    }
    return nh_shape_count(grid) > most_cells ? longest : -1;
}

nh_status nh_picture_init(nh_picture *picture, int64_t most_cells, nh_arena *arena, nh_error *err)
{
    picture->block = picture->grid = picture->shape;
    for (int axis = 0; axis < picture->shape.rank; axis++)
        picture->block.dims[axis] = 1;
    for (int axis = 0; (axis = axis_to_shrink(&picture->grid, most_cells)) >= 0;) {
        picture->block.dims[axis] *= 2;
        picture->grid.dims[axis] = (picture->grid.dims[axis] + 1) / 2;
    }
    return NH_NEW(picture->cells, nh_shape_count(&picture->grid), arena, err);
}

static nh_cell *cell_of(const nh_picture *picture, int64_t index)
{
    int64_t cell = 0;
    int64_t stride = 1;
    for (int axis = picture->shape.rank - 1; axis >= 0; axis--) {
        cell += index % picture->shape.dims[axis] / picture->block.dims[axis] * stride;
        index /= picture->shape.dims[axis];
        stride *= picture->grid.dims[axis];
    }
    return &picture->cells[cell];
}

static double measure(nh_picture *picture, const nh_sample *sample)
{
    const long double expected = value_of(sample->expected);
    const long double got = value_of(sample->got);
    if (sample->mark == NH_MARK_UNDEFINED)
        return NAN;
    if (!isfinite(expected) || !isfinite(got)) {
        const bool is_same = expected == got || (isnan(expected) && isnan(got));
        picture->histogram[0] += is_same;
        picture->unlike += !is_same;
        return is_same ? 0 : NAN;
    }
    const uint64_t ulps = nh_ulps_between(picture->unit, expected, got);
    picture->histogram[ulps ? 64 - __builtin_clzll(ulps) : 0]++;
    return (double)ulps;
}

static bool is_graver(const nh_cell *a, const nh_cell *b)
{
    if (a->sample.urgency != b->sample.urgency)
        return a->sample.urgency > b->sample.urgency;
    if (a->sample.mark != b->sample.mark)
        return a->sample.mark > b->sample.mark;
    if (a->ulps != b->ulps)
        return !isnan(b->ulps) && !(a->ulps < b->ulps);
    return a->magnitude > b->magnitude;
}

void nh_picture_add(nh_picture *picture, const nh_sample *sample)
{
    nh_cell *cell = cell_of(picture, sample->index);
    nh_cell offered = {*sample, cell->taken, cell->marked,
                       picture->is_pair ? measure(picture, sample) : 0,
                       fabs((double)value_of(sample->got))};
    if (cell->taken == 0 || is_graver(&offered, cell))
        *cell = offered;
    cell->taken++;
    cell->marked += sample->mark != NH_UNMARKED;
    picture->marks[sample->mark]++;
}

static json_t *record_cell(const nh_picture *picture, const nh_cell *cell)
{
    const nh_sample *sample = &cell->sample;
    json_t *ulps = isnan(cell->ulps)     ? json_null()
                   : cell->ulps < 0x1p53 ? json_integer((json_int_t)cell->ulps)
                                         : json_real(cell->ulps);
    return json_pack("[I, o, o, s, o, I]", (json_int_t)sample->index,
                     picture->is_pair ? nh_datum_record(sample->expected) : json_null(),
                     nh_datum_record(sample->got), mark_names[sample->mark], ulps,
                     (json_int_t)cell->marked);
}

static void add_errors(json_t *record, const nh_picture *picture)
{
    json_t *histogram = json_array();
    int used = NH_ULP_OCTAVES;
    while (used > 1 && picture->histogram[used - 1] == 0)
        used--;
    for (int i = 0; i < used; i++)
        json_array_append_new(histogram, json_integer(picture->histogram[i]));
    json_object_set_new(record, "histogram", histogram);
    json_object_set_new(record, "unit", json_string(nh_dtypes[picture->unit].name));
    nh_json_add(record, "unlike", picture->unlike);
}

static json_t *record_side(const char *caption, nh_datum datum)
{
    return json_pack("{s:s, s:s}", "caption", caption, "dtype", nh_dtypes[datum.dtype].name);
}

json_t *nh_picture_record(const nh_picture *picture, const char *expected, const char *got)
{
    json_t *cells = json_array();
    json_t *marks = json_object();
    int64_t gravest = 0;
    for (int64_t i = 0; i < nh_shape_count(&picture->grid); i++) {
        json_array_append_new(cells, record_cell(picture, &picture->cells[i]));
        gravest = is_graver(&picture->cells[i], &picture->cells[gravest]) ? i : gravest;
    }
    for (int mark = NH_MARK_COUNT - 1; mark > NH_UNMARKED; mark--) {
        if (picture->marks[mark] > 0)
            nh_json_add(marks, mark_names[mark], picture->marks[mark]);
    }
    const nh_sample *sample = &picture->cells[gravest].sample;
    json_t *record =
        json_pack("{s:o, s:o, s:o*, s:o, s:I, s:o, s:o}", "shape", nh_json_shape(&picture->shape),
                  "block", nh_json_shape(&picture->block), "expected",
                  picture->is_pair ? record_side(expected, sample->expected) : NULL, "got",
                  record_side(got, sample->got), "focus", (json_int_t)gravest, "marks", marks,
                  "cells", cells);
    if (picture->is_pair)
        add_errors(record, picture);
    return record;
}
