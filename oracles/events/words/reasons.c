#include "oracles/events/words/reasons.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "lib/program/gather.h"
#include "lib/reference/reference.h"
#include "oracles/events/chain.h"
#include "oracles/events/departure.h"
#include "oracles/events/words/composites.h"
#include "oracles/events/words/names.h"

/* For an element that has no short formula. */
static nh_label whole_of(const nh_step *step)
{
    const nh_op_info *op = nh_step_op(step);
    return nh_label_format("the %s", op->sum && !op->sum->finish ? "sum"
                                     : op->form == NH_PRODUCT    ? "product"
                                                                 : nh_step_noun(step));
}

/* What did not fit, and the dtype that it did not fit. */
typedef struct {
    nh_label what;
    nh_dtype dtype;
    bool is_operand;
} misfit;

static unsigned flag_of(nh_cause cause)
{
    if (cause == NH_INF_OVERFLOW || cause == NH_NAN_OVERFLOW)
        return NH_OVERFLOWED;
    if (cause == NH_ZERO_WRAP || cause == NH_WRAP_OVERFLOW)
        return NH_WRAPPED;
    return cause == NH_ZERO_UNDERFLOW ? NH_UNDERFLOWED : 0;
}

/* "the sum, about 8e+04,". The figure is the ideal run's, so it is left out if that disagrees. */
static nh_label whole_with_value(const nh_events *events, const nh_event *event)
{
    const nh_estimate ideal =
        nh_ideal_at(&events->ideal, event->step->first_element + event->index);
    nh_label label = whole_of(event->step);
    if (ideal.error < fabs(ideal.value) / 1000 &&
        (nh_convert(event->step->dtype, nh_real_number(ideal.value)).flags &
         (flag_of(event->cause) | NH_OUT_OF_RANGE)))
        nh_label_append(&label, nh_is_float(event->step->dtype) ? ", about %.6g," : ", %.15g,",
                        ideal.value);
    return label;
}

static misfit find_misfit(const nh_events *events, const nh_event *event)
{
    const nh_trace *trace = events->trace;
    const nh_step *step = event->step;
    const nh_op_info *op = nh_step_op(step);
    if (op->form == NH_INPUT) {
        const nh_number typed = op->typed(step, event->index);
        return (misfit){nh_scalar_label(typed.dtype, typed.value), step->dtype, false};
    }
    nh_operands in;
    nh_trace_operands(&in, trace, step);
    const nh_feeds feeds = nh_feeds_of(&in, event->index);
    nh_scalar x[NH_MAX_OPERANDS] = {{0}};
    for (int k = 0; k < step->operand_count; k++) {
        for (int64_t term = feeds.first_term; term < nh_feeds_end(&feeds, k); term++) {
            const nh_number stored =
                nh_tensor_number(&in.tensors[k], nh_feeds_index(&feeds, k, term));
            const nh_flagged converted = nh_convert(step->converted[k], stored);
            if (converted.flags & flag_of(event->cause))
                return (misfit){nh_scalar_label(stored.dtype, stored.value), step->converted[k],
                                true};
            x[k] = converted.value;
        }
    }
    if (op->form != NH_MAP)
        return (misfit){whole_with_value(events, event), step->dtype, false};
    if (event->cause == NH_ZERO_UNDERFLOW && (op->traits & NH_ADDS))
        return (misfit){nh_label_format("%.3g", nh_reference_map(step, x, NH_F64).value.real),
                        step->dtype, false};
    return (misfit){nh_element_formula(trace, step, event->index), step->dtype, false};
}

static nh_label misfit_reason(const nh_events *events, const nh_event *event)
{
    const misfit found = find_misfit(events, event);
    const nh_dtype_info *info = &nh_dtypes[found.dtype];
    const char *role = found.is_operand ? "its operand " : "";
    if (event->cause == NH_ZERO_WRAP && !found.is_operand &&
        !(events->trace->flags[event->step->first_element + event->index] & NH_WRAPPED))
        return nh_label_format("%s has an operand that wrapped", found.what.text);
    switch (flag_of(event->cause)) {
    case NH_OVERFLOWED:
        return nh_label_format("%s%s overflows %s (largest value %.5g)", role, found.what.text,
                               info->name, info->format.max);
    case NH_UNDERFLOWED:
        return nh_label_format("%s%s underflows %s (smallest value %.1e)", role, found.what.text,
                               info->name, nh_format_min_subnormal(&info->format));
    default:
        if (nh_step_has(event->step, NH_REINTERPRETS))
            return nh_label_format(
                "%s has no one value: it takes the bits of a NaN, or bits that %s lacks",
                found.what.text, info->name);
        if (nh_is_float(found.dtype))
            return nh_label_format("%s%s is NaN, which %s lacks", role, found.what.text,
                                   info->name);
        return nh_label_format("%s%s %s %s (%" PRId64 " to %" PRIu64 ")", role, found.what.text,
                               flag_of(event->cause) ? "wraps in" : "is outside", info->name,
                               info->min, info->max);
    }
}

nh_label nh_ideal_label(const nh_events *events, const nh_step *step, int64_t index)
{
    const nh_estimate ideal = nh_ideal_at(&events->ideal, step->first_element + index);
    const double value = nh_tensor_value(&nh_trace_record(events->trace, step)->result, index);
    if (isnan(ideal.value) && ideal.error > 0)
        return (nh_label){"beyond f64's range"};
    if (ideal.error > 0 && fabs(ideal.value) <= ideal.error && isfinite(ideal.error))
        return nh_label_format("%s", value == 0 ? "too small even for f64" : "about 0");
    const double gap = fabs(value - ideal.value) / fabs(ideal.value);
    const double digits = gap > 0 && gap < 1e-4 ? fmin(2 - floor(log10(gap)), DBL_DECIMAL_DIG) : 6;
    return nh_label_format("%.*g", (int)digits, ideal.value);
}

static nh_label broadcast_reason(const nh_step *step)
{
    nh_label label = {""};
    for (int k = 0; k < step->operand_count; k++) {
        if (nh_step_shape(step->operands[k])->rank > 0)
            nh_label_append(&label, "%s%s", *label.text ? " and " : "",
                            nh_shape_label(nh_step_shape(step->operands[k])).text);
    }
    nh_label_append(&label, " were both stretched, to %s",
                    nh_shape_label(nh_step_shape(step)).text);
    return label;
}

/* The first term of a sum, a pick or a product that is `wanted`, or a note that it lies elsewhere:
 * in a scale, an addend or a running total. */
static nh_label term_that_is(const nh_trace *trace, const nh_feeds *feeds, double wanted)
{
    const nh_sum *sum = nh_step_op(feeds->in->step)->sum;
    const int k = sum ? sum->factor : 0;
    for (int64_t term = 0; term < nh_feeds_end(feeds, k); term++) {
        const double value = nh_feeds_real(feeds, k, term) *
                             nh_feeds_factor(feeds, sum ? sum->cofactor : NH_NO_OPERAND, term);
        if (value == wanted || (isnan(value) && isnan(wanted)) ||
            (!sum && isinf(value) && isinf(wanted)))
            return nh_term_label(trace, feeds, term);
    }
    return (nh_label){""};
}

/* A cause that is one operation, inside a sum or a product of many terms. */
static nh_label terms_reason(const nh_trace *trace, const nh_event *event)
{
    const bool is_sum = nh_step_op(event->step)->sum != NULL;
    const bool has_both_signs = event->cause == NH_NAN_INF_MINUS_INF;
    nh_operands in;
    nh_trace_operands(&in, trace, event->step);
    const nh_feeds feeds = nh_feeds_of(&in, event->index);
    const nh_label whole = whole_of(event->step);
    const nh_label first = term_that_is(trace, &feeds, is_sum && !has_both_signs ? NAN : INFINITY);
    const nh_label second = term_that_is(trace, &feeds, is_sum ? -INFINITY : 0);
    if (is_sum && !has_both_signs && *first.text)
        return nh_label_format("%s has the term %s", whole.text, first.text);
    if (*first.text && *second.text)
        return nh_label_format("%s has both %s and %s", whole.text, first.text, second.text);
    return nh_label_format("%s meets %s", whole.text,
                           has_both_signs                          ? "inf - inf"
                           : event->cause == NH_NAN_ZERO_TIMES_INF ? "0 * inf"
                                                                   : "an infinite term");
}

static const char *intermediate_of(const nh_step *step)
{
    return nh_step_op(step)->sum ? "a partial sum" : "an intermediate";
}

/* What the backend did, where the reference has no such value. */
static nh_label departure_reason(const nh_events *events, const nh_event *event)
{
    const nh_step *step = event->step;
    const nh_record *record = nh_trace_record(events->trace, step);
    nh_operands in;
    nh_trace_operands(&in, events->trace, step);
    const nh_feeds feeds = nh_feeds_of(&in, event->index);
    const nh_departure how = nh_departure_of(&feeds, nh_tensor_value(&record->result, event->index),
                                             nh_tensor_value(&record->reference, event->index));
    const nh_label operand = nh_scalar_label(how.operand.dtype, how.operand.value);
    const nh_kind kind = nh_cause_table[event->cause].kind;
    if (nh_step_has(step, NH_IS_RECORDED) && !nh_step_is_opaque(step))
        return (nh_label){"the recording has that"};
    if ((nh_causes_named(nh_word_of("backend")) & nh_cause_bit(event->cause)) ||
        (!how.way && kind != NH_KIND_NAN &&
         !isfinite(nh_tensor_value(&record->reference, event->index))))
        return (nh_label){"the backend returns that"};
    if (how.way == NH_FLUSHES_RESULT)
        return (nh_label){"the backend flushes a subnormal result to zero"};
    if (how.way == NH_FLUSHES_OPERAND)
        return nh_label_format("the backend flushes the subnormal operand %s to zero",
                               operand.text);
    if (how.way == NH_NARROWS_OPERAND)
        return nh_label_format("the backend rounds the scalar %s to %g in %s", operand.text,
                               how.taken, nh_dtypes[step->dtype].name);
    if (event->cause == NH_IMPRECISE_ABSORPTION)
        return (nh_label){"the backend's accumulator grows too large to take in more terms"};
    if (event->cause == NH_ZERO_CANCELLATION || kind == NH_KIND_IMPRECISE)
        return nh_label_format("the backend rounds on the way to %s%s", whole_of(step).text,
                               event->cause == NH_IMPRECISE_ROUNDING ? ""
                                                                     : ", and the rest cancels");
    return nh_label_format("%s in the backend's %s %s", intermediate_of(step), nh_step_noun(step),
                           event->cause == NH_ZERO_UNDERFLOW      ? "underflows"
                           : event->cause == NH_NAN_INF_MINUS_INF ? "overflows, and meets inf - inf"
                                                                  : "overflows");
}

static nh_label rounding_reason(const nh_events *events, const nh_event *event, const char *what)
{
    const nh_step *step = event->step;
    const nh_op_info *op = nh_step_op(step);
    const nh_format *format = &nh_dtypes[step->dtype].format;
    const double value =
        nh_tensor_value(&nh_trace_record(events->trace, step)->result, event->index);
    nh_label label;
    if (event->cause == NH_IMPRECISE_ABSORPTION)
        label = nh_label_format("%s absorbs its smaller part", what);
    else if (event->cause != NH_IMPRECISE_ROUNDING && (op->traits & NH_ADDS))
        label = nh_label_format("%s cancels", what);
    else if (value != 0 && fabs(value) < nh_format_min_normal(format))
        label = nh_label_format("%s is subnormal in %s, and keeps few bits", what, format->name);
    else if (format->is_positive)
        label = nh_label_format("%s becomes a positive power of two in %s", what, format->name);
    else if ((step->args.saturate || format->lacks_nan) && fabs(value) == format->max)
        label = nh_label_format("%s saturates in %s", what, format->name);
    else if ((op->traits & (NH_ADDS | NH_MULTIPLIES | NH_CASTS | NH_SELECTS)) ||
             op->error_class == NH_EXACT)
        label = (nh_label){"the rounding errors so far add up"};
    else
        label = nh_label_format("%s magnifies the rounding of its operand", what);
    nh_label_append(&label, "; without rounding it would be %s",
                    nh_ideal_label(events, step, event->index).text);
    return label;
}

nh_label nh_bad_index_label(const nh_trace *trace, const nh_step *step, int64_t index)
{
    const nh_window *window = &step->access.window;
    nh_operands in;
    nh_trace_operands(&in, trace, step);
    const nh_feeds feeds = nh_feeds_of(&in, index);
    const nh_label dimension = step->is_hidden ? (nh_label){"its dimension"}
                                               : nh_label_format("dimension %d", window->axis);
    return nh_label_format("the index %" PRId64 " is outside %s, whose size is %" PRId64,
                           nh_feeds_value(&feeds, window->sources, 0).integer, dimension.text,
                           nh_gather_index_end(step));
}

static nh_label index_reason(const nh_events *events, const nh_event *event)
{
    const int64_t element =
        nh_birthplace_of(events, event->step->first_element + event->index, event->cause).innermost;
    const nh_step *step = nh_program_maker(events->trace->program, element);
    return step->access.window.has_indices
               ? nh_bad_index_label(events->trace, step, element - step->first_element)
               : (nh_label){"an index is out of range"};
}

static nh_label cause_reason(const nh_events *events, const nh_event *event)
{
    const nh_step *step = event->step;
    const nh_label formula = nh_element_formula(events->trace, step, event->index);
    const nh_label whole = whole_of(step);
    const char *what = *formula.text ? formula.text : whole.text;
    switch (event->cause) {
    case NH_NAN_BACKEND:
    case NH_INF_BACKEND:
        return (nh_label){"an op that nanhound lacks gave that"};
    case NH_NAN_INPUT:
    case NH_INF_INPUT:
        if (nh_step_has(step, NH_REINTERPRETS))
            return nh_label_format("%s has the bits of one", what);
        return nh_label_format("it %s",
                               nh_step_is_loaded(step) ? "came with the data" : "was typed so");
    case NH_NAN_DOMAIN:
        return step->body ? nh_composite_reason(events, event)
                          : nh_label_format("%s has no real value", what);
    case NH_NAN_EMPTY:
    case NH_ZERO_EMPTY:
        return nh_label_format("it is a %s of no terms",
                               event->cause == NH_NAN_EMPTY ? "mean" : "sum");
    case NH_ZERO_TRUNCATION:
        return nh_label_format("%s is cut toward zero in %s", find_misfit(events, event).what.text,
                               nh_dtypes[step->dtype].name);
    case NH_ZERO_TIMES_ZERO:
        if (nh_step_op(step)->form == NH_PRODUCT)
            return (nh_label){"the product has a zero factor"};
        return nh_label_format("every %s has a zero factor%s%s", *formula.text ? "element" : "term",
                               *formula.text ? ", as in " : "", formula.text);
    case NH_ZERO_CANCELLATION:
    case NH_IMPRECISE_CANCELLATION:
    case NH_IMPRECISE_ABSORPTION:
    case NH_IMPRECISE_ROUNDING:
        return rounding_reason(events, event, what);
    case NH_UNDEFINED_UNINITIALIZED:
        return (nh_label){"it reads memory from empty() that was never written"};
    case NH_UNDEFINED_OVERLAP:
        return (nh_label){"the write reads memory that it also changes"};
    case NH_UNDEFINED_INDEX:
        return index_reason(events, event);
    case NH_BROADCAST_OUTER:
        return broadcast_reason(step);
    default:
        if (flag_of(event->cause) || event->cause == NH_UNDEFINED_OUT_OF_RANGE)
            return misfit_reason(events, event);
        if (step->body)
            return nh_composite_reason(events, event);
        return *formula.text ? formula : terms_reason(events->trace, event);
    }
}

static nh_label formula_reason(const nh_events *events, const nh_event *event)
{
    const nh_event birth = nh_formula_birth(events, event);
    const nh_label reason = cause_reason(events, &birth);
    if (birth.step == event->step)
        return reason;
    return nh_label_format(
        "%s is %s: %s", nh_element_name(events->trace->program, birth.step, birth.index).text,
        nh_value_in_words(events->trace, birth.step, birth.index).text, reason.text);
}

nh_label nh_event_reason(const nh_events *events, const nh_event *event)
{
    const nh_record *record = nh_trace_record(events->trace, event->step);
    if (!nh_event_is_backends(events, event))
        return event->step->args.formula ? formula_reason(events, event)
                                         : cause_reason(events, event);
    return nh_label_format("%s, where the reference has %s", departure_reason(events, event).text,
                           nh_element_label(&record->reference, event->index).text);
}
