/* Envelopes of sums of terms: the finite values within the bound, and the NaN and the infinities
 * that the terms require or allow. */
#include <math.h>

#include "oracles/verdicts/envelope.h"

/* One element, as one choice of scalars would have it. */
typedef struct {
    nh_envelope *out;
    nh_enveloper *enveloper;
    const nh_feeds *feeds;
    const nh_summation *rules;
    const nh_terms *terms;
    nh_terms addend;
    nh_sum_bound bound;
    nh_allowance allowance;
} site;

static nh_dtype dtype_of(const site *at)
{
    return at->feeds->in->step->dtype;
}

static void allow_rounded(const site *at, long double low, long double high, nh_allowance allowance)
{
    const nh_contract *contract = at->rules->contract;
    nh_envelope_allow_rounded(at->out, low, high, allowance, dtype_of(at), contract);
    if (at->rules->is_product && contract->saturates_fp8 && nh_is_fp8(dtype_of(at)))
        nh_envelope_allow_saturated(at->out, dtype_of(at));
}

/* What the op makes of a sum that is within `error` of the exact one. A term that a mean divides
 * ahead of the sum may underflow, and that loss is not divided again. A result narrower than f32
 * may come from a wider accumulator by way of f32. */
static nh_span finish(const site *at, long double error, bool underflows)
{
    const nh_summation *rules = at->rules;
    const long double count = (long double)at->feeds->term_count;
    error += underflows ? at->bound.underflow : 0;
    nh_span span = {.low = at->bound.low - error, .high = at->bound.high + error};
    if (rules->sum->finish == NH_FINISH_MEAN) {
        const long double lost = underflows && error > 0 ? (count + 1) * rules->tiny : 0;
        span.low = span.low / count - lost;
        span.high = span.high / count + lost;
    } else if (rules->sum->finish == NH_FINISH_ROOT) {
        span.low = sqrtl(fmaxl(span.low, 0));
        span.high = sqrtl(span.high);
    }
    const nh_format *working = &nh_dtypes[nh_working_dtype(dtype_of(at))].format;
    if (rules->accumulator.precision > working->precision) {
        span.low = fminl(span.low, nh_round_long(working, span.low).value.real);
        span.high = fmaxl(span.high, nh_round_long(working, span.high).value.real);
    }
    return span;
}

/* The same, as values of the result's dtype; an end that leaves e4m3's range is NaN. */
static nh_span finish_rounded(const site *at, long double error, bool underflows)
{
    const nh_format *format = &nh_dtypes[dtype_of(at)].format;
    const nh_span span = finish(at, error, underflows);
    return (nh_span){.low = nh_round_long(format, span.low).value.real,
                     .high = nh_round_long(format, span.high).value.real};
}

/* Which of NaN, +Inf and -Inf the sum must have among its terms, and which it may come to. */
typedef struct {
    bool is_nan, may_be_nan;
    bool is_infinite[2], may_be_infinite[2];
    bool never_finite;
} specials;

/* An infinity can arise where the terms of its sign can pass the accumulator's range, before alpha
 * or after it. An infinite alpha makes each partial sum infinite, or NaN where that is zero. */
static specials find_specials(const site *at)
{
    const nh_summation *rules = at->rules;
    const nh_terms *terms = at->terms;
    const nh_terms *addend = &at->addend;
    const double alpha = terms->count ? rules->alpha : 1;
    const long double limit =
        nh_sum_is_scaled(rules) ? INFINITY : rules->accumulator.max / at->bound.growth;
    specials found = {
        .is_nan = terms->is_nan || addend->is_nan || isnan(alpha),
        .may_be_nan = terms->may_be_nan || addend->may_be_nan ||
                      (isinf(alpha) && terms->smallest < rules->tiny),
        .never_finite = isinf(alpha),
    };
    for (int sign = 0; sign < 2; sign++) {
        const int unscaled = alpha < 0 ? !sign : sign;
        const long double size = terms->sizes[unscaled];
        const bool overflows = terms->may_be_infinite[unscaled] || size > limit ||
                               (size > 0 ? fabs(alpha) * size : 0) + addend->sizes[sign] > limit;
        found.is_infinite[sign] = terms->is_infinite[unscaled] || addend->is_infinite[sign];
        found.may_be_infinite[sign] = overflows || addend->may_be_infinite[sign];
        found.may_be_nan |= alpha == 0 && overflows;
    }
    return found;
}

static void set_usual(const site *at, long double rounding)
{
    const nh_span usual = finish_rounded(at, rounding, true);
    at->out->usual_low = isnan(usual.low) ? -INFINITY : usual.low;
    at->out->usual_high = isnan(usual.high) ? INFINITY : usual.high;
}

static void narrow_to_usual(const site *at)
{
    const nh_summation *rules = at->rules;
    const bool is_guess = rules->deviations->cuts_inputs_to ||
                          (at->enveloper->is_of_hypothesis && at->terms->count > NH_LONG_SUM);
    if (rules->deviations->sums_obliviously) {
        set_usual(at, nh_oblivious_rounding(rules, at->terms, &at->addend));
        return;
    }
    if (!nh_has_usual_rounding(rules) || at->bound.is_unbounded)
        return;
    const long double independent = nh_usual_rounding(rules, &at->bound, at->terms, &at->addend);
    if (independent >= at->bound.rounding)
        return;
    set_usual(at, independent);
    const nh_tensor *result = at->enveloper->result;
    const double got = result ? nh_tensor_number(result, at->feeds->index).value.real : 0;
    if (is_guess ||
        (result && (nh_envelope_is_usual(at->out, got) || !nh_envelope_find(at->out, got))))
        return;
    set_usual(at, nh_usual_rounding_of_terms(&at->enveloper->residues, rules, &at->bound, at->terms,
                                             &at->addend, at->feeds));
}

static void allow_finite(const site *at, const specials *found)
{
    nh_envelope *out = at->out;
    const long double rounding = at->bound.is_unbounded ? INFINITY : at->bound.rounding;
    const nh_span all = finish(at, rounding, true);
    const bool may_overflow = found->may_be_infinite[0] || found->may_be_infinite[1];
    out->inconclusive |= at->bound.is_unbounded && !at->rules->deviations->sums_obliviously;
    allow_rounded(at, all.low, all.high, at->allowance);
    if (at->allowance != NH_BY_ROUNDING)
        return;
    const double max = nh_dtypes[dtype_of(at)].format.max;
    const nh_span in_range = finish_rounded(at, rounding, false);
    out->in_range_low = found->may_be_infinite[1] ? fmaxl(in_range.low, -max) : in_range.low;
    out->in_range_high = found->may_be_infinite[0] ? fminl(in_range.high, max) : in_range.high;
    if (!may_overflow && !found->may_be_nan)
        narrow_to_usual(at);
}

/* Moves the bound's ends as the rounding of the product moves that product's. */
static void narrow_product(site *at)
{
    const nh_format *format = &nh_dtypes[dtype_of(at)].format;
    const long double product = at->rules->alpha * at->terms->total;
    const long double error = at->bound.rounding;
    const long double low = nh_round_long(format, product - error).value.real;
    const long double high = nh_round_long(format, product + error).value.real;
    if (isinf(low) || isinf(high)) {
        const long double infinity = copysignl(INFINITY, product);
        allow_rounded(at, infinity, infinity, at->allowance);
    }
    at->bound.low += isfinite(low) ? fminl(low - product, 0) : 0;
    at->bound.high += isfinite(high) ? fmaxl(high - product, 0) : 0;
}

static void allow_terms(site *at, const nh_terms *terms, nh_allowance allowance)
{
    at->terms = terms;
    at->allowance = allowance;
    at->bound = nh_sum_bound_of(at->rules, terms, &at->addend);
    const specials found = find_specials(at);
    const nh_allowance otherwise = allowance == NH_BY_ROUNDING ? NH_BY_INTERMEDIATE : allowance;
    if (found.is_nan || (found.is_infinite[0] && found.is_infinite[1])) {
        nh_envelope_allow(at->out, NAN, NAN, allowance);
        return;
    }
    if (at->rules->deviations->narrows_product && at->addend.nonzero > 0)
        narrow_product(at);
    if (!found.never_finite && !found.is_infinite[0] && !found.is_infinite[1])
        allow_finite(at, &found);
    bool reached[2];
    for (int sign = 0; sign < 2; sign++) {
        const long double infinity = sign ? -INFINITY : INFINITY;
        reached[sign] = found.is_infinite[sign] || found.may_be_infinite[sign];
        if (reached[sign] && !found.is_infinite[!sign])
            allow_rounded(at, infinity, infinity, otherwise);
    }
    if (found.may_be_nan || (reached[0] && reached[1]))
        nh_envelope_allow(at->out, NAN, NAN, otherwise);
}

/* A scalar that became zero on the way may or may not keep its operand from being read. */
static void allow_sum(site at, const nh_summation *rules, nh_allowance allowance)
{
    const nh_contract *contract = rules->contract;
    const bool has_vanished = rules->alpha == 0 && at.rules->alpha != 0;
    const bool is_zeroed = rules->alpha == 0 && (rules->sum->zero_scale_ignores ||
                                                 contract->axpy_ignores_zero || has_vanished);
    at.rules = rules;
    at.addend = nh_terms_of_addend(rules, at.feeds);
    if (is_zeroed && allowance == NH_BY_ROUNDING)
        allowance = NH_BY_ZERO_SCALE;
    if (is_zeroed)
        allow_terms(&at, &nh_no_terms, allowance);
    if (!is_zeroed || contract->may_read_zeroed || has_vanished) {
        nh_terms_gather(&at.enveloper->terms, rules, at.feeds);
        allow_terms(&at, &at.enveloper->terms, allowance);
    }
    if (rules->beta == 0 && nh_feeds_read(at.feeds, rules->sum->addend) &&
        !isfinite(nh_feeds_real(at.feeds, rules->sum->addend, 0)))
        nh_envelope_allow(at.out, NAN, NAN, allowance);
}

static bool is_same(double a, double b)
{
    return a == b || (isnan(a) && isnan(b));
}

static void allow_scalars(const site *at, double alpha, double beta, nh_allowance allowance)
{
    if (is_same(alpha, at->rules->alpha) && is_same(beta, at->rules->beta))
        return;
    nh_summation rules = *at->rules;
    rules.alpha = alpha;
    rules.beta = beta;
    allow_sum(*at, &rules, allowance);
    at->out->usual_low = -INFINITY;
    at->out->usual_high = INFINITY;
}

/* A scalar may be narrowed as the reference converts it, or as it was typed. */
static double narrowed(const site *at, int k, bool as_typed)
{
    if (k == NH_NO_OPERAND)
        return 1;
    const nh_number typed = nh_tensor_number(&at->feeds->in->tensors[k], 0);
    const double value =
        as_typed ? nh_scalar_real(typed.dtype, typed.value) : nh_feeds_real(at->feeds, k, 0);
    return nh_round(&at->rules->scalars, value).value.real;
}

static double zeroed(const nh_summation *rules, double value, nh_scalars which)
{
    const bool is_flushed =
        rules->contract->flushes && fabs(value) < nh_format_min_normal(&rules->scalars);
    return is_flushed || (isnan(value) && (rules->deviations->takes_nan_for_zero & which)) ? 0
                                                                                           : value;
}

static void allow_other_scalars(const site *at)
{
    const nh_summation *rules = at->rules;
    const nh_sum *sum = rules->sum;
    const nh_format *converted = &nh_dtypes[at->feeds->in->step->converted[sum->scale]].format;
    for (int as_typed = 0; as_typed < 2 && rules->scalars.precision < converted->precision;
         as_typed++)
        allow_scalars(at, narrowed(at, sum->scale, as_typed),
                      narrowed(at, sum->addend_scale, as_typed), NH_BY_NARROWED_SCALAR);
    const double alpha = zeroed(rules, rules->alpha, NH_ALPHA);
    const double beta = zeroed(rules, rules->beta, NH_BETA);
    allow_scalars(at, alpha, beta, NH_BY_FLUSH);
    if (alpha == 0 && beta == 0) {
        allow_scalars(at, rules->alpha, beta, NH_BY_FLUSH);
        allow_scalars(at, alpha, rules->beta, NH_BY_FLUSH);
    }
}

/* Whether a norm has an infinite term, or its other terms can overflow on the way. */
static bool may_meet_infinity(const site *at)
{
    const nh_terms *terms = &at->enveloper->terms;
    const long double squares = terms->sizes[0] * (1 + terms->count * 4 * at->rules->unit);
    return terms->is_infinite[0] || sqrtl(squares) > at->rules->accumulator.max;
}

static void allow_open_edges(const site *at)
{
    const nh_summation *rules = at->rules;
    if (at->feeds->term_count == 0 && rules->contract->leaves_edges_open && rules->is_product)
        nh_envelope_allow_anything(at->out, NH_BY_UNSPECIFIED);
    else if (nh_terms_end(rules, at->feeds) == 0 && !isfinite(rules->alpha))
        nh_envelope_allow(at->out, NAN, NAN, NH_BY_UNSPECIFIED);
    else if (rules->contract->inf_outranks_nan && rules->sum->finish == NH_FINISH_ROOT &&
             may_meet_infinity(at))
        nh_envelope_allow(at->out, INFINITY, INFINITY, NH_BY_UNSPECIFIED);
}

void nh_envelope_of_sum(nh_envelope *out, nh_enveloper *enveloper, const nh_feeds *feeds)
{
    if (!enveloper->summation.sum)
        enveloper->summation = nh_summation_of(feeds, enveloper->contract, &enveloper->deviations);
    const site at = {out, enveloper, feeds, .rules = &enveloper->summation};
    allow_sum(at, at.rules, NH_BY_ROUNDING);
    if (at.rules->sum->scale != NH_NO_OPERAND)
        allow_other_scalars(&at);
    allow_open_edges(&at);
}
