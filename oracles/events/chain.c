#include "oracles/events/chain.h"

#include <math.h>

#include "oracles/events/blame.h"

/* What feeds an element has a lower number, so one pass from the end follows every chain. */
typedef struct {
    bool (*is_marked)(const void *marks, int64_t element);
    void (*pass_on)(void *marks, int64_t from, int64_t to);
    void *marks;
} marking;

static void spread(const marking *how, const nh_events *events)
{
    const nh_program *program = events->trace->program;
    for (int s = program->count - 1; s >= 0; s--) {
        const nh_step *step = program->steps[s];
        nh_operands in = {.step = NULL};
        for (int64_t i = nh_op_computes(nh_step_op(step)) ? nh_step_element_count(step) : 0;
             i-- > 0;) {
            if (!how->is_marked(how->marks, step->first_element + i))
                continue;
            if (!in.step)
                nh_trace_operands(&in, events->trace, step);
            for (nh_blame blame = nh_blame_of(events, &in, i); nh_blame_next(&blame);)
                how->pass_on(how->marks, blame.element, blame.at.element);
        }
    }
}

static bool is_on_chain(const void *marks, int64_t element)
{
    return ((const bool *)marks)[element];
}

static void put_on_chain(void *marks, int64_t from, int64_t to)
{
    ((bool *)marks)[to] = ((bool *)marks)[from];
}

void nh_chain_spread(bool *on_chain, const nh_events *events)
{
    spread(&(marking){is_on_chain, put_on_chain, on_chain}, events);
}

static bool does_harm(const void *marks, int64_t element)
{
    return ((const nh_harm *const *)marks)[element] != NULL;
}

/* The pass runs backwards, so the last word goes to the earliest element that was spoilt. */
static void pass_harm(void *marks, int64_t from, int64_t to)
{
    const nh_harm **harms = marks;
    harms[to] = harms[from];
}

static long double root_mean_square(const nh_tensor *tensor)
{
    const int64_t count = nh_shape_count(&tensor->shape);
    long double squares = 0;
    for (int64_t i = 0; i < count; i++) {
        const long double value = nh_tensor_value(tensor, i);
        squares += isfinite(value) ? value * value : 0;
    }
    return sqrtl(squares / (long double)count);
}

/* A lost zero or an imprecise element harms an output only if it stands out against the rest. */
static nh_status mark_output(nh_events *events, const nh_step *output, nh_error *err)
{
    const nh_kinds mild = nh_kind_bit(NH_KIND_ZERO) | nh_kind_bit(NH_KIND_IMPRECISE);
    nh_snapshot value;
    NH_TRY(nh_trace_read(&value, events->trace, output, err));
    const long double noise = nh_events_threshold(events, output) * root_mean_square(&value.tensor);
    for (int64_t i = 0; i < nh_shape_count(&value.tensor.shape); i++) {
        const int64_t element = nh_snapshot_element(&value, i);
        const nh_estimate ideal = events->ideal.estimates[element];
        const bool is_noise = !(events->kinds[element] & ~mild) &&
                              fabs(nh_tensor_value(&value.tensor, i) - ideal.value) < noise;
        if (!events->kinds[element] || is_noise)
            continue;
        nh_harm *harm = NULL;
        NH_TRY(NH_NEW(harm, 1, events->trace->arena, err));
        *harm = (nh_harm){output, i};
        events->harms[element] = harm;
    }
    return NH_OK;
}

nh_status nh_find_harm(nh_events *events, nh_error *err)
{
    const nh_program *program = events->trace->program;
    for (int i = 0; i < program->count; i++) {
        if (program->steps[i]->is_output)
            NH_TRY(mark_output(events, program->steps[i], err));
    }
    spread(&(marking){does_harm, pass_harm, events->harms}, events);
    return NH_OK;
}

int64_t nh_chain_previous_birth(const nh_events *events, int64_t element)
{
    do {
        const nh_step *step = nh_program_maker(events->trace->program, element);
        if (!nh_op_computes(nh_step_op(step)))
            return -1;
        nh_operands in;
        nh_trace_operands(&in, events->trace, step);
        nh_blame blame = nh_blame_of(events, &in, element - step->first_element);
        if (!nh_blame_next(&blame))
            return -1;
        element = blame.at.element;
    } while (!(events->births[element] & ~nh_cause_bit(NH_BROADCAST_OUTER)) ||
             nh_program_maker(events->trace->program, element)->is_inner);
    return element;
}
