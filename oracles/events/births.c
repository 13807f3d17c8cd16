/* Which kinds of bad each element is, and whether it was born so or only inherited it. */
#include <math.h>

#include "oracles/events/blame.h"

typedef struct {
    nh_events *events;
    const nh_record *record;
    nh_operands in;
    bool violated;
    unsigned lossy; /* the operands, one bit each, that a conversion may harm */
    double threshold;
    int64_t first_inner_element; /* of the composite that the step is or is part of */
} step_study;

typedef struct {
    int64_t index;
    double value, reference;
    unsigned flags; /* the reference's, with those of converting the operands */
    nh_feeds feeds;
    nh_kinds inherited; /* from the elements that are responsible */
    nh_causes carried;  /* the births of those that are inner steps' */
} element_study;

static unsigned conversion_flags(const step_study *study, const nh_feeds *feeds)
{
    unsigned flags = 0;
    for (int k = 0; k < study->in.step->operand_count; k++) {
        const int64_t end = study->lossy & (1U << k) ? nh_feeds_end(feeds, k) : 0;
        for (int64_t term = feeds->first_term; term < end; term++)
            flags |=
                nh_convert(study->in.step->converted[k],
                           nh_tensor_number(&study->in.tensors[k], nh_feeds_index(feeds, k, term)))
                    .flags;
    }
    return flags;
}

/* The events of a number that its dtype cannot hold. */
static nh_causes conversion_births(unsigned flags, nh_dtype dtype)
{
    const nh_cause overflow = dtype == NH_E4M3 ? NH_NAN_OVERFLOW : NH_INF_OVERFLOW;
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

static nh_cause nan_cause(const step_study *study, const element_study *it)
{
    const nh_op_info *op = nh_step_op(study->in.step);
    if (study->violated && !isnan(it->reference))
        return NH_NAN_BACKEND;
    if (study->in.step->dtype == NH_E4M3 && ((it->flags & NH_OVERFLOWED) || !op->sum))
        return NH_NAN_OVERFLOW;
    if (op->sum && it->feeds.term_count == 0 && op->sum->finish == NH_FINISH_MEAN)
        return NH_NAN_EMPTY;
    if (op->sum)
        return any_term(&it->feeds, is_nan_term) ? NH_NAN_ZERO_TIMES_INF : NH_NAN_INF_MINUS_INF;
    if (op->nan != NH_NAN_ZERO_OVER_ZERO || !any_operand(&it->feeds, is_infinite))
        return op->nan;
    return isinf(nh_feeds_real(&it->feeds, 1, 0)) ? NH_NAN_INF_OVER_INF : NH_NAN_DOMAIN;
}

/* An infinity that the reference reached with no overflow, from finite operands, is a pole. */
static nh_cause inf_cause(const step_study *study, const element_study *it)
{
    if (it->value != it->reference)
        return study->violated ? NH_INF_BACKEND : NH_INF_OVERFLOW;
    return it->flags & NH_OVERFLOWED ? NH_INF_OVERFLOW : NH_INF_DIVIDE_BY_ZERO;
}

static nh_causes zero_births(const step_study *study, const element_study *it)
{
    const nh_step *step = study->in.step;
    const unsigned traits = nh_step_op(step)->traits;
    if (it->reference != 0 && study->violated)
        return nh_cause_bit(NH_ZERO_BACKEND);
    if (it->reference != 0) {
        const bool is_tiny =
            fabs(it->reference) < nh_format_min_normal(&nh_dtypes[step->dtype].format);
        return nh_cause_bit(is_tiny || !(traits & NH_ADDS) ? NH_ZERO_UNDERFLOW
                                                           : NH_ZERO_CANCELLATION);
    }
    if (it->flags & NH_WRAPPED)
        return nh_cause_bit(NH_ZERO_WRAP);
    if (it->flags & (NH_UNDERFLOWED | NH_TRUNCATED))
        return conversion_births(it->flags & (NH_UNDERFLOWED | NH_TRUNCATED), step->dtype);
    if (!(traits & NH_SELECTS) && any_operand(&it->feeds, is_infinite))
        return nh_cause_bit(NH_ZERO_OVER_INF);
    return it->inherited & nh_kind_bit(NH_KIND_ZERO) ? 0 : nh_cause_bit(NH_ZERO_CANCELLATION);
}

static nh_cause imprecision_cause(const step_study *study, const element_study *it)
{
    const nh_op_info *op = nh_step_op(study->in.step);
    if (!(op->traits & NH_ADDS))
        return NH_IMPRECISE_ROUNDING;
    double largest = 0;
    bool is_absorbed = false;
    for (nh_feed_cursor at = {0}; nh_trace_next_feed(&at, study->events->trace, &it->feeds);) {
        const double value = fabs(nh_feed_value(study->events->trace, &it->feeds, &at));
        largest = fmax(largest, value);
        is_absorbed = is_absorbed || value == fabs(it->value);
    }
    if (op->traits & NH_MULTIPLIES
            ? fabs(it->value) >= nh_format_min_normal(&nh_dtypes[study->in.step->dtype].format)
            : fabs(it->value) < largest / 2)
        return NH_IMPRECISE_CANCELLATION;
    return is_absorbed && fabs(it->value) == largest ? NH_IMPRECISE_ABSORPTION
                                                     : NH_IMPRECISE_ROUNDING;
}

static nh_causes undefined_births(const step_study *study, const element_study *it)
{
    const nh_trace *trace = study->events->trace;
    for (nh_feed_cursor at = {0}; nh_trace_next_feed(&at, trace, &it->feeds);) {
        if (trace->flags[at.element] & NH_UNINITIALIZED)
            return nh_cause_bit(NH_UNDEFINED_UNINITIALIZED);
    }
    if (it->flags & NH_READ_UNDEFINED)
        return 0;
    if (it->flags & NH_OVERLAPPED)
        return nh_cause_bit(NH_UNDEFINED_OVERLAP);
    return nh_cause_bit(it->flags & NH_OUT_OF_RANGE ? NH_UNDEFINED_OUT_OF_RANGE
                                                    : NH_UNDEFINED_DIVIDE_BY_ZERO);
}

static nh_causes births_of(const step_study *study, const element_study *it, nh_kinds kinds)
{
    const nh_kinds fresh = kinds & ~it->inherited;
    nh_causes births = 0;
    if (kinds & nh_kind_bit(NH_KIND_UNDEFINED))
        return undefined_births(study, it);
    if (fresh & nh_kind_bit(NH_KIND_NAN))
        births |= nh_cause_bit(nan_cause(study, it));
    if (fresh & nh_kind_bit(NH_KIND_INF))
        births |= nh_cause_bit(inf_cause(study, it));
    if (fresh & nh_kind_bit(NH_KIND_WRAP))
        births |= nh_cause_bit(NH_WRAP_OVERFLOW);
    if (kinds & nh_kind_bit(NH_KIND_ZERO))
        births |= zero_births(study, it);
    if ((kinds & nh_kind_bit(NH_KIND_IMPRECISE)) && !it->inherited)
        births |= nh_cause_bit(imprecision_cause(study, it));
    return births;
}

/* An integer that differs from the ideal run is provisionally a wrap; so a cast's truncation would
 * be, but study_element keeps the kind only if it comes from a real one. */
static nh_status kinds_of(nh_kinds *out, step_study *study, const element_study *it, nh_error *err)
{
    const nh_step *step = study->in.step;
    if (it->flags & NH_UNDEFINED) {
        *out = nh_kind_bit(NH_KIND_UNDEFINED);
        return NH_OK;
    }
    if (!isfinite(it->value)) {
        *out = nh_kind_bit(isnan(it->value) ? NH_KIND_NAN : NH_KIND_INF);
        return NH_OK;
    }
    /* Worst-case bounds grow with each layer of a network, while f64's real error stays near 2^-29
     * of f32's. So a narrow value is measured against the estimate as it is; only a zero needs
     * proof. */
    const bool is_narrow =
        nh_is_float(step->dtype) && study->events->precisions[step->index] <= FLT_MANT_DIG;
    long double ideal = 0;
    NH_TRY(nh_ideal_value(&ideal, &study->events->ideal, step->first_element + it->index,
                          is_narrow && it->value != 0 ? INFINITY : study->threshold / 16, err));
    const bool differs =
        !(fabsl(it->value - ideal) <= study->threshold * fabsl(ideal)) || isinf(ideal);
    *out = it->value == 0 && ideal != 0 && !isnan(ideal) ? nh_kind_bit(NH_KIND_ZERO) : 0;
    if (!nh_is_float(step->dtype) && (differs || (it->flags & NH_WRAPPED)))
        *out |= nh_kind_bit(NH_KIND_WRAP);
    else if (differs && it->value != 0)
        *out |= nh_kind_bit(NH_KIND_IMPRECISE);
    return NH_OK;
}

static nh_causes input_births(const nh_step *step, const element_study *it)
{
    if (it->flags)
        return conversion_births(it->flags, step->dtype);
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

static nh_status study_element(step_study *study, int64_t index, nh_error *err)
{
    nh_events *events = study->events;
    const nh_step *step = study->in.step;
    const int64_t element = step->first_element + index;
    element_study it = {.index = index,
                        .value = nh_tensor_value(&study->record->result, index),
                        .flags = events->trace->flags[element]};
    if (study->lossy && !(it.flags & NH_UNDEFINED)) {
        it.feeds = nh_feeds_of(&study->in, index);
        const unsigned flags = conversion_flags(study, &it.feeds);
        events->births[element] = conversion_births(flags, NH_F32);
        it.flags |= flags;
    }
    nh_kinds *kinds = &events->kinds[element];
    NH_TRY(kinds_of(kinds, study, &it, err));
    if (*kinds && nh_step_op(step)->form != NH_INPUT) {
        nh_blame blame = nh_blame_of(events, &study->in, index);
        while (nh_blame_next(&blame)) {
            it.inherited |= events->kinds[blame.at.element];
            it.carried |= blame.at.element >= study->first_inner_element
                              ? events->births[blame.at.element] & ~nh_cause_bit(NH_BROADCAST_OUTER)
                              : 0;
        }
        it.feeds = blame.feeds;
        it.reference = nh_tensor_value(&study->record->reference, index);
    }
    if (!(it.flags & NH_WRAPPED) && !(it.inherited & nh_kind_bit(NH_KIND_WRAP)))
        *kinds &= (nh_kinds)~nh_kind_bit(NH_KIND_WRAP);
    events->births[element] |= carried_births(it.carried, *kinds);
    if (*kinds)
        events->births[element] |= nh_step_op(step)->form == NH_INPUT
                                       ? input_births(step, &it)
                                       : births_of(study, &it, *kinds);
    return NH_OK;
}

static bool is_all_true_zeros(const step_study *study)
{
    const nh_step *step = study->in.step;
    for (int64_t i = 0; i < study->in.walk.elements.count; i++) {
        if (study->events->kinds[step->first_element + i] ||
            nh_tensor_value(&study->record->result, i) != 0)
            return false;
    }
    return step->dtype != NH_BOOL && nh_op_computes(nh_step_op(step));
}

/* A result that is wholly zero is bad even where the ideal run agrees, if it sums nothing, if each
 * of its products has a zero factor, or if it comes from such a result. */
static void study_whole_zero(const step_study *study)
{
    nh_events *events = study->events;
    const nh_step *step = study->in.step;
    const nh_op_info *op = nh_step_op(step);
    const bool is_empty = op->sum && study->in.walk.terms.count == 0;
    bool is_times_zero = op->traits & NH_MULTIPLIES;
    bool is_inherited = false;
    for (int64_t i = 0; i < study->in.walk.elements.count; i++) {
        const nh_blame blame = nh_blame_of(events, &study->in, i);
        is_inherited = is_inherited || (blame.fed & nh_kind_bit(NH_KIND_ZERO));
        is_times_zero = is_times_zero && (op->sum ? !any_term(&blame.feeds, is_nonzero_term)
                                                  : any_operand(&blame.feeds, is_zero));
    }
    if (!is_inherited && !is_empty && !is_times_zero)
        return;
    for (int64_t i = 0; i < study->in.walk.elements.count; i++) {
        events->kinds[step->first_element + i] = nh_kind_bit(NH_KIND_ZERO);
        if (!is_inherited)
            events->births[step->first_element + i] |=
                nh_cause_bit(is_empty ? NH_ZERO_EMPTY : NH_ZERO_TIMES_ZERO);
    }
}

/* As in [3, 1] - [3]: a mistake more often than not. With equal ranks it is plainly meant. */
static bool is_outer_broadcast(const nh_step *step)
{
    const int64_t count = nh_step_element_count(step);
    for (int k = 1; k < step->operand_count && step->access.terms.rank == 0 &&
                    step->op != NH_OP_OUTER && !step->body;
         k++) {
        for (int other = 0; other < k; other++) {
            const nh_shape *a = nh_step_shape(step->operands[other]);
            const nh_shape *b = nh_step_shape(step->operands[k]);
            const int64_t a_count = nh_shape_count(a);
            const int64_t b_count = nh_shape_count(b);
            if (a->rank != b->rank && a_count > 1 && b_count > 1 && a_count < count &&
                b_count < count)
                return true;
        }
    }
    return false;
}

static int64_t first_inner_element(const nh_program *program, const nh_step *step)
{
    return step->is_inner || step->body ? program->steps[step->first_inner]->first_element
                                        : INT64_MAX;
}

nh_status nh_find_births(nh_events *events, const nh_step *step, bool violated, nh_error *err)
{
    step_study study = {events, nh_trace_record(events->trace, step), .violated = violated,
                        .threshold = nh_events_threshold(events, step)};
    study.first_inner_element = first_inner_element(events->trace->program, step);
    nh_trace_operands(&study.in, events->trace, step);
    for (int k = 0; k < step->operand_count; k++)
        study.lossy |= (unsigned)(step->converted[k] != step->operands[k]->dtype) << k;
    nh_ideal_estimate(&events->ideal, &study.in);
    const bool is_outer = is_outer_broadcast(step);
    for (int64_t i = 0; i < study.in.walk.elements.count; i++) {
        NH_TRY(study_element(&study, i, err));
        if (is_outer)
            events->births[step->first_element + i] |= nh_cause_bit(NH_BROADCAST_OUTER);
    }
    if (!step->is_inner && is_all_true_zeros(&study))
        study_whole_zero(&study);
    return NH_OK;
}
