#include "oracles/verdicts/composed/ranges.h"

#include "lib/evaluate/loops/estimates.h"
#include "lib/reference/reference.h"
#include "oracles/verdicts/loops/ranges.h"
#include <float.h>

void nh_ranges_set(nh_tile *tile, int i, nh_range range)
{
    const unsigned flags = range.may_be_nan * NH_MAY_BE_NAN | range.is_masked * NH_IS_MASKED |
                           range.left_range * NH_LEFT_RANGE;
    tile->low[i] = range.low;
    tile->high[i] = range.high;
    if (flags || tile->has_flags)
        nh_tile_flags(tile)[i] = (uint8_t)flags;
}

void nh_ranges_spread(nh_tile *tile)
{
    if (tile->is_exact)
        memcpy(tile->high, tile->low, (size_t)tile->count * sizeof *tile->high);
    tile->is_exact = false;
}

void nh_ranges_collapse(nh_tile *tile)
{
    if (tile->is_exact)
        return;
    if (!tile->has_flags &&
        memcmp(tile->low, tile->high, (size_t)tile->count * sizeof *tile->low) == 0) {
        tile->is_exact = true;
        return;
    }
    for (int i = 0; i < tile->count; i++) {
        const nh_range range = nh_ranges_at(tile, i);
        if (!nh_range_is_one_value(&range) || range.is_masked || range.left_range)
            return;
    }
    for (int i = 0; (i = nh_tile_next(tile, NH_MAY_BE_NAN, i)) < tile->count; i++)
        tile->low[i] = NAN;
    tile->is_exact = true;
    tile->has_flags = false;
}

static void add_flags(nh_tile *tile, int first, const int64_t *marks, int count, unsigned flag)
{
    uint8_t *flags = nh_tile_flags(tile) + first;
    for (int i = 0; i < count; i++)
        flags[i] |= marks[i] ? flag : 0;
}

void nh_ranges_keep(nh_tile *tile, nh_keeping how)
{
    nh_ranges_spread(tile);
    for (int i = 0; isinf(how.relative) && i < tile->count; i++) {
        if (tile->low[i] <= tile->high[i])
            nh_ranges_set(tile, i, nh_any_value);
    }
    for (int first = 0; !isinf(how.relative) && first < tile->count; first += NH_LONGEST_RUN) {
        int64_t marks[NH_LONGEST_RUN];
        const int count = nh_run_length(first, tile->count);
        if (NH_LOOP(nh_keep_ranges)(tile->low + first, tile->high + first, marks, &how, count))
            add_flags(tile, first, marks, count, NH_LEFT_RANGE);
    }
}

void nh_ranges_take_magnitudes(nh_tile *tile)
{
    for (int i = 0; tile->is_exact && i < tile->count; i++)
        tile->low[i] = fabs(tile->low[i]);
    for (int i = 0; !tile->is_exact && i < tile->count; i++) {
        const double low = tile->low[i];
        const double high = tile->high[i];
        tile->low[i] = low > 0 || isnan(low) ? low : high < 0 ? -high : 0;
        tile->high[i] = -low > high ? -low : high;
    }
}

void nh_ranges_cover_rounded(nh_tile *tile, const nh_format *format, bool by_f32)
{
    nh_ranges_spread(tile);
    if (format->has_inf && format->precision < DBL_MANT_DIG)
        NH_LOOP(nh_cover_rounded)(tile->low, tile->high, format, by_f32, tile->count);
    for (int i = 0; !format->has_inf && i < tile->count; i++) {
        nh_range range = nh_ranges_at(tile, i);
        for (int end = 0; end < 2 && nh_range_has_numbers(&range); end++)
            nh_range_add(&range, nh_round(format, end ? range.high : range.low).value.real);
        nh_ranges_set(tile, i, range);
    }
}

void nh_ranges_doubt_all(nh_tile *tile)
{
    tile->is_exact = false;
    tile->has_flags = true;
    memset(tile->flags, NH_IS_UNUSUAL, (size_t)tile->count);
}

enum { MOST_OPERANDS = 3 };

/* A run of a map. Each operand has some arrays of values, at which the results are at their ends.
 */
typedef struct {
    const nh_op_info *op;
    nh_map_loop *loop;
    int operand_count;
    bool is_square;
    int count;
    const double *ends[MOST_OPERANDS][2];
    const double *corners[MOST_OPERANDS][2 + NH_MOST_BREAKS];
    int corner_counts[MOST_OPERANDS];
    double at_breaks[MOST_OPERANDS][NH_MOST_BREAKS][NH_LONGEST_RUN];
} run;

/* A product is linear in each factor, and a quotient in its first. */
static void find_corners(run *it, const nh_tile *operand, int k, int first)
{
    const nh_map *map = it->op->map;
    const bool is_linear = (it->op->traits & NH_MULTIPLIES) && !it->is_square &&
                           (k == 0 || !(it->op->traits & NH_DIVIDES));
    it->corners[k][0] = it->ends[k][0] = operand->low + first;
    it->corners[k][1] = it->ends[k][1] = nh_ranges_high(operand) + first;
    it->corner_counts[k] = operand->is_exact || (it->is_square && k == 1) ? 1 : 2;
    for (int i = 0; it->corner_counts[k] > 1 && !is_linear && i < map->break_count; i++) {
        if (NH_LOOP(nh_nearest_inside)(it->at_breaks[k][i], it->ends[k][0], it->ends[k][1],
                                       map->breaks[i], it->count))
            it->corners[k][it->corner_counts[k]++] = it->at_breaks[k][i];
    }
}

static double compute(double *y, const run *it, const double *const *x)
{
    return it->loop ? it->loop(y, x, it->count)
                    : nh_map_each(y, it->op->map, x, it->operand_count, it->count);
}

/* Returns the relative error of our own arithmetic. A sum rises with its first operand, and rises
 * or falls with its second. */
static double cover_corners(double *low, double *high, const run *it)
{
    if ((it->op->traits & NH_ADDS) && !it->is_square) {
        const bool falls = !(it->op->traits & NH_COMMUTES);
        compute(low, it, (const double *[]){it->ends[0][0], it->ends[1][falls]});
        return compute(high, it, (const double *[]){it->ends[0][1], it->ends[1][!falls]});
    }
    if ((it->op->traits & NH_MULTIPLIES) && it->operand_count == 2 && !it->is_square &&
        it->corner_counts[1] <= 2 && it->corner_counts[0] + it->corner_counts[1] > 2) {
        NH_LOOP(nh_cover_products)
        (low, high, it->ends[0], it->ends[1], it->op->traits & NH_DIVIDES, it->count);
        return 0;
    }
    double relative = 0;
    int combinations = 1;
    for (int k = 0; k < it->operand_count; k++)
        combinations *= it->corner_counts[k];
    for (int combination = 0; combination < combinations; combination++) {
        const double *x[MOST_OPERANDS] = {0};
        double y[NH_LONGEST_RUN];
        for (int k = 0, rest = combination; k < it->operand_count; rest /= it->corner_counts[k++])
            x[k] = it->is_square && k == 1 ? x[0] : it->corners[k][rest % it->corner_counts[k]];
        relative = fmax(relative, compute(y, it, x));
        NH_LOOP(nh_cover)(low, high, y, combination == 0, it->count);
    }
    return relative;
}

/* Whether the corners hold the extremes, and the reach has the form that the loops know. */
static bool is_plain(const run *it, const nh_reach *reach)
{
    nh_within_loop *const are_within = NH_LOOP(nh_are_within);
    if ((it->op->traits & NH_RAISES) && it->corner_counts[1] > 1 &&
        !are_within(it->ends[0][0], 0, INFINITY, false, it->count))
        return false;
    return isinf(reach->largest_divisor) ||
           (are_within(it->ends[1][0], 0, reach->largest_divisor, true, it->count) &&
            are_within(it->ends[1][1], 0, reach->largest_divisor, true, it->count));
}

/* A periodic function's slope and magnitude are at most 1. */
static void cover_interior(double *low, double *high, const run *it)
{
    for (int i = 0; i < it->count; i++) {
        const double width = it->ends[0][1][i] - it->ends[0][0][i];
        low[i] = low[i] - width > -1 ? low[i] - width : low[i] > -1 ? -1 : low[i];
        high[i] = high[i] + width < 1 ? high[i] + width : high[i] < 1 ? 1 : high[i];
    }
}

static bool is_one_number_each(const run *it)
{
    for (int k = 0; k < it->operand_count; k++) {
        if (it->ends[k][0] != it->ends[k][1] ||
            !NH_LOOP(nh_are_within)(it->ends[k][0], -INFINITY, INFINITY, false, it->count))
            return false;
    }
    return true;
}

/* Leaves to the exact code each element that has more than its corners show. */
static void doubt_interiors(nh_tile *out, int first, const run *it)
{
    for (int i = 0; i < it->count; i++) {
        nh_enclosure x[MOST_OPERANDS];
        for (int k = 0; k < it->operand_count; k++)
            x[k] = (nh_enclosure){it->ends[k][0][i], it->ends[k][1][i], isnan(it->ends[k][0][i])};
        if (!nh_enclosure_is_empty(it->op->map->interior(x)))
            nh_tile_flags(out)[first + i] |= NH_IS_UNUSUAL;
    }
}

/* Two ranges may share a value that is a corner of neither. */
static void doubt_overlaps(nh_tile *out, int first, const run *it)
{
    uint8_t *flags = nh_tile_flags(out) + first;
    for (int i = 0; i < it->count; i++) {
        const bool are_apart =
            it->ends[0][1][i] < it->ends[1][0][i] || it->ends[1][1][i] < it->ends[0][0][i];
        flags[i] |= are_apart ? 0 : NH_IS_UNUSUAL;
    }
}

/* The terms that cancel are largest at the low ends. */
static void allow_cancellation(double *low, double *high, const run *it, const nh_ranges_op *op)
{
    for (int i = 0; i < it->count; i++) {
        const double x[] = {it->ends[0][0][i], it->ends[it->operand_count - 1][0][i]};
        const double reach = nh_accuracy_cancelled(op->contract, op->op, op->working, x);
        low[i] -= reach;
        high[i] += reach;
    }
}

/* Two infinities, or one and a zero, may meet between the corners that were taken. The result then
 * reaches from one infinity to the other. */
static void doubt_whole_lines(nh_tile *out, int first, int count)
{
    if (NH_LOOP(nh_are_within)(out->high + first, -INFINITY, DBL_MAX, false, count))
        return;
    for (int i = first; i < first + count; i++) {
        if (out->low[i] == -INFINITY && out->high[i] == INFINITY)
            nh_tile_flags(out)[i] |= NH_IS_UNUSUAL;
    }
}

static void map_run(nh_tile *out, int first, run *it, nh_reaching how, const nh_ranges_op *op)
{
    double *low = out->low + first;
    double *high = out->high + first;
    int64_t marks[NH_LONGEST_RUN];
    if (!is_plain(it, &how.reach)) {
        memset(nh_tile_flags(out) + first, NH_IS_UNUSUAL, (size_t)it->count);
        return;
    }
    how.reach.relative += cover_corners(low, high, it);
    if (NH_LOOP(nh_reach_out)(low, high, marks, it->ends[0], &how, it->count))
        add_flags(out, first, marks, it->count, NH_IS_UNUSUAL);
    if (it->op->traits & (NH_ADDS | NH_MULTIPLIES))
        doubt_whole_lines(out, first, it->count);
    if ((it->op->traits & NH_TESTS_EQUALITY) && it->corner_counts[0] + it->corner_counts[1] > 2)
        doubt_overlaps(out, first, it);
    if ((it->op->traits & NH_PERIODIC) && it->corner_counts[0] > 1)
        cover_interior(low, high, it);
    if (it->op->map->interior && !is_one_number_each(it))
        doubt_interiors(out, first, it);
    if (nh_accuracy_may_cancel(op->op))
        allow_cancellation(low, high, it, op);
}

void nh_ranges_map(nh_tile *out, const nh_ranges_op *op, const nh_tile *const *x)
{
    const nh_op_info *info = &nh_ops[op->op];
    const bool may_overflow = info->error_class != NH_EXACT && !(info->traits & NH_ADDS);
    nh_reaching how = {.allows_inf = !op->doubts_infinities, .allows_any_inf = !may_overflow};
    run it;
    if (!op->has_loops || !info->map->real ||
        !nh_accuracy_as_reach(&how.reach, op->contract, op->op, op->working)) {
        nh_ranges_doubt_all(out);
        return;
    }
    it.op = info;
    it.operand_count = !x[1] ? 1 : !x[2] ? 2 : MOST_OPERANDS;
    it.loop = info->map->loops[nh_vectors_in_use()];
    it.is_square = x[0] == x[1];
    for (int first = 0; first < out->count; first += NH_LONGEST_RUN) {
        it.count = nh_run_length(first, out->count);
        find_corners(&it, x[0], 0, first);
        for (int k = 1; k < it.operand_count; k++)
            find_corners(&it, x[k], k, first);
        map_run(out, first, &it, how, op);
    }
    for (int k = 0; k < it.operand_count; k++) {
        uint8_t *flags = x[k]->has_flags ? nh_tile_flags(out) : NULL;
        for (int i = 0; flags && i < out->count; i++)
            flags[i] |= (x[k]->flags[i] & NH_LEFT_RANGE) |
                        (x[k]->flags[i] & NH_MAY_BE_NAN ? NH_IS_UNUSUAL : 0);
    }
}
