/* Sums of products of ranges. The arithmetic is long double, in which the product of two doubles
 * neither overflows nor underflows. */
#include "oracles/verdicts/composed/range.h"

enum { LOW, HIGH };

/* Long double's rounding is at most 2^-11 of the accumulator's. */
static const long double own_rounding = 1 + 0x1p-9L;

static bool is_zero(const nh_range *range)
{
    return range->low == 0 && range->high == 0;
}

static bool holds_zero(const nh_range *range)
{
    return range->low <= 0 && range->high >= 0;
}

static bool holds_infinity(const nh_range *range)
{
    return isinf(range->low) || isinf(range->high);
}

/* A product is at its extremes at the corners; 0 * Inf is none of them. */
static void multiply(long double *ends, const nh_range *a, const nh_range *b)
{
    const long double low = a->low;
    const long double high = a->high;
    const long double products[] = {low * b->low, low * b->high, high * b->low, high * b->high};
    ends[LOW] = INFINITY;
    ends[HIGH] = -INFINITY;
    for (int i = 0; i < NH_COUNT(products); i++) {
        ends[LOW] = products[i] < ends[LOW] ? products[i] : ends[LOW];
        ends[HIGH] = products[i] > ends[HIGH] ? products[i] : ends[HIGH];
    }
}

static bool is_unmasked_nan(const nh_range *range)
{
    return !nh_range_has_numbers(range) && !range->is_masked;
}

void nh_range_sum_add(nh_range_sum *sum, const nh_range *a, const nh_range *b)
{
    sum->count++;
    sum->left_range |= a->left_range || b->left_range;
    sum->may_be_nan |= a->may_be_nan || b->may_be_nan || (holds_zero(a) && holds_infinity(b)) ||
                       (holds_zero(b) && holds_infinity(a));
    if (is_zero(a) || is_zero(b))
        return;
    if (!nh_range_has_numbers(a) || !nh_range_has_numbers(b)) {
        sum->is_nan |= !holds_zero(a) && !holds_zero(b);
        sum->is_unmasked |= is_unmasked_nan(a) || is_unmasked_nan(b);
        return;
    }
    long double ends[2];
    multiply(ends, a, b);
    if (holds_zero(a) || holds_zero(b)) {
        ends[LOW] = ends[LOW] < 0 ? ends[LOW] : 0;
        ends[HIGH] = ends[HIGH] > 0 ? ends[HIGH] : 0;
    }
    if (ends[LOW] == ends[HIGH] && isinf(ends[LOW])) {
        sum->is_infinite[ends[LOW] > 0] = true;
        return;
    }
    for (int end = LOW; end <= HIGH; end++) {
        if (isinf(ends[end])) {
            sum->may_be_infinite[end] = true;
            continue;
        }
        sum->ends[end] += ends[end];
        sum->sizes[end] += fabsl(ends[end]);
        if ((ends[end] > 0) == end)
            sum->extents[end] += fabsl(ends[end]);
    }
}

void nh_range_sum_add_finite(nh_range_sum *sum, const double *a, const nh_range *b, int64_t count)
{
    for (int end = LOW; end <= HIGH; end++) {
        long double total = 0;
        long double size = 0;
        for (int64_t i = 0; i < count; i++) {
            const double ends[] = {b[i].low, b[i].high};
            const long double term = (long double)a[i] * ends[(a[i] > 0) == end];
            total += term;
            size += fabsl(term);
        }
        sum->ends[end] += total;
        sum->sizes[end] += size;
        sum->extents[end] += (size + (end == HIGH ? total : -total)) / 2;
    }
    sum->count += count;
}

/* The sum is that of t (1 + e) over its terms t, with each |e| at most g = nu / (1 - nu). That
 * grows with every t while g < 1, so the terms' ends give the sum's. A term may also lose `tiny` to
 * underflow, in its product and in its addition. Terms of one sign give no sum of the other. */
static double outer_end(const nh_range_sum *sum, int end, long double gamma, long double tiny)
{
    const long double outward = end == HIGH ? 1 : -1;
    const long double lost = sum->sizes[LOW] + sum->sizes[HIGH] > 0 ? 2 * sum->count * tiny : 0;
    long double reach = outward * sum->ends[end] + own_rounding * (gamma * sum->sizes[end] + lost);
    if (sum->extents[end] == 0 && reach > 0)
        reach = 0;
    const double nearest = (double)reach;
    return (double)outward * (nearest < reach ? nextafter(nearest, INFINITY) : nearest);
}

/* Once a partial sum overflows, a running mean or a rescaled total can make NaN of it. */
nh_range nh_range_sum_total(const nh_range_sum *sum, const nh_format *accumulator,
                            long double roundings, const nh_contract *contract)
{
    nh_range total = nh_no_values;
    total.may_be_nan = sum->may_be_nan;
    total.left_range = sum->left_range;
    if (sum->is_nan || (sum->is_infinite[LOW] && sum->is_infinite[HIGH])) {
        total.may_be_nan = true;
        total.is_masked = sum->is_nan && !sum->is_unmasked;
        return total;
    }
    const long double nu = ldexpl(roundings, -accumulator->precision);
    if (nu >= 0.5)
        return nh_any_value;
    const long double gamma = nu / (1 - nu);
    const long double tiny = contract->flushes ? nh_format_min_normal(accumulator)
                                               : nh_format_min_subnormal(accumulator);
    double ends[2];
    for (int end = LOW; end <= HIGH; end++) {
        const bool overflows =
            sum->may_be_infinite[end] || sum->extents[end] * (1 + gamma) > accumulator->max;
        const double infinity = end == HIGH ? INFINITY : -INFINITY;
        ends[end] = overflows ? infinity : outer_end(sum, end, gamma, tiny);
        total.may_be_nan |= overflows;
        total.left_range |= overflows;
    }
    if (sum->is_infinite[LOW] || sum->is_infinite[HIGH])
        ends[LOW] = ends[HIGH] = sum->is_infinite[HIGH] ? INFINITY : -INFINITY;
    total.low = ends[LOW];
    total.high = ends[HIGH];
    return total;
}
