#include "lib/evaluate/totals.h"

#include <assert.h>
#include <float.h>

#include "lib/evaluate/loops/estimates.h"
#include "lib/reference/kernels.h"

static bool make_room(double **out, nh_walker *walker, int64_t count)
{
    return walker->status == NH_OK &&
           (*out ||
            nh_walker_note(walker, nh_doubles_new(out, count, &walker->arena, &walker->error)));
}

bool nh_element_room(double **out, nh_walker *walker, const nh_node *node)
{
    return make_room(out, walker, *out ? 0 : nh_plan_tile_size(walker->plan, &node->order));
}

/* The most elements in a tile of `count` of the node's axes, from `first` on. */
static int64_t most_of(const nh_walker *walker, const nh_node *node, int first, int count)
{
    int64_t size = 1;
    for (int i = first; i < first + count; i++)
        size *= walker->plan->axes[node->order.axes[i]].tile;
    return size;
}

static int64_t most_lines(const nh_walker *walker, const nh_node *node, int k, int padding)
{
    const int first = node->batch_axes + (k ? node->row_axes : 0);
    return most_of(walker, node, 0, node->batch_axes) *
           (most_of(walker, node, first, k ? node->column_axes : node->row_axes) + padding);
}

static int64_t most_factors(const nh_walker *walker, const nh_node *node, int k)
{
    return most_lines(walker, node, k, k ? NH_WIDEST_PANEL : 0) *
           nh_plan_tile_size(walker->plan, &node->terms);
}

bool nh_factor_room(double **out, nh_walker *walker, const nh_node *node, int k)
{
    return make_room(out, walker, most_factors(walker, node, k));
}

bool nh_line_room(double **out, nh_walker *walker, const nh_node *node, int k)
{
    return make_room(out, walker, most_lines(walker, node, k, 0));
}

bool nh_sizes_room(nh_sizes *out, nh_walker *walker, const nh_node *node, int k)
{
    double *room = (double *)out->sizes;
    const bool has_room =
        make_room(&room, walker, room ? 0 : most_factors(walker, node, k) / 2 + 1);
    out->sizes = (float *)room;
    return has_room && nh_line_room(&out->scales, walker, node, k);
}

/* By row of a left factor or column of a right one: sums of squares of its values or its errors. */
typedef struct {
    double *of_chunk, *of_all;
} squares;

typedef struct {
    uint64_t version; /* of the tile that the rest is about */
    squares values, errors;
    double *norms;     /* of the chunk's values */
    double lowest_bit; /* of all of them so far */
} factor;

typedef struct {
    nh_totals totals, of_errors;
    factor factors[2];
    double *packed;
} workspace;

static void clear(double *values, int count)
{
    memset(values, 0, (size_t)count * sizeof *values);
}

bool nh_totals_start(nh_totals *totals, nh_walker *walker, const nh_node *node, int count)
{
    double **arrays[] = {&totals->high, &totals->low, &totals->lost, &totals->size};
    for (int i = 0; i < NH_COUNT(arrays) - nh_node_multiplies_matrices(node); i++) {
        if (!nh_element_room(arrays[i], walker, node))
            return false;
        clear(*arrays[i], count);
    }
    return true;
}

/* Only the sum of the losses rounds. A square of a narrow float is exact. */
static void sum_terms(workspace *it, nh_walker *walker, const nh_node *node, int count)
{
    const nh_sum *sum = nh_step_op(node->step)->sum;
    const nh_summand summand = sum->cofactor != NH_NO_OPERAND ? NH_SQUARES
                               : sum->absolute                ? NH_MAGNITUDES
                                                              : NH_TERMS;
    nh_summing_loop *const add =
        node->step->access.running_stride ? NH_LOOP(nh_run_terms) : NH_LOOP(nh_add_terms);
    bool has_errors = false;
    for (nh_chunk chunk = {0}; nh_chunk_next(&chunk, walker, node);) {
        add(&it->totals, chunk.right->value, chunk.size, summand);
        assert(chunk.right->is_exact || summand != NH_SQUARES);
        has_errors = has_errors || (!chunk.right->is_exact &&
                                    nh_totals_start(&it->of_errors, walker, node, count));
        if (has_errors && !chunk.right->is_exact)
            add(&it->of_errors, chunk.right->error, chunk.size, NH_TERMS);
    }
    const double share = (double)nh_shape_count(&node->step->access.terms) * DBL_EPSILON;
    for (int i = 0; i < count; i++) {
        const double own = isfinite(it->totals.high[i]) ? share * it->totals.lost[i] : 0;
        it->totals.lost[i] = own + (has_errors ? it->of_errors.size[i] * (1 + share) : 0);
    }
}

static void add_squares(const squares *to, const double *values, const nh_chunk *chunk, int k,
                        bool is_new)
{
    const int lines = nh_line_count(chunk->size, k);
    if (is_new)
        clear(to->of_chunk, lines);
    if (is_new && values)
        NH_LOOP(nh_add_squares)(to->of_chunk, values, chunk->size, k);
    for (int i = 0; i < lines; i++)
        to->of_all[i] = (chunk->number > 1 ? to->of_all[i] : 0) + to->of_chunk[i];
}

static void take_factor(workspace *it, nh_walker *walker, const nh_node *node,
                        const nh_chunk *chunk, int k)
{
    factor *to = &it->factors[k];
    const nh_tile *tile = k ? chunk->right : chunk->left;
    const bool is_new = to->version != nh_walker_version(walker, node->operands[k]);
    to->version = nh_walker_version(walker, node->operands[k]);
    add_squares(&to->values, tile->value, chunk, k, is_new);
    add_squares(&to->errors, tile->is_exact ? NULL : tile->error, chunk, k, is_new);
    if (is_new && k)
        NH_LOOP(nh_pack)(it->packed, tile->value, chunk->size);
}

static void take_roots(double *out, const double *sums, int count)
{
    for (int i = 0; i < count; i++)
        out[i] = sqrt(sums[i]);
}

static void add_closely(workspace *it, const nh_chunk *chunk)
{
    for (int k = 0; k < 2; k++) {
        factor *to = &it->factors[k];
        const nh_tile *tile = k ? chunk->right : chunk->left;
        take_roots(to->norms, to->values.of_chunk, nh_line_count(chunk->size, k));
        to->lowest_bit = fmin(chunk->number > 1 ? to->lowest_bit : INFINITY,
                              NH_LOOP(nh_lowest_bit_among)(tile->value, tile->count));
    }
    NH_LOOP(nh_multiply_closely)
    (it->totals.high, it->totals.low, chunk->left->value, it->packed,
     (const double *[]){it->factors[0].norms, it->factors[1].norms}, chunk->size);
}

/* A slab's low part is under 2^-41 of the product of the norms, and rounds 256 times. Every part is
 * a multiple of the two lowest bits' product, so if it has room for that, nothing rounds. Squares
 * and products of factors with no bit below 2^-480 do not underflow. */
static void bound_close_errors(workspace *it, nh_chunk_size size, int64_t terms, int count)
{
    const factor *left = &it->factors[0];
    const factor *right = &it->factors[1];
    const double slabs = 1 + (double)terms / NH_SLAB_TERMS;
    const double exact_below = left->lowest_bit * right->lowest_bit * 0x1p8 * slabs;
    const bool underflows = fmin(left->lowest_bit, right->lowest_bit) < 0x1p-480;
    NH_LOOP(nh_add_outer)
    (it->totals.lost, 0x1p-85 * slabs * slabs, left->values.of_all, right->values.of_all, size);
    for (int i = 0; i < count; i++)
        it->totals.lost[i] = underflows                         ? INFINITY
                             : it->totals.lost[i] < exact_below ? 0
                                                                : it->totals.lost[i];
}

/* By Cauchy and Schwarz, the product of two norms bounds a sum of magnitudes. */
static void bound_errors(workspace *it, const nh_node *node, nh_chunk_size size, bool is_exact)
{
    const factor *left = &it->factors[0];
    const factor *right = &it->factors[1];
    nh_outer_loop *const add = NH_LOOP(nh_add_outer);
    add(it->totals.lost, nh_product_rounding(nh_shape_count(&node->step->access.terms)),
        left->values.of_all, right->values.of_all, size);
    if (is_exact)
        return;
    add(it->totals.lost, 1, left->errors.of_all, right->values.of_all, size);
    add(it->totals.lost, 1, left->values.of_all, right->errors.of_all, size);
    add(it->totals.lost, 1, left->errors.of_all, right->errors.of_all, size);
}

/* A NaN or an Inf is the true total if the factors are exact, or if a row has a true NaN. */
static void vouch_for_specials(const workspace *it, nh_chunk_size size, bool is_exact)
{
    const factor *left = &it->factors[0];
    const bool has_plain_columns = NH_LOOP(nh_are_within)(it->factors[1].values.of_all, 0, DBL_MAX,
                                                          false, nh_line_count(size, 1));
    for (int row = 0; row < nh_line_count(size, 0); row++) {
        const double norm = left->values.of_all[row];
        const bool is_sure = is_exact ? !has_plain_columns || !isfinite(norm)
                                      : isnan(norm) && isfinite(left->errors.of_all[row]);
        for (int i = row * size.columns; is_sure && i < (row + 1) * size.columns; i++)
            it->totals.lost[i] = isfinite(it->totals.high[i]) ? it->totals.lost[i] : 0;
    }
}

static bool make_factor_room(workspace *it, nh_walker *walker, const nh_node *node)
{
    for (int k = 0; k < 2 && !it->packed; k++) {
        factor *to = &it->factors[k];
        double **arrays[] = {&to->values.of_chunk, &to->values.of_all, &to->errors.of_chunk,
                             &to->errors.of_all, &to->norms};
        for (int i = 0; i < NH_COUNT(arrays); i++)
            nh_line_room(arrays[i], walker, node, k);
    }
    return nh_factor_room(&it->packed, walker, node, 1);
}

static void multiply(workspace *it, nh_walker *walker, const nh_node *node, int count, bool closely)
{
    nh_chunk chunk = {0};
    bool is_exact = true;
    if (!make_factor_room(it, walker, node))
        return;
    while (nh_chunk_next(&chunk, walker, node)) {
        take_factor(it, walker, node, &chunk, 0);
        take_factor(it, walker, node, &chunk, 1);
        is_exact &= chunk.left->is_exact && chunk.right->is_exact;
        if (closely)
            add_closely(it, &chunk);
        else
            NH_LOOP(nh_multiply)(it->totals.high, chunk.left->value, it->packed, chunk.size);
    }
    for (int k = 0; k < 2; k++) {
        const factor *of = &it->factors[k];
        take_roots(of->values.of_all, of->values.of_all, nh_line_count(chunk.size, k));
        take_roots(of->errors.of_all, of->errors.of_all, nh_line_count(chunk.size, k));
    }
    if (closely && chunk.left)
        bound_close_errors(it, chunk.size, nh_shape_count(&node->step->access.terms), count);
    else
        bound_errors(it, node, chunk.size, is_exact);
    if (!closely && chunk.left)
        vouch_for_specials(it, chunk.size, is_exact);
}

nh_close_totals nh_totals_of(nh_walker *walker, const nh_node *node, bool closely)
{
    workspace *it = nh_walker_state(walker, node, sizeof *it);
    const int count = nh_walker_count(walker, node->order.axes, node->order.count);
    if (!it || !nh_totals_start(&it->totals, walker, node, count))
        return (nh_close_totals){0};
    if (nh_node_multiplies_matrices(node))
        multiply(it, walker, node, count, closely);
    else
        sum_terms(it, walker, node, count);
    return walker->status == NH_OK
               ? (nh_close_totals){it->totals.high, it->totals.low, it->totals.lost}
               : (nh_close_totals){0};
}
