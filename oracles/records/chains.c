#include "oracles/records/chains.h"

#include "oracles/events/chain.h"
#include "oracles/events/wording.h"
#include "oracles/events/words/accounts.h"
#include "oracles/events/words/reasons.h"
#include "oracles/records/records.h"

enum {
    MOST_BIRTHS = 12,  /* of an event's chain; the root is kept as one more */
    KEPT_AT_ENDS = 40, /* links of a long answer; as many births are kept from its middle */
};

json_t *nh_record_birth(const nh_events *events, const nh_event *event)
{
    const nh_cause_info *cause = &nh_cause_table[event->cause];
    json_t *record =
        json_pack("{s:s, s:s}", "kind", nh_kind_names[cause->kind], "cause", cause->name);
    json_object_update_new(record,
                           nh_record_place(events->trace->program, event->step, event->index));
    json_object_set_new(record, "sentence", nh_json_text(nh_event_sentence(events, event).text));
    return record;
}

static json_t *record_account(const nh_events *events, const nh_link *link)
{
    json_t *record = nh_record_place(events->trace->program, link->step, link->index);
    json_object_set_new(record, "sentence", nh_json_text(nh_link_account(events, link).text));
    return record;
}

static json_t *record_background(const nh_events *events, int64_t root)
{
    json_t *background = json_array();
    nh_link links[NH_MOST_BACKGROUND];
    const int count = nh_provenance_background(links, events, root);
    for (int i = 0; i < count; i++)
        json_array_append_new(background, record_account(events, &links[i]));
    return background;
}

/* The births behind an event, nearest first, starting with any other at the same element. */
void nh_record_add_chain(json_t *record, const nh_events *events, const nh_event *event)
{
    const nh_causes outer = nh_cause_bit(NH_BROADCAST_OUTER);
    json_t *chain = json_array();
    json_object_set_new(record, "chain", chain);
    if (event->cause == NH_BROADCAST_OUTER)
        return;
    int64_t element = event->step->first_element + event->index;
    nh_causes causes = nh_births_to_tell(events, element) & ~nh_cause_bit(event->cause) & ~outer;
    for (;;) {
        const nh_step *step = nh_program_maker(events->trace->program, element);
        const int64_t earlier = nh_chain_previous_birth(events, element);
        if (causes && (json_array_size(chain) < MOST_BIRTHS || earlier < 0)) {
            const nh_event link = {(nh_cause)__builtin_ctz(causes), .step = step,
                                   .index = element - step->first_element};
            json_array_append_new(chain, nh_record_birth(events, &link));
        }
        if (earlier < 0)
            break;
        const bool is_told =
            step->args.formula && (events->births[earlier] & events->births[element]);
        element = earlier; /* a fused op's sentence is that of the birth in its formula */
        causes = is_told ? 0 : nh_births_to_tell(events, element) & ~outer;
    }
    json_object_set_new(record, "background", record_background(events, element));
}

static void append_link(json_t *chain, json_t *record, const nh_events *events, const nh_link *link)
{
    json_object_set_new(
        record, "value",
        nh_json_text(nh_value_in_words(events->trace, link->step, link->index).text));
    json_object_set_new(record, "depth", json_integer(link->depth));
    json_array_append_new(chain, record);
}

/* One record for each birth at the link, after an account if none of them is of the value itself.
 */
static void append_records(json_t *chain, const nh_events *events, const nh_link *link)
{
    const int64_t element = link->step->first_element + link->index;
    const nh_causes causes = nh_births_to_tell(events, element);
    if (!(causes & ~nh_cause_bit(NH_BROADCAST_OUTER)))
        append_link(chain, record_account(events, link), events, link);
    for (nh_causes rest = causes; rest; rest &= rest - 1) {
        const nh_event event = {(nh_cause)__builtin_ctz(rest), .step = link->step,
                                .index = link->index};
        json_t *record = nh_record_birth(events, &event);
        json_object_set_new(record, "reason", nh_json_text(nh_event_reason(events, &event).text));
        append_link(chain, record, events, link);
    }
}

static json_t *record_provenance(const nh_events *events, const nh_provenance *provenance)
{
    json_t *chain = json_array();
    int64_t left_out = 0;
    int middle_births = 0;
    for (int64_t i = 0; i < provenance->count; i++) {
        const nh_link *link = &provenance->links[i];
        const size_t first = json_array_size(chain);
        if (i >= KEPT_AT_ENDS && i < provenance->count - KEPT_AT_ENDS &&
            !(events->births[link->step->first_element + link->index] &&
              middle_births++ < KEPT_AT_ENDS)) {
            left_out++;
            continue;
        }
        append_records(chain, events, link);
        if (left_out > 0)
            json_object_set_new(json_array_get(chain, first), "left_out", json_integer(left_out));
        left_out = 0;
    }
    return chain;
}

static nh_status record_answer(json_t **out, const nh_events *events, const char *question,
                               const nh_step *tensor, nh_error *err)
{
    const nh_trace *trace = events->trace;
    const nh_arena_mark mark = nh_arena_here(trace->arena);
    nh_snapshot value;
    nh_provenance provenance;
    NH_TRY(nh_trace_read(&value, trace, tensor, err));
    const int64_t index = nh_provenance_subject(events, &value);
    const int64_t element = nh_snapshot_element(&value, index);
    const nh_step *maker = nh_program_maker(trace->program, element);
    const nh_shape at = nh_shape_coordinates(nh_step_shape(tensor), index);
    NH_TRY(nh_provenance_of(&provenance, events, element, err));
    *out = json_pack(
        "{s:o, s:o, s:o, s:o, s:o}", "question", nh_json_text(question), "shape",
        nh_json_shape(nh_step_shape(tensor)), "index", nh_json_shape(&at), "value",
        nh_json_text(nh_value_in_words(trace, maker, element - maker->first_element).text), "chain",
        record_provenance(events, &provenance));
    nh_arena_rewind(trace->arena, mark);
    return NH_OK;
}

nh_status nh_questions_ask(nh_questions *out, nh_case *parsed, const json_t *texts, nh_error *err)
{
    out->texts = texts;
    NH_TRY(NH_NEW(out->tensors, (int64_t)json_array_size(texts), parsed->program.arena, err));
    for (size_t i = 0; i < json_array_size(texts); i++)
        NH_TRY(nh_case_ask(&out->tensors[i], parsed, json_string_value(json_array_get(texts, i)),
                           err));
    return NH_OK;
}

nh_status nh_record_add_answers(json_t *run, const nh_questions *questions, const nh_events *events,
                                nh_error *err)
{
    if (json_array_size(questions->texts) > 0)
        json_object_set_new(run, "why", json_array());
    for (size_t i = 0; i < json_array_size(questions->texts); i++) {
        json_t *answer = NULL;
        NH_TRY(record_answer(&answer, events,
                             json_string_value(json_array_get(questions->texts, i)),
                             questions->tensors[i], err));
        json_array_append_new(json_object_get(run, "why"), answer);
    }
    return NH_OK;
}
