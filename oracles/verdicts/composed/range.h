/* Interval arithmetic for ops of several roundings. A range holds every value that an intermediate
 * could have in some implementation within a contract, so one op's range is the next one's operand.
 */
#ifndef NH_VERDICTS_COMPOSED_RANGE_H
#define NH_VERDICTS_COMPOSED_RANGE_H

#include <math.h>

#include "lib/backends/contract.h"
#include "lib/program/program.h"

/* The values from `low` to `high`, which may be infinite; none if low > high. */
typedef struct {
    double low, high;
    bool may_be_nan;
    bool is_masked;  /* it is NaN only because of a -Inf, which stands for "nothing here" */
    bool left_range; /* something on the way may have overflowed, or underflowed to zero */
} nh_range;

static const nh_range nh_no_values = {.low = INFINITY, .high = -INFINITY};
static const nh_range nh_any_value = {.low = -INFINITY, .high = INFINITY, .may_be_nan = true};

static inline bool nh_range_has_numbers(const nh_range *range)
{
    return range->low <= range->high;
}

static inline bool nh_range_is_finite(const nh_range *range)
{
    return isfinite(range->low) && isfinite(range->high) && !range->may_be_nan;
}

static inline bool nh_range_is_one_value(const nh_range *range)
{
    return range->may_be_nan ? !nh_range_has_numbers(range) : range->low == range->high;
}

nh_range nh_range_of(double value);
void nh_range_add(nh_range *range, double value);
void nh_range_join(nh_range *range, const nh_range *other);

/* What some roundings to a format can do to a value, and below what it may then be flushed. */
typedef struct {
    double relative, absolute, max, flushed_below;
} nh_keeping;

/* `relative` is Inf if so many roundings can make anything of a value. */
nh_keeping nh_keeping_of(const nh_format *format, double count, bool flushes);

/* Kernels widen e8m0 to f32, where its least value is subnormal. */
static inline nh_keeping nh_flushing_of(const nh_format *format)
{
    return (nh_keeping){0, 0, INFINITY,
                        format->is_positive ? FLT_MIN : nh_format_min_normal(format)};
}

static inline double nh_moved_up(double value, nh_keeping how)
{
    return value + (fabs(value) * how.relative + how.absolute);
}

/* The highest that `value` can become. Rounding never changes a sign, a zero or an infinity. */
static inline double nh_raised(double value, nh_keeping how)
{
    const double moved = nh_moved_up(value, how);
    const double kept = value < 0 ? (moved < 0 ? moved : -0.0) : moved > how.max ? INFINITY : moved;
    return value == 0 || isinf(value) ? value : kept;
}

/* Returns whether an end has overflowed or become zero. */
static inline bool nh_keep_ends(double *low, double *high, nh_keeping how)
{
    const double from = -nh_raised(-*low, how);
    const double to = nh_raised(*high, how);
    const bool flushes_low = from > 0 && from < how.flushed_below;
    const bool flushes_high = to < 0 && to > -how.flushed_below;
    const bool leaves =
        (from != *low && (from == 0 || isinf(from))) || (to != *high && (to == 0 || isinf(to)));
    *low = flushes_low ? 0 : from;
    *high = flushes_high ? -0.0 : to;
    return leaves || flushes_low || flushes_high;
}

/* What the values can become through at most `count` roundings to `format`, or to a wider one. */
nh_range nh_range_rounded(nh_range range, const nh_format *format, double count);

/* Adds zero if a value is subnormal in `format`. */
nh_range nh_range_flushed(nh_range range, const nh_format *format);

/* Both of the above; the second only if it `flushes`. */
nh_range nh_range_kept(nh_range range, const nh_format *format, double count, bool flushes);

/* The results of an elementwise op before they are rounded, with the error that the contract allows
 * it in `working`. `x` ends with NULL. Operands with one address are one value, as in a square. */
nh_range nh_range_map(nh_op op, const nh_range *const *x, const nh_contract *contract,
                      nh_dtype working);

/* A sum of products in any order. Starts as {0}. */
typedef struct {
    long double ends[2];    /* the sums of the terms' low and of their high ends, where finite */
    long double sizes[2];   /* the same, of their magnitudes */
    long double extents[2]; /* how far below and above zero a partial sum can go */
    int64_t count;
    bool is_infinite[2], may_be_infinite[2]; /* negative, positive */
    bool is_nan, may_be_nan, is_unmasked, left_range;
} nh_range_sum;

/* A product with an exact zero may be left out, even if the other factor is not finite. */
void nh_range_sum_add(nh_range_sum *sum, const nh_range *a, const nh_range *b);

/* The same for many terms, each a finite number times a finite range that has no flag. */
void nh_range_sum_add_finite(nh_range_sum *sum, const double *a, const nh_range *b, int64_t count);

/* The sum, where each term meets at most `roundings` of the units of `accumulator`. */
nh_range nh_range_sum_total(const nh_range_sum *sum, const nh_format *accumulator,
                            long double roundings, const nh_contract *contract);

#endif
