/* The ranges of an inner step that picks one of its terms, or multiplies them. */
#include "oracles/verdicts/composed/flow.h"

/* The term as the pick ranks it, where higher is better. */
static nh_range score_of(const nh_flow *flow, const nh_feeds *feeds, int64_t term)
{
    const nh_pick *pick = nh_step_op(flow->in.step)->pick;
    const nh_range *value = nh_flow_operand(flow, feeds, 0, term);
    const nh_range score = pick->absolute ? nh_flow_apply(flow, NH_OP_ABS, value, NULL) : *value;
    return pick->sign > 0 ? score : nh_flow_apply(flow, NH_OP_NEG, &score, NULL);
}

static nh_range best_score(const nh_flow *flow, const nh_feeds *feeds)
{
    nh_range best = nh_range_of(-INFINITY);
    for (int64_t term = 0; term < feeds->term_count; term++) {
        const nh_range score = score_of(flow, feeds, term);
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
static nh_range positions_of(const nh_flow *flow, const nh_feeds *feeds, const nh_range *best)
{
    nh_range positions = nh_no_values;
    for (int64_t term = 0; term < feeds->term_count; term++) {
        const nh_range score = score_of(flow, feeds, term);
        if (score.may_be_nan || score.high >= best->low)
            nh_range_add(&positions, (double)term);
        if (!nh_range_has_numbers(&score) || (!best->may_be_nan && score.low >= best->high))
            break;
    }
    return positions;
}

void nh_flow_pick(nh_range *out, const nh_flow *flow)
{
    const nh_op_info *op = nh_step_op(flow->in.step);
    for (int64_t i = 0; i < flow->in.walk.elements.count; i++) {
        const nh_feeds feeds = nh_feeds_of(&flow->in, i);
        const nh_range best = best_score(flow, &feeds);
        if (nh_flow_is_built_in(flow))
            out[i] = as_shift(&best);
        else if (op->traits & NH_SELECTS)
            out[i] = op->pick->sign > 0 ? best : nh_flow_apply(flow, NH_OP_NEG, &best, NULL);
        else
            out[i] = positions_of(flow, &feeds, &best);
    }
}

/* While no partial product can leave the accumulator's range, every order has the same bound. */
static nh_range range_of_product(const nh_flow *flow, const nh_feeds *feeds)
{
    nh_range product = nh_range_of(1);
    double largest = 1;
    double smallest = 1;
    for (int64_t term = 0; term < feeds->term_count; term++) {
        const nh_range factor =
            nh_range_rounded(*nh_flow_operand(flow, feeds, 0, term), flow->accumulator, 1);
        const nh_range size = nh_flow_apply(flow, NH_OP_ABS, &factor, NULL);
        largest *= fmax(size.high, 1);
        smallest *= size.low > 0 ? fmin(size.low, 1) : 1;
        product = nh_flow_apply(flow, NH_OP_MUL, &product, &factor);
        product = nh_range_rounded(product, flow->accumulator, 1);
    }
    if (nh_range_has_numbers(&product) && (largest > flow->accumulator->max / 2 ||
                                           smallest < 2 * nh_format_min_normal(flow->accumulator)))
        return nh_any_value;
    return nh_flow_stored(flow, product, 1, false);
}

void nh_flow_product(nh_range *out, const nh_flow *flow)
{
    for (int64_t i = 0; i < flow->in.walk.elements.count; i++) {
        const nh_feeds feeds = nh_feeds_of(&flow->in, i);
        out[i] = range_of_product(flow, &feeds);
    }
}
