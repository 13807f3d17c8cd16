#include "oracles/evidence/views.h"

#include <math.h>

#include "oracles/evidence/operands.h"
#include "oracles/evidence/outline.h"
#include "oracles/verdicts/composed/composed.h"
#include "oracles/verdicts/replicas/finding.h"

enum { FEW_CELLS = 64, TERMS_OF_FEW = 4 };
enum { IS_HARMFUL = 1, IS_FOCUS };

/* Each cell of the record gets its operands. */
static json_t *record_view(const nh_picture *picture, const nh_trace *trace, const nh_step *step,
                           const char *expected, const char *got)
{
    const nh_step *computing = nh_step_sole_op(trace->program, step) ? step->body : step;
    json_t *view = nh_picture_record(picture, expected, got);
    json_object_set_new(view, "name", nh_json_text(nh_outline_name(step).text));
    nh_json_add(view, "step", step->index);
    if (!computing->body && nh_op_computes(nh_step_op(computing)))
        nh_json_add(view, "terms", nh_shape_count(&computing->access.terms));
    NH_JSON_EACH(cell, view, "cells") {
        const nh_sample *sample = &picture->cells[cell_index].sample;
        const bool is_told_more =
            sample->urgency == IS_FOCUS || nh_shape_count(&picture->grid) <= FEW_CELLS;
        json_array_append_new(cell, nh_telling_operands(trace, computing, sample->index,
                                                        is_told_more ? TERMS_OF_FEW : 1));
    }
    return view;
}

static nh_mark mark_by_verdict(nh_verdict verdict, const nh_sample *sample)
{
    if (verdict == NH_VERDICT_DIVERGENCE || verdict >= NH_VERDICT_SUSPECT)
        return verdict == NH_VERDICT_VIOLATION ? NH_MARK_VIOLATION
               : verdict == NH_VERDICT_SUSPECT ? NH_MARK_SUSPECT
                                               : NH_MARK_DIVERGENCE;
    return nh_datum_mark(sample->got);
}

static void add_ends(json_t *ends, nh_dtype dtype, long double low, long double high)
{
    json_array_append_new(ends, nh_datum_record(nh_datum_of(dtype, low)));
    json_array_append_new(ends, nh_datum_record(nh_datum_of(dtype, high)));
}

/* The ends of each span of the envelope; and those of what is usual, where that is narrower. */
static void add_envelope(json_t *cell, nh_enveloper *enveloper, const nh_tensor *reference,
                         int64_t index)
{
    const nh_dtype dtype = reference->dtype;
    json_t *allowed = json_array();
    json_t *usual = json_array();
    nh_envelope envelope;
    nh_envelope_of(&envelope, enveloper, index,
                   nh_scalar_exact(dtype, nh_tensor_number(reference, index).value));
    for (int i = 0; i < envelope.count; i++)
        add_ends(allowed, dtype, envelope.spans[i].low, envelope.spans[i].high);
    if (nh_is_float(dtype) && isfinite(envelope.usual_low) && isfinite(envelope.usual_high) &&
        envelope.usual_low <= envelope.usual_high)
        add_ends(usual, dtype,
                 nh_round_long(&nh_dtypes[dtype].format, envelope.usual_low).value.real,
                 nh_round_long(&nh_dtypes[dtype].format, envelope.usual_high).value.real);
    json_array_append_new(cell, allowed);
    json_array_append_new(cell, usual);
}

/* Where a step is large, or only replicas fail it, the marks are the wrong elements and the one
 * that the finding names. */
static nh_verdict verdict_at(const nh_finding *finding, const nh_subject *subject,
                             nh_enveloper *enveloper, int64_t index)
{
    nh_ruling element;
    if (nh_is_large(subject->in.step) || subject->is_beyond_replicas)
        return index == finding->index || (subject->is_wrong && subject->is_wrong[index])
                   ? finding->verdict
                   : NH_VERDICT_OK;
    nh_judge_element(&element, subject, enveloper, index);
    return element.verdict;
}

nh_status nh_view_add_verdicts(json_t *views, const nh_trace *trace, const nh_finding *finding,
                               nh_error *err)
{
    const nh_step *step =
        nh_step_sole_op(trace->program, finding->step) ? finding->step->body : finding->step;
    const nh_tensor *result = &nh_trace_record(trace, finding->step)->result;
    const nh_tensor *reference = &nh_trace_record(trace, step)->reference;
    const nh_contract contract = nh_backend_contract_for(trace->backend, step);
    nh_subject subject = {.trace = trace, .result = result, .contract = &contract};
    nh_enveloper enveloper = {.in = &subject.in, .contract = &contract, .result = result};
    nh_picture picture = {.shape = result->shape, .is_pair = true, .unit = result->dtype};
    nh_trace_operands(&subject.in, trace, step);
    nh_finding again;
    const bool is_by_replicas = finding->excess > 0;
    if (nh_is_large(step) || is_by_replicas)
        NH_TRY(nh_judge_elements(&again, &subject, trace, step, result, &contract, err));
    else if (nh_step_op(step)->form == NH_SUM)
        NH_TRY(nh_operands_cache(&subject.in, trace->arena, err));
    if (is_by_replicas)
        NH_TRY(nh_judge_by_replicas(&again, &subject, err));
    NH_TRY(nh_bounder_new(&enveloper.bounder, trace, step, &contract, err));
    NH_TRY(nh_picture_init(&picture, NH_LARGE_PICTURE, trace->arena, err));
    for (int64_t turn = 0; turn < subject.in.walk.elements.count; turn++) {
        const int64_t i = nh_walk_element(&subject.in.walk, turn);
        nh_sample sample = {i, nh_datum_at(reference->dtype, reference->data, i),
                            nh_datum_at(result->dtype, result->data, i),
                            .urgency = i == finding->index ? IS_FOCUS : 0};
        sample.mark = nh_trace_is_undefined(trace, step->first_element + i)
                          ? NH_MARK_UNDEFINED
                          : mark_by_verdict(verdict_at(finding, &subject, &enveloper, i), &sample);
        nh_picture_add(&picture, &sample);
    }
    json_t *view = record_view(&picture, trace, finding->step, "Reference", "Backend");
    enveloper.result = NULL;
    NH_JSON_EACH(cell, view, "cells") {
        const nh_sample *sample = &picture.cells[cell_index].sample;
        if (sample->mark != NH_MARK_UNDEFINED)
            add_envelope(cell, &enveloper, reference, sample->index);
    }
    json_array_append_new(views, view);
    return nh_bounder_status(enveloper.bounder, err);
}

static nh_mark mark_by_kinds(nh_kinds kinds)
{
    static const struct {
        nh_kind kind;
        nh_mark mark;
    } gravest_first[] = {{NH_KIND_UNDEFINED, NH_MARK_UNDEFINED},
                         {NH_KIND_NAN, NH_MARK_NAN},
                         {NH_KIND_INF, NH_MARK_INF},
                         {NH_KIND_ZERO, NH_MARK_LOST_ZERO},
                         {NH_KIND_WRAP, NH_MARK_WRAP},
                         {NH_KIND_IMPRECISE, NH_MARK_IMPRECISE}};
    for (int i = 0; i < NH_COUNT(gravest_first); i++) {
        if (kinds & nh_kind_bit(gravest_first[i].kind))
            return gravest_first[i].mark;
    }
    return NH_UNMARKED;
}

/* The ideal run in f64: NaN where f64 cannot reach it, and zero within its error of zero. */
static double ideal_of(const nh_events *events, int64_t element)
{
    const nh_estimate estimate = nh_ideal_at(&events->ideal, element);
    return isfinite(estimate.error) && fabs(estimate.value) <= estimate.error ? 0 : estimate.value;
}

nh_status nh_view_add_events(json_t *views, const nh_events *events, const nh_step *step,
                             int64_t focus, int64_t most_cells, nh_error *err)
{
    const nh_trace *trace = events->trace;
    const nh_tensor *result = &nh_trace_record(trace, step)->result;
    nh_picture picture = {.shape = result->shape, .is_pair = true, .unit = result->dtype};
    if (nh_step_element_count(step) == 0)
        return NH_OK;
    NH_TRY(nh_picture_init(&picture, most_cells, trace->arena, err));
    for (int64_t i = 0; i < nh_step_element_count(step); i++) {
        const int64_t element = step->first_element + i;
        const nh_mark mark = nh_trace_is_undefined(trace, element)
                                 ? NH_MARK_UNDEFINED
                                 : mark_by_kinds(events->kinds[element]);
        const int urgency = i == focus ? IS_FOCUS : mark && events->harms[element] ? IS_HARMFUL : 0;
        nh_picture_add(&picture,
                       &(nh_sample){i, nh_datum_of(NH_F64, ideal_of(events, element)),
                                    nh_datum_at(result->dtype, result->data, i), mark, urgency});
    }
    json_t *view = record_view(&picture, trace, step, "Ideal", "Computed");
    NH_JSON_EACH(cell, view, "cells") {
        const int64_t element = step->first_element + picture.cells[cell_index].sample.index;
        if (isnan(ideal_of(events, element)) && isinf(nh_ideal_at(&events->ideal, element).error))
            json_array_set_new(cell, NH_CELL_EXPECTED, json_null());
    }
    json_array_append_new(views, view);
    return NH_OK;
}
