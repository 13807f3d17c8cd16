#include "oracles/events/chain.h"

#include <math.h>

#include "oracles/events/blame.h"

static nh_status visit(nh_chain *chain, const nh_events *events, int64_t element, nh_error *err)
{
    if (events->is_visited[element] || !events->kinds[element])
        return NH_OK;
    NH_TRY(NH_GROW(chain->elements, chain->count, events->trace->arena, err));
    chain->elements[chain->count++] = element;
    events->is_visited[element] = true;
    return NH_OK;
}

static nh_status follow(nh_chain *chain, const nh_events *events, const nh_snapshot *start,
                        nh_error *err)
{
    for (int64_t i = 0; i < nh_shape_count(&start->tensor.shape); i++)
        NH_TRY(visit(chain, events, nh_snapshot_element(start, i), err));
    nh_operands in = {.step = NULL};
    for (int64_t next = 0; next < chain->count; next++) {
        const nh_step *step = nh_program_maker(events->trace->program, chain->elements[next]);
        if (!nh_op_computes(nh_step_op(step)))
            continue;
        if (in.step != step)
            nh_trace_operands(&in, events->trace, step);
        nh_blame blame = nh_blame_of(events, &in, chain->elements[next] - step->first_element);
        while (nh_blame_next(&blame))
            NH_TRY(visit(chain, events, blame.at.element, err));
    }
    return NH_OK;
}

nh_status nh_chain_from(nh_chain *out, const nh_events *events, const nh_snapshot *start,
                        nh_error *err)
{
    *out = (nh_chain){0};
    const nh_status status = follow(out, events, start, err);
    for (int64_t i = 0; i < out->count; i++)
        events->is_visited[out->elements[i]] = false;
    return status;
}

/* What feeds an element has a lower number, so one pass from the end follows every chain, and the
 * last word goes to the earliest element that was spoilt. */
static void spread_harm(nh_events *events, const nh_step *step)
{
    nh_operands in = {.step = NULL};
    for (int64_t i = nh_step_element_count(step) - 1; i >= 0; i--) {
        const nh_harm *harm = events->harms[step->first_element + i];
        if (!harm)
            continue;
        if (!in.step)
            nh_trace_operands(&in, events->trace, step);
        for (nh_blame blame = nh_blame_of(events, &in, i); nh_blame_next(&blame);)
            events->harms[blame.at.element] = harm;
    }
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
            NH_TRY(nh_locate(mark_output(events, program->steps[i], err), program->steps[i]->loc,
                             err));
    }
    for (int i = program->count - 1; i >= 0; i--) {
        if (nh_op_computes(nh_step_op(program->steps[i])))
            spread_harm(events, program->steps[i]);
    }
    return NH_OK;
}

static bool is_inner(const nh_events *events, int64_t element)
{
    return nh_program_maker(events->trace->program, element)->is_inner;
}

/* The first that is responsible, or -1. One born inside a composite comes last: that way may end
 * there, while another leads out. */
static int64_t first_responsible(const nh_events *events, int64_t element)
{
    const nh_step *step = nh_program_maker(events->trace->program, element);
    if (!nh_op_computes(nh_step_op(step)))
        return -1;
    nh_operands in;
    nh_trace_operands(&in, events->trace, step);
    int64_t born_inside = -1;
    for (nh_blame blame = nh_blame_of(events, &in, element - step->first_element);
         nh_blame_next(&blame);) {
        if (!events->births[blame.at.element] || !is_inner(events, blame.at.element))
            return blame.at.element;
        born_inside = born_inside < 0 ? blame.at.element : born_inside;
    }
    return born_inside;
}

int64_t nh_chain_previous_birth(const nh_events *events, int64_t element)
{
    do {
        element = first_responsible(events, element);
    } while (element >= 0 && (!(events->births[element] & ~nh_cause_bit(NH_BROADCAST_OUTER)) ||
                              is_inner(events, element)));
    return element;
}
