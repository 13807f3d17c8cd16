#include "oracles/evidence/evidence.h"

#include "oracles/events/chain.h"
#include "oracles/evidence/outline.h"
#include "oracles/evidence/views.h"

enum { MOST_FINDINGS = 20, MOST_OTHER_VIEWS = 4 };

static json_t *new_evidence(json_t *views)
{
    return json_pack("{s:i, s:o}", "format", NH_EVIDENCE_FORMAT, "views", views);
}

json_t *nh_evidence_of_picture(json_t *picture)
{
    return new_evidence(json_pack("[o]", picture));
}

/* `links` gets, by step, the index of one of its elements on the chain. */
static nh_status mark_chain(nh_outline *outline, int64_t *links, const nh_events *events,
                            const nh_harm *harm, nh_error *err)
{
    const nh_program *program = events->trace->program;
    nh_snapshot output;
    nh_chain chain;
    NH_TRY(nh_trace_read(&output, events->trace, harm->output, err));
    const nh_snapshot spoilt = {.first_element = nh_snapshot_element(&output, harm->index)};
    NH_TRY(nh_chain_from(&chain, events, &spoilt, err));
    for (int64_t i = chain.count - 1; i >= 0; i--) {
        const nh_step *maker = nh_program_maker(program, chain.elements[i]);
        outline->on_chain[maker->index] = true;
        links[maker->index] = chain.elements[i] - maker->first_element;
    }
    outline->on_chain[harm->output->index] = true;
    nh_outline_join_chain(outline);
    return NH_OK;
}

/* The other steps of the chain that are worth a look: those with a birth, and its end. */
static bool is_landmark(const nh_outline *outline, const nh_events *events, const nh_step *step)
{
    if (step == outline->focus || !outline->on_chain[step->index] ||
        events->is_hidden[step->index] || nh_step_is_literal(step))
        return false;
    for (int64_t i = 0; i < nh_step_element_count(step); i++) {
        if (step->is_output || events->births[step->first_element + i])
            return true;
    }
    return false;
}

static nh_status show_event(json_t *evidence, const nh_outcome *outcome, nh_error *err)
{
    const nh_events *events = &outcome->events;
    const nh_event *lead = outcome->lead;
    const nh_program *program = outcome->trace.program;
    const nh_harm *harm = events->harms[lead->step->first_element + lead->index];
    json_t *views = json_object_get(evidence, "views");
    int64_t *links = NULL;
    nh_outline outline;
    NH_TRY(nh_outline_init(&outline, outcome, lead->step, err));
    NH_TRY(NH_NEW(links, program->count, outcome->trace.arena, err));
    if (harm)
        NH_TRY(mark_chain(&outline, links, events, harm, err));
    NH_TRY(nh_view_add_events(views, events, lead->step, lead->index, NH_LARGE_PICTURE, err));
    for (int i = 0; i < program->count && json_array_size(views) <= MOST_OTHER_VIEWS; i++) {
        if (is_landmark(&outline, events, program->steps[i]))
            NH_TRY(nh_view_add_events(views, events, program->steps[i], links[i], NH_SMALL_PICTURE,
                                      err));
    }
    nh_outline_record(evidence, &outline);
    return NH_OK;
}

static nh_status show_finding(json_t *evidence, const nh_outcome *outcome,
                              const nh_finding *finding, nh_error *err)
{
    nh_outline outline;
    NH_TRY(nh_outline_init(&outline, outcome, finding->step, err));
    nh_outline_spread_chain(&outline);
    nh_outline_record(evidence, &outline);
    if (finding->count == 0)
        return NH_OK;
    return nh_view_add_verdicts(json_object_get(evidence, "views"), &outcome->trace, finding, err);
}

static nh_status show_program(json_t *evidence, const nh_outcome *outcome, nh_error *err)
{
    nh_outline outline;
    NH_TRY(nh_outline_init(&outline, outcome, NULL, err));
    nh_outline_record(evidence, &outline);
    return NH_OK;
}

/* Of the finding; without one, of the lead event; without that, of the program. */
static void attach(json_t *record, const nh_outcome *outcome, const nh_finding *finding)
{
    nh_arena *arena = outcome->trace.arena;
    const nh_arena_mark mark = nh_arena_here(arena);
    json_t *evidence = new_evidence(json_array());
    nh_error ignored;
    const nh_status status = finding         ? show_finding(evidence, outcome, finding, &ignored)
                             : outcome->lead ? show_event(evidence, outcome, &ignored)
                                             : show_program(evidence, outcome, &ignored);
    if (status == NH_OK)
        json_object_set(record, "evidence", evidence);
    json_decref(evidence);
    nh_arena_rewind(arena, mark);
}

void nh_evidence_add(json_t *run, const nh_outcome *outcome)
{
    json_t *seen = json_object();
    NH_JSON_EACH(record, run, "findings") {
        const char *id = nh_json_string(record, "id");
        if (!json_object_get(seen, id) && json_object_size(seen) < MOST_FINDINGS)
            attach(record, outcome, &outcome->findings[record_index]);
        json_object_set_new(seen, id, json_true());
    }
    json_decref(seen);
    NH_JSON_EACH(event, run, "events") {
        if (nh_json_flag(event, "lead"))
            attach(event, outcome, NULL);
    }
    if (!outcome->lead && !outcome->trace.backend)
        attach(run, outcome, NULL);
}

void nh_evidence_strip(json_t *record)
{
    const char *key = NULL;
    json_t *member = NULL;
    json_object_del(record, "evidence");
    json_object_foreach(record, key, member) {
        nh_evidence_strip(member);
    }
    for (size_t i = 0; i < json_array_size(record); i++)
        nh_evidence_strip(json_array_get(record, i));
}
