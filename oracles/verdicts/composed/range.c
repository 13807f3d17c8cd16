#include "oracles/verdicts/composed/range.h"

/* Ranges are computed in f64, so each end carries errors of its own: one rounding from the op and
 * two from moving the end outward. */
static const double own_rounding = 3 * 0x1p-53;
static const double own_underflow = 4 * DBL_TRUE_MIN;

nh_range nh_range_of(double value)
{
    nh_range range = nh_no_values;
    nh_range_add(&range, value);
    return range;
}

void nh_range_add(nh_range *range, double value)
{
    range->may_be_nan |= isnan(value);
    range->low = value < range->low ? value : range->low;
    range->high = value > range->high ? value : range->high;
}

void nh_range_join(nh_range *range, const nh_range *other)
{
    range->low = other->low < range->low ? other->low : range->low;
    range->high = other->high > range->high ? other->high : range->high;
    range->may_be_nan |= other->may_be_nan;
    range->left_range |= other->left_range;
}

/* n roundings of relative size u compound to at most nu / (1 - nu), and each may lose half the
 * smallest subnormal. An overflow is never required, since a wider format need not have it. */
nh_keeping nh_keeping_of(const nh_format *format, double count, bool flushes)
{
    const double nu = nh_scaled(count, -format->precision);
    return (nh_keeping){nu < 0.5 ? nu / (1 - nu) + own_rounding : INFINITY,
                        count * nh_format_min_subnormal(format) / 2 + own_underflow, format->max,
                        flushes ? nh_format_min_normal(format) : 0};
}

static nh_range kept(nh_range range, nh_keeping how)
{
    if (nh_range_has_numbers(&range) && isinf(how.relative))
        return nh_any_value;
    if (nh_range_has_numbers(&range))
        range.left_range |= nh_keep_ends(&range.low, &range.high, how);
    return range;
}

nh_range nh_range_rounded(nh_range range, const nh_format *format, double count)
{
    return kept(range, nh_keeping_of(format, count, false));
}

nh_range nh_range_flushed(nh_range range, const nh_format *format)
{
    return kept(range, nh_flushing_of(format));
}

nh_range nh_range_kept(nh_range range, const nh_format *format, double count, bool flushes)
{
    return kept(range, nh_keeping_of(format, count, flushes));
}
