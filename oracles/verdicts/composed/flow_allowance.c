/* The range of a result whose error is small beside a scale; nh_normwise states the rules. */
#include "oracles/verdicts/composed/flow.h"

typedef struct {
    double relative, absolute; /* the radius, for a scale */
    double largest_scale;
} allowance;

/* A unit of roundoff is half an ULP. An underflow may happen to each term, and there are about as
 * many as the square of the growth. */
static allowance allowance_of(const nh_flow *flow)
{
    const nh_contract *contract = flow->contract;
    const nh_format *own = &nh_dtypes[flow->owner->dtype].format;
    const nh_format *format =
        flow->is_wide && flow->narrowest->precision < own->precision ? flow->narrowest : own;
    const double growth = flow->step->args.number.value.real;
    const double roundings =
        (double)flow->step->hints.roundings + (contract->ulps_of_result ? 4.0 * contract->ulps : 0);
    const double least =
        contract->flushes ? nh_format_min_normal(format) : nh_format_min_subnormal(format);
    return (allowance){ldexp(roundings, -format->precision) * (flow->is_usual ? 1 : growth),
                       least * growth * growth, own->max * (1 - 0x1p-10)};
}

static bool is_ordinary(const nh_range *scale, const allowance *it)
{
    return !scale->may_be_nan && scale->high <= it->largest_scale;
}

static nh_range widened(nh_range value, const nh_range *scale, const allowance *it, double max)
{
    const double radius = it->relative * scale->high + it->absolute;
    if (is_ordinary(scale, it)) {
        value.low -= radius;
        value.high += radius;
        return value;
    }
    if (!nh_range_has_numbers(scale) && !nh_range_has_numbers(&value))
        return value;
    /* A part that overflows is not finite in any kernel, but may be Inf - Inf there. */
    const bool is_high = value.low == INFINITY || value.low - radius > max;
    const bool is_low = value.high == -INFINITY || value.high + radius < -max;
    const bool overflows = !value.may_be_nan && nh_range_has_numbers(scale) && (is_high || is_low);
    return (nh_range){overflows && is_high ? INFINITY : -INFINITY,
                      overflows && is_low ? -INFINITY : INFINITY, .may_be_nan = true,
                      .left_range = true};
}

void nh_flow_allowance(nh_tile *out, nh_walker *walker, const nh_node *node)
{
    const nh_flow *flow = nh_flow_of(walker->domain, node->step);
    const double max = nh_dtypes[flow->owner->dtype].format.max;
    const allowance it = allowance_of(flow);
    const nh_tile *x[NH_MOST_READ] = {0};
    nh_walker_operands(x, walker, node, ~0U);
    out->is_exact = out->has_flags = false;
    for (int i = 0; i < out->count; i++) {
        nh_range value = nh_ranges_at(x[0], i);
        const nh_range scale = nh_ranges_at(x[1], i);
        if (node->step->hints.roundings > 0)
            value = widened(value, &scale, &it, max);
        else if (!is_ordinary(&scale, &it))
            value.may_be_nan = true;
        nh_ranges_set(out, i, value);
    }
}
