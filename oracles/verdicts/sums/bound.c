#include "oracles/verdicts/sums/bound.h"

#include <math.h>

/* Our own rounding, in long double, is at most 2^-11 of the accumulator's. */
static const long double own_rounding = 1 + 0x1p-9L;

static int lower(int a, int b)
{
    return a < b ? a : b;
}

/* Every partial sum is a multiple of the lowest bit of any term and at most the sum of magnitudes.
 * If all such numbers fit the accumulator, no order rounds at all, and a tensor core cuts off only
 * zeros. That holds of factors that were cut too, since cutting sets no lower bit. A factor times
 * alpha has no more bits than its term, so it too is exact unless it underflows. */
static bool sums_exactly(const nh_summation *rules, const nh_terms *terms, const nh_terms *addend,
                         double alpha)
{
    const int scale_bit = alpha == 0 ? 0 : nh_lowest_bit(alpha);
    const int granule = lower(terms->lowest_bit + scale_bit, addend->lowest_bit);
    const int finest =
        lower(lower(terms->lowest_bit, terms->lowest_factor_bit) + lower(scale_bit, 0),
              addend->lowest_bit);
    return rules->sum->finish == NH_FINISH_NONE && finest >= ilogbl(rules->tiny) &&
           fabs(alpha) * terms->aligned + addend->aligned <
               ldexpl(1, lower(granule, DBL_MAX_EXP * 4) + rules->accumulator.precision);
}

/* The most roundings that one term can meet. Adding a zero is exact, but a mean may be kept up to
 * date at every term, and may multiply by a rounded reciprocal of a rounded count. A norm may
 * rescale its sum at every term, and its root's error counts twice in the square. An approximate
 * division and root are worth eight roundings. */
static void count_roundings(nh_sum_bound *bound, const nh_summation *rules, const nh_terms *terms,
                            const nh_terms *addend)
{
    const nh_sum *sum = rules->sum;
    const int64_t added = sum->finish == NH_FINISH_MEAN ? terms->count : terms->nonzero;
    bound->additions = nh_contract_roundings(rules->contract,
                                             fmaxl((long double)(added + addend->nonzero) - 1, 0));
    bound->others = (sum->cofactor != NH_NO_OPERAND) + (rules->alpha != 1);
    if (sum->finish == NH_FINISH_NONE)
        return;
    const bool is_approximate = rules->contract->fast_math || rules->contract->approximates;
    bound->others = (sum->finish == NH_FINISH_MEAN ? 3 : 12) + (is_approximate ? 8 : 0);
    bound->additions *= sum->finish == NH_FINISH_ROOT ? 4 : 1;
}

/* Each term may lose `tiny` to underflow in its product, which alpha then scales; in alpha times a
 * factor, which the other factor scales; and in its scaling and its addition. A scaled norm loses
 * nothing that counts: Blue's three sums keep even the squares of subnormals whole, and dividing
 * by the largest element loses only squares that are far below its last place. */
static long double underflow_of(const nh_summation *rules, const nh_terms *terms,
                                const nh_terms *addend, double alpha)
{
    if (nh_sum_is_scaled(rules))
        return 0;
    const long double in_terms =
        alpha == 0 ? 0 : (long double)terms->nonzero * (fabs(alpha) + 2) + terms->larger_factors;
    return rules->tiny * (in_terms + 2 * (long double)addend->nonzero);
}

/* n roundings of relative size u compound to at most g = nu / (1 - nu) of the sum of magnitudes. */
nh_sum_bound nh_sum_bound_of(const nh_summation *rules, const nh_terms *terms,
                             const nh_terms *addend)
{
    const double alpha = isfinite(rules->alpha) ? rules->alpha : 0;
    const long double centre = alpha * terms->total + addend->total;
    nh_sum_bound bound = {
        .low = centre - fabs(alpha) * terms->displaced[alpha >= 0] - addend->displaced[1],
        .high = centre + fabs(alpha) * terms->displaced[alpha < 0] + addend->displaced[0],
        .growth = 1,
    };
    if (sums_exactly(rules, terms, addend, alpha))
        return bound;
    count_roundings(&bound, rules, terms, addend);
    const long double nu = (bound.additions + bound.others) * rules->unit;
    bound.is_unbounded = nu >= 0.5;
    const long double gamma = own_rounding * (bound.is_unbounded ? 1 : nu / (1 - nu));
    bound.growth = 1 + gamma;
    bound.rounding = gamma * (fabs(alpha) * terms->aligned + addend->aligned);
    bound.underflow = own_rounding * bound.growth * underflow_of(rules, terms, addend, alpha);
    return bound;
}
