/* The ranges of an inner step that picks one of its terms, or multiplies them. */
#include "lib/evaluate/picks.h"
#include "oracles/verdicts/composed/flow.h"

/* The term as the pick ranks it, where higher is better. */
static nh_range score_of(const nh_flow *flow, const nh_tile *terms, int64_t term)
{
    const nh_pick *pick = nh_step_op(flow->step)->pick;
    const nh_range value = nh_ranges_at(terms, term);
    const nh_range score = pick->absolute ? nh_flow_apply(flow, NH_OP_ABS, &value, NULL) : value;
    return pick->sign > 0 ? score : nh_flow_apply(flow, NH_OP_NEG, &score, NULL);
}

static nh_range best_score(const nh_flow *flow, const nh_tile *terms)
{
    nh_range best = nh_range_of(-INFINITY);
    for (int64_t term = 0; term < terms->count; term++) {
        const nh_range score = score_of(flow, terms, term);
        if (!nh_range_has_numbers(&score))
            return score;
        best.low = fmax(best.low, score.low);
        best.high = fmax(best.high, score.high);
        best.may_be_nan |= score.may_be_nan;
    }
    return best;
}

/* In a built-in definition the largest term serves only as a shift, which cancels. So every
 * implementation's errors are those of one that shifts by a constant, here the highest that the
 * largest term can be. As an interval the shift would count twice. A shift that may not be finite
 * can make anything NaN. */
static nh_range as_shift(const nh_range *largest)
{
    if (!(largest->low < largest->high))
        return *largest;
    nh_range shift = nh_range_of(isinf(largest->high) ? fmax(largest->low, 0) : largest->high);
    shift.may_be_nan = !nh_range_is_finite(largest);
    return shift;
}

/* Any term that can be the best may win, up to the first that must. */
static nh_range positions_of(const nh_flow *flow, const nh_tile *terms, const nh_range *best)
{
    nh_range positions = nh_no_values;
    for (int64_t term = 0; term < terms->count; term++) {
        const nh_range score = score_of(flow, terms, term);
        if (score.may_be_nan || score.high >= best->low)
            nh_range_add(&positions, (double)term);
        if (!nh_range_has_numbers(&score) || (!best->may_be_nan && score.low >= best->high))
            break;
    }
    return positions;
}

static nh_range from_best(const nh_flow *flow, const nh_range *best)
{
    if (nh_flow_is_built_in(flow))
        return as_shift(best);
    return nh_step_op(flow->step)->pick->sign > 0 ? *best
                                                  : nh_flow_apply(flow, NH_OP_NEG, best, NULL);
}

static void pick_one(void *context, int element, const nh_tile *terms)
{
    const nh_flow_site *at = context;
    const nh_range best = best_score(at->flow, terms);
    nh_ranges_set(at->out, element,
                  nh_step_op(at->flow->step)->traits & NH_SELECTS
                      ? from_best(at->flow, &best)
                      : positions_of(at->flow, terms, &best));
}

/* The best of the low ends and the best of the high ones. False if a term may be NaN. */
static bool pick_ends(nh_tile *out, nh_walker *walker, const nh_node *node, const nh_flow *flow)
{
    const bool falls = nh_step_op(node->step)->pick->sign < 0;
    double *ends[] = {out->low, out->high};
    const nh_picked terms = nh_pick_best(ends[falls], NULL, walker, node, false);
    if (terms.flags & NH_MAY_BE_NAN)
        return false;
    if (terms.are_exact)
        memcpy(ends[!falls], ends[falls], (size_t)out->count * sizeof *out->low);
    else
        nh_pick_best(ends[!falls], NULL, walker, node, true);
    for (int i = 0; i < out->count && walker->status == NH_OK; i++) {
        const nh_range best = isnan(out->low[i]) || isnan(out->high[i])
                                  ? nh_range_of(NAN)
                                  : (nh_range){.low = out->low[i], .high = out->high[i]};
        nh_ranges_set(out, i, from_best(flow, &best));
    }
    return true;
}

void nh_flow_pick(nh_tile *out, nh_walker *walker, const nh_node *node)
{
    const nh_flow *flow = nh_flow_of(walker->domain, node->step);
    if (!flow->has_loops || !(nh_step_op(node->step)->traits & NH_SELECTS) ||
        !pick_ends(out, walker, node, flow)) {
        nh_ranges_doubt_all(out);
        nh_each_marked(walker, node, out->flags, NH_IS_UNUSUAL, pick_one,
                       &(nh_flow_site){out, walker, node, flow});
    }
    nh_ranges_collapse(out);
}

/* While no partial product can leave the accumulator's range, every order has the same bound. */
static nh_range range_of_product(const nh_flow *flow, const nh_tile *terms)
{
    nh_range product = nh_range_of(1);
    double largest = 1;
    double smallest = 1;
    for (int64_t term = 0; term < terms->count; term++) {
        const nh_range factor = nh_range_rounded(nh_ranges_at(terms, term), flow->accumulator, 1);
        const nh_range size = nh_flow_apply(flow, NH_OP_ABS, &factor, NULL);
        largest *= fmax(size.high, 1);
        smallest *= size.low > 0 ? fmin(size.low, 1) : 1;
        product = nh_flow_apply(flow, NH_OP_MUL, &product, &factor);
        product = nh_range_rounded(product, flow->accumulator, 1);
    }
    if (nh_range_has_numbers(&product) && (largest > flow->accumulator->max / 2 ||
                                           smallest < 2 * nh_format_min_normal(flow->accumulator)))
        return nh_any_value;
    return product;
}

static void multiply_one(void *context, int element, const nh_tile *terms)
{
    const nh_flow_site *at = context;
    nh_ranges_set(at->out, element, range_of_product(at->flow, terms));
}

void nh_flow_product(nh_tile *out, nh_walker *walker, const nh_node *node)
{
    const nh_flow *flow = nh_flow_of(walker->domain, node->step);
    nh_ranges_doubt_all(out);
    nh_each_marked(walker, node, out->flags, NH_IS_UNUSUAL, multiply_one,
                   &(nh_flow_site){out, walker, node, flow});
    nh_flow_store(out, flow, 1, false);
}
