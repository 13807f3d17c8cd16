#include "oracles/verdicts/sums/inner.h"

#include "lib/evaluate/loops/estimates.h"
#include "lib/evaluate/rounded.h"
#include "lib/evaluate/totals.h"
#include "oracles/verdicts/loops/inner.h"
#include "oracles/verdicts/sums/bound.h"
#include "oracles/verdicts/sums/usual.h"

/* The lowest bits of this many terms are looked at, to show that a product is not exact. */
enum { SHOWN_TERMS = 12 };

typedef struct {
    nh_sizes sizes, cuts;
    double *packed, *distances;
    double *largest, *lowest_bits, *zeros; /* by row or column */
} factor;

typedef struct {
    nh_walker *walker;
    const nh_node *node;
    const nh_summation *rules;
    int count;
    nh_totals totals; /* of a product, `high` has the centres and `low` what its cuts can add */
    double *largest, *lowest_bits; /* by element: of a term, or a bound on that */
    double *nonzero;               /* by element: at least so many terms are not zero */
    double *ranks;
    factor factors[2];
} workspace;

/* Each element of a running total has its line's. */
static void keep_largest(const workspace *it, nh_chunk_size size, bool squares)
{
    const int length = it->node->step->access.running_stride ? size.terms : 1;
    const int columns = length == 1 ? nh_line_count(size, 1) : size.columns;
    double *largest = it->largest;
    for (const double *ranks = it->ranks; ranks < it->ranks + nh_line_count(size, 1);
         ranks += columns) {
        for (int along = 0; along < length; along++, largest += columns) {
            for (int i = 0; i < columns; i++) {
                const double term = squares ? ranks[i] * ranks[i] : ranks[i];
                largest[i] = term > largest[i] ? term : largest[i];
            }
        }
    }
}

static bool sum_plainly(workspace *it)
{
    const nh_step *step = it->node->step;
    const nh_sum *sum = it->rules->sum;
    const nh_summand summand = sum->cofactor != NH_NO_OPERAND ? NH_SQUARES
                               : sum->absolute                ? NH_MAGNITUDES
                                                              : NH_TERMS;
    if (!nh_element_room(&it->ranks, it->walker, it->node))
        return false;
    for (nh_chunk chunk = {0}; nh_chunk_next(&chunk, it->walker, it->node);) {
        (step->access.running_stride ? NH_LOOP(nh_run_terms) : NH_LOOP(nh_add_terms))(
            &it->totals, chunk.right->value, chunk.size, summand);
        NH_LOOP(nh_rank_terms)((int64_t *)it->ranks, chunk.right->value, chunk.size, 1, true);
        keep_largest(it, chunk.size, summand == NH_SQUARES);
    }
    for (int i = 0; i < it->count; i++) {
        it->totals.high[i] += it->totals.low[i];
        it->totals.low[i] = 0;
        it->lowest_bits[i] = it->totals.lost[i] > 0 && step->converted[0] == NH_F64 ? 0 : INFINITY;
    }
    return true;
}

static bool take_factor(workspace *it, const nh_chunk *chunk, int k, bool needs_values)
{
    factor *to = &it->factors[k];
    const nh_treatment *treatment = &it->rules->factors[k];
    const nh_tile *tile = k ? chunk->right : chunk->left;
    nh_walker *walker = it->walker;
    if (!nh_sizes_room(&to->sizes, walker, it->node, k) ||
        !nh_line_room(&to->largest, walker, it->node, k) ||
        !nh_line_room(&to->lowest_bits, walker, it->node, k) ||
        !nh_line_room(&to->zeros, walker, it->node, k))
        return false;
    if (chunk->number == 1)
        NH_LOOP(nh_fill)(to->zeros, 0, nh_line_count(chunk->size, k));
    NH_LOOP(nh_count_zeros)(to->zeros, tile->value, chunk->size, k);
    NH_LOOP(nh_take_sizes)(&to->sizes, tile->value, chunk->size, k, false);
    for (int line = 0; line < nh_line_count(chunk->size, k); line++)
        to->largest[line] = chunk->number > 1 && to->largest[line] > to->sizes.scales[line]
                                ? to->largest[line]
                                : to->sizes.scales[line];
    if (k && needs_values && nh_factor_room(&to->packed, walker, it->node, k))
        NH_LOOP(nh_pack)(to->packed, tile->value, chunk->size);
    if (treatment->is_cut && nh_factor_room(&to->distances, walker, it->node, k) &&
        nh_sizes_room(&to->cuts, walker, it->node, k)) {
        NH_LOOP(nh_distances_to)(to->distances, tile->value, &treatment->cut, tile->count);
        NH_LOOP(nh_take_sizes)(&to->cuts, to->distances, chunk->size, k, false);
    }
    return walker->status == NH_OK;
}

static void look_at_lowest_bits(workspace *it, const nh_chunk *chunk)
{
    const nh_chunk_size size = chunk->size;
    NH_LOOP(nh_fill)(it->lowest_bits, INFINITY, it->count);
    for (int term = 0; term < SHOWN_TERMS && term < size.terms; term++) {
        for (ptrdiff_t row = 0; row < nh_line_count(size, 0); row++)
            it->factors[0].lowest_bits[row] =
                nh_lowest_bit_of(chunk->left->value[row * size.terms + term]);
        for (ptrdiff_t line = 0; line < nh_line_count(size, 1); line++)
            it->factors[1].lowest_bits[line] = nh_lowest_bit_of(
                chunk->right->value[(line / size.columns * size.terms + term) * size.columns +
                                    line % size.columns]);
        NH_LOOP(nh_keep_least_outer)
        (it->lowest_bits, it->factors[0].lowest_bits, it->factors[1].lowest_bits, size);
    }
}

/* A cut moves a factor to either side by at least its distance to the nearer value of that format.
 */
static bool multiply(workspace *it, bool needs_values)
{
    const factor *left = &it->factors[0];
    const factor *right = &it->factors[1];
    nh_size_multiplying_loop *const multiply_sizes = NH_LOOP(nh_multiply_sizes);
    nh_chunk chunk = {0};
    while (nh_chunk_next(&chunk, it->walker, it->node)) {
        if (!take_factor(it, &chunk, 0, needs_values) || !take_factor(it, &chunk, 1, needs_values))
            continue;
        if (chunk.number == 1)
            look_at_lowest_bits(it, &chunk);
        if (needs_values)
            NH_LOOP(nh_multiply)(it->totals.high, chunk.left->value, right->packed, chunk.size);
        multiply_sizes(it->totals.size, &left->sizes, &right->sizes, chunk.size);
        if (it->rules->factors[0].is_cut)
            multiply_sizes(it->totals.low, &left->cuts, &right->sizes, chunk.size);
        if (it->rules->factors[1].is_cut)
            multiply_sizes(it->totals.low, &left->sizes, &right->cuts, chunk.size);
    }
    if (it->walker->status != NH_OK)
        return false;
    const double terms = (double)nh_shape_count(&it->node->step->access.terms);
    NH_LOOP(nh_add_outer)(it->largest, 1, left->largest, right->largest, chunk.size);
    NH_LOOP(nh_subtract_lines)(it->nonzero, terms, left->zeros, right->zeros, chunk.size);
    return true;
}

/* The bound of a sum of size 1 that is not exact. An addend only adds roundings to it. */
static nh_sum_bound bound_of_size_one(const nh_summation *rules, int64_t count)
{
    nh_terms terms = nh_no_terms;
    terms.count = terms.nonzero = count;
    terms.aligned = 1;
    terms.lowest_bit = terms.lowest_factor_bit = -NH_NO_BITS;
    return nh_sum_bound_of(rules, &terms, &nh_no_terms);
}

/* Of sums of from `fewest` to `terms` terms. */
static nh_inner_sum inner_sum_of(const workspace *it, int64_t fewest, int64_t terms,
                                 bool is_from_reference)
{
    const nh_summation *rules = it->rules;
    const nh_sum_bound bound = bound_of_size_one(rules, fewest);
    const bool is_product = nh_node_multiplies_matrices(it->node);
    const int precision =
        is_from_reference ? nh_dtypes[it->node->step->dtype].format.precision : DBL_MANT_DIG;
    return (nh_inner_sum){
        .alpha = rules->alpha,
        .beta = rules->beta,
        .is_scaled = is_from_reference,
        .unit = (double)rules->unit,
        .most_additions = (double)nh_contract_roundings(rules->contract, (long double)fewest),
        .others = (double)bound.others,
        .usual_additions = nh_has_usual_rounding(rules) ? nh_usual_additions(fewest) : INFINITY,
        .exact_below =
            rules->sum->finish == NH_FINISH_NONE ? nh_scaled(1, rules->accumulator.precision) : 0,
        .own_of_size = is_product && !is_from_reference        ? nh_product_rounding(terms)
                       : rules->sum->cofactor != NH_NO_OPERAND ? 0x1p-53
                                                               : 0,
        .own_of_total = nh_scaled(is_from_reference || (rules->alpha == 1 &&
                                                        rules->sum->addend == NH_NO_OPERAND &&
                                                        rules->sum->finish == NH_FINISH_NONE)
                                      ? 1
                                      : 4,
                                  -precision),
        .least_share = is_product ? (double)terms * NH_LEAST_SIZE / NH_SIZES_ERROR : 0,
        .is_unbounded = bound_of_size_one(rules, terms + 1).is_unbounded,
    };
}

static void bound_part(nh_tile *out, const workspace *it, const double *addends,
                       const nh_inner_sum *sum, ptrdiff_t first, int count)
{
    const nh_inner_terms terms = {it->totals.high + first,
                                  it->totals.size + first,
                                  it->totals.low + first,
                                  it->largest + first,
                                  it->nonzero + first,
                                  it->lowest_bits + first,
                                  addends ? addends + first : NULL};
    NH_LOOP(nh_inner_ranges)(out->low + first, out->high + first, &terms, sum, count);
}

/* A running total's line is bounded a stretch at a time. */
static void bound_all(nh_tile *out, const workspace *it, const double *addends,
                      bool is_from_reference)
{
    const nh_node *node = it->node;
    const int64_t terms = nh_shape_count(&node->step->access.terms);
    if (!node->step->access.running_stride) {
        const nh_inner_sum sum = inner_sum_of(it, terms, terms, is_from_reference);
        bound_part(out, it, addends, &sum, 0, out->count);
        return;
    }
    for (nh_stretch at = {0}; nh_stretch_next(&at, it->walker, node);) {
        const nh_inner_sum sum = inner_sum_of(it, at.start + 1, at.end, false);
        for (int line = 0; line < at.lines; line++)
            bound_part(out, it, NULL, &sum, at.first + (ptrdiff_t)line * at.pitch, at.count);
    }
}

static void finish(nh_tile *out, const nh_sum *sum, double terms)
{
    for (int i = 0; sum->finish == NH_FINISH_MEAN && i < out->count; i++) {
        out->low[i] /= terms;
        out->high[i] /= terms;
    }
    for (int i = 0; sum->finish == NH_FINISH_ROOT && i < out->count; i++) {
        out->low[i] = sqrt(out->low[i] > 0 || isnan(out->low[i]) ? out->low[i] : 0);
        out->high[i] = sqrt(out->high[i]);
    }
}

static bool start(workspace *it)
{
    double **arrays[] = {&it->totals.high, &it->totals.low,  &it->totals.lost, &it->totals.size,
                         &it->largest,     &it->lowest_bits, &it->nonzero};
    for (int i = 0; i < NH_COUNT(arrays); i++) {
        if (!nh_element_room(arrays[i], it->walker, it->node))
            return false;
        memset(*arrays[i], 0, (size_t)it->count * sizeof(double));
    }
    return true;
}

/* A product's reference tells where its true value is, if that has the accumulator's bits. */
static void evaluate(nh_tile *out, nh_walker *walker, const nh_node *node)
{
    if (node->kind == NH_CONVERTS) {
        nh_rounded_domain(walker->domain->trace, 0).evaluate(out, walker, node);
        return;
    }
    const nh_step *step = node->step;
    const nh_summation *rules = &((const nh_inner_domain *)walker->domain)->rules;
    const bool is_product = nh_node_multiplies_matrices(node);
    const bool is_from_reference =
        is_product && nh_dtypes[step->dtype].format.precision >= rules->accumulator.precision;
    workspace *it = nh_walker_state(walker, node, sizeof *it);
    const nh_tile *x[NH_MOST_READ] = {0};
    if (!it)
        return;
    it->walker = walker;
    it->node = node;
    it->rules = rules;
    it->count = out->count;
    if (!start(it) || !(is_product ? multiply(it, !is_from_reference) : sum_plainly(it)))
        return;
    const nh_block block = nh_walker_block(walker, &node->order, &node->address);
    if (is_from_reference)
        nh_block_load(it->totals.high, &block, step->dtype,
                      nh_trace_record(walker->domain->trace, step)->reference.data);
    nh_walker_operands(x, walker, node, ~node->per_term);
    bound_all(out, it,
              rules->sum->addend != NH_NO_OPERAND && rules->beta != 0 ? x[rules->sum->addend]->value
                                                                      : NULL,
              is_from_reference);
    finish(out, rules->sum, (double)nh_shape_count(&step->access.terms));
}

void nh_inner_domain_init(nh_inner_domain *out, const nh_trace *trace, const nh_step *step,
                          const nh_contract *contract)
{
    nh_operands in;
    nh_trace_operands(&in, trace, step);
    const nh_feeds any = nh_feeds_of(&in, 0);
    *out =
        (nh_inner_domain){{trace, step->index, .is_of_ranges = true,
                           .converts = nh_rounded_domain(trace, 0).converts, .evaluate = evaluate},
                          .none = {0}};
    out->rules = nh_summation_of(&any, contract, &out->none);
}
