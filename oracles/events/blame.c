#include "oracles/events/blame.h"

#include <math.h>

#include "oracles/events/influence.h"

nh_blame nh_blame_of(const nh_events *events, const nh_operands *in, int64_t index)
{
    nh_blame blame = {
        .events = events,
        .feeds = nh_feeds_of(in, index),
        .element = in->step->first_element + index,
        .value = nh_tensor_real(&nh_trace_record(events->trace, in->step)->result, index),
    };
    for (nh_feed_cursor at = {0}; nh_trace_next_feed(&at, events->trace, &blame.feeds);) {
        blame.fed |= events->kinds[at.element];
        blame.is_fed_by_influence |= events->influences[at.element] != NH_NOT_INFLUENCED;
        if (blame.fed & events->kinds[blame.element] & NH_CONTAGIOUS)
            break;
    }
    return blame;
}

/* In a sum, if the operands' errors make up half of the result's, one of them passes this test. So
 * a stray imprecise term is not blamed for a cancellation that it had no part in. */
static bool moved_the_sum(const nh_blame *blame, double fed_value)
{
    const double *ideals = blame->events->ideal.values;
    const nh_step *step = blame->feeds.in->step;
    const bool is_mean = nh_step_op(step)->sum && nh_step_op(step)->sum->finish == NH_FINISH_MEAN;
    const double shares =
        2.0 * step->operand_count * (is_mean ? 1 : (double)blame->feeds.term_count);
    const double factor = nh_feed_partner(&blame->feeds, &blame->at);
    const bool both_lost = factor == 0 && fed_value == 0 && blame->value == 0;
    return both_lost || !(fabs((fed_value - ideals[blame->at.element]) * factor) * shares <
                          fabs(blame->value - ideals[blame->element]));
}

static bool meets_inf(const nh_blame *blame)
{
    return isinf(nh_feed_partner(&blame->feeds, &blame->at));
}

/* An influenced element is blamed for what it influences, and for a NaN, an Inf or a whole zero
 * that is born of it. It is never blamed for a loss of precision, which would make every mask
 * harmful.
 */
static bool is_responsible_by_influence(const nh_blame *blame)
{
    const nh_events *events = blame->events;
    const nh_op_info *op = nh_step_op(blame->feeds.in->step);
    const nh_kinds own = events->kinds[blame->element];
    const nh_kinds grave = own & NH_GRAVE;
    const nh_influence influence = events->influences[blame->element];
    if (influence == NH_MISLED || (influence && (!own || (events->births[blame->element] &
                                                          nh_cause_bit(NH_ZERO_TIMES_ZERO)))))
        return nh_influence_from(events, &blame->feeds, &blame->at, blame->value) >= influence;
    if (!grave || !events->influences[blame->at.element])
        return false;
    if (nh_feed_is_condition(&blame->feeds, &blame->at))
        return true;
    return !(grave & blame->fed) && (!op->sum || meets_inf(blame));
}

static bool is_responsible(const nh_blame *blame)
{
    const nh_events *events = blame->events;
    const nh_op_info *op = nh_step_op(blame->feeds.in->step);
    const nh_kinds own = events->kinds[blame->element];
    const nh_kinds theirs = events->kinds[blame->at.element];
    const nh_kinds inf = nh_kind_bit(NH_KIND_INF);
    if (!own || !theirs)
        return false;
    if (own & blame->fed & NH_CONTAGIOUS)
        return own & theirs;
    const double value = nh_feed_value(events->trace, &blame->feeds, &blame->at);
    if (op->traits & NH_SELECTS)
        return value == blame->value || (op->map && op->map->branches) ||
               nh_ideal_at(&events->ideal, blame->at.element).value ==
                   nh_ideal_at(&events->ideal, blame->element).value;
    if (!(op->traits & NH_ADDS))
        return true;
    if (own & NH_NOT_FINITE)
        return !(blame->fed & inf) || (theirs & inf) || meets_inf(blame);
    return (own & theirs & nh_kind_bit(NH_KIND_WRAP)) || moved_the_sum(blame, value);
}

bool nh_blame_next(nh_blame *blame)
{
    const bool has_influence =
        blame->is_fed_by_influence || blame->events->influences[blame->element];
    while ((blame->fed || blame->is_fed_by_influence) &&
           nh_trace_next_feed(&blame->at, blame->events->trace, &blame->feeds)) {
        if (is_responsible(blame) || (has_influence && is_responsible_by_influence(blame)))
            return true;
    }
    return false;
}
