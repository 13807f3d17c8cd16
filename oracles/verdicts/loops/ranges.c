#include "oracles/verdicts/loops/ranges.h"
#include <string.h>

#define INLINED inline __attribute__((always_inline))

static INLINED double smaller(double a, double b)
{
    return a < b ? a : b;
}

static INLINED double larger(double a, double b)
{
    return a > b ? a : b;
}

/* Whether every range is zero, or so far from zero and from overflow that its ends only move. */
static INLINED bool only_move(const double *low, const double *high, nh_keeping how, int count)
{
    const double least = 4 * larger(how.absolute, how.flushed_below) / (1 - how.relative);
    int64_t is_unusual = how.relative > 0.5;
    for (int i = 0; i < count; i++)
        is_unusual |=
            !((smaller(fabs(low[i]), fabs(high[i])) > least || fabs(low[i]) + fabs(high[i]) == 0) &&
              fabs(low[i]) + fabs(high[i]) < how.max / 2);
    return !is_unusual;
}

bool NH_THIS_BUILD(nh_keep_ranges)(double *restrict low, double *restrict high,
                                   int64_t *restrict marks, const nh_keeping *keeping, int count)
{
    const nh_keeping how = *keeping;
    int64_t any = 0;
    if (only_move(low, high, how, count)) {
        for (int i = 0; i < count; i++) {
            low[i] = low[i] == 0 ? low[i] : -nh_moved_up(-low[i], how);
            high[i] = high[i] == 0 ? high[i] : nh_moved_up(high[i], how);
        }
        return false;
    }
    for (int i = 0; i < count; i++)
        any |= marks[i] = nh_keep_ends(&low[i], &high[i], how);
    return any;
}

void NH_THIS_BUILD(nh_cover)(double *restrict low, double *restrict high, const double *values,
                             bool only, int count)
{
    if (only) {
        memcpy(low, values, (size_t)count * sizeof *low);
        memcpy(high, values, (size_t)count * sizeof *high);
        return;
    }
    for (int i = 0; i < count; i++) {
        low[i] = isnan(values[i]) ? values[i] : smaller(values[i], low[i]);
        high[i] = larger(values[i], high[i]);
    }
}

static INLINED void cover_products(double *restrict low, double *restrict high,
                                   const double *const *a, const double *const *b, bool divides,
                                   int count)
{
    for (int i = 0; i < count; i++) {
        const double first = divides ? a[0][i] / b[0][i] : a[0][i] * b[0][i];
        const double second = divides ? a[1][i] / b[0][i] : a[1][i] * b[0][i];
        const double third = divides ? a[0][i] / b[1][i] : a[0][i] * b[1][i];
        const double fourth = divides ? a[1][i] / b[1][i] : a[1][i] * b[1][i];
        const double least = smaller(fourth, smaller(third, smaller(second, first)));
        low[i] = isunordered(first, second) | isunordered(third, fourth) ? NAN : least;
        high[i] = larger(fourth, larger(third, larger(second, first)));
    }
}

void NH_THIS_BUILD(nh_cover_products)(double *restrict low, double *restrict high,
                                      const double *const *a, const double *const *b, bool divides,
                                      int count)
{
    if (divides)
        cover_products(low, high, a, b, true, count);
    else
        cover_products(low, high, a, b, false, count);
}

bool NH_THIS_BUILD(nh_nearest_inside)(double *restrict out, const double *low, const double *high,
                                      double at, int count)
{
    int64_t any = 0;
    for (int i = 0; i < count; i++) {
        out[i] = smaller(larger(at, low[i]), high[i]);
        any |= low[i] < at && at <= high[i];
        out[i] = out[i] == 0 && low[i] < 0 ? -0.0 : out[i];
    }
    return any;
}

/* Past a power of two the units double, so they are counted as at the far end. */
static INLINED double reach_at(double y, double units, nh_reach how)
{
    const double size = fabs(y);
    const double near = units * larger(nh_binade_of(size), how.min_normal);
    const double reach =
        units * larger(nh_binade_of(size + near), how.min_normal) + size * how.relative;
    return size > 0 && size < INFINITY ? larger(reach, size < how.lost_below ? size : 0) : 0;
}

/* A result for an infinite operand is exact. */
static INLINED void reach_out(double *restrict low, double *restrict high,
                              const double *restrict from, const double *restrict to, nh_reach how,
                              bool at_high, bool is_by_operand, int count)
{
    for (int i = 0; i < count; i++) {
        const double sizes[] = {isinf(from[i]) ? 0 : fabs(from[i]), isinf(to[i]) ? 0 : fabs(to[i])};
        const double size = smaller(larger(sizes[0], sizes[1]), 128);
        const bool is_exact = (from[i] == to[i]) & (fabs(to[i]) == INFINITY);
        const double share = is_exact ? 0 : 1;
        const double units =
            how.unit *
            larger(how.ulps,
                   how.fast_ulps + (is_by_operand ? floor(how.fast_ulps_per_unit * size) : 0));
        const double absolute =
            is_by_operand && (from[i] <= how.absolute_to) & (to[i] >= how.absolute_from)
                ? how.absolute
                : 0;
        const double above = absolute + reach_at(high[i], units, how);
        low[i] -= share * (at_high ? above : absolute + reach_at(low[i], units, how));
        high[i] += share * above;
    }
}

bool NH_THIS_BUILD(nh_reach_out)(double *restrict low, double *restrict high,
                                 int64_t *restrict marks, const double *const *operand,
                                 const nh_reaching *how, int count)
{
    const nh_reaching it = *how;

    int64_t any = 0;
    for (int i = 0; i < count; i++)
        any |= !(fabs(low[i]) + fabs(high[i]) < INFINITY);
    if (any) {
        any = 0;
        for (int i = 0; i < count; i++) {
            const bool passes_inf = it.allows_inf &&
                                    fabs(operand[0][i]) + fabs(operand[1][i]) == INFINITY &&
                                    low[i] * high[i] > 0;
            any |= marks[i] =
                isnan(low[i]) || isnan(high[i]) ||
                (fabs(low[i]) + fabs(high[i]) == INFINITY && !passes_inf && !it.allows_any_inf);
        }
    }
    if (it.at_high)
        reach_out(low, high, operand[0], operand[1], it.reach, true, true, count);
    else if (it.reach.fast_ulps_per_unit + it.reach.absolute > 0)
        reach_out(low, high, operand[0], operand[1], it.reach, false, true, count);
    else if (it.reach.ulps + it.reach.fast_ulps + it.reach.relative > 0)
        reach_out(low, high, operand[0], operand[1], it.reach, false, false, count);
    return any;
}

/* In this many interleaved parts, whatever the width of a vector. */
enum { PARTS = 8, TOTALS = 8 };

bool NH_THIS_BUILD(nh_add_up_ranges)(nh_run_sum *out, const double *const *a,
                                     const double *const *b, int count)
{
    double terms[TOTALS][NH_LONGEST_RUN + PARTS];
    double totals[TOTALS][PARTS] = {{0}};
    uint64_t largest = 0;
    cover_products(terms[0], terms[1], a, b, false, count);
    for (int i = 0; i < count; i++) {
        terms[2][i] = fabs(terms[0][i]);
        terms[3][i] = fabs(terms[1][i]);
        terms[4][i] = larger(-terms[0][i], 0);
        terms[5][i] = larger(terms[1][i], 0);
        terms[6][i] = larger(-a[0][i], a[1][i]);
        terms[7][i] = larger(-b[0][i], b[1][i]);
        const uint64_t bits = nh_f64_bits(fabs(larger(terms[6][i], terms[7][i])));
        largest = bits > largest ? bits : largest;
    }
    for (int total = 0; total < TOTALS; total++) {
        memset(terms[total] + count, 0, sizeof(double[PARTS]));
        for (int first = 0; first < count; first += PARTS) {
            for (int i = 0; i < PARTS; i++)
                totals[total][i] += terms[total][first + i];
        }
        for (int i = 1; i < PARTS; i++)
            totals[total][0] += totals[total][i];
    }
    *out = (nh_run_sum){{totals[0][0], totals[1][0]},
                        {totals[2][0], totals[3][0]},
                        {totals[4][0], totals[5][0]},
                        {totals[6][0], totals[7][0]},
                        nh_f64_of(largest)};
    return out->largest < 0x1p400 && !isnan(out->ends[0]);
}

void NH_THIS_BUILD(nh_cover_rounded)(double *restrict low, double *restrict high,
                                     const nh_format *format, bool by_f32, int count)
{
    const nh_rounding to = nh_rounding_of(format);
    for (int i = 0; i < count; i++) {
        const double least = smaller(nh_round_quickly(to, low[i]),
                                     nh_round_quickly(to, by_f32 ? (float)low[i] : low[i]));
        const double most = larger(nh_round_quickly(to, high[i]),
                                   nh_round_quickly(to, by_f32 ? (float)high[i] : high[i]));
        low[i] = smaller(least, low[i]);
        high[i] = larger(most, high[i]);
    }
}

void NH_THIS_BUILD(nh_centre_ranges)(double *restrict centres, double *restrict radii,
                                     double *restrict sizes, const double *low, const double *high,
                                     int count)
{
    for (int i = 0; i < count; i++) {
        centres[i] = (low[i] + high[i]) / 2;
        radii[i] = (high[i] - low[i]) / 2;
        sizes[i] = larger(fabs(low[i]), fabs(high[i]));
    }
}

void NH_THIS_BUILD(nh_widen_sums)(double *restrict low, double *restrict high, const double *sizes,
                                  const nh_summing *how, int count)
{
    const nh_summing it = *how;
    for (int i = 0; i < count; i++) {
        const double centre = (low[i] + high[i]) / 2;
        const double size = sizes[i];
        const double worst = (high[i] - low[i]) / 2 * it.spread + size * it.rounding;
        const double reach = size == 0 ? 0 : worst + it.underflow;
        const bool is_ordinary = (size == 0 || size > it.least_size) && size < it.most_size;
        low[i] = is_ordinary ? centre - reach : NAN;
        high[i] = centre + reach;
    }
}

void NH_THIS_BUILD(nh_add_to_each)(double *restrict out, const double *values, double addend,
                                   int count)
{
    for (int i = 0; i < count; i++)
        out[i] = values[i] + addend;
}

void NH_THIS_BUILD(nh_move_ends)(double *restrict low, double *restrict high, const double *amounts,
                                 double scale, int count)
{
    for (int i = 0; i < count; i++) {
        low[i] -= scale * amounts[i];
        high[i] += scale * amounts[i];
    }
}
