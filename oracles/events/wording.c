#include "oracles/events/wording.h"

#include <inttypes.h>

#include "lib/program/complex.h"
#include "oracles/events/words/reasons.h"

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
                           subject_of(events, event).text, nh_event_reason(events, event).text);
}

nh_label nh_event_sentence(const nh_events *events, const nh_event *event)
{
    const nh_step *step = event->step;
    const nh_label reason = nh_event_reason(events, event);
    if (nh_step_is_literal(step) && !events->trace->flags[step->first_element])
        return nh_label_format("the number %s is typed into %.60s",
                               nh_scalar_label(step->dtype, step->args.number.value).text,
                               step->name ? step->name : "the statement");
    const bool is_formula =
        strcmp(reason.text, nh_element_formula(events->trace, step, event->index).text) == 0;
    nh_label value = nh_value_in_words(events->trace, step, event->index);
    if (event->cause == NH_ZERO_TIMES_ZERO || event->cause == NH_ZERO_EMPTY)
        value = (nh_label){"0"};
    if (event->cause == NH_BROADCAST_OUTER)
        value = nh_type_label(step->dtype, nh_step_shape(step));
    return nh_label_format("%s is %s because %s%s", subject_of(events, event).text, value.text,
                           is_formula ? "of " : "", reason.text);
}

nh_label nh_step_census(const nh_events *events, const nh_step *step)
{
    static const char *const nouns[] = {"NaN", "Inf", "zero", "wrapped", "undefined", "imprecise"};
    nh_label label = nh_outward_label(step);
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
