/* What maps that jump, or have poles and turning points without end, give between the ends of their
 * operands. Each bound is generous, since an operand's range seldom holds such a point. */
#include <float.h>
#include <math.h>

#include "lib/reference/kernels.h"

static bool is_spread(nh_enclosure x)
{
    return x.low < x.high;
}

static bool holds_zero(nh_enclosure x)
{
    return x.low <= 0 && x.high >= 0;
}

static double largest_size(nh_enclosure x)
{
    return fmax(-x.low, x.high);
}

static nh_enclosure between(double low, double high)
{
    return (nh_enclosure){low, high, false};
}

nh_enclosure nh_interior_frac(const nh_enclosure *x)
{
    if (!is_spread(x[0]) || trunc(x[0].low) == trunc(x[0].high))
        return nh_empty_enclosure;
    return between(x[0].low < 0 ? -1 : 0, x[0].high > 0 ? 1 : 0);
}

/* A range does not say what sign its zero or its NaN has. */
nh_enclosure nh_interior_copysign(const nh_enclosure *x)
{
    const bool is_open = x[1].may_be_nan || (is_spread(x[1]) && holds_zero(x[1]));
    return is_open ? between(-largest_size(x[0]), largest_size(x[0])) : nh_empty_enclosure;
}

/* No bit above the operands' highest differs from the sign. */
nh_enclosure nh_interior_xor(const nh_enclosure *x)
{
    const double size = fmax(largest_size(x[0]), largest_size(x[1]));
    if (!is_spread(x[0]) && !is_spread(x[1]))
        return nh_empty_enclosure;
    if (!(size < NH_BITS_LIMIT))
        return nh_whole_enclosure;
    const double end = size < 1 ? 1 : ldexp(2, ilogb(size));
    return between(x[0].low < 0 || x[1].low < 0 ? -end : 0, end - 1);
}

/* It only clears bits, so it is no more than an operand that is not negative. */
nh_enclosure nh_interior_and(const nh_enclosure *x)
{
    nh_enclosure y = nh_interior_xor(x);
    for (int k = 0; k < 2 && !nh_enclosure_is_empty(y); k++) {
        if (x[k].low >= 0)
            y = between(0, fmin(y.high, x[k].high));
    }
    return y;
}

/* It only sets bits, so it is no less than the lower operand, nor than either if none is negative.
 */
nh_enclosure nh_interior_or(const nh_enclosure *x)
{
    nh_enclosure y = nh_interior_xor(x);
    if (!nh_enclosure_is_empty(y))
        y.low = y.low == 0 ? fmax(x[0].low, x[1].low) : fmin(x[0].low, x[1].low);
    return y;
}

/* A count below 0 or above 63 starts over. */
nh_enclosure nh_interior_shift(const nh_enclosure *x)
{
    return is_spread(x[1]) && (x[1].low < 0 || x[1].high > 63) ? nh_whole_enclosure
                                                               : nh_empty_enclosure;
}

/* The poles lie where x / pi - 1/2 is whole. The margin covers the roundings of that. */
nh_enclosure nh_interior_tan(const nh_enclosure *x)
{
    const double margin = (largest_size(x[0]) + 1) * 2 * DBL_EPSILON;
    const bool may_hold_pole =
        !(ceil(x[0].low * M_1_PI - 0.5 - margin) > x[0].high * M_1_PI - 0.5 + margin);
    return is_spread(x[0]) && may_hold_pole ? between(-INFINITY, INFINITY) : nh_empty_enclosure;
}

/* The angle jumps from pi to -pi across the negative axis. */
nh_enclosure nh_interior_atan2(const nh_enclosure *x)
{
    const bool may_cross =
        (is_spread(x[0]) || is_spread(x[1])) && holds_zero(x[0]) && x[1].low <= 0;
    return may_cross ? between(-M_PI, M_PI) : nh_empty_enclosure;
}

/* The gamma function and its kin have one at 0 and at each negative whole number. */
static bool holds_pole(nh_enclosure x)
{
    return is_spread(x) && ceil(x.low) <= fmin(x.high, 0);
}

/* Between two poles lgamma is convex. Its slope is digamma(1 - x) - pi cot(pi x), whose first term
 * lies between log(1/2 - x) and log(1 - x). */
static bool lgamma_may_turn(nh_enclosure x)
{
    const double margin = 0x1p-20;
    const double least = log(0.5 - x.low) - M_PI / tan(M_PI * (x.low - rint(x.low)));
    const double most = log(1 - x.high) - M_PI / tan(M_PI * (x.high - rint(x.high)));
    return least < margin && most > -margin;
}

/* Below 0, lgamma(x) = log(pi / |sin(pi x)|) - lgamma(1 - x). The first term is above 1, and the
 * second at most (1 - x) log(1 - x). */
nh_enclosure nh_interior_lgamma(const nh_enclosure *x)
{
    const bool has_pole = holds_pole(x[0]);
    if (!is_spread(x[0]) || x[0].low >= 0 || !(has_pole || lgamma_may_turn(x[0])))
        return nh_empty_enclosure;
    const double least = 1 - (1 - x[0].low) * log(1 - x[0].low);
    return between(least, has_pole ? INFINITY : least);
}

/* It rises from each pole to the next. */
nh_enclosure nh_interior_digamma(const nh_enclosure *x)
{
    return holds_pole(x[0]) ? nh_whole_enclosure : nh_empty_enclosure;
}

/* Between two poles, zeta(s, q) falls if s is odd. If s is even it is positive and convex, and
 * turns less than 0.01 above the middle. */
static nh_enclosure zeta_between(double s, nh_enclosure q)
{
    const double middle = floor(q.low) + 0.5;
    if (holds_pole(q))
        return nh_whole_enclosure;
    const bool may_turn =
        is_spread(q) && q.low < 0 && fmod(s, 2) != 1 && q.high >= middle && q.low <= middle + 0.01;
    return may_turn ? between(0, 0) : nh_empty_enclosure;
}

nh_enclosure nh_interior_polygamma(const nh_enclosure *x)
{
    return is_spread(x[1]) ? nh_whole_enclosure : zeta_between(x[1].low + 1, x[0]);
}

/* In s it is convex, and falls if q is 1 or more. A negative q needs a whole s. */
nh_enclosure nh_interior_zeta(const nh_enclosure *x)
{
    if (!is_spread(x[0]) || x[1].low >= 1)
        return zeta_between(x[0].low, x[1]);
    return x[1].low <= 0 ? nh_whole_enclosure : between(0, 0);
}
