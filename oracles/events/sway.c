#include "oracles/events/sway.h"

#include <math.h>

#include "lib/reference/reference.h"
#include "oracles/events/feed.h"

/* x != x and abs(x) < inf ask whether x is finite, and get the right answer. */
static bool tests_for_specials(const nh_feeds *feeds)
{
    return !isfinite(nh_feeds_real(feeds, 0, 0)) && !isfinite(nh_feeds_real(feeds, 1, 0));
}

/* The ideal run takes a jump's result from the trace, so the midpoint (a + b) // 2 of a sum that
 * wrapped does not differ from it. Here the jump is made again, from the ideal operands. */
static bool jumps_elsewhere(const nh_events *events, const nh_feeds *feeds, double result)
{
    const nh_step *step = feeds->in->step;
    if (nh_step_op(step)->form == NH_PICK)
        return true;
    const bool is_real = nh_operands_are_real(feeds->in);
    nh_scalar x[NH_MAX_OPERANDS];
    for (int k = 0; k < step->operand_count; k++) {
        const nh_number ideal = nh_real_number(nh_ideal_feed(&events->ideal, feeds, k, 0).value);
        const nh_flagged operand = nh_convert(is_real ? NH_F64 : NH_I64, ideal);
        if (operand.flags & NH_OUT_OF_RANGE)
            return true;
        x[k] = operand.value;
    }
    const nh_dtype dtype = is_real ? step->dtype : NH_I64;
    return nh_scalar_real(dtype, nh_reference_map(step, x, dtype).value) != result;
}

/* A pick passes over most of its terms, and a mask's -inf among them changes nothing. */
static nh_sway sway_of_term(const nh_events *events, const nh_feeds *feeds,
                            const nh_feed_cursor *at, double result)
{
    const nh_kinds kinds = events->kinds[at->element];
    const nh_sway sway = events->sways[at->element];
    if (nh_step_op(feeds->in->step)->traits & NH_SELECTS)
        return nh_feeds_real(feeds, 0, at->term) == result ? sway : NH_NOT_SWAYED;
    if ((double)at->term != result || !(kinds & NH_NOT_FINITE))
        return (double)at->term == result ? sway : NH_NOT_SWAYED;
    return isinf(events->ideal.estimates[at->element].value) ? NH_PINNED : NH_MISLED;
}

nh_sway nh_sway_from(const nh_events *events, const nh_feeds *feeds, const nh_feed_cursor *at,
                     double result)
{
    const nh_step *step = feeds->in->step;
    const nh_op_info *op = nh_step_op(step);
    const nh_kinds specials = events->kinds[at->element] & NH_NOT_FINITE;
    const nh_sway sway = events->sways[at->element];
    if ((op->traits & NH_DISCRETE) && (events->kinds[at->element] & nh_kind_bit(NH_KIND_WRAP)) &&
        jumps_elsewhere(events, feeds, result))
        return NH_MISLED;
    if (!specials && !sway)
        return NH_NOT_SWAYED;
    if (op->form == NH_PICK)
        return sway_of_term(events, feeds, at, result);
    if (nh_feed_is_condition(feeds, at)) /* a where() is how NaNs are kept out */
        return NH_PINNED;
    if (!specials)
        return sway;
    if ((op->traits & (NH_SELECTS | NH_DISCRETE)) && nh_feed_is_constant(feeds, at))
        return NH_NOT_SWAYED; /* the inf of clamp(x, max=inf) or of x < inf decides nothing */
    const bool compares = step->dtype == NH_BOOL && (op->traits & NH_DISCRETE);
    return compares && (specials & nh_kind_bit(NH_KIND_NAN)) && !tests_for_specials(feeds)
               ? NH_MISLED
               : NH_PINNED;
}

/* A mask pins some terms of a sum, and that leaves the sum free. */
static bool has_free_term(const nh_events *events, const nh_feeds *feeds)
{
    const nh_sum *sum = nh_step_op(feeds->in->step)->sum;
    if (feeds->previous >= 0 && !events->sways[feeds->in->step->first_element + feeds->previous])
        return true;
    for (int64_t term = feeds->first_term; term < nh_feeds_end(feeds, sum->factor); term++) {
        if (!events->sways[nh_trace_feed(events->trace, feeds, sum->factor, term)] &&
            (sum->cofactor == NH_NO_OPERAND ||
             !events->sways[nh_trace_feed(events->trace, feeds, sum->cofactor, term)]))
            return true;
    }
    return false;
}

static nh_sway sway_of(const nh_events *events, const nh_operands *in, int64_t index)
{
    const double value = nh_tensor_value(&nh_trace_record(events->trace, in->step)->result, index);
    const nh_feeds feeds = nh_feeds_of(in, index);
    const bool is_free = nh_step_op(in->step)->sum && in->walk.terms.count > 1 && value != 0 &&
                         has_free_term(events, &feeds);
    if (is_free && !events->has_misled)
        return NH_NOT_SWAYED;
    nh_sway strongest = NH_NOT_SWAYED;
    for (nh_feed_cursor at = {0}; nh_trace_next_feed(&at, events->trace, &feeds);) {
        const nh_sway sway = nh_sway_from(events, &feeds, &at, value);
        strongest = sway > strongest ? sway : strongest;
    }
    return is_free && strongest == NH_PINNED ? NH_NOT_SWAYED : strongest;
}

void nh_find_sways(nh_events *events, const nh_operands *in)
{
    for (int64_t i = 0; i < in->walk.elements.count; i++) {
        const int64_t element = in->step->first_element + i;
        if (!(events->kinds[element] & NH_GRAVE))
            events->sways[element] = (uint8_t)sway_of(events, in, i);
        events->has_misled |= events->sways[element] == NH_MISLED;
    }
}
