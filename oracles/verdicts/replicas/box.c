#include "oracles/verdicts/replicas/box.h"

/* Errors agree most along rows, so a larger box has more of those. */
enum { MOST_ELEMENTS = 2048, FIRST_ROWS = 64, LARGER_BY = 4 };

/* In the units of a plan. */
enum { SMALL = 1 << 15, MODERATE = 1 << 19, BEARABLE = 1 << 23 };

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

/* Of one replica. Nine of them take about a fifth of the time of a large step's envelopes. */
static double wanted_cost(const nh_step *step, bool is_larger)
{
    const double work = nh_call_work(step);
    return is_larger ? fmax(work / 128, 64.0 * MODERATE)
                     : fmax(work / 512, fmin(fmax(work / 4, SMALL), MODERATE));
}

/* Envelopes are blunt after a matrix product, so there it is worth reading every weight again. */
static double bearable_cost(const nh_replica *replica, const nh_step *step)
{
    const nh_program *program = replica->flow->domain.trace->program;
    double weights = 0;
    for (int i = replica->region.first_inner; i < replica->region.index; i++) {
        const nh_step *part = program->steps[i];
        for (int k = 0; k < 2 && nh_step_multiplies_matrices(part); k++)
            weights += (double)nh_step_element_count(part->operands[k]->storage);
    }
    return fmax(fmax(nh_call_work(step) / 32, BEARABLE), 8 * weights);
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
    if (nh_step_element_count(step) <= it.most_elements && nh_call_work(step) <= SMALL) {
        *out = box_of(&it, it.most_elements, it.most_elements);
        return NH_OK;
    }
    const int rows = box_of(&it, growth * FIRST_ROWS, 1).rows;
    const int columns = box_of(&it, 1, it.most_elements / rows).columns;
    candidate best;
    NH_TRY(try_box(&best, &it, it.most_elements / columns, columns, err));
    NH_TRY(shrink(&best, &it, wanted_cost(step, is_larger), err));
    *out = best.box;
    out->is_costly = best.cost > bearable_cost(replica, step);
    return NH_OK;
}
