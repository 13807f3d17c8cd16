#include "oracles/events/chain.h"

#include "oracles/events/blame.h"
#include "oracles/events/leads.h"

static nh_status visit(nh_chain *chain, const nh_events *events, int64_t element, nh_error *err)
{
    if (events->is_visited[element] || !(events->kinds[element] || events->influences[element]))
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

/* The inner element from which a birth was carried to this one, or -1. */
static int64_t carrier_of(const nh_events *events, int64_t element, nh_cause cause)
{
    const nh_step *step = nh_program_maker(events->trace->program, element);
    if (!(step->is_inner || step->body) || !nh_op_computes(nh_step_op(step)))
        return -1;
    nh_operands in;
    nh_trace_operands(&in, events->trace, step);
    for (nh_blame blame = nh_blame_of(events, &in, element - step->first_element);
         nh_blame_next(&blame);) {
        if ((events->births[blame.at.element] & nh_cause_bit(cause)) &&
            nh_program_maker(events->trace->program, blame.at.element)->is_inner)
            return blame.at.element;
    }
    return -1;
}

nh_birthplace nh_birthplace_of(const nh_events *events, int64_t element, nh_cause cause)
{
    nh_birthplace place = {element, element};
    while ((element = carrier_of(events, element, cause)) >= 0) {
        place.innermost = element;
        place.visible = nh_element_is_hidden(events, element) ? place.visible : element;
    }
    return place;
}

nh_causes nh_births_to_tell(const nh_events *events, int64_t element)
{
    nh_causes births = events->births[element];
    if (births & nh_cause_bit(NH_ZERO_WRAP))
        births &= ~nh_cause_bit(NH_WRAP_OVERFLOW);
    if (!births || !nh_program_maker(events->trace->program, element)->is_inner)
        return births;
    for (nh_causes rest = births; rest; rest &= rest - 1) {
        const nh_cause cause = (nh_cause)__builtin_ctz(rest);
        if (nh_birthplace_of(events, element, cause).visible != element)
            births &= ~nh_cause_bit(cause);
    }
    return births;
}

int64_t nh_chain_previous_birth(const nh_events *events, int64_t element)
{
    do {
        const nh_leads leads = nh_leads_of(events, element);
        element = leads.first.interest == NH_IS_TO_BLAME ? leads.first.element : -1;
    } while (element >= 0 &&
             !(nh_births_to_tell(events, element) & ~nh_cause_bit(NH_BROADCAST_OUTER)));
    return element;
}
