#include "oracles/verdicts/composed/range.h"

#include "lib/reference/kernels.h"
#include "oracles/verdicts/accuracy.h"

/* Ranges are computed in f64, so each end carries errors of its own: one rounding from the op and
 * two from moving the end outward, or a few ULPs from the C library. */
static const double own_rounding = 3 * 0x1p-53;
static const double own_function_error = 8 * 0x1p-53;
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
nh_range nh_range_rounded(nh_range range, const nh_format *format, int count)
{
    if (!nh_range_has_numbers(&range))
        return range;
    const double nu = ldexp(count, -format->precision);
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

/* The values at which an op of the range can be at its extremes, or give NaN. */
typedef struct {
    int count;
    double values[5];
} corners;

static corners corners_of(const nh_range *range)
{
    corners found = {0};
    if (range->may_be_nan)
        found.values[found.count++] = NAN;
    if (!nh_range_has_numbers(range))
        return found;
    found.values[found.count++] = range->low;
    if (range->high > range->low)
        found.values[found.count++] = range->high;
    if (range->low < 0 && range->high >= 0)
        found.values[found.count++] = -0.0;
    if (range->low <= 0 && range->high > 0)
        found.values[found.count++] = 0.0;
    return found;
}

typedef struct {
    nh_op op;
    const nh_contract *contract;
    nh_dtype working;
    int operand_count;
    nh_range result;
} mapping;

/* From ordinary operands, an infinity or a zero may be f64's overflow or underflow of a number
 * that an implementation still holds, by scaling. */
static void add_corner(mapping *it, const double *x)
{
    const nh_op_info *op = &nh_ops[it->op];
    const double y = op->map->real(x);
    bool is_finite = true;
    bool has_zero = false;
    for (int k = 0; k < it->operand_count; k++) {
        is_finite &= isfinite(x[k]) != 0;
        has_zero |= x[k] == 0;
    }
    nh_range_add(&it->result, y);
    if (!is_finite || isnan(y) || op->error_class == NH_EXACT)
        return;
    if (!has_zero && (isinf(y) || (y == 0 && !(op->traits & NH_ADDS)))) {
        nh_range_add(&it->result, copysign(y == 0 ? DBL_TRUE_MIN : DBL_MAX, y));
        it->result.left_range = true;
    }
    if (isinf(y) || (y == 0 && has_zero))
        return;
    const double reach = (double)nh_accuracy_reach(it->contract, it->op, it->working, x, y) +
                         (op->map->is_ieee ? 0 : fabs(y) * own_function_error);
    nh_range_add(&it->result, y - reach);
    nh_range_add(&it->result, y + reach);
    it->result.may_be_nan |= isinf(reach);
}

/* Whether the NaN that the op must give comes from nothing but masks. */
static bool is_masked(const nh_range *const *x, int count)
{
    bool inherits = false;
    bool meets_mask = false;
    for (int k = 0; k < count; k++) {
        const bool is_nan = !nh_range_has_numbers(x[k]);
        if (is_nan && !x[k]->is_masked)
            return false;
        inherits |= is_nan;
        meets_mask |= !is_nan && x[k]->high == -INFINITY;
    }
    return inherits || meets_mask;
}

nh_range nh_range_map(nh_op op, const nh_range *const *x, const nh_contract *contract,
                      nh_dtype working)
{
    mapping it = {op, contract, working, .result = nh_no_values};
    corners choices[NH_MAX_OPERANDS];
    int combinations = 1;
    const bool is_square = x[0] == x[1];
    for (; it.operand_count < NH_MAX_OPERANDS && x[it.operand_count]; it.operand_count++) {
        choices[it.operand_count] = corners_of(x[it.operand_count]);
        combinations *= is_square && it.operand_count == 1 ? 1 : choices[it.operand_count].count;
        it.result.left_range |= x[it.operand_count]->left_range;
    }
    for (int combination = 0; combination < combinations; combination++) {
        double corner[NH_MAX_OPERANDS] = {0};
        for (int k = 0, rest = combination; k < it.operand_count; k++) {
            const bool is_tied = is_square && k == 1;
            corner[k] = is_tied ? corner[0] : choices[k].values[rest % choices[k].count];
            rest /= is_tied ? 1 : choices[k].count;
        }
        add_corner(&it, corner);
    }
    it.result.is_masked = !nh_range_has_numbers(&it.result) && is_masked(x, it.operand_count);
    return it.result;
}
