#include "oracles/verdicts/loops/grades.h"

#include "oracles/verdicts/composed/composed.h"
#include "oracles/verdicts/loops/ranges.h"

#define INLINED inline __attribute__((always_inline))

static INLINED bool is_same(double got, double reference, nh_grading how)
{
    const bool is_equal =
        how.checks_zero_sign ? nh_f64_bits(got) == nh_f64_bits(reference) : got == reference;
    return how.doubts_specials ? is_equal && isfinite(got)
                               : is_equal || (isnan(got) && isnan(reference));
}

static INLINED bool is_inside(double got, double low, double high, nh_rounding to, bool rounds)
{
    return (rounds ? nh_round_quickly(to, low) : low) <= got &&
           got <= (rounds ? nh_round_quickly(to, high) : high);
}

nh_grade_counts NH_THIS_BUILD(nh_count_different)(const nh_graded *elements, const nh_grading *how)
{
    const nh_graded it = *elements;
    const nh_grading rules = *how;
    nh_grade_counts counts = {0};
    for (int i = 0; i < it.count; i++) {
        counts.graded += !is_same(it.got[i], it.reference[i], rules);
        counts.telling += it.reference[i] != 0 && isfinite(it.reference[i]);
    }
    return counts;
}

static INLINED nh_grade_counts count_graded(nh_graded it, nh_grading how, bool rounds)
{
    nh_grade_counts counts = {0};
    for (int i = 0; i < it.count; i++) {
        const double sizes = fabs(it.got[i] * it.reference[i]);
        const bool is_wide = nh_is_too_wide(it.low[i], it.high[i], how.least_too_wide);
        const bool is_right = is_inside(it.got[i], it.low[i], it.high[i], how.rounding, rounds) &&
                              sizes > 0 && sizes < INFINITY && !is_wide;
        counts.graded += !is_right && !is_same(it.got[i], it.reference[i], how);
        counts.wide += is_wide;
    }
    return counts;
}

nh_grade_counts NH_THIS_BUILD(nh_count_graded)(const nh_graded *elements, const nh_grading *how)
{
    return how->rounding.shift ? count_graded(*elements, *how, true)
                               : count_graded(*elements, *how, false);
}

nh_inside_counts NH_THIS_BUILD(nh_count_inside)(const nh_graded *elements, const nh_grading *how)
{
    const nh_graded it = *elements;
    const nh_grading rules = *how;
    nh_inside_counts all = {0};
    for (int i = 0; i < it.count; i++) {
        const double got = it.got[i];
        const double low = nh_round_quickly(rules.rounding, it.low[i]);
        const double high = nh_round_quickly(rules.rounding, it.high[i]);
        all.counts.graded +=
            !((low <= got) & (got <= high) & ((high - low < INFINITY) | (low == high)));
        all.counts.wide += nh_is_too_wide(it.low[i], it.high[i], rules.least_too_wide);
        all.counts.telling += (got != 0) & (fabs(got) < INFINITY);
        all.zeros += (got == 0) & (low < high);
    }
    return all;
}

double NH_THIS_BUILD(nh_grade)(uint8_t *restrict grades, double *restrict multiples,
                               const nh_graded *elements, const nh_grading *how)
{
    const nh_graded it = *elements;
    const nh_grading rules = *how;
    const double unit = rules.rounding.shift ? rules.rounding.shift * 0x1p-53 : 0x1p-53;
    uint64_t largest = 0;
    for (int i = 0; i < it.count; i++) {
        const double got = it.got[i];
        const double reference = it.reference[i];
        const double own = fabs(reference) * unit + DBL_MIN;
        const double room = (it.high[i] - it.low[i]) / 2 > own ? (it.high[i] - it.low[i]) / 2 : own;
        const bool is_equal = is_same(got, reference, rules);
        const double multiple = fabs(got - reference) / room;
        const int64_t doublings =
            (int64_t)(nh_f64_bits(multiple) >> (DBL_MANT_DIG - 1)) - (DBL_MAX_EXP - 3);
        int64_t grade = doublings < 1                   ? 1
                        : doublings > NH_GRADE_FARTHEST ? NH_GRADE_FARTHEST
                                                        : doublings;
        grade = is_inside(got, it.low[i], it.high[i], rules.rounding, rules.rounding.shift != 0)
                    ? 0
                    : grade;
        grade = isinf(got) || isinf(reference) ? NH_GRADE_INF : grade;
        grade = isnan(got) ? NH_GRADE_NAN : isnan(reference) ? NH_GRADE_LOST_NAN : grade;
        grade |= got == 0 || reference == 0 ? NH_GRADE_ZERO : 0;
        grade |= nh_is_too_wide(it.low[i], it.high[i], rules.least_too_wide) ? NH_GRADE_WIDE : 0;
        grades[i] = (uint8_t)(is_equal ? 0 : grade);
        multiples[i] = is_equal || !(multiple < INFINITY) ? 0 : multiple;
        largest = nh_f64_bits(multiples[i]) > largest ? nh_f64_bits(multiples[i]) : largest;
    }
    return nh_f64_of(largest);
}

/* Twice the element's distance from the centre of its range, beyond half a last place. */
static INLINED double beyond_rounding(nh_graded it, int i, double min_normal, double unit)
{
    const double binade = nh_binade_of(fabs(it.got[i]));
    return fabs(2 * it.got[i] - it.low[i] - it.high[i]) -
           (binade > min_normal ? binade : min_normal) * unit;
}

double NH_THIS_BUILD(nh_take_shares)(double *restrict shares, const nh_graded *elements,
                                     const nh_grading *how, double least)
{
    const nh_graded it = *elements;
    const double min_normal = how->rounding.min_normal;
    const double unit = how->rounding.shift * DBL_EPSILON;
    const double nearly = least * (1 - 0x1p-40);
    int64_t any = 0;
    uint64_t largest = 0;
    for (int i = 0; i < it.count; i++)
        any |= beyond_rounding(it, i, min_normal, unit) > nearly * (it.high[i] - it.low[i]);
    for (int i = 0; any && i < it.count; i++) {
        const double share = beyond_rounding(it, i, min_normal, unit) / (it.high[i] - it.low[i]);
        shares[i] = share > 0 && share < INFINITY ? share : 0;
        largest = nh_f64_bits(shares[i]) > largest ? nh_f64_bits(shares[i]) : largest;
    }
    return nh_f64_of(largest);
}
