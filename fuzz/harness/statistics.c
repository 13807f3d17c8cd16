#include "fuzz/harness/statistics.h"

#include <math.h>
#include <stdlib.h>

#include "lib/case/case.h"
#include "lib/program/rewrite.h"
#include "oracles/kernels.h"

/* A case this short is small enough, and a rival to a longer one is seldom printed. */
enum { SMALL_CASE = 100, ALWAYS_COMPARED = 16, LATER_COMPARED_ONE_IN = 16 };

/* A literal has no line of its own, so its case ends at the step that uses it. */
static const nh_step *last_step_for(const nh_program *program, const nh_step *step)
{
    for (int i = step->index; nh_step_is_literal(step) && i < program->count; i++) {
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

/* The largest distance from the reference among finite results, in the reference's last place. */
static double worst_ulps(const nh_trace *trace, const nh_step *step)
{
    const nh_record *record = nh_trace_record(trace, step);
    const nh_format *format = &nh_dtypes[step->dtype].format;
    const int64_t count = nh_step_element_count(step);
    long double worst = 0;
    if (!nh_is_float(step->dtype) || count == 0 ||
        memcmp(record->result.data, record->reference.data, nh_tensor_bytes(&record->result)) == 0)
        return 0;
    for (int64_t i = 0; i < count; i++) {
        const double got = nh_tensor_number(&record->result, i).value.real;
        const double right = nh_tensor_number(&record->reference, i).value.real;
        if (got == right || !isfinite(got) || !isfinite(right) ||
            nh_trace_is_undefined(trace, step->first_element + i))
            continue;
        const int exponent = ilogb(fmax(fabs(right), nh_format_min_normal(format)));
        worst =
            fmaxl(worst, ldexpl(fabsl((long double)got - right), format->precision - 1 - exponent));
    }
    return (double)fminl(worst, DBL_MAX);
}

static void count_in(json_t **counts, const char *key)
{
    *counts = *counts ? *counts : json_object();
    json_t *count = json_object_get(*counts, key);
    if (count) /* in place, since this is done for every step */
        json_integer_set(count, json_integer_value(count) + 1);
    else
        nh_json_add(*counts, key, 1);
}

json_t *nh_statistics_kernels(nh_statistics *statistics)
{
    statistics->kernels = statistics->kernels ? statistics->kernels : json_object();
    return statistics->kernels;
}

static void note_steps(nh_statistics *statistics, const nh_outcome *outcome)
{
    const nh_trace *trace = &outcome->trace;
    for (int i = 0; i < trace->program->count; i++) {
        const nh_step *step = trace->program->steps[i];
        if (trace->records[i].refusal)
            count_in(&statistics->refusals, trace->records[i].refusal);
        if (!trace->records[i].routine)
            continue;
        nh_op_tally *tally = &statistics->ops[step->op][step->dtype];
        tally->judged++;
        tally->worst_ulps = fmax(tally->worst_ulps, worst_ulps(trace, step));
        tally->worst_nearness = fmax(tally->worst_nearness, outcome->nearness[i]);
        count_in(&statistics->routines, trace->records[i].routine);
    }
}

void nh_statistics_note(nh_statistics *statistics, const nh_outcome *outcome)
{
    const nh_trace *trace = &outcome->trace;
    const unsigned families = nh_trace_families(trace);
    note_steps(statistics, outcome);
    nh_kernels_count(nh_statistics_kernels(statistics), outcome);
    for (int family = 0; family < NH_FUZZ_FAMILY_COUNT; family++)
        statistics->families[family] += families >> family & 1;
    for (int i = 0; i < outcome->events.count; i++) {
        const nh_event *event = &outcome->events.list[i];
        if (!nh_statistics_logs(nh_cause_table[event->cause].kind))
            continue;
        nh_origin *origin = &statistics->origins[event->cause][event->step->op][event->step->dtype];
        origin->count++;
        origin->sightings++;
        if ((origin->sightings <= ALWAYS_COMPARED ||
             origin->sightings % LATER_COMPARED_ONE_IN == 0) &&
            (!origin->shortest || origin->shortest > SMALL_CASE))
            offer_case(origin, trace, event->step);
    }
}

void nh_statistics_count_finding(nh_statistics *statistics, const char *id)
{
    count_in(&statistics->findings, id);
}

static void drain_origins(json_t *origins, nh_statistics *statistics, int op, int dtype)
{
    for (int cause = 0; cause < NH_CAUSE_COUNT; cause++) {
        nh_origin *origin = &statistics->origins[cause][op][dtype];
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

/* Several rows of the op table may share a name. */
static void keep_worst(json_t *tally, const char *key, int op, int dtype, double error)
{
    json_t *by_dtype = nh_json_child(nh_json_child(tally, key), nh_ops[op].name);
    const double before = json_number_value(json_object_get(by_dtype, nh_dtypes[dtype].name));
    json_object_set_new(by_dtype, nh_dtypes[dtype].name, json_real(fmax(before, error)));
}

static void drain_op(json_t *tally, nh_statistics *statistics, int op, int dtype)
{
    nh_op_tally *steps = &statistics->ops[op][dtype];
    if (steps->judged == 0)
        return;
    nh_json_add(nh_json_child(nh_json_child(tally, "ops"), nh_ops[op].name), nh_dtypes[dtype].name,
                steps->judged);
    keep_worst(tally, "worst_ulps", op, dtype, steps->worst_ulps);
    keep_worst(tally, "worst_nearness", op, dtype, steps->worst_nearness);
    *steps = (nh_op_tally){0};
}

json_t *nh_statistics_drain(nh_statistics *statistics)
{
    json_t *origins = json_array();
    json_t *tally = json_pack("{s:o*, s:o*, s:o*}", "routines", statistics->routines, "refusals",
                              statistics->refusals, "kernels", statistics->kernels);
    json_t *families = json_object();
    for (int op = 0; op < NH_OP_COUNT; op++) {
        for (int dtype = 0; dtype < NH_DTYPE_COUNT; dtype++) {
            drain_origins(origins, statistics, op, dtype);
            drain_op(tally, statistics, op, dtype);
        }
    }
    for (int family = 0; family < NH_FUZZ_FAMILY_COUNT; family++) {
        nh_json_add(families, nh_fuzz_family_names[family], statistics->families[family]);
        statistics->families[family] = 0;
    }
    json_t *findings = statistics->findings;
    statistics->findings = statistics->routines = statistics->refusals = statistics->kernels = NULL;
    return json_pack("{s:o, s:o*, s:o, s:{s:o}}", "origins", origins, "findings", findings, "tally",
                     tally, "totals", "families", families);
}
