#include "fuzz/search/nearest.h"

#include <math.h>

#include "oracles/events/words/names.h"
#include "oracles/records/records.h"

static const char *const type_names[NH_EDGE_SWITCH] = {"domain", "pole", "overflow", "underflow"};

static bool is_nearer(double distance, const json_t *kept)
{
    return isfinite(distance) &&
           (!kept || distance < json_number_value(json_object_get(kept, "distance")));
}

/* Some edges only lead the way: what they measure cannot itself go bad. */
static bool is_told(const nh_edge *edge)
{
    if (edge->type == NH_EDGE_UNDERFLOW && !nh_is_float(edge->step->dtype))
        return false;
    return edge->type < NH_EDGE_OVERFLOW || (edge->type < NH_EDGE_SWITCH && !edge->step->is_inner &&
                                             nh_step_op(edge->step)->error_class != NH_EXACT);
}

static const nh_step *visible_step(const nh_program *program, const nh_step *step)
{
    while (step->is_inner)
        step = program->steps[step->index + 1];
    return step;
}

/* "y[0] = log(0.25)" */
static nh_label element_label(const nh_trace *trace, const nh_step *step, int64_t index)
{
    const nh_step *visible = visible_step(trace->program, step);
    const nh_label formula = nh_element_formula(trace, step, index);
    if (visible != step)
        return nh_label_format("%s inside %s", formula.text, nh_step_noun(visible));
    return nh_label_format("%s%s%s", nh_element_name(trace->program, step, index).text,
                           *formula.text ? " = " : "", formula.text);
}

static nh_label sentence_of(const nh_gauge *gauge, int64_t index, double distance)
{
    const nh_edge *edge = gauge->edge;
    const char *dtype = nh_dtypes[edge->step->dtype].name;
    nh_label sentence = element_label(gauge->trace, edge->step, index);
    if (edge->operand == NH_NO_OPERAND)
        nh_label_append(&sentence, " is %s; the %s %s is %.5g",
                        nh_value_in_words(gauge->trace, edge->step, index).text,
                        edge->type == NH_EDGE_OVERFLOW ? "largest" : "smallest", dtype, edge->at);
    else if (distance > 0)
        nh_label_append(&sentence, " is %.3g from", distance);
    else
        nh_label_append(&sentence, distance < 0 ? " is past" : " is at");
    if (edge->operand != NH_NO_OPERAND)
        nh_label_append(&sentence, " %s at %g",
                        edge->type == NH_EDGE_POLE ? "its pole" : "the end of its domain",
                        edge->at);
    if (edge->type == NH_EDGE_POLE && distance == 0 && !nh_is_float(edge->step->dtype))
        nh_label_append(&sentence, "; in integers that is the kind undefined");
    return sentence;
}

static json_t *record_of(const nh_gauge *gauge, int64_t index, double distance)
{
    const nh_program *program = gauge->trace->program;
    const nh_edge *edge = gauge->edge;
    const nh_step *visible = visible_step(program, edge->step);
    const nh_dtype dtype =
        edge->operand == NH_NO_OPERAND ? edge->step->dtype : edge->step->converted[edge->operand];
    const nh_dtype shown = nh_is_float(dtype) ? dtype : NH_F64;
    json_t *record = nh_record_place(program, visible, visible == edge->step ? index : -1);
    json_object_update_new(
        record,
        json_pack("{s:s, s:s, s:f, s:o}", "value",
                  nh_scalar_label(shown, (nh_scalar){nh_gauge_read(gauge, index).value}).text,
                  "limit", nh_scalar_label(shown, (nh_scalar){edge->at}).text, "distance", distance,
                  "sentence", nh_json_text(sentence_of(gauge, index, distance).text)));
    return record;
}

void nh_nearest_note(json_t *nearest, const nh_edges *edges, unsigned types, const nh_trace *trace)
{
    for (int at = 0; at < edges->count; at++) {
        const nh_edge *edge = &edges->list[at];
        if (!(types & 1U << edge->type) || !is_told(edge))
            continue;
        nh_gauge gauge;
        double distance = 0;
        nh_gauge_init(&gauge, edge, trace);
        const int64_t index = nh_gauge_nearest(&distance, &gauge);
        if (is_nearer(distance, json_object_get(nearest, type_names[edge->type])))
            json_object_set_new(nearest, type_names[edge->type],
                                record_of(&gauge, index, distance));
    }
}

void nh_nearest_merge(json_t *total, const json_t *part)
{
    for (int type = 0; type < NH_COUNT(type_names); type++) {
        json_t *offered = json_object_get(json_object_get(part, "nearest"), type_names[type]);
        const json_t *distance = json_object_get(offered, "distance");
        if (distance &&
            is_nearer(json_number_value(distance),
                      json_object_get(json_object_get(total, "nearest"), type_names[type])))
            json_object_set(nh_json_child(total, "nearest"), type_names[type], offered);
    }
}
