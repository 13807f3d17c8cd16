/* The ranges of a sum's ordinary elements, by loops: those whose terms are finite, and neither near
 * overflow nor all near underflow. A matrix product takes its ranges as centres and radii. */
#include "lib/evaluate/loops/estimates.h"
#include "lib/evaluate/totals.h"
#include "oracles/verdicts/composed/flow_sums.h"
#include "oracles/verdicts/loops/ranges.h"

typedef struct {
    uint64_t version; /* of the tile that the first group is about */
    double *centres, *radii, *magnitudes, *packed;
    const double *values;
    nh_sizes sizes, radius_sizes;
    double *chunk_totals;
    /* By row or column, over all the chunks so far. */
    double *largest, *totals, *flags;
} factor;

typedef struct {
    nh_walker *walker;
    const nh_node *node;
    const nh_flow *flow;
    nh_tile *out;
    bool is_exact;
    nh_totals ends[2];
    factor factors[2];
    double *sizes, *radii;
} workspace;

static bool start_array(double **array, const workspace *it)
{
    if (!nh_element_room(array, it->walker, it->node))
        return false;
    memset(*array, 0, (size_t)it->out->count * sizeof **array);
    return true;
}

/* The flags of a line of terms that lie `stride` apart. */
static unsigned flags_along(const nh_tile *tile, int64_t first, int64_t stride, int count)
{
    uint8_t all = 0;
    for (int64_t i = 0; i < count; i++)
        all |= tile->flags[first + i * stride];
    return (all & NH_LEFT_RANGE) | (all & NH_MAY_BE_NAN ? NH_IS_UNUSUAL : 0);
}

static unsigned flags_of_line(const nh_tile *tile, nh_chunk_size size, int k, int64_t line)
{
    if (!k || size.columns == 1)
        return flags_along(tile, line * size.terms, 1, size.terms);
    return flags_along(tile, line / size.columns * size.terms * size.columns + line % size.columns,
                       size.columns, size.terms);
}

/* Beyond the flags of a tile: a line of a factor has a range so wide that no sum with it is worth
 * bounding. Deep formulas end in whole matrices of those, which would all go to the exact code. */
enum { IS_UNBOUNDED = UINT8_MAX + 1 };

static unsigned unbounded_flag(const nh_tile *tile, nh_chunk_size size, int k, int64_t line)
{
    const int64_t stride = k ? size.columns : 1;
    const int64_t first = line / stride * size.terms * stride + line % stride;
    for (int64_t i = first; !tile->is_exact && i < first + size.terms * stride; i += stride) {
        if (tile->high[i] - tile->low[i] >= 0x1p100)
            return IS_UNBOUNDED;
    }
    return 0;
}

static void add_plain_chunk(workspace *it, const nh_chunk *chunk)
{
    const nh_step *step = it->node->step;
    const nh_summand summand =
        nh_step_op(step)->sum->cofactor == NH_NO_OPERAND ? NH_TERMS : NH_SQUARES;
    nh_summing_loop *const add =
        step->access.running_stride ? NH_LOOP(nh_run_terms) : NH_LOOP(nh_add_terms);
    const nh_tile *terms = chunk->right;
    add(&it->ends[0], terms->low, chunk->size, summand);
    if (it->is_exact && terms->is_exact) {
        memcpy(it->ends[1].high, it->ends[0].high, (size_t)it->out->count * sizeof(double));
        memcpy(it->ends[1].low, it->ends[0].low, (size_t)it->out->count * sizeof(double));
        memcpy(it->ends[1].size, it->ends[0].size, (size_t)it->out->count * sizeof(double));
    } else {
        add(&it->ends[1], nh_ranges_high(terms), chunk->size, summand);
    }
    it->is_exact &= terms->is_exact;
    for (int line = 0; terms->has_flags && line < nh_line_count(chunk->size, 1); line++) {
        const unsigned flags = flags_of_line(terms, chunk->size, 1, line);
        for (int along = 0; flags && along < (step->access.running_stride ? chunk->size.terms : 1);
             along++)
            nh_tile_flags(it->out)[nh_reduction_place(it->walker, it->node, line, along)] |= flags;
    }
}

static bool sum_plainly(workspace *it)
{
    const int count = it->out->count;
    if (!nh_totals_start(&it->ends[0], it->walker, it->node, count) ||
        !nh_totals_start(&it->ends[1], it->walker, it->node, count) || !start_array(&it->sizes, it))
        return false;
    for (nh_chunk chunk = {0}; nh_chunk_next(&chunk, it->walker, it->node);)
        add_plain_chunk(it, &chunk);
    for (int i = 0; i < count; i++) {
        it->out->low[i] = it->ends[0].high[i] + it->ends[0].low[i];
        it->out->high[i] = it->ends[1].high[i] + it->ends[1].low[i];
        it->sizes[i] =
            it->ends[0].size[i] > it->ends[1].size[i] ? it->ends[0].size[i] : it->ends[1].size[i];
    }
    return true;
}

static bool make_factor_room(workspace *it, int k, bool is_exact)
{
    factor *to = &it->factors[k];
    nh_walker *walker = it->walker;
    double **lines[] = {&to->largest, &to->totals, &to->flags, &to->chunk_totals};
    double **spread[] = {&to->centres, &to->radii, &to->magnitudes};
    for (int i = 0; i < NH_COUNT(lines); i++)
        nh_line_room(lines[i], walker, it->node, k);
    for (int i = 0; !is_exact && i < NH_COUNT(spread); i++)
        nh_factor_room(spread[i], walker, it->node, k);
    return nh_sizes_room(&to->sizes, walker, it->node, k) &&
           (!k || nh_factor_room(&to->packed, walker, it->node, k)) &&
           (is_exact || nh_sizes_room(&to->radius_sizes, walker, it->node, k));
}

static void prepare_factor(factor *to, const nh_tile *tile, nh_chunk_size size, int k,
                           bool has_loss)
{
    const double *magnitudes = tile->is_exact ? tile->low : to->magnitudes;
    nh_sizing_loop *const take_sizes = NH_LOOP(nh_take_sizes);
    to->values = tile->is_exact ? tile->low : to->centres;
    if (!tile->is_exact) {
        NH_LOOP(nh_centre_ranges)
        (to->centres, to->radii, to->magnitudes, tile->low, tile->high, tile->count);
        take_sizes(&to->radius_sizes, to->radii, size, k, false);
    }
    take_sizes(&to->sizes, magnitudes, size, k, false);
    if (k)
        NH_LOOP(nh_pack)(to->packed, to->values, size);
    memset(to->chunk_totals, 0, (size_t)nh_line_count(size, k) * sizeof(double));
    if (has_loss)
        NH_LOOP(nh_add_sizes)(to->chunk_totals, magnitudes, size, k);
}

static bool take_factor(workspace *it, const nh_chunk *chunk, int k, bool has_loss)
{
    factor *to = &it->factors[k];
    const nh_tile *tile = k ? chunk->right : chunk->left;
    const uint64_t version = nh_walker_version(it->walker, it->node->operands[k]);
    if (to->version != version && !make_factor_room(it, k, tile->is_exact))
        return false;
    if (to->version != version)
        prepare_factor(to, tile, chunk->size, k, has_loss);
    to->version = version;
    for (int line = 0; line < nh_line_count(chunk->size, k); line++) {
        const bool is_first = chunk->number == 1;
        unsigned flags = tile->has_flags ? flags_of_line(tile, chunk->size, k, line) : 0;
        if (flags || !(to->sizes.scales[line] < 0x1p98))
            flags |= unbounded_flag(tile, chunk->size, k, line);
        to->largest[line] = is_first || !(to->sizes.scales[line] <= to->largest[line])
                                ? to->sizes.scales[line]
                                : to->largest[line];
        to->totals[line] = (is_first ? 0 : to->totals[line]) + to->chunk_totals[line];
        to->flags[line] = flags | (is_first ? 0 : (unsigned)to->flags[line]);
    }
    it->is_exact &= tile->is_exact;
    return true;
}

static void multiply_chunk(workspace *it, const nh_chunk *chunk)
{
    const factor *left = &it->factors[0];
    const factor *right = &it->factors[1];
    nh_size_multiplying_loop *const multiply_sizes = NH_LOOP(nh_multiply_sizes);
    NH_LOOP(nh_multiply)(it->out->low, left->values, right->packed, chunk->size);
    multiply_sizes(it->sizes, &left->sizes, &right->sizes, chunk->size);
    if (!chunk->left->is_exact)
        multiply_sizes(it->radii, &left->radius_sizes, &right->sizes, chunk->size);
    if (!chunk->right->is_exact)
        multiply_sizes(it->radii, &left->sizes, &right->radius_sizes, chunk->size);
}

/* A sum of magnitudes far below the product of the largest factors may owe all to NH_LEAST_SIZE. */
static void mark_by_factors(const workspace *it, nh_chunk_size size)
{
    const factor *left = &it->factors[0];
    const factor *right = &it->factors[1];
    const double terms = (double)nh_shape_count(&it->node->step->access.terms);
    const double limit =
        fmin(nh_flow_largest_factor(it->flow), it->flow->accumulator->max / 2 / terms);
    const bool has_plain_columns =
        NH_LOOP(nh_are_within)(right->flags, 0, 0, false, nh_line_count(size, 1)) &&
        NH_LOOP(nh_are_within)(right->largest, 0, limit, false, nh_line_count(size, 1));
    double widest = 0;
    for (int line = 0; line < nh_line_count(size, 1); line++)
        widest = right->largest[line] > widest ? right->largest[line] : widest;
    for (int row = 0; row < nh_line_count(size, 0); row++) {
        const double *sizes = it->sizes + (ptrdiff_t)row * size.columns;
        const double least = left->largest[row] * terms * NH_LEAST_SIZE / NH_SIZES_ERROR;
        const unsigned own =
            (unsigned)left->flags[row] | (left->largest[row] <= limit ? 0 : NH_IS_UNUSUAL);
        if (!own && has_plain_columns &&
            NH_LOOP(nh_are_within)(sizes, least * widest, INFINITY, false, size.columns))
            continue;
        uint8_t *flags = nh_tile_flags(it->out) + (ptrdiff_t)row * size.columns;
        for (int i = 0, line = row / size.rows * size.columns; i < size.columns; i++, line++) {
            const bool is_plain = right->largest[line] <= limit &&
                                  (sizes[i] == 0 || sizes[i] >= least * right->largest[line]);
            flags[i] =
                (uint8_t)(own | (unsigned)right->flags[line] | (is_plain ? 0 : NH_IS_UNUSUAL));
        }
    }
}

static bool multiply(workspace *it, nh_chunk_size *size, bool has_loss)
{
    nh_tile *out = it->out;
    nh_chunk chunk = {0};
    if (!start_array(&it->sizes, it) || !start_array(&it->radii, it))
        return false;
    memset(out->low, 0, (size_t)out->count * sizeof *out->low);
    while (nh_chunk_next(&chunk, it->walker, it->node)) {
        if (take_factor(it, &chunk, 0, has_loss) && take_factor(it, &chunk, 1, has_loss))
            multiply_chunk(it, &chunk);
    }
    if (it->walker->status != NH_OK)
        return false;
    *size = chunk.size;
    mark_by_factors(it, chunk.size);
    memcpy(out->high, out->low, (size_t)out->count * sizeof *out->low);
    if (!it->is_exact)
        NH_LOOP(nh_move_ends)(out->low, out->high, it->radii, 1 + NH_SIZES_ERROR, out->count);
    return true;
}

/* Each factor's loss meets the other's total. */
static void allow_factor_loss(workspace *it, nh_chunk_size size, double loss)
{
    const double *left = it->factors[0].totals;
    for (int row = 0; row < nh_line_count(size, 0); row++) {
        const ptrdiff_t first = (ptrdiff_t)row * size.columns;
        const double *right = it->factors[1].totals + (ptrdiff_t)(row / size.rows) * size.columns;
        NH_LOOP(nh_add_to_each)(it->radii + first, right, left[row], size.columns);
    }
    NH_LOOP(nh_move_ends)(it->out->low, it->out->high, it->radii, loss, it->out->count);
}

static nh_summing summing_of(const workspace *it, int64_t terms)
{
    const nh_flow *flow = it->flow;
    const bool is_product = nh_node_multiplies_matrices(it->node);
    const double unit = nh_scaled(1, -flow->accumulator->precision);
    const double nu = (double)nh_flow_roundings(flow, terms) * unit;
    const double gamma = nu < 0.5 ? nu / (1 - nu) * (1 + 0x1p-9) : INFINITY;
    const double underflow =
        2 * (double)terms * nh_flow_smallest_kept(flow, flow->accumulator) * (1 + 0x1p-9);
    return (nh_summing){
        .spread = nh_flow_spread(flow, terms),
        .rounding = is_product ? gamma * (1 + NH_SIZES_ERROR) + nh_product_rounding(terms)
                               : gamma + 2 * DBL_EPSILON,
        .underflow = underflow,
        .least_size = underflow * 0x1p10,
        .most_size = flow->accumulator->max / 4 /
                     nh_flow_sums_joined(flow, nh_shape_count(&flow->step->access.terms)),
    };
}

/* A running mean divides every term, and each quotient may underflow. The totals' arrays are free
 * by now, and hold the operands. */
static void finish(workspace *it, int64_t terms)
{
    const nh_flow *flow = it->flow;
    const nh_sum *form = nh_step_op(flow->step)->sum;
    nh_tile *out = it->out;
    const double lost = (double)terms * nh_flow_smallest_kept(flow, flow->accumulator);
    if (form->finish == NH_FINISH_NONE)
        return;
    nh_tile totals = {
        {it->ends[0].high}, {it->ends[1].high}, (uint8_t *)it->ends[0].lost, .count = out->count};
    nh_tile count = {{it->ends[0].low}, .count = out->count, .is_exact = true};
    nh_tile_copy(&totals, out);
    out->has_flags = false;
    NH_LOOP(nh_fill)(count.value, (double)terms, out->count);
    const bool is_mean = form->finish == NH_FINISH_MEAN;
    nh_ranges_map(out,
                  &(nh_ranges_op){is_mean ? NH_OP_DIV : NH_OP_SQRT, flow->contract,
                                  nh_working_dtype(flow->dtype), true, true},
                  (const nh_tile *[]){&totals, is_mean ? &count : NULL, NULL});
    for (int i = 0; totals.has_flags && i < out->count; i++)
        nh_tile_flags(out)[i] |= totals.flags[i];
    if (is_mean)
        nh_ranges_keep(out, (nh_keeping){0, lost, INFINITY, 0});
}

/* scale * total + addend_scale * addend, with two roundings of each. False unless the scales are
 * ordinary numbers. */
static bool add_addends(workspace *it, const nh_summing *how)
{
    const nh_flow *flow = it->flow;
    const nh_sum *form = nh_step_op(flow->step)->sum;
    const nh_tile *x[NH_MOST_READ] = {0};
    nh_tile *out = it->out;
    nh_walker_operands(x, it->walker, it->node, ~it->node->per_term);
    const nh_range alpha = nh_ranges_at(x[form->scale], 0);
    const nh_range beta = form->addend_scale == NH_NO_OPERAND
                              ? nh_range_of(1)
                              : nh_ranges_at(x[form->addend_scale], 0);
    const nh_tile *c = x[form->addend];
    if (!nh_range_is_finite(&alpha) || !nh_range_is_finite(&beta) || alpha.low * alpha.high <= 0 ||
        nh_tile_all_flags(c))
        return false;
    const double scales[] = {(alpha.low + alpha.high) / 2, (beta.low + beta.high) / 2};
    const double last = nh_keeping_of(flow->accumulator, 2, false).relative;
    const double shares[] = {
        last * fabs(scales[0]) + (alpha.high - alpha.low),
        (last +
         nh_keeping_of(flow->accumulator, nh_flow_joining(flow, flow->step), false).relative) *
                fabs(scales[1]) +
            (beta.high - beta.low)};
    const double *high = nh_ranges_high(c);
    for (int i = 0; i < out->count; i++) {
        const double addend = scales[1] == 0 ? 0 : (c->low[i] + high[i]) / 2;
        const double addend_radius = scales[1] == 0 ? 0 : (high[i] - c->low[i]) / 2;
        const double total = (out->low[i] + out->high[i]) / 2;
        const double radius = (out->high[i] - out->low[i]) / 2;
        const double centre = scales[0] * total + scales[1] * addend;
        const double size = fabs(scales[0]) * it->sizes[i] + fabs(scales[1] * addend);
        const double worst = fabs(scales[0]) * radius + fabs(scales[1]) * addend_radius +
                             shares[0] * (fabs(total) + radius) +
                             shares[1] * (fabs(addend) + addend_radius);
        const double reach = size == 0 ? 0 : worst + 2 * how->underflow;
        out->low[i] = size < how->most_size ? centre - reach : NAN;
        out->high[i] = centre + reach;
    }
    return true;
}

/* What is legal counts the terms to a stretch's end, and what is usual those to its start. */
static void widen_running(workspace *it)
{
    for (nh_stretch at = {0}; nh_stretch_next(&at, it->walker, it->node);) {
        const nh_summing how = summing_of(it, it->flow->is_usual ? at.start + 1 : at.end);
        for (ptrdiff_t line = 0, first = at.first; line < at.lines; line++, first += at.pitch)
            NH_LOOP(nh_widen_sums)
        (it->out->low + first, it->out->high + first, it->sizes + first, &how, at.count);
    }
}

/* An end that is NaN is for the exact code, and an infinite one is of a sum with too many terms. */
static void mark_ends(nh_tile *out)
{
    if (NH_LOOP(nh_are_within)(out->low, 0, DBL_MAX, true, out->count))
        return;
    uint8_t *flags = nh_tile_flags(out);
    for (int i = 0; i < out->count; i++)
        flags[i] |= isnan(out->low[i]) ? NH_IS_UNUSUAL : isinf(out->low[i]) ? NH_MAY_BE_NAN : 0;
}

static void leave_unbounded(const workspace *it, nh_chunk_size size)
{
    nh_range anything = nh_any_value;
    anything.left_range = true;
    for (int row = 0; it->out->has_flags && row < nh_line_count(size, 0); row++) {
        const double *columns = it->factors[1].flags + (ptrdiff_t)(row / size.rows) * size.columns;
        for (int i = 0; i < size.columns; i++) {
            if (it->factors[0].flags[row] >= IS_UNBOUNDED || columns[i] >= IS_UNBOUNDED)
                nh_ranges_set(it->out, row * size.columns + i, anything);
        }
    }
}

void nh_flow_sum_by_loops(nh_tile *out, nh_walker *walker, const nh_node *node, const nh_flow *flow)
{
    workspace *it = nh_walker_state(walker, node, sizeof *it);
    if (!it)
        return;
    const nh_step *step = node->step;
    const bool is_product = nh_node_multiplies_matrices(node);
    const bool has_addend = nh_step_op(step)->sum->addend != NH_NO_OPERAND;
    const int64_t terms = nh_shape_count(&step->access.terms);
    const double loss =
        is_product ? (double)nh_flow_factor_loss(flow, nh_flow_roundings(flow, terms)) : 0;
    nh_chunk_size size = {0};
    it->walker = walker;
    it->node = node;
    it->flow = flow;
    it->out = out;
    it->is_exact = true;
    if (!(is_product ? multiply(it, &size, loss > 0) : sum_plainly(it)))
        return;
    nh_summing how = summing_of(it, terms);
    if (step->access.running_stride)
        widen_running(it);
    else
        NH_LOOP(nh_widen_sums)(out->low, out->high, it->sizes, &how, out->count);
    if (loss > 0)
        allow_factor_loss(it, size, loss);
    how = summing_of(it, terms + 1);
    if (has_addend && !add_addends(it, &how))
        nh_ranges_doubt_all(out);
    mark_ends(out);
    if (is_product)
        leave_unbounded(it, size);
    if (!isinf(how.rounding))
        finish(it, terms);
}
