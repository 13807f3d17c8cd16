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

/* Where the largest term serves only as a shift, that cancels. So every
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

/* Any term that can be the best may win: up to the first that must, unless ties are open. */
static nh_range positions_of(const nh_flow *flow, const nh_tile *terms, const nh_range *best)
{
    nh_range positions = nh_no_values;
    for (int64_t term = 0; term < terms->count; term++) {
        const nh_range score = score_of(flow, terms, term);
        if (score.may_be_nan || (score.high >= best->low && nh_range_has_numbers(best)))
            nh_range_add(&positions, (double)term);
        if (!flow->step->args.has_open_ties &&
            (!nh_range_has_numbers(&score) || (!best->may_be_nan && score.low >= best->high)))
            break;
    }
    return positions;
}

static nh_range from_best(const nh_flow *flow, const nh_range *best)
{
    if (flow->step->hints.is_shift)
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
    if (!flow->has_loops || !nh_step_has(node->step, NH_SELECTS) || node->indexed ||
        !pick_ends(out, walker, node, flow))
        nh_flow_each_element(out, walker, node, pick_one);
    nh_ranges_collapse(out);
}

/* While no partial product can leave the accumulator's range, every order has the same bound. */
static void multiply_one(void *context, int element, const nh_tile *terms)
{
    const nh_flow_site *at = context;
    const nh_flow *flow = at->flow;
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
    const bool may_leave = largest > flow->accumulator->max / 2 ||
                           smallest < 2 * nh_format_min_normal(flow->accumulator);
    nh_ranges_set(at->out, element,
                  nh_range_has_numbers(&product) && may_leave ? nh_any_value : product);
}

/* A running product joins only neighbours, so only a run of its factors can leave the range. A run
 * that underflows loses at most the smallest value, times what the factors around it come to. */
static void multiply_running(void *context, int element, const nh_tile *terms)
{
    const nh_flow_site *at = context;
    const nh_flow *flow = at->flow;
    const double tiny = flow->contract->flushes ? nh_format_min_normal(flow->accumulator)
                                                : nh_format_min_subnormal(flow->accumulator);
    nh_range product = nh_range_of(1);
    double largest_run = 1;
    double largest_start = 1;
    double lost = 0;
    bool may_overflow = false;
    for (int64_t term = 0; term < terms->count; term++) {
        const nh_range factor = nh_ranges_at(terms, term);
        const double size = fmax(-factor.low, factor.high);
        product = nh_range_rounded(nh_flow_apply(flow, NH_OP_MUL, &product, &factor),
                                   flow->accumulator, 1);
        largest_run = fmax(largest_run, 1) * size;
        may_overflow |= isfinite(size) && largest_run > flow->accumulator->max / 2;
        lost = lost * size + tiny * largest_start;
        largest_start = fmax(largest_start, fmax(-product.low, product.high));
        nh_range range = product;
        range.low -= isfinite(range.low) ? lost : 0;
        range.high += isfinite(range.high) ? lost : 0;
        range.may_be_nan |= isinf(range.low) || isinf(range.high);
        nh_ranges_set(at->out, nh_reduction_place(at->walker, at->node, element, term),
                      nh_range_has_numbers(&product) && (may_overflow || isnan(lost)) ? nh_any_value
                                                                                      : range);
    }
}

void nh_flow_product(nh_tile *out, nh_walker *walker, const nh_node *node)
{
    nh_flow_each_element(out, walker, node,
                         node->step->access.running_stride ? multiply_running : multiply_one);
    nh_flow_store(out, nh_flow_of(walker->domain, node->step), 1, false);
}
