/* Envelopes of sums of terms: alpha * (the sum of a * b) + beta * c, in any order, fused or not,
 * with alpha applied to either factor or to any partial sum.
 *
 * The arithmetic is long double. It cannot overflow or underflow on three doubles, and its own
 * rounding, at most 2^-11 of the accumulator's, is covered by `own_rounding`. */
#include <limits.h>
#include <math.h>

#include "oracles/verdicts/envelope.h"

static const long double own_rounding = 1 + 0x1p-9L;

enum { NO_BITS = INT_MAX / 4 }; /* the lowest bit of zero; sums of a few stay in range */

/* The arithmetic that the contract gives this step. */
typedef struct {
    const nh_contract *contract;
    const nh_sum *sum;
    const nh_format *factors, *accumulator;
    const nh_format *cut; /* that the factors may be cut to, or NULL */
    bool truncates;
    long double unit; /* the relative error of one rounding */
    long double tiny; /* what one operation may lose to underflow */
    double alpha;
    nh_habits habits;
} arithmetic;

/* A tensor core cuts each term to a multiple of 2^-23 of the largest, the accumulator too once for
 * each block of at least four terms, and rounds each block toward zero: under 2^-22 of the sum of
 * magnitudes per term, which is four of f32's units. */
static arithmetic arithmetic_of(const nh_feeds *feeds, const nh_contract *contract)
{
    const nh_step *step = feeds->in->step;
    const nh_sum *sum = nh_step_op(step)->sum;
    const bool is_product = nh_step_op(step)->traits & NH_MULTIPLIES;
    arithmetic rules = {contract, sum, &nh_dtypes[step->converted[sum->factor]].format,
                        .accumulator = contract->accumulator};
    if (!rules.accumulator)
        rules.accumulator = &nh_dtypes[nh_working_dtype(step->dtype)].format;
    if (is_product && contract->inputs && contract->inputs->precision < rules.factors->precision)
        rules.cut = contract->inputs;
    else if (rules.accumulator->precision < rules.factors->precision ||
             rules.accumulator->min_exponent > rules.factors->min_exponent)
        rules.cut = rules.accumulator;
    rules.truncates = is_product && contract->tensor_cores &&
                      (rules.cut ? rules.cut : rules.factors)->precision < FLT_MANT_DIG;
    rules.unit = ldexpl(rules.truncates ? 4 : 1, -rules.accumulator->precision);
    rules.tiny = contract->flushes ? nh_format_min_normal(rules.accumulator)
                                   : nh_format_min_subnormal(rules.accumulator);
    rules.alpha = nh_feeds_factor(feeds, sum->scale, 0);
    return rules;
}

/* The exponent of the lowest bit that is set in a finite value. */
static int lowest_bit(double value)
{
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    const int field = (int)(bits >> 52 & 0x7FF);
    return value == 0 ? NO_BITS : (field ? field : 1) - 1075 + __builtin_ctzll(bits | 1ULL << 52);
}

static int lower(int a, int b)
{
    return a < b ? a : b;
}

/* How far a finite factor may move before it is multiplied. Cutting it may round either way, so
 * that is a whole unit, unless it already fits. */
static long double displacement(const arithmetic *rules, double factor)
{
    const nh_format *format = rules->cut ? rules->cut : rules->factors;
    if (rules->contract->flushes && fabs(factor) < nh_format_min_normal(format))
        return fabs(factor) + (factor != 0 && rules->cut ? nh_format_min_subnormal(format) : 0);
    if (!rules->cut || nh_round(format, factor).value.real == factor)
        return 0;
    return fmaxl(ldexpl(fabs(factor), 1 - format->precision), nh_format_min_subnormal(format));
}

static bool may_vanish(const arithmetic *rules, double factor)
{
    return isfinite(factor) &&
           (displacement(rules, factor) >= fabs(factor) ||
            (rules->alpha != 1 && fabsl((long double)rules->alpha * factor) < rules->tiny));
}

static bool may_blow_up(const arithmetic *rules, double factor)
{
    return (rules->cut && fabs(factor) > rules->cut->max) ||
           (fabs(rules->alpha) > 1 &&
            fabsl((long double)rules->alpha * factor) > rules->accumulator->max);
}

static void add_special_term(nh_terms *terms, const arithmetic *rules, double a, double b)
{
    const double product = a * b;
    if (rules->habits.skips_zero_factors && (a == 0 || b == 0 || rules->alpha == 0)) {
        terms->may_be_nan = true;
    } else if (isnan(product) || rules->alpha == 0) {
        terms->is_nan = true;
    } else {
        terms->is_infinite[product < 0] = true;
        terms->may_be_nan |= may_vanish(rules, a) || may_vanish(rules, b);
    }
}

static long double as_aligned(const arithmetic *rules, double factor)
{
    return fmax(fabs(factor), nh_format_min_normal(rules->cut ? rules->cut : rules->factors));
}

static void add_term(nh_terms *terms, const arithmetic *rules, double a, double b)
{
    terms->count++;
    if (!isfinite(a) || !isfinite(b)) {
        add_special_term(terms, rules, a, b);
        return;
    }
    const long double product = (long double)a * b;
    const bool is_negative = (a < 0) != (b < 0);
    if (may_blow_up(rules, a) || may_blow_up(rules, b)) {
        terms->may_be_infinite[is_negative] |= product != 0;
        terms->may_be_nan |= product == 0 || may_vanish(rules, a) || may_vanish(rules, b);
    }
    if (fabsl(product) < terms->smallest)
        terms->smallest = fabsl(product);
    if (product == 0)
        return;
    terms->nonzero++;
    terms->total += product;
    terms->sizes[is_negative] += fabsl(product);
    terms->aligned +=
        rules->truncates ? as_aligned(rules, a) * as_aligned(rules, b) : fabsl(product);
    terms->larger_factors += fabs(a) > fabs(b) ? fabs(a) : fabs(b);
    terms->lowest_bit = lower(terms->lowest_bit, lowest_bit(a) + lowest_bit(b));
    terms->lowest_factor_bit = lower(terms->lowest_factor_bit, lower(lowest_bit(a), lowest_bit(b)));
    if (rules->cut || rules->contract->flushes) {
        const long double moved_a = displacement(rules, a);
        const long double moved_b = displacement(rules, b);
        terms->displaced += moved_a * (fabs(b) + moved_b) + moved_b * fabs(a);
    }
}

static const nh_terms no_terms = {
    .smallest = INFINITY, .lowest_bit = NO_BITS, .lowest_factor_bit = NO_BITS};

static double as_multiplied(const arithmetic *rules, double factor)
{
    const nh_format *format = rules->cut;
    if (!rules->habits.cuts_inputs_by || !format || !isfinite(factor) || factor == 0)
        return factor;
    const int exponent = ilogb(fmax(fabs(factor), nh_format_min_normal(format)));
    const double unit = ldexp(1, exponent - format->precision + 1);
    return nh_round(format, rules->habits.cuts_inputs_by(factor / unit) * unit).value.real;
}

static void gather_terms(nh_terms *terms, const arithmetic *rules, const nh_feeds *feeds)
{
    const nh_sum *sum = rules->sum;
    if (feeds->previous < 0)
        *terms = no_terms;
    for (int64_t term = feeds->first_term; term < feeds->term_count; term++) {
        const double factor = as_multiplied(rules, nh_feeds_real(feeds, sum->factor, term));
        add_term(terms, rules, sum->absolute ? fabs(factor) : factor,
                 as_multiplied(rules, nh_feeds_factor(feeds, sum->cofactor, term)));
    }
}

/* beta * c is one more term, which alpha does not scale. */
static nh_terms addend_term(const arithmetic *rules, const nh_feeds *feeds)
{
    nh_terms addend = no_terms;
    arithmetic unscaled = *rules;
    unscaled.habits.skips_zero_factors = false; /* here the NaN would be beta: another fault */
    unscaled.alpha = 1;
    unscaled.factors = &nh_dtypes[feeds->in->step->dtype].format;
    unscaled.cut =
        rules->accumulator->precision < unscaled.factors->precision ? rules->accumulator : NULL;
    unscaled.truncates = false;
    const double beta = nh_feeds_factor(feeds, rules->sum->addend_scale, 0);
    if (nh_feeds_read(feeds, rules->sum->addend) &&
        !((rules->habits.takes_nan_for_zero & NH_BETA) && isnan(beta)))
        add_term(&addend, &unscaled, nh_feeds_real(feeds, rules->sum->addend, 0), beta);
    return addend;
}

/* Every partial sum is a multiple of the lowest bit of any term and at most the sum of magnitudes.
 * If all such numbers fit the accumulator, no order rounds at all. A factor times alpha has no more
 * bits than its term, so that too is exact unless it underflows. */
static bool sums_exactly(const arithmetic *rules, const nh_terms *terms, const nh_terms *addend,
                         double alpha)
{
    const nh_format *format = rules->accumulator;
    const int scale_bit = alpha == 0 ? 0 : lowest_bit(alpha);
    const int granule = lower(terms->lowest_bit + scale_bit, addend->lowest_bit);
    const int finest =
        lower(lower(terms->lowest_bit, terms->lowest_factor_bit) + lower(scale_bit, 0),
              addend->lowest_bit);
    return rules->sum->finish == NH_FINISH_NONE && terms->displaced + addend->displaced == 0 &&
           finest >= ilogbl(rules->tiny) &&
           fabs(alpha) * terms->aligned + addend->aligned <
               ldexpl(1, lower(granule, DBL_MAX_EXP * 4) + format->precision);
}

/* The most roundings that one term can meet. A mean may multiply by a rounded reciprocal of a
 * rounded count. A norm may rescale its sum at every term, and takes a root. */
static long double rounding_count(const arithmetic *rules, const nh_terms *terms,
                                  const nh_terms *addend)
{
    const long double additions = (long double)(terms->count + addend->count) - 1;
    if (rules->sum->finish == NH_FINISH_ROOT)
        return 4 * additions + 12;
    return fmaxl(additions, 0) + (rules->sum->finish == NH_FINISH_MEAN ? 3 : 0) +
           (rules->sum->cofactor != NH_NO_OPERAND) + (rules->alpha != 1);
}

/* What the finite terms can come to in the accumulator. */
typedef struct {
    long double centre, error;
    long double error_in_range; /* if nothing underflows */
    long double growth;         /* of a partial sum's magnitude, through rounding */
    bool is_unbounded;
} finite_part;

/* n roundings of relative size u compound to at most g = nu / (1 - nu) of the sum of magnitudes.
 * Each term may also lose `tiny` to underflow in its product, which alpha then scales; in alpha
 * times a factor, which the other factor scales; and in its scaling and its addition. */
static finite_part bound_finite_part(const arithmetic *rules, const nh_terms *terms,
                                     const nh_terms *addend)
{
    const double alpha = isfinite(rules->alpha) ? rules->alpha : 0;
    finite_part part = {.centre = alpha * terms->total + addend->total, .growth = 1};
    if (sums_exactly(rules, terms, addend, alpha))
        return part;
    const long double nu = rounding_count(rules, terms, addend) * rules->unit;
    part.is_unbounded = nu >= 0.5;
    const long double gamma = part.is_unbounded ? 1 : nu / (1 - nu);
    const long double underflows = (long double)terms->nonzero * (fabs(alpha) + 2) +
                                   (alpha != 1 ? terms->larger_factors : 0) + 2 * addend->nonzero;
    const long double moved = fabs(alpha) * terms->displaced + addend->displaced;
    part.growth = (1 + gamma) * (rules->cut ? 1 + ldexpl(1, 3 - rules->cut->precision) : 1);
    part.error_in_range = own_rounding * (gamma * (fabs(alpha) * terms->aligned + addend->aligned) +
                                          (1 + gamma) * moved);
    part.error = part.error_in_range + own_rounding * (1 + gamma) * underflows * rules->tiny;
    return part;
}

/* What the op makes of a sum that is within `error` of the centre. */
static nh_span finish(const arithmetic *rules, const finite_part *part, long double error,
                      long double underflow, const nh_feeds *feeds)
{
    const long double count = (long double)feeds->term_count;
    nh_span span = {.low = part->is_unbounded ? -INFINITY : part->centre - error,
                    .high = part->is_unbounded ? INFINITY : part->centre + error};
    if (rules->sum->finish == NH_FINISH_MEAN) {
        /* A term divided ahead of the sum may underflow, and that loss is not divided again. */
        const long double lost = error > 0 ? (count + 1) * underflow : 0;
        span.low = span.low / count - lost;
        span.high = span.high / count + lost;
    } else if (rules->sum->finish == NH_FINISH_ROOT) {
        span.low = sqrtl(fmaxl(span.low, 0));
        span.high = sqrtl(span.high);
    }
    return span;
}

/* Which of NaN, +Inf and -Inf the sum must have among its terms, and which it may come to. */
typedef struct {
    bool is_nan, may_be_nan;
    bool is_infinite[2], may_be_infinite[2];
    bool never_finite;
} specials;

/* An infinity can arise where the terms of its sign can pass the accumulator's range, before alpha
 * or after it. An infinite alpha makes each partial sum infinite, or NaN where that is zero. */
static specials find_specials(const arithmetic *rules, const nh_terms *terms,
                              const nh_terms *addend, long double growth)
{
    const double alpha = terms->count ? rules->alpha : 1;
    const long double limit = rules->accumulator->max / growth;
    specials found = {
        .is_nan = terms->is_nan || addend->is_nan || isnan(alpha),
        .may_be_nan = terms->may_be_nan || addend->may_be_nan ||
                      (isinf(alpha) && (terms->smallest < rules->tiny || terms->displaced > 0)),
        .never_finite = isinf(alpha),
    };
    for (int sign = 0; sign < 2; sign++) {
        const int unscaled = alpha < 0 ? !sign : sign;
        const long double size = terms->sizes[unscaled];
        const bool overflows = terms->may_be_infinite[unscaled] || size > limit ||
                               (size > 0 ? fabs(alpha) * size : 0) + addend->sizes[sign] > limit;
        found.is_infinite[sign] = terms->is_infinite[unscaled] || addend->is_infinite[sign];
        found.may_be_infinite[sign] = overflows || addend->may_be_infinite[sign];
        found.may_be_nan |= alpha == 0 && size > limit;
    }
    return found;
}

static void allow_finite(nh_envelope *out, const arithmetic *rules, const finite_part *part,
                         const specials *found, const nh_feeds *feeds, nh_allowance allowance)
{
    const nh_dtype dtype = feeds->in->step->dtype;
    const nh_span all = finish(rules, part, part->error, rules->tiny, feeds);
    out->inconclusive = part->is_unbounded;
    nh_envelope_allow_rounded(out, all.low, all.high, allowance, dtype, rules->contract);
    if (allowance != NH_BY_ROUNDING)
        return;
    const nh_format *format = &nh_dtypes[dtype].format;
    const nh_span in_range = finish(rules, part, part->error_in_range, 0, feeds);
    const double low = nh_round_long(format, in_range.low).value.real;
    const double high = nh_round_long(format, in_range.high).value.real;
    out->in_range_low = found->may_be_infinite[1] ? fmax(low, -format->max) : low;
    out->in_range_high = found->may_be_infinite[0] ? fmin(high, format->max) : high;
}

static void allow_sum(nh_envelope *out, const arithmetic *rules, const nh_terms *terms,
                      const nh_feeds *feeds, nh_allowance allowance)
{
    const nh_dtype dtype = feeds->in->step->dtype;
    const nh_terms addend = addend_term(rules, feeds);
    const finite_part part = bound_finite_part(rules, terms, &addend);
    const specials found = find_specials(rules, terms, &addend, part.growth);
    const nh_allowance otherwise = allowance == NH_BY_ROUNDING ? NH_BY_INTERMEDIATE : allowance;
    if (found.is_nan || (found.is_infinite[0] && found.is_infinite[1])) {
        nh_envelope_allow(out, NAN, NAN, allowance);
        return;
    }
    if (!found.never_finite && !found.is_infinite[0] && !found.is_infinite[1])
        allow_finite(out, rules, &part, &found, feeds, allowance);
    bool reached[2];
    for (int sign = 0; sign < 2; sign++) {
        const long double infinity = sign ? -INFINITY : INFINITY;
        reached[sign] = found.is_infinite[sign] || found.may_be_infinite[sign];
        if (reached[sign] && !found.is_infinite[!sign])
            nh_envelope_allow_rounded(out, infinity, infinity, otherwise, dtype, rules->contract);
    }
    if (found.may_be_nan || (reached[0] && reached[1]))
        nh_envelope_allow(out, NAN, NAN, otherwise);
}

void nh_envelope_of_sum(nh_envelope *out, nh_enveloper *enveloper, const nh_feeds *feeds)
{
    const nh_contract *contract = enveloper->contract;
    nh_terms *terms = &enveloper->terms;
    arithmetic rules = arithmetic_of(feeds, contract);
    rules.habits = enveloper->habits;
    const nh_sum *sum = rules.sum;
    const bool is_zeroed =
        rules.alpha == 0 && (sum->zero_scale_ignores || contract->axpy_ignores_zero);
    const bool may_be_zeroed = (contract->flushes && fabs(rules.alpha) < rules.tiny) ||
                               ((rules.habits.takes_nan_for_zero & NH_ALPHA) && isnan(rules.alpha));
    if (!is_zeroed || contract->may_read_zeroed) {
        gather_terms(terms, &rules, feeds);
        allow_sum(out, &rules, terms, feeds, is_zeroed ? NH_BY_ZERO_SCALE : NH_BY_ROUNDING);
    }
    if (is_zeroed || may_be_zeroed)
        allow_sum(out, &rules, &no_terms, feeds, is_zeroed ? NH_BY_ZERO_SCALE : NH_BY_FLUSH);
    if (feeds->term_count == 0 && !isfinite(rules.alpha))
        nh_envelope_allow(out, NAN, NAN, NH_BY_UNSPECIFIED);
    if (rules.habits.reads_unset_memory && sum->cofactor > 0 && !nh_feeds_read(feeds, sum->addend))
        nh_envelope_allow(out, NAN, NAN, NH_BY_ZERO_SCALE);
}
