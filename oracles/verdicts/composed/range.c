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

/* The highest that `value` can become. Rounding never changes a sign, a zero or an infinity. */
static double raised(double value, double relative, double absolute, double max)
{
    if (value == 0 || isinf(value))
        return value;
    const double moved = value + (fabs(value) * relative + absolute);
    if (value < 0)
        return moved < 0 ? moved : -0.0;
    return moved > max ? INFINITY : moved;
}

/* n roundings of relative size u compound to at most nu / (1 - nu), and each may lose half the
 * smallest subnormal. An overflow is never required, since a wider format need not have it. */
nh_range nh_range_rounded(nh_range range, const nh_format *format, double count)
{
    if (!nh_range_has_numbers(&range))
        return range;
    const double nu = ldexp(count, -format->precision);
    if (nu >= 0.5)
        return nh_any_value;
    const double relative = nu / (1 - nu) + own_rounding;
    const double absolute = count * nh_format_min_subnormal(format) / 2 + own_underflow;
    const double low = -raised(-range.low, relative, absolute, format->max);
    const double high = raised(range.high, relative, absolute, format->max);
    range.left_range |= (low != range.low && (low == 0 || isinf(low))) ||
                        (high != range.high && (high == 0 || isinf(high)));
    range.low = low;
    range.high = high;
    return range;
}

nh_range nh_range_flushed(nh_range range, const nh_format *format)
{
    const double smallest = nh_format_min_normal(format);
    if ((range.low > 0 && range.low < smallest) || (range.high < 0 && range.high > -smallest)) {
        nh_range_add(&range, copysign(0, range.low));
        range.left_range = true;
    }
    return range;
}

nh_range nh_range_kept(nh_range range, const nh_format *format, double count, bool flushes)
{
    range = nh_range_rounded(range, format, count);
    return flushes ? nh_range_flushed(range, format) : range;
}
