/* Which bad elements reach an output, and matter there. */
#include <math.h>

#include "oracles/events/blame.h"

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
        const long double value = nh_tensor_real(tensor, i);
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
    long double noise = -1; /* until an element needs it */
    for (int64_t i = 0; i < nh_shape_count(&value.tensor.shape); i++) {
        const int64_t element = nh_snapshot_element(&value, i);
        const bool is_misled = events->influences[element] == NH_MISLED;
        const bool is_mild = !is_misled && !(events->kinds[element] & ~mild);
        if (is_mild && events->kinds[element] && noise < 0)
            noise = nh_events_threshold(events, output) * root_mean_square(&value.tensor);
        if (is_mild && (!events->kinds[element] || fabs(nh_tensor_real(&value.tensor, i) -
                                                        events->ideal.values[element]) < noise))
            continue;
        nh_harm *harm = NULL;
        NH_TRY(NH_NEW(harm, 1, events->trace->arena, err));
        *harm = (nh_harm){output, i, events->kinds[element]};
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
