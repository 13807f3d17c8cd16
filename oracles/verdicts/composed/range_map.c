/* Elementwise ops on ranges. Most are monotonic in each operand between their breaks, so their
 * extremes lie at a few corners. The rows of the others say so. */
#include "lib/reference/reference.h"
#include "oracles/verdicts/accuracy.h"
#include "oracles/verdicts/composed/range.h"

/* The corners come from the C library in f64, whose functions are within 4 ULPs. */
static const double own_function_error = 8 * 0x1p-53;

/* The values at which an op of the range can be at its extremes, or give NaN. */
typedef struct {
    int count;
    double values[5 + 2 * NH_MOST_BREAKS];
} corners;

static corners corners_of(const nh_range *range, const nh_map *map)
{
    corners found = {0};
    if (range->may_be_nan)
        found.values[found.count++] = NAN;
    if (!nh_range_has_numbers(range))
        return found;
    found.values[found.count++] = range->low;
    if (range->high > range->low)
        found.values[found.count++] = range->high;
    if (range->high > range->low && isinf(range->low))
        found.values[found.count++] = -DBL_MAX;
    if (range->high > range->low && isinf(range->high))
        found.values[found.count++] = DBL_MAX;
    /* A zero takes the sign of the side that it is met from. */
    for (int i = 0; i < map->break_count; i++) {
        const double at = map->breaks[i];
        if (range->low < at && range->high >= at)
            found.values[found.count++] = at == 0 ? -0.0 : at;
        if (range->low <= at && range->high > at && at == 0)
            found.values[found.count++] = at;
    }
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
    const double y = op->map->real ? op->map->real(x)
                                   : nh_reference_exactly(op->map, x, it->operand_count,
                                                          &nh_dtypes[NH_F64].format)
                                         .value.real;
    bool is_finite = true;
    bool has_zero = false;
    for (int k = 0; k < it->operand_count; k++) {
        is_finite &= isfinite(x[k]) != 0;
        has_zero |= x[k] == 0;
    }
    nh_range_add(&it->result, y);
    const double fused = nh_accuracy_fused_remainder(it->contract, it->op, it->working, x);
    if (!isnan(fused))
        nh_range_add(&it->result, fused);
    if (!is_finite || isnan(y) || op->error_class == NH_EXACT)
        return;
    if (!has_zero && (isinf(y) || (y == 0 && !(op->traits & NH_ADDS)))) {
        nh_range_add(&it->result, copysign(y == 0 ? DBL_TRUE_MIN : DBL_MAX, y));
        it->result.left_range = true;
    }
    const bool is_correctly_rounded =
        op->map->is_ieee && nh_accuracy_is_correctly_rounded(it->contract, it->op, it->working);
    if (isinf(y) || (y == 0 && has_zero) || is_correctly_rounded)
        return;
    const double reach = (double)nh_accuracy_reach(it->contract, it->op, it->working, x, y) +
                         (op->map->is_ieee ? 0 : fabs(y) * own_function_error);
    nh_range_add(&it->result, y - reach);
    nh_range_add(&it->result, y + reach);
    it->result.may_be_nan |= isinf(reach);
}

/* Whether the NaN that the op must give comes from nothing but masks. */
static bool is_masked(const nh_range *const *x)
{
    bool inherits = false;
    bool meets_mask = false;
    for (int k = 0; k < NH_MAX_OPERANDS && x[k]; k++) {
        const bool is_nan = !nh_range_has_numbers(x[k]);
        if (is_nan && !x[k]->is_masked)
            return false;
        inherits |= is_nan;
        meets_mask |= !is_nan && x[k]->high == -INFINITY;
    }
    return inherits || meets_mask;
}

static nh_range map_corners(nh_op op, const nh_range *const *x, const nh_contract *contract,
                            nh_dtype working)
{
    mapping it = {op, contract, working, .result = nh_no_values};
    corners choices[NH_MAX_OPERANDS];
    int combinations = 1;
    const bool is_square = x[0] == x[1];
    for (; it.operand_count < NH_MAX_OPERANDS && x[it.operand_count]; it.operand_count++) {
        choices[it.operand_count] = corners_of(x[it.operand_count], nh_ops[op].map);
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
    it.result.is_masked = !nh_range_has_numbers(&it.result) && is_masked(x);
    return it.result;
}

static bool is_spread(const nh_range *range)
{
    return range && range->low < range->high;
}

/* A remainder is monotonic between two jumps, where the quotient is not a whole number. */
static bool may_jump(const nh_range *const *x, const nh_contract *contract)
{
    const nh_range quotient =
        nh_range_rounded(map_corners(NH_OP_DIV, x, contract, NH_F64), &nh_dtypes[NH_F64].format, 1);
    return !nh_range_is_finite(&quotient) || ceil(quotient.low) <= quotient.high;
}

/* What an op that is not monotonic can give between its corners. */
static void add_interior(nh_range *range, nh_op op, const nh_range *const *x,
                         const nh_contract *contract)
{
    const unsigned traits = nh_ops[op].traits;
    if (traits & NH_PERIODIC) { /* whose slope and magnitude are at most 1 */
        const double width = x[0]->high - x[0]->low;
        nh_range_add(range, nh_range_has_numbers(range) ? fmax(range->low - width, -1) : -1);
        nh_range_add(range, isfinite(width) ? fmin(range->high + width, 1) : 1);
    } else if ((traits & NH_WRAPS) && may_jump(x, contract)) {
        nh_range_add(range, fmax(-x[1]->low, x[1]->high));
        nh_range_add(range, fmin(x[1]->low, -x[1]->high));
    } else if ((traits & NH_TESTS_EQUALITY) && x[0]->low <= x[1]->high && x[1]->low <= x[0]->high) {
        nh_range_add(range, 0);
        nh_range_add(range, 1);
    } else if ((traits & NH_RAISES) && x[0]->low < 0 && is_spread(x[1])) {
        nh_range_join(range, &nh_any_value);
    }
}

/* The same, where the map states it. */
static void add_stated_interior(nh_range *range, nh_op op, const nh_range *const *x,
                                const nh_contract *contract, nh_dtype working)
{
    nh_enclosure operands[NH_MAX_OPERANDS] = {{0}};
    double lows[NH_MAX_OPERANDS] = {0};
    for (int k = 0; k < NH_MAX_OPERANDS && x[k]; k++) {
        operands[k] = (nh_enclosure){x[k]->low, x[k]->high, x[k]->may_be_nan};
        lows[k] = x[k]->low;
    }
    const nh_enclosure more = nh_ops[op].map->interior(operands);
    const double ends[] = {more.low, more.high};
    range->may_be_nan |= more.may_be_nan;
    for (int i = 0; more.low <= more.high && i < NH_COUNT(ends); i++) {
        const double reach = nh_ops[op].error_class == NH_EXACT || isinf(ends[i])
                                 ? 0
                                 : (double)nh_accuracy_reach(contract, op, working, lows, ends[i]) +
                                       fabs(ends[i]) * own_function_error;
        nh_range_add(range, i ? ends[i] + reach : ends[i] - reach);
    }
}

nh_range nh_range_map(nh_op op, const nh_range *const *x, const nh_contract *contract,
                      nh_dtype working)
{
    nh_range range = map_corners(op, x, contract, working);
    if (is_spread(x[0]) || is_spread(x[1]))
        add_interior(&range, op, x, contract);
    if (nh_ops[op].map->interior)
        add_stated_interior(&range, op, x, contract, working);
    return range;
}
