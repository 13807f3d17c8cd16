#include "oracles/events/diagnose.h"

#include <math.h>

#include "oracles/events/departure.h"
#include "oracles/events/feed.h"

static bool overflows_to_nan(nh_dtype dtype)
{
    return nh_is_float(dtype) && !nh_dtypes[dtype].format.has_inf;
}

nh_causes nh_conversion_births(unsigned flags, nh_dtype dtype)
{
    const nh_cause overflow = overflows_to_nan(dtype) ? NH_NAN_OVERFLOW : NH_INF_OVERFLOW;
    return (flags & NH_OVERFLOWED ? nh_cause_bit(overflow) : 0) |
           (flags & NH_UNDERFLOWED ? nh_cause_bit(NH_ZERO_UNDERFLOW) : 0) |
           (flags & NH_TRUNCATED ? nh_cause_bit(NH_ZERO_TRUNCATION) : 0) |
           (flags & NH_WRAPPED ? nh_cause_bit(NH_WRAP_OVERFLOW) : 0);
}

static bool any_operand(const nh_feeds *feeds, bool (*test)(double))
{
    for (int k = 0; k < feeds->in->step->operand_count; k++) {
        for (int64_t term = feeds->first_term; term < nh_feeds_end(feeds, k); term++) {
            if (test(nh_feeds_real(feeds, k, term)))
                return true;
        }
    }
    return false;
}

static bool is_infinite(double value)
{
    return isinf(value);
}

static bool is_zero(double value)
{
    return value == 0;
}

/* Each of a sum's products in turn, scales included, and the addend's last. */
static bool any_term(const nh_feeds *feeds, bool (*test)(long double))
{
    const nh_sum *sum = nh_step_op(feeds->in->step)->sum;
    for (int64_t term = feeds->first_term; term < nh_feeds_end(feeds, sum->factor); term++) {
        if (test((long double)nh_feeds_real(feeds, sum->factor, term) *
                 nh_feeds_factor(feeds, sum->cofactor, term) *
                 nh_feeds_factor(feeds, sum->scale, 0)))
            return true;
    }
    return nh_feeds_read(feeds, sum->addend) &&
           test((long double)nh_feeds_real(feeds, sum->addend, 0) *
                nh_feeds_factor(feeds, sum->addend_scale, 0));
}

static bool is_nan_term(long double term)
{
    return isnan(term);
}

static bool is_nonzero_term(long double term)
{
    return term != 0;
}

static nh_cause nan_cause(const nh_symptoms *it)
{
    const nh_op_info *op = nh_step_op(it->step);
    if (op->traits & NH_REINTERPRETS)
        return NH_NAN_INPUT;
    if (overflows_to_nan(it->step->dtype) && ((it->flags & NH_OVERFLOWED) || !op->sum))
        return NH_NAN_OVERFLOW;
    if (it->step->body && (it->inherited & nh_kind_bit(NH_KIND_INF))) /* f64 missed a zero */
        return it->carried & nh_cause_bit(NH_INF_DIVIDE_BY_ZERO) ? NH_NAN_ZERO_OVER_ZERO
                                                                 : NH_NAN_ZERO_TIMES_INF;
    if (op->sum && it->feeds.term_count == 0 && op->sum->finish == NH_FINISH_MEAN)
        return NH_NAN_EMPTY;
    if (op->sum)
        return any_term(&it->feeds, is_nan_term) ? NH_NAN_ZERO_TIMES_INF : NH_NAN_INF_MINUS_INF;
    if (op->nan != NH_NAN_ZERO_OVER_ZERO || !any_operand(&it->feeds, is_infinite))
        return op->nan;
    return isinf(nh_feeds_real(&it->feeds, 1, 0)) ? NH_NAN_INF_OVER_INF : NH_NAN_DOMAIN;
}

/* An infinity that the reference reached with no overflow, from finite operands, is a pole. */
static nh_cause inf_cause(const nh_symptoms *it)
{
    if (nh_step_is_opaque(it->step))
        return NH_INF_BACKEND;
    if (nh_step_has(it->step, NH_REINTERPRETS))
        return NH_INF_INPUT;
    return it->flags & NH_OVERFLOWED ? NH_INF_OVERFLOW : NH_INF_DIVIDE_BY_ZERO;
}

static nh_causes zero_births(const nh_symptoms *it)
{
    const nh_step *step = it->step;
    const unsigned traits = nh_step_op(step)->traits;
    if (it->flags & NH_WRAPPED)
        return nh_cause_bit(NH_ZERO_WRAP);
    if (it->flags & (NH_UNDERFLOWED | NH_TRUNCATED))
        return nh_conversion_births(it->flags & (NH_UNDERFLOWED | NH_TRUNCATED), step->dtype);
    if (!(traits & NH_SELECTS) && any_operand(&it->feeds, is_infinite))
        return nh_cause_bit(NH_ZERO_OVER_INF);
    if (it->inherited & nh_kind_bit(NH_KIND_ZERO))
        return 0;
    if (it->inherited & nh_kind_bit(NH_KIND_WRAP))
        return nh_cause_bit(NH_ZERO_WRAP);
    const bool can_cancel = nh_is_float(step->dtype) || (traits & (NH_ADDS | NH_SELECTS));
    return nh_cause_bit(can_cancel ? NH_ZERO_CANCELLATION : NH_ZERO_TRUNCATION);
}

static nh_cause imprecision_cause(const nh_symptoms *it)
{
    if (!(nh_step_op(it->step)->traits & NH_ADDS))
        return NH_IMPRECISE_ROUNDING;
    double largest = 0;
    for (nh_feed_cursor at = {0}; nh_trace_next_feed(&at, it->trace, &it->feeds);)
        largest = fmax(largest, nh_feed_size(it->trace, &it->feeds, &at));
    if (fabs(it->value) < largest / 2)
        return NH_IMPRECISE_CANCELLATION;
    /* A narrow accumulator stops growing once each term is small beside it. */
    const bool has_stalled = nh_departs(it->value, it->reference, it->threshold) &&
                             fabs(it->value) < fabs(it->reference) &&
                             largest < fabs(it->value) / 64;
    return fabs(it->value) == largest || has_stalled ? NH_IMPRECISE_ABSORPTION
                                                     : NH_IMPRECISE_ROUNDING;
}

static nh_causes undefined_births(const nh_symptoms *it)
{
    const nh_trace *trace = it->trace;
    for (nh_feed_cursor at = {0}; nh_trace_next_feed(&at, trace, &it->feeds);) {
        if (trace->flags[at.element] & NH_UNINITIALIZED)
            return nh_cause_bit(NH_UNDEFINED_UNINITIALIZED);
    }
    if (it->flags & NH_READ_UNDEFINED)
        return 0;
    if (it->step->has_indices)
        return nh_cause_bit(NH_UNDEFINED_INDEX);
    if (it->flags & NH_OVERLAPPED)
        return nh_cause_bit(NH_UNDEFINED_OVERLAP);
    return nh_cause_bit(it->flags & NH_OUT_OF_RANGE ? NH_UNDEFINED_OUT_OF_RANGE
                                                    : NH_UNDEFINED_DIVIDE_BY_ZERO);
}

static nh_cause lawful_nan_cause(const nh_symptoms *it, const nh_departure *how)
{
    const nh_op_info *op = nh_step_op(it->step);
    if (overflows_to_nan(it->step->dtype))
        return NH_NAN_OVERFLOW;
    if (op->sum)
        return how->way ? NH_NAN_ZERO_TIMES_INF : NH_NAN_INF_MINUS_INF;
    if (op->nan == NH_NAN_ZERO_OVER_ZERO && isinf(how->taken))
        return NH_NAN_INF_OVER_INF;
    if (how->way || op->form == NH_PRODUCT)
        return op->nan;
    /* A composite's kernel has its own formula, so only the overflow behind its NaN is known. */
    return it->step->body && isfinite(it->reference) && !(it->inherited & NH_GRAVE)
               ? NH_NAN_OVERFLOW
               : NH_NAN_BACKEND;
}

static nh_cause lawful_zero_cause(const nh_symptoms *it, const nh_departure *how)
{
    if (isinf(how->taken) || it->overflows_inside)
        return NH_ZERO_OVER_INF;
    const bool can_cancel = (nh_step_op(it->step)->traits & NH_ADDS) || it->step->body;
    return how->way || !can_cancel ? NH_ZERO_UNDERFLOW : NH_ZERO_CANCELLATION;
}

/* What a backend has and the reference has not is born there, whatever the operands were. */
static nh_cause departure_cause(const nh_symptoms *it)
{
    const nh_departure how = nh_departure_of(&it->feeds, it->value, it->reference);
    if (isnan(it->value))
        return it->violated ? NH_NAN_BACKEND : lawful_nan_cause(it, &how);
    if (it->value == 0)
        return it->violated ? NH_ZERO_BACKEND : lawful_zero_cause(it, &how);
    if (isfinite(it->value))
        return it->violated ? NH_IMPRECISE_BACKEND : imprecision_cause(it);
    if (it->violated)
        return NH_INF_BACKEND;
    return how.way && how.taken == 0 ? NH_INF_DIVIDE_BY_ZERO : NH_INF_OVERFLOW;
}

/* Where a NaN or an Inf came in and the reference passes it on, a lawful backend's other result is
 * a birth only if it is a new NaN. */
static bool is_departure(const nh_symptoms *it, nh_kinds kinds)
{
    if (!nh_departs(it->value, it->reference, it->threshold / 2) ||
        (kinds & (nh_kind_bit(NH_KIND_UNDEFINED) | nh_kind_bit(NH_KIND_WRAP))))
        return false;
    return it->violated || isfinite(it->reference) || !it->inherited ||
           (isnan(it->value) && !(it->inherited & kinds));
}

static nh_causes births_of(const nh_symptoms *it, nh_kinds kinds)
{
    const nh_kinds fresh = kinds & ~it->inherited;
    nh_causes births = 0;
    if (kinds & nh_kind_bit(NH_KIND_UNDEFINED))
        return undefined_births(it);
    if (fresh & nh_kind_bit(NH_KIND_NAN))
        births |= nh_cause_bit(nan_cause(it));
    /* A composite's inner f64 may make NaN of an Inf that, exactly, only passes through. */
    const bool passed_through = it->step->body && (it->inherited & nh_kind_bit(NH_KIND_NAN)) &&
                                !(it->flags & NH_OVERFLOWED);
    if ((fresh & nh_kind_bit(NH_KIND_INF)) && !passed_through)
        births |= nh_cause_bit(inf_cause(it));
    if (fresh & nh_kind_bit(NH_KIND_WRAP))
        births |= nh_cause_bit(NH_WRAP_OVERFLOW);
    if (kinds & nh_kind_bit(NH_KIND_ZERO))
        births |= zero_births(it);
    if ((kinds & nh_kind_bit(NH_KIND_IMPRECISE)) && !it->inherited)
        births |= nh_cause_bit(imprecision_cause(it));
    return births;
}

static nh_causes input_births(const nh_symptoms *it)
{
    if (it->flags)
        return nh_conversion_births(it->flags, it->step->dtype);
    if (isfinite(it->value))
        return 0;
    return nh_cause_bit(isnan(it->value) ? NH_NAN_INPUT : NH_INF_INPUT);
}

/* What is born inside a composite is carried along, and becomes an event at the composite itself.
 * Imprecision may come of any kind of birth, and is then put down to rounding. */
static nh_causes carried_births(nh_causes carried, nh_kinds kinds)
{
    nh_causes births = 0;
    for (int kind = 0; carried && kind < NH_KIND_COUNT; kind++) {
        nh_causes alike = carried & nh_causes_of_kind((nh_kind)kind);
        if (!alike && kind == NH_KIND_IMPRECISE)
            alike = nh_cause_bit(NH_IMPRECISE_ROUNDING);
        if (kinds & nh_kind_bit((nh_kind)kind))
            births |= alike & -alike;
    }
    return births;
}

nh_causes nh_diagnose(const nh_symptoms *it, nh_kinds kinds)
{
    if (nh_step_op(it->step)->form == NH_INPUT)
        return input_births(it);
    if (is_departure(it, kinds))
        return nh_cause_bit(departure_cause(it));
    return births_of(it, kinds) | carried_births(it->carried, kinds);
}

bool nh_has_only_zero_products(const nh_feeds *feeds)
{
    const nh_op_info *op = nh_step_op(feeds->in->step);
    if (!(op->traits & NH_MULTIPLIES))
        return false;
    return op->sum ? !any_term(feeds, is_nonzero_term) : any_operand(feeds, is_zero);
}
