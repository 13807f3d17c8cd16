#include "fuzz/harness/ledger.h"

#include <stdlib.h>

#include "lib/case/case.h"
#include "lib/program/rewrite.h"

/* A case this short is small enough, and a rival to a longer one is seldom printed. */
enum { SMALL_CASE = 100, ALWAYS_COMPARED = 16, LATER_COMPARED_ONE_IN = 16 };

/* A literal has no line of its own, so its case ends at the step that uses it. */
static const nh_step *last_step_for(const nh_program *program, const nh_step *step)
{
    for (int i = step->index; step->op == NH_OP_LITERAL && i < program->count; i++) {
        for (int k = 0; k < program->steps[i]->operand_count; k++) {
            if (program->steps[i]->operands[k] == step)
                return program->steps[i];
        }
    }
    return step;
}

static void offer_case(nh_origin *origin, const nh_trace *trace, const nh_step *step)
{
    const nh_arena_mark mark = nh_arena_here(trace->arena);
    const char *text = NULL;
    nh_program slice;
    nh_error ignored; /* a later program will serve as well */
    /* An element takes some characters to list, so most slices are ruled out without printing. */
    if (nh_program_slice(&slice, trace->program, last_step_for(trace->program, step), trace->arena,
                         &ignored) == NH_OK &&
        (!origin->shortest || (size_t)(slice.element_count + slice.count) * 8 < origin->shortest) &&
        nh_program_text(&text, &slice, NH_DECIMAL, trace->arena, &ignored) == NH_OK &&
        (!origin->shortest || strlen(text) < origin->shortest)) {
        free(origin->unsent_case);
        origin->unsent_case = strdup(text);
        origin->shortest = origin->unsent_case ? strlen(text) : 0;
    }
    nh_arena_rewind(trace->arena, mark);
}

void nh_ledger_note(nh_ledger *ledger, const nh_outcome *outcome)
{
    const nh_trace *trace = &outcome->trace;
    for (int i = 0; i < trace->program->count; i++) {
        const nh_step *step = trace->program->steps[i];
        ledger->judged[step->op][step->dtype] += trace->records[i].routine != NULL;
    }
    for (int i = 0; i < outcome->events.count; i++) {
        const nh_event *event = &outcome->events.list[i];
        const bool repeats =
            i > 0 && event[-1].step == event->step && event[-1].cause == event->cause;
        if (!nh_ledger_logs(nh_cause_table[event->cause].kind) || repeats)
            continue;
        nh_origin *origin = &ledger->origins[event->cause][event->step->op][event->step->dtype];
        origin->count++;
        origin->sightings++;
        if ((origin->sightings <= ALWAYS_COMPARED ||
             origin->sightings % LATER_COMPARED_ONE_IN == 0) &&
            (!origin->shortest || origin->shortest > SMALL_CASE))
            offer_case(origin, trace, event->step);
    }
    ledger->findings = ledger->findings ? ledger->findings : json_object();
    for (int i = 0; i < outcome->finding_count; i++)
        nh_json_add(ledger->findings,
                    nh_finding_id(&outcome->findings[i], trace, outcome->family).text, 1);
}

static void drain_origins(json_t *origins, nh_ledger *ledger, int op, int dtype)
{
    for (int cause = 0; cause < NH_CAUSE_COUNT; cause++) {
        nh_origin *origin = &ledger->origins[cause][op][dtype];
        if (origin->count == 0)
            continue;
        json_array_append_new(origins,
                              json_pack("{s:s, s:s, s:s, s:s, s:I, s:s*}", "kind",
                                        nh_kind_names[nh_cause_table[cause].kind], "cause",
                                        nh_cause_table[cause].name, "op", nh_ops[op].name, "dtype",
                                        nh_dtypes[dtype].name, "count", (json_int_t)origin->count,
                                        "case", origin->unsent_case));
        free(origin->unsent_case);
        *origin = (nh_origin){.sightings = origin->sightings, .shortest = origin->shortest};
    }
}

json_t *nh_ledger_drain(nh_ledger *ledger)
{
    json_t *origins = json_array();
    json_t *judged = json_object();
    for (int op = 0; op < NH_OP_COUNT; op++) {
        for (int dtype = 0; dtype < NH_DTYPE_COUNT; dtype++) {
            drain_origins(origins, ledger, op, dtype);
            if (ledger->judged[op][dtype] > 0)
                nh_json_add(nh_json_child(judged, nh_ops[op].name), nh_dtypes[dtype].name,
                            ledger->judged[op][dtype]);
            ledger->judged[op][dtype] = 0;
        }
    }
    json_t *findings = ledger->findings ? ledger->findings : json_object();
    ledger->findings = NULL;
    return json_pack("{s:o, s:o, s:o}", "origins", origins, "judged", judged, "findings", findings);
}
