#include "oracles/verdicts/sums/terms.h"

#include <math.h>

/* For what runs once for each term, which is most of the time that judging takes. */
#define INLINED inline __attribute__((always_inline))

const nh_terms nh_no_terms = {
    .smallest = INFINITY, .lowest_bit = NH_NO_BITS, .lowest_factor_bit = NH_NO_BITS};

int nh_lowest_bit(double value)
{
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    const int field = (int)(bits >> 52 & 0x7FF);
    return value == 0 ? NH_NO_BITS
                      : (field ? field : 1) - 1075 + __builtin_ctzll(bits | 1ULL << 52);
}

static int lower(int a, int b)
{
    return a < b ? a : b;
}

/* A finite value as a whole number of the format's last places, however large. */
static double cut_by(double (*to_integer)(double), const nh_format *format, double value)
{
    const int exponent = ilogb(fmax(fabs(value), nh_format_min_normal(format)));
    const double unit = ldexp(1, exponent - format->precision + 1);
    return to_integer(value / unit) * unit;
}

/* A finite factor, with the magnitudes that it can have when it is multiplied. */
typedef struct {
    double least, most;
    bool may_vanish, may_blow_up;
} factor;

static INLINED factor factor_of(double value, const nh_treatment *treatment, double alpha,
                                const nh_summation *rules)
{
    const double magnitude = fabs(value);
    factor it = {.least = magnitude, .most = magnitude};
    if (treatment->is_cut) {
        it.least = fmin(cut_by(floor, &treatment->cut, magnitude), treatment->cut.max);
        it.most = fmin(cut_by(ceil, &treatment->cut, magnitude), DBL_MAX);
        it.may_blow_up = it.most > treatment->cut.max;
    }
    if (it.least < treatment->flushed_below)
        it.least = 0;
    it.may_vanish = it.least == 0;
    if (alpha != 1) {
        const long double scale = fabs(alpha);
        it.may_vanish |= scale * it.least < rules->tiny;
        it.may_blow_up |= scale > 1 && scale * it.most > rules->accumulator.max;
    }
    return it;
}

/* A term with a NaN or an Inf. A factor that vanishes turns an Inf into NaN. */
static void add_special_term(nh_terms *terms, const nh_summation *rules,
                             const nh_treatment *treatments, double alpha, double a, double b)
{
    const double product = a * b;
    if (isnan(product) || alpha == 0) {
        terms->is_nan = true;
        return;
    }
    const double other = isfinite(a) ? a : b;
    terms->is_infinite[product < 0] = true;
    terms->may_be_nan |=
        isfinite(other) && factor_of(other, &treatments[!isfinite(a)], alpha, rules).may_vanish;
}

static INLINED void add_finite_term(nh_terms *terms, const nh_summation *rules,
                                    const nh_treatment *treatments, double alpha, double a,
                                    double b)
{
    const factor first = factor_of(a, &treatments[0], alpha, rules);
    const factor second = factor_of(b, &treatments[1], alpha, rules);
    const bool is_negative = (a < 0) != (b < 0);
    const bool is_zero = a == 0 || b == 0;
    if (first.may_blow_up || second.may_blow_up) {
        terms->may_be_infinite[is_negative] |= !is_zero;
        terms->may_be_nan |= first.may_vanish || second.may_vanish;
    }
    if (is_zero) {
        terms->smallest = 0;
        return;
    }
    const long double product = (long double)a * b;
    const long double least = (long double)first.least * second.least;
    const long double most = (long double)first.most * second.most;
    terms->nonzero++;
    terms->total += product;
    terms->sizes[is_negative] += most;
    terms->aligned += rules->truncates ? (long double)fmax(first.most, treatments[0].aligned_from) *
                                             fmax(second.most, treatments[1].aligned_from)
                                       : most;
    if (least < most) {
        terms->displaced[is_negative] += most - fabsl(product);
        terms->displaced[!is_negative] += fabsl(product) - least;
    }
    if (least < terms->smallest)
        terms->smallest = least;
    if (alpha != 1)
        terms->larger_factors += fmax(first.most, second.most);
    const int a_bit = nh_lowest_bit(a);
    const int b_bit = nh_lowest_bit(b);
    terms->lowest_bit = lower(terms->lowest_bit, a_bit + b_bit);
    terms->lowest_factor_bit = lower(terms->lowest_factor_bit, lower(a_bit, b_bit));
}

static INLINED double operand_at(const nh_summation *rules, const nh_feeds *feeds, int k,
                                 int64_t term)
{
    if (k == NH_NO_OPERAND)
        return 1;
    const nh_deviations *deviations = rules->deviations;
    const double value = nh_feeds_value(feeds, k, term).real;
    if (!deviations->cuts_inputs_to || !isfinite(value))
        return rules->sum->absolute ? fabs(value) : value;
    const double cut = cut_by(deviations->cuts_inputs_by, deviations->cuts_inputs_to, value);
    return nh_round(deviations->cuts_inputs_to, cut).value.real;
}

int64_t nh_terms_end(const nh_summation *rules, const nh_feeds *feeds)
{
    const int64_t end = feeds->term_count - rules->deviations->dropped_terms;
    return end > 0 ? end : 0;
}

long double nh_term_at(const nh_summation *rules, const nh_feeds *feeds, int64_t term)
{
    return (long double)operand_at(rules, feeds, rules->sum->factor, term) *
           operand_at(rules, feeds, rules->sum->cofactor, term);
}

/* Whether factors of at most f32 are summed as they stand, in no more than f32. */
static bool is_plain(const nh_summation *rules, const nh_feeds *feeds)
{
    return feeds->in->step->converted[rules->sum->factor] != NH_F64 &&
           rules->accumulator.precision <= FLT_MANT_DIG && rules->alpha == 1 && !rules->truncates &&
           !rules->factors[0].is_cut && !rules->contract->flushes &&
           !rules->deviations->cuts_inputs_to;
}

/* The common case, at several times the speed. Its products are exact in f64, and its sums as good
 * for f32 as long double's are for f64. It gives up on a NaN or an Inf. */
static bool gather_plainly(nh_terms *terms, const nh_summation *rules, const nh_feeds *feeds)
{
    const nh_sum *sum = rules->sum;
    const int64_t end = nh_terms_end(rules, feeds);
    double sizes[2] = {0, 0};
    int64_t nonzero = 0;
    int lowest_bit = NH_NO_BITS;
    for (int64_t term = 0; term < end; term++) {
        double product = nh_feeds_value(feeds, sum->factor, term).real;
        if (sum->cofactor != NH_NO_OPERAND)
            product *= nh_feeds_value(feeds, sum->cofactor, term).real;
        sizes[0] += (fabs(product) + product) / 2;
        sizes[1] += (fabs(product) - product) / 2;
        nonzero += product != 0;
        lowest_bit = lower(lowest_bit, nh_lowest_bit(product));
    }
    const double size = sizes[0] + sizes[1];
    *terms = nh_no_terms;
    terms->count = end;
    terms->nonzero = nonzero;
    terms->sizes[0] = sum->absolute ? size : sizes[0];
    terms->sizes[1] = sum->absolute ? 0 : sizes[1];
    terms->total = terms->sizes[0] - terms->sizes[1];
    terms->aligned = size;
    terms->lowest_bit = lowest_bit;
    return isfinite(size);
}

void nh_terms_gather(nh_terms *terms, const nh_summation *rules, const nh_feeds *feeds)
{
    const nh_sum *sum = rules->sum;
    const int64_t end = nh_terms_end(rules, feeds);
    const bool is_running = feeds->in->walk.running_stride != 0;
    if (!is_running && is_plain(rules, feeds) && gather_plainly(terms, rules, feeds))
        return;
    const bool goes_on = is_running && terms->count > 0 && terms->count <= end &&
                         terms->origin == feeds->origins[sum->factor];
    nh_terms all = goes_on ? *terms : nh_no_terms;
    for (; all.count < end; all.count++) {
        const double a = operand_at(rules, feeds, sum->factor, all.count);
        const double b = operand_at(rules, feeds, sum->cofactor, all.count);
        if (isfinite(a) && isfinite(b))
            add_finite_term(&all, rules, rules->factors, rules->alpha, a, b);
        else if (rules->deviations->skips_zero_factors && (a == 0 || b == 0 || rules->alpha == 0))
            all.may_be_nan = true;
        else
            add_special_term(&all, rules, rules->factors, rules->alpha, a, b);
    }
    all.origin = feeds->origins[sum->factor];
    *terms = all;
}

nh_terms nh_terms_of_addend(const nh_summation *rules, const nh_feeds *feeds)
{
    nh_terms addend = nh_no_terms;
    if (rules->sum->addend == NH_NO_OPERAND || rules->beta == 0 || rules->deviations->drops_addend)
        return addend;
    const double c = nh_feeds_real(feeds, rules->sum->addend, 0);
    addend.count = 1;
    if (isfinite(c) && isfinite(rules->beta))
        add_finite_term(&addend, rules, rules->addend, 1, c, rules->beta);
    else
        add_special_term(&addend, rules, rules->addend, 1, c, rules->beta);
    return addend;
}
