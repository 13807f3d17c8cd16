#include "oracles/events/events.h"

#include <math.h>

#include "oracles/events/departure.h"

const nh_kind nh_kinds_gravest_first[NH_KIND_COUNT] = {
    NH_KIND_NAN,  NH_KIND_UNDEFINED, NH_KIND_INF,      NH_KIND_ZERO,
    NH_KIND_WRAP, NH_KIND_BROADCAST, NH_KIND_IMPRECISE};

double nh_events_threshold(const nh_events *events, const nh_step *step)
{
    return exp2(-0.5 * events->precisions[step->index]);
}

bool nh_event_is_backends(const nh_events *events, const nh_event *event)
{
    const nh_record *record = nh_trace_record(events->trace, event->step);
    const int64_t element = event->step->first_element + event->index;
    return (events->kinds[element] & nh_kind_bit(nh_cause_table[event->cause].kind)) &&
           !nh_trace_is_undefined(events->trace, element) &&
           nh_departs(nh_tensor_real(&record->result, event->index),
                      nh_tensor_real(&record->reference, event->index),
                      nh_events_threshold(events, event->step) / 2);
}

static void find_hidden_steps(nh_events *events)
{
    const nh_program *program = events->trace->program;
    for (int i = 0; i < program->count; i++) {
        const nh_step *step = program->steps[i];
        for (int inner = step->first_inner; step->body && !step->args.formula && inner < i; inner++)
            events->is_hidden[inner] = true;
    }
}

/* A bf16 result cast up to f32 still has bf16's rounding in it, and that is no new event. */
static void find_precisions(nh_events *events)
{
    const nh_program *program = events->trace->program;
    for (int i = 0; i < program->count; i++) {
        const nh_step *step = program->steps[i];
        int *precision = &events->precisions[i];
        *precision =
            nh_is_float(step->dtype) ? nh_dtypes[step->dtype].format.precision : DBL_MANT_DIG;
        for (int k = 0; k < step->operand_count; k++) {
            const nh_step *source = step->operands[k]->storage;
            if (nh_step_op(source)->form != NH_INPUT &&
                events->precisions[source->index] < *precision)
                *precision = events->precisions[source->index];
        }
    }
}

/* Which steps an output depends on. Elements are too fine for this: a broadcast spoils none. */
static nh_status find_live_steps(bool **out, const nh_trace *trace, nh_error *err)
{
    bool *live = NULL;
    NH_TRY(NH_NEW(live, trace->program->count, trace->arena, err));
    for (int i = 0; i < trace->program->count; i++)
        live[trace->program->steps[i]->storage->index] |= trace->program->steps[i]->is_output;
    for (int i = trace->program->count - 1; i >= 0; i--) {
        const nh_step *step = trace->program->steps[i];
        live[i] |= step->target && live[step->target->storage->index];
        for (int k = 0; live[i] && k < step->operand_count; k++)
            live[step->operands[k]->storage->index] = true;
    }
    *out = live;
    return NH_OK;
}

static bool is_harmless(const nh_events *events, nh_cause cause, int64_t element, bool is_live)
{
    return cause == NH_BROADCAST_OUTER ? !is_live : events->harms && !events->harms[element];
}

static nh_status list_step(nh_events *events, const nh_step *step, bool is_live, nh_error *err)
{
    const int first = events->count;
    const int64_t count = nh_step_element_count(step);
    for (int64_t i = 0; i < count; i++) {
        const int64_t element = step->first_element + i;
        for (nh_causes rest = events->births[element]; rest; rest &= rest - 1) {
            const nh_cause cause = (nh_cause)__builtin_ctz(rest);
            const bool harmless = is_harmless(events, cause, element, is_live);
            int at = first;
            while (at < events->count &&
                   (events->list[at].cause != cause || events->list[at].harmless != harmless))
                at++;
            if (at == events->count) {
                NH_TRY(NH_GROW(events->list, events->count, events->trace->arena, err));
                events->list[events->count++] = (nh_event){cause, harmless, step, i, 0};
            }
            events->list[at].count++;
        }
    }
    return NH_OK;
}

static nh_status study_steps(nh_events *out, const nh_trace *trace, const bool *violated,
                             nh_error *err)
{
    const nh_program *program = trace->program;
    *out = (nh_events){.trace = trace};
    NH_TRY(nh_ideal_init(&out->ideal, trace, err));
    NH_TRY(NH_NEW(out->precisions, program->count, trace->arena, err));
    NH_TRY(NH_NEW(out->kinds, program->element_count, trace->arena, err));
    NH_TRY(NH_NEW(out->influences, program->element_count, trace->arena, err));
    NH_TRY(NH_NEW(out->births, program->element_count, trace->arena, err));
    NH_TRY(NH_NEW(out->is_hidden, program->count, trace->arena, err));
    find_hidden_steps(out);
    find_precisions(out);
    for (int i = 0; i < program->count; i++) {
        const nh_step *step = program->steps[i];
        if (step->role != NH_ROLE_EXPECTED && nh_step_element_count(step) > 0)
            NH_TRY(
                nh_locate(nh_find_births(out, step, violated && violated[i], err), step->loc, err));
    }
    return NH_OK;
}

static bool has_births(const nh_events *events, const nh_step *step)
{
    nh_causes causes = 0;
    for (int64_t i = 0; i < nh_step_element_count(step); i++)
        causes |= events->births[step->first_element + i];
    return causes != 0;
}

/* Without `live`, every step is. */
static nh_status list_events(nh_events *out, const bool *live, nh_error *err)
{
    const nh_program *program = out->trace->program;
    for (int i = 0; i < program->count; i++) {
        if (program->steps[i]->role <= NH_ROLE_PRINTED && !program->steps[i]->is_inner &&
            has_births(out, program->steps[i]))
            NH_TRY(list_step(out, program->steps[i], !live || live[i], err));
    }
    for (int i = out->count - 1; i >= 0; i--) {
        const nh_kind kind = nh_cause_table[out->list[i].cause].kind;
        out->first[kind] = &out->list[i];
        out->first_harmful[kind] = out->list[i].harmless ? out->first_harmful[kind] : &out->list[i];
    }
    return NH_OK;
}

nh_status nh_events_find_births(nh_events *out, const nh_trace *trace, const bool *violated,
                                nh_error *err)
{
    NH_TRY(study_steps(out, trace, violated, err));
    return list_events(out, NULL, err);
}

nh_status nh_events_find(nh_events *out, const nh_trace *trace, const bool *violated, nh_error *err)
{
    bool *live = NULL;
    NH_TRY(study_steps(out, trace, violated, err));
    NH_TRY(NH_NEW(out->harms, trace->program->element_count, trace->arena, err));
    NH_TRY(NH_NEW(out->is_visited, trace->program->element_count, trace->arena, err));
    NH_TRY(nh_find_harm(out, err));
    NH_TRY(find_live_steps(&live, trace, err));
    return list_events(out, live, err);
}

const nh_event *nh_events_lead(const nh_events *events)
{
    for (int rank = 0; rank < NH_KIND_COUNT; rank++) {
        if (events->first_harmful[nh_kinds_gravest_first[rank]])
            return events->first_harmful[nh_kinds_gravest_first[rank]];
    }
    return NULL;
}
