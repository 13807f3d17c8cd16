#include "oracles/events/blame.h"

#include <math.h>

double nh_feed_value(const nh_trace *trace, const nh_feeds *feeds, const nh_feed_cursor *at)
{
    if (feeds->in->step->body)
        return nh_tensor_value(&nh_trace_record(trace, feeds->in->step->body)->result,
                               feeds->index);
    if (at->operand == NH_NO_OPERAND)
        return nh_tensor_value(&nh_trace_record(trace, feeds->in->step)->result, feeds->previous);
    return nh_tensor_value(&feeds->in->tensors[at->operand],
                           nh_feeds_index(feeds, at->operand, at->term));
}

nh_blame nh_blame_of(const nh_events *events, const nh_operands *in, int64_t index)
{
    nh_blame blame = {
        .events = events,
        .feeds = nh_feeds_of(in, index),
        .element = in->step->first_element + index,
        .value = nh_tensor_value(&nh_trace_record(events->trace, in->step)->result, index),
    };
    for (nh_feed_cursor at = {0}; nh_trace_next_feed(&at, events->trace, &blame.feeds);)
        blame.fed |= events->kinds[at.element];
    return blame;
}

/* What the fed element is multiplied by in its term of a sum. */
static double partner(const nh_blame *blame)
{
    const nh_feeds *feeds = &blame->feeds;
    const nh_sum *sum = nh_step_op(feeds->in->step)->sum;
    const int k = blame->at.operand;
    if (!sum || k == NH_NO_OPERAND || k == sum->scale || k == sum->addend_scale)
        return 1;
    if (k == sum->addend)
        return nh_feeds_factor(feeds, sum->addend_scale, 0);
    return nh_feeds_factor(feeds, k == sum->factor ? sum->cofactor : sum->factor, blame->at.term) *
           nh_feeds_factor(feeds, sum->scale, 0);
}

/* In a sum, if the operands' errors make up half of the result's, one of them passes this test. So
 * a stray imprecise term is not blamed for a cancellation that it had no part in. */
static bool moved_the_sum(const nh_blame *blame, double fed_value)
{
    const nh_estimate *ideals = blame->events->ideal.estimates;
    const nh_step *step = blame->feeds.in->step;
    const bool is_mean = nh_step_op(step)->sum && nh_step_op(step)->sum->finish == NH_FINISH_MEAN;
    const double shares =
        2.0 * step->operand_count * (is_mean ? 1 : (double)blame->feeds.term_count);
    const double factor = partner(blame);
    const bool both_lost = factor == 0 && fed_value == 0 && blame->value == 0;
    return both_lost || !(fabs((fed_value - ideals[blame->at.element].value) * factor) * shares <
                          fabs(blame->value - ideals[blame->element].value));
}

static bool is_responsible(const nh_blame *blame)
{
    const nh_events *events = blame->events;
    const nh_op_info *op = nh_step_op(blame->feeds.in->step);
    const nh_kinds own = events->kinds[blame->element];
    const nh_kinds theirs = events->kinds[blame->at.element];
    const nh_kinds nan = nh_kind_bit(NH_KIND_NAN);
    const nh_kinds inf = nh_kind_bit(NH_KIND_INF);
    if (theirs == 0)
        return false;
    if (own & blame->fed & (nh_kind_bit(NH_KIND_UNDEFINED) | nan))
        return own & theirs;
    const double value = nh_feed_value(events->trace, &blame->feeds, &blame->at);
    if (op->traits & NH_SELECTS)
        return value == blame->value || op->map == &nh_map_where ||
               events->ideal.estimates[blame->at.element].value ==
                   events->ideal.estimates[blame->element].value;
    if (!(op->traits & NH_ADDS))
        return true;
    if (own & (nan | inf))
        return !(blame->fed & inf) || (theirs & inf) || isinf(partner(blame));
    return (own & theirs & nh_kind_bit(NH_KIND_WRAP)) || moved_the_sum(blame, value);
}

bool nh_blame_next(nh_blame *blame)
{
    while (blame->fed && nh_trace_next_feed(&blame->at, blame->events->trace, &blame->feeds)) {
        if (is_responsible(blame))
            return true;
    }
    return false;
}
