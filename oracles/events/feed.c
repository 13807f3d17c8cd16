#include "oracles/events/feed.h"

#include <math.h>

double nh_feed_value(const nh_trace *trace, const nh_feeds *feeds, const nh_feed_cursor *at)
{
    if (feeds->in->step->body)
        return nh_tensor_real(&nh_trace_record(trace, feeds->in->step->body)->result, feeds->index);
    if (at->operand == NH_NO_OPERAND)
        return nh_tensor_real(&nh_trace_record(trace, feeds->in->step)->result, feeds->previous);
    return nh_tensor_real(&feeds->in->tensors[at->operand],
                          nh_feeds_index(feeds, at->operand, at->term));
}

double nh_feed_partner(const nh_feeds *feeds, const nh_feed_cursor *at)
{
    const nh_sum *sum = nh_step_op(feeds->in->step)->sum;
    const int k = at->operand;
    if (!sum || k == NH_NO_OPERAND || k == sum->scale || k == sum->addend_scale)
        return 1;
    if (k == sum->addend)
        return nh_feeds_factor(feeds, sum->addend_scale, 0);
    return nh_feeds_factor(feeds, k == sum->factor ? sum->cofactor : sum->factor, at->term) *
           nh_feeds_factor(feeds, sum->scale, 0);
}

double nh_feed_size(const nh_trace *trace, const nh_feeds *feeds, const nh_feed_cursor *at)
{
    const nh_sum *sum = nh_step_op(feeds->in->step)->sum;
    const double size = fabs(nh_feed_value(trace, feeds, at));
    if (!sum || at->operand == NH_NO_OPERAND)
        return size;
    if (at->operand == sum->addend)
        return size * fabs(nh_feeds_factor(feeds, sum->addend_scale, 0));
    if (at->operand != sum->factor)
        return 0;
    return size *
           fabs(nh_feeds_factor(feeds, sum->cofactor, at->term) *
                nh_feeds_factor(feeds, sum->scale, 0)) /
           (sum->finish == NH_FINISH_MEAN ? (double)feeds->term_count : 1);
}

bool nh_feed_is_constant(const nh_feeds *feeds, const nh_feed_cursor *at)
{
    if (at->operand == NH_NO_OPERAND)
        return false;
    const nh_step *operand = feeds->in->step->operands[at->operand];
    return nh_step_is_literal(operand) ||
           (operand->is_inner && nh_step_op(operand)->form == NH_INPUT);
}

bool nh_feed_is_condition(const nh_feeds *feeds, const nh_feed_cursor *at)
{
    const nh_map *map = nh_step_op(feeds->in->step)->map;
    return map && map->branches && at->operand == 0;
}
