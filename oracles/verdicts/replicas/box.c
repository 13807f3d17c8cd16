#include "oracles/verdicts/replicas/box.h"

/* Errors agree most along rows, so a larger box has more of those. */
enum { MOST_ELEMENTS = 2048, FIRST_ROWS = 64, LARGER_BY = 4 };

/* What one replica should cost, and what it may, in the units of a plan: these shares of the step's
 * work, or for a small step these amounts. */
enum { WANTED_IS_ONE_IN = 512, WANTED = 1 << 19, BEARABLE_IS_ONE_IN = 32, BEARABLE = 1 << 23 };

typedef struct {
    const nh_replica *replica;
    const nh_shape *shape;
    nh_shape at;
    int most_elements;
} choice;

typedef struct {
    nh_box box;
    double cost;
} candidate;

/* It takes whole rows of the last but one dimension before it takes more of any other. */
static nh_box box_of(const choice *it, int rows, int columns)
{
    nh_box box = {nh_layout_dense(it->shape), .rows = 1, .columns = 1};
    for (int dim = it->shape->rank - 1; dim >= 0; dim--) {
        const bool is_last = dim == it->shape->rank - 1;
        const int64_t size = it->shape->dims[dim];
        const int wanted = is_last ? columns : rows / box.rows;
        const int count = wanted < 1 ? 1 : wanted < size ? wanted : (int)size;
        const int64_t start = it->at.dims[dim] - count / 2;
        box.layout.shape.dims[dim] = count;
        box.layout.offset += box.layout.strides[dim] * (start < 0              ? 0
                                                        : start + count > size ? size - count
                                                                               : start);
        *(is_last ? &box.columns : &box.rows) *= count;
    }
    return box;
}

static nh_status try_box(candidate *out, const choice *it, int rows, int columns, nh_error *err)
{
    out->box = box_of(it, rows, columns);
    return nh_replica_cost(&out->cost, it->replica, &out->box.layout, err);
}

/* Halving stops where it saves little, as when the cost is that of reading the weights. */
static nh_status shrink(candidate *best, const choice *it, double wanted, nh_error *err)
{
    while (best->cost > wanted) {
        candidate fewer_rows;
        candidate fewer_columns;
        NH_TRY(try_box(&fewer_rows, it, best->box.rows / 2, best->box.columns, err));
        NH_TRY(try_box(&fewer_columns, it, best->box.rows, best->box.columns / 2, err));
        const bool keeps_rows = fewer_columns.cost <= fewer_rows.cost && best->box.columns >= 16;
        const candidate *next = keeps_rows ? &fewer_columns : &fewer_rows;
        if (next->cost > 0.75 * best->cost)
            break;
        *best = *next;
    }
    candidate wider;
    NH_TRY(try_box(&wider, it, best->box.rows, it->most_elements / best->box.rows, err));
    *best = wider.cost <= fmax(1.25 * best->cost, wanted) ? wider : *best;
    return NH_OK;
}

nh_status nh_box_choose(nh_box *out, const nh_replica *replica, const nh_step *step, int64_t index,
                        bool is_larger, nh_error *err)
{
    const nh_shape *shape = nh_step_shape(step);
    const int growth = is_larger ? LARGER_BY : 1;
    const choice it = {replica, shape, nh_shape_coordinates(shape, index), growth * MOST_ELEMENTS};
    const double work = nh_call_work(step);
    if (nh_step_element_count(step) <= it.most_elements && work <= WANTED / 2.0) {
        *out = box_of(&it, it.most_elements, it.most_elements);
        return NH_OK;
    }
    const int rows = box_of(&it, growth * FIRST_ROWS, 1).rows;
    const int columns = box_of(&it, 1, it.most_elements / rows).columns;
    candidate best;
    NH_TRY(try_box(&best, &it, it.most_elements / columns, columns, err));
    NH_TRY(shrink(&best, &it, growth * fmax(work / WANTED_IS_ONE_IN, growth * WANTED), err));
    *out = best.box;
    out->is_costly = best.cost > fmax(work / BEARABLE_IS_ONE_IN, BEARABLE);
    return NH_OK;
}
