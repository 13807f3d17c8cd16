#include "oracles/evidence/outline.h"

#include <math.h>

#include "oracles/events/words/names.h"

enum { MOST_STEPS = 48 };

static const nh_program *program_of(const nh_outline *outline)
{
    return outline->outcome->trace.program;
}

static bool has_events(const nh_outline *outline)
{
    return outline->outcome->events.trace != NULL;
}

/* Such as the x.T in x.T @ y. */
static bool is_passing_view(const nh_step *step)
{
    return step != step->storage && !step->is_named;
}

/* A number is worth a place in the graph only if the dtype that takes it cannot hold it. */
static bool is_plain_number(const nh_outline *outline, const nh_step *step)
{
    return nh_step_is_literal(step) &&
           !nh_convert(outline->limits[step->index], step->args.number).flags;
}

/* The steps of a user's formula are shown where events were sought in them. */
static bool is_shown(const nh_outline *outline, const nh_step *step)
{
    const bool is_hidden =
        has_events(outline) ? outline->outcome->events.is_hidden[step->index] : step->is_inner;
    return step == outline->focus || (step->role == NH_ROLE_PROGRAM && !is_hidden &&
                                      !is_passing_view(step) && !is_plain_number(outline, step));
}

static void add_source(int *sources, int source)
{
    while (*sources >= 0 && *sources != source)
        sources++;
    if (*sources < 0) {
        sources[0] = source;
        sources[1] = -1;
    }
}

/* A step reads the latest write to its operand's storage, and through a named view that view too.
 */
static void add_read(int *sources, const nh_step *operand, const int *last_writes)
{
    while (is_passing_view(operand))
        operand = operand->operands[0];
    const int write = last_writes[operand->storage->index];
    if (write == 0 || operand != operand->storage)
        add_source(sources, operand->index);
    if (write > operand->index)
        add_source(sources, write);
}

static void link_step(nh_outline *outline, const nh_step *step, int *last_writes)
{
    int *sources = outline->sources[step->index];
    sources[0] = -1;
    outline->limits[step->index] = step->dtype;
    if (step->body && is_shown(outline, step->body)) {
        add_source(sources, step->body->index);
        return;
    }
    for (int k = 0; k < step->operand_count; k++) {
        add_read(sources, step->operands[k], last_writes);
        if (nh_step_is_literal(step->operands[k]) && !step->is_inner && nh_is_float(step->dtype))
            outline->limits[step->operands[k]->index] = step->dtype;
    }
    if (step->target) {
        add_read(sources, step->target, last_writes);
        last_writes[step->target->storage->index] = step->index;
    }
}

nh_status nh_outline_init(nh_outline *out, const nh_outcome *outcome, const nh_step *focus,
                          nh_error *err)
{
    const nh_program *program = outcome->trace.program;
    nh_arena *arena = outcome->trace.arena;
    int *last_writes = NULL; /* by storage; no write is step 0 */
    *out = (nh_outline){outcome, focus, .on_chain = NULL};
    NH_TRY(NH_NEW(last_writes, program->count, arena, err));
    NH_TRY(NH_NEW(out->on_chain, program->count, arena, err));
    NH_TRY(NH_NEW(out->sources, program->count, arena, err));
    NH_TRY(NH_NEW(out->limits, program->count, arena, err));
    NH_TRY(NH_NEW(out->rows, program->count, arena, err));
    for (int i = 0; i < program->count; i++)
        link_step(out, program->steps[i], last_writes);
    if (focus)
        out->on_chain[focus->index] = true;
    return NH_OK;
}

static bool reads_chain(const nh_outline *outline, int step)
{
    const int *source = outline->sources[step];
    while (*source >= 0 && !outline->on_chain[*source])
        source++;
    return *source >= 0;
}

void nh_outline_spread_chain(nh_outline *outline)
{
    for (int i = 0; i < program_of(outline)->count; i++)
        outline->on_chain[i] |= reads_chain(outline, i);
}

static bool is_view_of_chain(const nh_outline *outline, const nh_step *step)
{
    for (; step != step->storage; step = step->operands[0]) {
        if (reads_chain(outline, step->index))
            return true;
    }
    return false;
}

void nh_outline_join_chain(nh_outline *outline)
{
    const nh_program *program = program_of(outline);
    for (int i = program->count - 1; i >= 0; i--) {
        for (const int *source = outline->sources[i]; outline->on_chain[i] && *source >= 0;
             source++)
            outline->on_chain[*source] |= is_view_of_chain(outline, program->steps[*source]);
    }
}

nh_label nh_outline_name(const nh_step *step)
{
    if (nh_step_is_literal(step))
        return nh_scalar_label(step->dtype, step->args.number.value);
    if (step->name && (step->is_named || step->target))
        return nh_label_format("%.60s%s", step->name, step->target ? "[...]" : "");
    return nh_label_format("%s(...)", nh_step_noun(step));
}

/* The magnitudes of the finite values other than zero. */
typedef struct {
    double low, high;
} span;

static void widen(span *range, double value)
{
    if (isfinite(value) && value != 0)
        *range = (span){fmin(range->low, fabs(value)), fmax(range->high, fabs(value))};
}

static void add_span(json_t *record, const char *key, span range)
{
    if (range.low <= range.high)
        json_object_set_new(record, key, json_pack("[f, f]", range.low, range.high));
}

static void add_values(json_t *record, const nh_outline *outline, const nh_step *step)
{
    const nh_trace *trace = &outline->outcome->trace;
    const nh_events *events = &outline->outcome->events;
    span computed = {INFINITY, 0};
    span ideal = computed;
    int64_t nans = 0;
    int64_t infinities = 0;
    int64_t zeros = 0;
    int64_t lost = 0;
    int64_t undefined = 0;
    for (int64_t i = 0; i < nh_step_element_count(step); i++) {
        const int64_t element = step->first_element + i;
        if (nh_trace_is_undefined(trace, element)) {
            undefined++;
            continue;
        }
        const double value = nh_tensor_value(&nh_trace_record(trace, step)->result, i);
        const bool is_lost =
            has_events(outline) && (events->kinds[element] & nh_kind_bit(NH_KIND_ZERO));
        nans += isnan(value) != 0;
        infinities += isinf(value) != 0;
        zeros += value == 0 && !is_lost;
        lost += is_lost;
        widen(&computed, value);
        const nh_estimate estimate =
            has_events(outline) ? nh_ideal_at(&events->ideal, element) : NH_ESTIMATE_UNKNOWN;
        if (estimate.error < fabs(estimate.value))
            widen(&ideal, estimate.value);
    }
    add_span(record, "range", computed);
    add_span(record, "ideal", ideal);
    json_object_set_new(record, "counts",
                        json_pack("[I, I, I, I, I]", (json_int_t)nans, (json_int_t)infinities,
                                  (json_int_t)lost, (json_int_t)undefined, (json_int_t)zeros));
}

static json_t *record_step(const nh_outline *outline, const nh_step *step)
{
    const nh_op_info *op = nh_step_op(step);
    json_t *sources = json_array();
    for (const int *source = outline->sources[step->index]; *source >= 0; source++) {
        if (outline->rows[*source] >= 0)
            json_array_append_new(sources, json_integer(outline->rows[*source]));
    }
    const char *role = step == outline->focus           ? "focus"
                       : outline->on_chain[step->index] ? "chain"
                                                        : "";
    const char *noun = nh_step_is_literal(step) ? "number"
                       : step->target           ? "write"
                       : op->form == NH_INPUT   ? "input"
                                                : nh_step_noun(step);
    json_t *record =
        json_pack("{s:i, s:o, s:o, s:i, s:s, s:o, s:s, s:b, s:o}", "step", step->index, "name",
                  nh_json_text(nh_outline_name(step).text), "op", nh_json_text(noun), "line",
                  step->loc.line, "dtype", nh_dtypes[outline->limits[step->index]].name, "shape",
                  nh_json_shape(nh_step_shape(step)), "role", role, "output", step->is_output,
                  "sources", sources);
    if (nh_step_element_count(step) > 0)
        add_values(record, outline, step);
    return record;
}

/* Takes steps in order of their distance from the focus, until `most` are taken in all. */
static int choose_steps(const nh_outline *outline, bool only_chain, int taken, int most)
{
    const nh_program *program = program_of(outline);
    const int centre = outline->focus ? outline->focus->index : 0;
    for (int turn = 0; turn < 2 * program->count && taken < most; turn++) {
        const int i = centre + (turn % 2 ? -(turn + 1) / 2 : turn / 2);
        if (i >= 0 && i < program->count && outline->rows[i] < 0 &&
            is_shown(outline, program->steps[i]) && (!only_chain || outline->on_chain[i]))
            outline->rows[i] = taken++;
    }
    return taken;
}

void nh_outline_record(json_t *evidence, const nh_outline *outline)
{
    const nh_program *program = program_of(outline);
    json_t *steps = json_array();
    int left_out = 0;
    for (int i = 0; i < program->count; i++)
        outline->rows[i] = -1;
    choose_steps(outline, false, choose_steps(outline, true, 0, MOST_STEPS * 3 / 4), MOST_STEPS);
    for (int i = 0; i < program->count; i++) {
        if (outline->rows[i] < 0) {
            left_out += is_shown(outline, program->steps[i]);
            continue;
        }
        outline->rows[i] = (int)json_array_size(steps);
        json_array_append_new(steps, record_step(outline, program->steps[i]));
    }
    json_object_set_new(evidence, "steps", steps);
    nh_json_add(evidence, "left_out", left_out);
}
