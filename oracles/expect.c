#include "oracles/expect.h"

#include <inttypes.h>
#include <math.h>

#include "lib/program/complex.h"
#include "lib/program/rewrite.h"
#include "oracles/events/chain.h"
#include "oracles/events/wording.h"

#define fails(found, ...) (nh_error_set(found, (nh_loc){0}, __VA_ARGS__), false)

static const nh_snapshot *observed(const nh_trace *trace, const nh_step *observation)
{
    return &nh_trace_record(trace, observation)->operands[0];
}

static bool has_type(nh_error *found, const nh_step *step, nh_dtype dtype, const nh_shape *shape)
{
    const nh_layout layout = nh_outward_layout(step);
    if (nh_outward_dtype(step) == dtype && nh_shape_equal(&layout.shape, shape))
        return true;
    return fails(found, "found %s, not %s", nh_outward_label(step).text,
                 nh_type_label(dtype, shape).text);
}

static bool is_undefined(const nh_trace *trace, const nh_snapshot *side, int64_t index)
{
    return nh_trace_is_undefined(trace, nh_snapshot_element(side, index));
}

/* An undefined element equals nothing: it could be anything. */
static bool same_element(const nh_trace *trace, const nh_snapshot *const sides[2], int64_t index)
{
    long double values[2];
    for (int i = 0; i < 2; i++) {
        if (is_undefined(trace, sides[i], index))
            return false;
        values[i] = nh_scalar_exact(sides[i]->tensor.dtype,
                                    nh_tensor_number(&sides[i]->tensor, index).value);
    }
    return values[0] == values[1] || (isnan(values[0]) && isnan(values[1]));
}

static nh_label side_label(const nh_trace *trace, const nh_snapshot *side, int64_t index)
{
    return is_undefined(trace, side, index) ? (nh_label){"? (undefined)"}
                                            : nh_element_label(&side->tensor, index);
}

static bool check_equal(nh_error *found, const nh_expectation *it, const nh_trace *trace)
{
    const nh_snapshot *const sides[2] = {observed(trace, it->left), observed(trace, it->right)};
    const nh_shape *shape = nh_step_shape(it->right);
    const nh_layout wanted = nh_outward_layout(it->right);
    if (!has_type(found, it->left, nh_outward_dtype(it->right), &wanted.shape))
        return false;
    int64_t first = 0;
    int64_t differing = 0;
    for (int64_t i = nh_shape_count(shape) - 1; i >= 0; i--) {
        if (!same_element(trace, sides, i)) {
            first = i;
            differing++;
        }
    }
    if (differing == 0)
        return true;
    const nh_shape at = nh_shape_coordinates(shape, first);
    nh_error_set(found, (nh_loc){0}, "found %s%s%s, not %s",
                 side_label(trace, sides[0], first).text, at.rank ? " at " : "",
                 nh_index_label(&at).text, side_label(trace, sides[1], first).text);
    if (differing > 1)
        nh_error_append(found, "; %" PRId64 " of %" PRId64 " elements differ", differing,
                        nh_shape_count(shape));
    return false;
}

static bool is_in(const nh_step *step, const nh_assignment *origin)
{
    return step->statement == origin->first ||
           (step->statement > origin->first && step->statement <= origin->last && step->name &&
            strcmp(step->name, origin->name) == 0);
}

static nh_label event_label(const nh_events *events, const nh_event *event)
{
    const nh_cause_info *cause = &nh_cause_table[event->cause];
    return nh_label_format("%s at %s because %s (line %d)", nh_kind_names[cause->kind],
                           nh_element_name(events->trace->program, event->step, event->index).text,
                           cause->name, event->step->loc.line);
}

static bool check_first(nh_error *found, const nh_expectation *it, const nh_events *events)
{
    const nh_event *first = events->first[it->kind];
    if (!first)
        return fails(found, "found no %s event", nh_kind_names[it->kind]);
    const nh_shape at = nh_element_coordinates(events->trace->program, first->step, first->index);
    const nh_causes causes =
        events->births[first->step->first_element + first->index] & nh_causes_of_kind(it->kind);
    if (is_in(first->step, &it->origin) && (causes & it->causes) &&
        (!it->has_index || nh_shape_equal(&at, &it->index)))
        return true;
    return fails(found, "found the first %s", event_label(events, first).text);
}

static bool check_none(nh_error *found, const nh_events *events, const nh_event *event)
{
    return !event || fails(found, "found %s", event_label(events, event).text);
}

static bool check_traces(nh_error *found, const nh_expectation *it, const nh_events *events,
                         const nh_chain *chain)
{
    enum { MOST_NAMED = 4 };
    const nh_program *program = events->trace->program;
    nh_error_set(found, (nh_loc){0}, "found no event on its chain");
    int named = 0;
    const nh_step *last_named = NULL;
    for (int64_t i = 0; i < chain->count; i++) {
        const int64_t element = chain->elements[i];
        if (!events->births[element])
            continue;
        const nh_step *step = nh_program_maker(program, element);
        if (events->is_hidden[step->index])
            continue;
        if (is_in(step, &it->origin) && (events->births[element] & it->causes))
            return true;
        if (step == last_named || named++ >= MOST_NAMED)
            continue;
        const nh_event event = {(nh_cause)__builtin_ctz(events->births[element]), .step = step,
                                .index = element - step->first_element};
        if (!last_named)
            nh_error_set(found, (nh_loc){0}, "found on its chain: ");
        nh_error_append(found, "%s%s", last_named ? "; " : "", event_label(events, &event).text);
        last_named = step;
    }
    return false;
}

static bool check_refusal(nh_error *found, const nh_expectation *it)
{
    if (it->refusal == it->wanted_refusal)
        return true;
    if (it->refusal == NH_OK)
        return fails(found, "found no error: the statement before is accepted");
    const char *reason = it->refusal == NH_BAD_SHAPE   ? "shape"
                         : it->refusal == NH_BAD_DTYPE ? "dtype"
                                                       : "value";
    return fails(found, "found a %s error: %.*s", reason, (int)strcspn(it->refusal_message, "\n"),
                 it->refusal_message);
}

/* Such a line holds or fails by the reference's values alone, and says nothing of the backend. */
static nh_status find_idleness(bool *out, const nh_expectation *it, const nh_trace *trace,
                               nh_error *err)
{
    const nh_program *program = trace->program;
    bool *upstream = NULL;
    *out = false;
    if (!it->backend || it->type == NH_EXPECT_ERROR)
        return NH_OK;
    if (it->left)
        NH_TRY(nh_program_upstream(&upstream, program, it->left, trace->arena, err));
    for (int i = 0; i < program->count; i++) {
        if (!nh_step_is_judged(program->steps[i]) || (upstream && !upstream[i]))
            continue;
        *out = !trace->records[i].routine;
        if (!*out)
            break;
    }
    return NH_OK;
}

nh_status nh_expectation_check(nh_expectation_result *out, const nh_expectation *expectation,
                               const nh_events *events, nh_error *err)
{
    const nh_trace *trace = events->trace;
    const nh_arena_mark mark = nh_arena_here(trace->arena);
    nh_chain chain;
    NH_TRY(find_idleness(&out->is_idle, expectation, trace, err));
    switch (expectation->type) {
    case NH_EXPECT_EQUAL:
        out->holds = check_equal(&out->found, expectation, trace);
        break;
    case NH_EXPECT_TYPE:
        out->holds =
            has_type(&out->found, expectation->left, expectation->dtype, &expectation->shape);
        break;
    case NH_EXPECT_FIRST:
        out->holds = check_first(&out->found, expectation, events);
        break;
    case NH_EXPECT_TRACES:
        NH_TRY(nh_chain_from(&chain, events, observed(trace, expectation->left), err));
        out->holds = check_traces(&out->found, expectation, events, &chain);
        break;
    case NH_EXPECT_NO:
        out->holds = check_none(
            &out->found, events,
            (expectation->only_harmful ? events->first_harmful : events->first)[expectation->kind]);
        break;
    case NH_EXPECT_CLEAN:
        out->holds = check_none(&out->found, events, nh_events_lead(events));
        break;
    case NH_EXPECT_ERROR:
        out->holds = check_refusal(&out->found, expectation);
        break;
    }
    nh_arena_rewind(trace->arena, mark);
    return NH_OK;
}
