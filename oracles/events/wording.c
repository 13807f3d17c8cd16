#include "oracles/events/wording.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "lib/reference/reference.h"

/* The assignment that a step is, or whose arithmetic it is. */
static const nh_step *write_of(const nh_program *program, const nh_step *step)
{
    const nh_step *next = step->index + 1 < program->count ? program->steps[step->index + 1] : NULL;
    if (next && next->args.compound && next->operands[0] == step)
        return next;
    return step->target ? step : NULL;
}

/* In any view of a dense storage, each stride is longer than all that the shorter ones span. So the
 * axes can be read off from the longest down, counting from the lowest place. */
static nh_shape coordinates_of_place(const nh_layout *layout, int64_t place)
{
    nh_shape at = {.rank = layout->shape.rank};
    int64_t rest = place - nh_layout_extent(layout).first;
    for (int64_t above = INT64_MAX;;) {
        int longest = -1;
        for (int axis = 0; axis < at.rank; axis++) {
            const int64_t stride = layout->shape.dims[axis] > 1 ? llabs(layout->strides[axis]) : 0;
            if (stride < above && stride > (longest < 0 ? 0 : llabs(layout->strides[longest])))
                longest = axis;
        }
        if (longest < 0)
            return at;
        above = llabs(layout->strides[longest]);
        at.dims[longest] = layout->strides[longest] > 0
                               ? rest / above
                               : layout->shape.dims[longest] - 1 - rest / above;
        rest %= above;
    }
}

nh_shape nh_element_coordinates(const nh_program *program, const nh_step *step, int64_t index)
{
    const nh_step *write = write_of(program, step);
    if (!write)
        return nh_shape_coordinates(nh_step_shape(step), index);
    const nh_step *named = write->target;
    while (!named->is_named && named != named->storage)
        named = named->operands[0];
    return coordinates_of_place(&named->layout, nh_layout_place(&write->target->layout, index));
}

nh_label nh_element_name(const nh_program *program, const nh_step *step, int64_t index)
{
    const nh_shape coordinates = nh_element_coordinates(program, step, index);
    const nh_label brackets = nh_index_label(&coordinates);
    const nh_step *write = write_of(program, step);
    if (write ? write->name != NULL : step->is_named)
        return nh_label_format("%.60s%s", write ? write->name : step->name, brackets.text);
    nh_label label = step->op == NH_OP_LITERAL
                         ? (nh_label){"a number"}
                         : nh_label_format("%s(...)%s", nh_step_op(step)->name, brackets.text);
    if (step->name)
        nh_label_append(&label, " in %.60s", step->name);
    return label;
}

nh_label nh_element_formula(const nh_trace *trace, const nh_step *step, int64_t index)
{
    const nh_op_info *op = nh_step_op(step);
    nh_label label = {""};
    if (op->form != NH_MAP)
        return label;
    nh_operands in;
    nh_trace_operands(&in, trace, step);
    const nh_feeds feeds = nh_feeds_of(&in, index);
    const bool is_call = !op->symbol && !(op->traits & NH_CASTS);
    nh_label_append(&label, "%s%s", is_call ? op->name : "", is_call ? "(" : "");
    for (int k = 0; k < step->operand_count; k++) {
        if (k > 0)
            nh_label_append(&label, "%s%s ", is_call ? "" : " ", is_call ? "," : op->symbol);
        nh_label_append(&label, "%s",
                        nh_scalar_label(step->converted[k], nh_feeds_value(&feeds, k, 0)).text);
    }
    nh_label_append(&label, "%s", is_call ? ")" : "");
    return label;
}

/* For an element that has no short formula. */
static nh_label whole_of(const nh_step *step)
{
    const nh_op_info *op = nh_step_op(step);
    return nh_label_format("the %s", op->sum && !op->sum->finish ? "sum" : op->name);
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

static misfit find_misfit(const nh_trace *trace, const nh_event *event)
{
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
        return (misfit){whole_of(step), step->dtype, false};
    if (event->cause == NH_ZERO_UNDERFLOW && (op->traits & NH_ADDS))
        return (misfit){nh_label_format("%.3g", nh_reference_map(step, x, NH_F64).value.real),
                        step->dtype, false};
    return (misfit){nh_element_formula(trace, step, event->index), step->dtype, false};
}

static nh_label misfit_reason(const nh_trace *trace, const nh_event *event)
{
    const misfit found = find_misfit(trace, event);
    const nh_dtype_info *info = &nh_dtypes[found.dtype];
    const char *role = found.is_operand ? "its operand " : "";
    switch (flag_of(event->cause)) {
    case NH_OVERFLOWED:
        return nh_label_format("%s%s overflows %s (largest value %.5g)", role, found.what.text,
                               info->name, info->format.max);
    case NH_UNDERFLOWED:
        return nh_label_format("%s%s underflows %s (smallest value %.1e)", role, found.what.text,
                               info->name, nh_format_min_subnormal(&info->format));
    default:
        return nh_label_format("%s%s %s %s (%" PRId64 " to %" PRId64 ")", role, found.what.text,
                               flag_of(event->cause) ? "wraps in" : "is outside", info->name,
                               info->min, info->max);
    }
}

static nh_label ideal_label(const nh_events *events, const nh_event *event)
{
    const nh_estimate ideal = events->ideal.estimates[event->step->first_element + event->index];
    if ((isnan(ideal.value) && ideal.error > 0) || (ideal.value == 0 && ideal.error > 0))
        return (nh_label){"beyond f64's range"};
    return nh_label_format("%.6g", ideal.value);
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

/* A cause that is one operation: the formula itself, or that operation inside a larger step. */
static nh_label operation_reason(nh_cause cause, const nh_label *formula, const nh_label *whole)
{
    static const char *const operations[NH_CAUSE_COUNT] = {
        [NH_NAN_ZERO_OVER_ZERO] = "0 / 0",
        [NH_NAN_INF_OVER_INF] = "inf / inf",
        [NH_NAN_INF_MINUS_INF] = "inf - inf",
        [NH_NAN_ZERO_TIMES_INF] = "0 * inf",
        [NH_INF_DIVIDE_BY_ZERO] = "a pole, such as 1 / 0",
        [NH_ZERO_OVER_INF] = "1 / inf or exp(-inf)",
        [NH_UNDEFINED_DIVIDE_BY_ZERO] = "a divisor of 0",
    };
    return *formula->text ? *formula
                          : nh_label_format("%s meets %s", whole->text, operations[cause]);
}

static nh_label reason_for(const nh_events *events, const nh_event *event)
{
    const nh_step *step = event->step;
    const nh_label formula = nh_element_formula(events->trace, step, event->index);
    const nh_label whole = whole_of(step);
    const char *what = *formula.text ? formula.text : whole.text;
    switch (event->cause) {
    case NH_NAN_INPUT:
    case NH_INF_INPUT:
        return nh_label_format("it %s",
                               step->op == NH_OP_LOAD ? "came with the data" : "was typed so");
    case NH_NAN_BACKEND:
    case NH_INF_BACKEND:
    case NH_ZERO_BACKEND:
    case NH_IMPRECISE_BACKEND:
        return nh_label_format(
            "the backend returns that, where the reference has %s",
            nh_element_label(&nh_trace_record(events->trace, step)->reference, event->index).text);
    case NH_NAN_DOMAIN:
        return nh_label_format("%s has no real value", what);

    case NH_NAN_EMPTY:
    case NH_ZERO_EMPTY:
        return nh_label_format("it is a %s of no terms",
                               event->cause == NH_NAN_EMPTY ? "mean" : "sum");
    case NH_ZERO_TRUNCATION:
        return nh_label_format("%s is cut toward zero in %s",
                               find_misfit(events->trace, event).what.text,
                               nh_dtypes[step->dtype].name);
    case NH_ZERO_TIMES_ZERO:
        return nh_label_format("every %s has a zero factor%s%s", *formula.text ? "element" : "term",
                               *formula.text ? ", as in " : "", formula.text);
    case NH_ZERO_CANCELLATION:
    case NH_IMPRECISE_CANCELLATION:
        return nh_label_format("%s cancels; without rounding it would be %s", what,
                               ideal_label(events, event).text);
    case NH_IMPRECISE_ABSORPTION:
    case NH_IMPRECISE_ROUNDING:
        return nh_label_format("%s %s; without rounding it would be %s", what,
                               event->cause == NH_IMPRECISE_ROUNDING ? "adds to the rounding errors"
                                                                     : "absorbs its smaller part",
                               ideal_label(events, event).text);
    case NH_UNDEFINED_UNINITIALIZED:
        return (nh_label){"it reads memory from empty() that was never written"};
    case NH_UNDEFINED_OVERLAP:
        return (nh_label){"the write reads memory that it also changes"};
    case NH_BROADCAST_OUTER:
        return broadcast_reason(step);
    default:
        return flag_of(event->cause) || event->cause == NH_UNDEFINED_OUT_OF_RANGE
                   ? misfit_reason(events->trace, event)
                   : operation_reason(event->cause, &formula, &whole);
    }
}

static nh_label subject_of(const nh_events *events, const nh_event *event)
{
    nh_label name = nh_element_name(events->trace->program, event->step, event->index);
    const bool is_whole = event->cause == NH_BROADCAST_OUTER || event->cause == NH_ZERO_EMPTY ||
                          event->cause == NH_ZERO_TIMES_ZERO;
    return is_whole && event->step->is_named ? nh_label_format("%.60s", event->step->name) : name;
}

nh_label nh_event_title(const nh_events *events, const nh_event *event)
{
    static const char *const nouns[NH_KIND_COUNT] = {"NaN",
                                                     "Inf",
                                                     "zero",
                                                     "a wrapped integer",
                                                     "an undefined value",
                                                     "imprecision",
                                                     "an outer broadcast"};
    return nh_label_format("%s first appears in %s: %s", nouns[nh_cause_table[event->cause].kind],
                           subject_of(events, event).text, reason_for(events, event).text);
}

nh_label nh_event_sentence(const nh_events *events, const nh_event *event)
{
    const nh_step *step = event->step;
    const nh_label reason = reason_for(events, event);
    const bool is_formula =
        strcmp(reason.text, nh_element_formula(events->trace, step, event->index).text) == 0;
    nh_label value = nh_element_label(&nh_trace_record(events->trace, step)->result, event->index);
    if (event->cause == NH_BROADCAST_OUTER)
        value = nh_type_label(step->dtype, nh_step_shape(step));
    else if (nh_cause_table[event->cause].kind == NH_KIND_UNDEFINED)
        value = (nh_label){"undefined"};
    return nh_label_format("%s is %s because %s%s", subject_of(events, event).text, value.text,
                           is_formula ? "of " : "", reason.text);
}

nh_label nh_step_census(const nh_events *events, const nh_step *step)
{
    static const char *const nouns[] = {"NaN", "Inf", "zero", "wrapped", "undefined", "imprecise"};
    nh_label label = nh_type_label(step->dtype, nh_step_shape(step));
    const char *separator = ": ";
    const int64_t elements = nh_step_element_count(step);
    for (int kind = 0; kind < NH_COUNT(nouns); kind++) {
        int64_t count = 0;
        for (int64_t i = 0; i < elements; i++)
            count += (events->kinds[step->first_element + i] >> kind) & 1;
        if (count > 0) {
            nh_label_append(&label, "%s%" PRId64 " %s", separator, count, nouns[kind]);
            separator = ", ";
        }
    }
    return label;
}
