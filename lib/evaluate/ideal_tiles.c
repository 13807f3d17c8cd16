#include "lib/evaluate/ideal_tiles.h"

#include <float.h>
#include <math.h>

#include "lib/evaluate/evaluation.h"
#include "lib/evaluate/ideal_sums.h"
#include "lib/evaluate/loops/estimates.h"
#include "lib/evaluate/loops/products.h"
#include "lib/evaluate/terms.h"
#include "lib/evaluate/tiled.h"
#include "lib/evaluate/totals.h"
#include "lib/reference/kernels.h"
#include "lib/reference/loops/floats.h"

/* Between this and its reciprocal every loop is accurate, and no product leaves f64's range. */
static const double least_ordinary = 0x1p-200;

static const nh_map *map_of(const nh_step *step)
{
    return step->body ? nh_ideal_stand_in(step) : nh_step_op(step)->map;
}

bool nh_ideal_has_tiles(const nh_ideal *ideal, const nh_step *step)
{
    const nh_trace *trace = ideal->trace;
    bool has_loops = nh_is_worth_tiles(step) && !trace->has_undefined &&
                     nh_op_computes(nh_step_op(step)) && nh_step_element_count(step) > 0 &&
                     nh_wide_computes(&ideal->wide, step);
    for (int k = 0; has_loops && k < step->operand_count; k++)
        has_loops = !trace->holders[step->operands[k]->storage->index];
    if (!has_loops || !nh_step_multiplies_matrices(step))
        return has_loops && (map_of(step) ? map_of(step)->loops[nh_vectors_in_use()] != NULL
                                          : step->body != NULL);
    nh_operands in;
    nh_trace_operands(&in, trace, step);
    const nh_feeds any = nh_feeds_of(&in, 0);
    return nh_feeds_end(&any, 0) > 0;
}

/* Each inexact operand is moved to both ends of its range. */
static void estimate_run(nh_tile out, const nh_step *step, const nh_tile *x)
{
    const nh_op_info *op = nh_step_op(step);
    nh_map_loop *const loop = map_of(step)->loops[nh_vectors_in_use()];
    const double *values[NH_MOST_READ] = {0};
    for (int k = 0; k < step->operand_count; k++)
        values[k] = x[k].value;
    const double relative = loop(out.value, values, out.count);
    memset(out.error, 0, (size_t)out.count * sizeof *out.error);
    for (int k = 0; k < step->operand_count; k++) {
        double ends[2][NH_LONGEST_RUN];
        double moved[2][NH_LONGEST_RUN];
        if (!x[k].is_exact) {
            NH_LOOP(nh_spread_estimates)(ends[0], ends[1], x[k].value, x[k].error, out.count);
            for (int end = 0; end < 2; end++) {
                values[k] = ends[end];
                loop(moved[end], values, out.count);
            }
            values[k] = x[k].value;
            NH_LOOP(nh_add_moves)
            (out.error, out.value, moved[0], moved[1], step->operands[k] == step->operands[0],
             out.count);
        }
        NH_LOOP(nh_doubt_estimates)
        (out.error, x[k].value, x[k].is_exact ? NULL : x[k].error, least_ordinary, out.count);
    }
    const bool rounds = op->error_class != NH_EXACT && !(op->traits & NH_CASTS);
    NH_LOOP(nh_add_rounding)
    (out.error, out.value, rounds ? fmax(relative, DBL_EPSILON) : 0, out.count);
    NH_LOOP(nh_doubt_estimates)(out.error, out.value, out.error, NH_LEAST_ACCURATE, out.count);
}

static void estimate_map(nh_tile *out, nh_walker *walker, const nh_node *node)
{
    const nh_tile *tiles[NH_MOST_READ] = {0};
    nh_walker_operands(tiles, walker, node, ~0U);
    for (int first = 0; first < out->count; first += NH_LONGEST_RUN) {
        const int count = nh_run_length(first, out->count);
        nh_tile x[NH_MOST_READ];
        for (int k = 0; k < node->step->operand_count; k++)
            x[k] = nh_tile_part(*tiles[k], first, count);
        estimate_run(nh_tile_part(*out, first, count), node->step, x);
    }
    out->is_exact = NH_LOOP(nh_are_within)(out->error, 0, 0, false, out->count);
}

typedef struct {
    nh_totals totals; /* of the terms, their magnitudes and the squares of their errors */
    nh_sizes sizes[2];
    double *packed;
} product;

static void add_sizes(double *sums, product *it, const double *left, const double *right,
                      nh_chunk_size size, bool squares)
{
    NH_LOOP(nh_take_sizes)(&it->sizes[0], left, size, false, squares);
    NH_LOOP(nh_take_sizes)(&it->sizes[1], right, size, true, squares);
    NH_LOOP(nh_multiply_sizes)(sums, &it->sizes[0], &it->sizes[1], size);
}

/* Something above 2^-400 among the terms covers all that underflowed. */
static void estimate_product(nh_tile *out, nh_walker *walker, const nh_node *node)
{
    product *it = nh_walker_state(walker, node, sizeof *it);
    if (!it || !nh_totals_start(&it->totals, walker, node, out->count) ||
        !nh_factor_room(&it->packed, walker, node, 1) ||
        !nh_sizes_room(&it->sizes[0], walker, node, 0) ||
        !nh_sizes_room(&it->sizes[1], walker, node, 1))
        return;
    const nh_totals *totals = &it->totals;
    for (nh_chunk chunk = {0}; nh_chunk_next(&chunk, walker, node);) {
        NH_LOOP(nh_pack)(it->packed, chunk.right->value, chunk.size);
        NH_LOOP(nh_multiply)(totals->high, chunk.left->value, it->packed, chunk.size);
        add_sizes(totals->low, it, chunk.left->value, chunk.right->value, chunk.size, false);
        if (!chunk.left->is_exact)
            add_sizes(totals->lost, it, chunk.left->error, chunk.right->value, chunk.size, true);
        if (!chunk.right->is_exact)
            add_sizes(totals->lost, it, chunk.left->value, chunk.right->error, chunk.size, true);
    }
    const double rounding = nh_product_rounding(nh_shape_count(&node->step->access.terms));
    for (int i = 0; i < out->count; i++) {
        out->value[i] = totals->high[i];
        out->error[i] = totals->low[i] > 0x1p-400
                            ? sqrt(totals->lost[i]) + totals->low[i] * rounding
                            : INFINITY;
    }
}

static void evaluate(nh_tile *out, nh_walker *walker, const nh_node *node)
{
    if (map_of(node->step)) {
        estimate_map(out, walker, node);
    } else if (!node->step->body) {
        estimate_product(out, walker, node);
    } else { /* a tiny one may be vanishing */
        nh_tile_copy(out, nh_walker_tile(walker, node->operands[0]));
        if (!out->is_exact)
            NH_LOOP(nh_doubt_estimates)
        (out->error, out->value, out->error, least_ordinary, out->count);
    }
}

static bool takes_whole(const nh_domain *domain, const nh_step *step)
{
    (void)domain;
    return map_of(step) != NULL;
}

typedef struct {
    const nh_tile *all;
    atomic_bool is_inexact;
} destination;

static void store(void *context, const nh_visit *visit)
{
    destination *to = context;
    const nh_tile *tile = nh_visit_tile(visit);
    nh_block_store(to->all->value, NH_F64, &visit->block, tile->value);
    if (!tile->is_exact) {
        nh_block_store(to->all->error, NH_F64, &visit->block, tile->error);
        to->is_inexact = true;
    }
}

nh_status nh_ideal_by_tiles(nh_ideal *ideal, const nh_operands *in, nh_error *err)
{
    const nh_step *step = in->step;
    const nh_sum *sum = nh_step_op(step)->sum;
    const nh_domain domain = {ideal->trace, step->index, .held = ideal->tiles,

                              .takes_whole = takes_whole, .evaluate = evaluate};
    nh_evaluator evaluator = {.domain = &domain};
    destination to = {&ideal->tiles[step->index], false};
    const nh_status status = nh_evaluate_tiles(&evaluator, step, NULL, store, &to, err);
    nh_evaluator_clear(&evaluator);
    ideal->tiles[step->index].is_exact = !to.is_inexact;
    for (int64_t i = 0;
         status == NH_OK && sum && sum->addend != NH_NO_OPERAND && i < nh_step_element_count(step);
         i++) {
        const nh_feeds feeds = nh_feeds_of(in, i);
        const nh_estimate total = nh_ideal_at(ideal, step->first_element + i);
        if (isfinite(total.error))
            nh_ideal_set(ideal, step->first_element + i, nh_ideal_finish_sum(ideal, &feeds, total));
    }
    return status;
}
