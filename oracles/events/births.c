/* Which kinds of bad each element is, and whether it was born so or only inherited it. */
#include <math.h>

#include "lib/reference/loops/floats.h"
#include "oracles/events/blame.h"
#include "oracles/events/departure.h"
#include "oracles/events/diagnose.h"
#include "oracles/events/influence.h"

/* Of the threshold: how closely the ideal value must be known. */
static const double ideal_share = 1.0 / 16;

typedef struct {
    nh_events *events;
    const nh_record *record;
    const nh_operands *in;
    bool violated, overflows_inside;
    bool is_stood_in_for; /* its composite's ideal value does not come of its own */
    unsigned lossy;       /* the operands, one bit each, that a conversion may harm */
    double threshold;
    int64_t first_inner_element; /* of the composite that the step is or is part of */
} step_study;

static unsigned conversion_flags(const step_study *study, const nh_feeds *feeds)
{
    const nh_op_info *op = nh_step_op(study->in->step);
    unsigned flags = 0;
    if (op->map && op->map->keeps_low_bits && (op->traits & NH_COMMUTES))
        return 0; /* a mask such as ~15 means its low bits */
    for (int k = 0; k < study->in->step->operand_count; k++) {
        const int64_t end = study->lossy & (1U << k) ? nh_feeds_end(feeds, k) : 0;
        for (int64_t term = feeds->first_term; term < end; term++)
            flags |=
                nh_convert(study->in->step->converted[k],
                           nh_tensor_number(&study->in->tensors[k], nh_feeds_index(feeds, k, term)))
                    .flags;
    }
    return flags;
}

/* An integer that differs from the ideal run is provisionally a wrap; so a cast's truncation would
 * be, but study_element keeps the kind only if it comes from a real one. */
static nh_status kinds_of(nh_kinds *out, step_study *study, const nh_symptoms *it, nh_error *err)
{
    const nh_step *step = study->in->step;
    if (it->flags & NH_UNDEFINED) {
        *out = nh_kind_bit(NH_KIND_UNDEFINED);
        return NH_OK;
    }
    if (!isfinite(it->value)) {
        *out = nh_kind_bit(isnan(it->value) ? NH_KIND_NAN : NH_KIND_INF);
        return NH_OK;
    }
    /* An ideal value near zero is costly to pin down, and a value far from it has no need to. */
    const int64_t element = step->first_element + it->index;
    const nh_estimate estimate = nh_ideal_at(&study->events->ideal, element);
    const bool is_far_off =
        it->value != 0 && fabs(it->value - estimate.value) >
                              study->threshold * fabs(estimate.value) + 16 * estimate.error;
    if (study->is_stood_in_for &&
        (is_far_off || !nh_estimate_is_within(estimate, study->threshold * ideal_share))) {
        *out = nh_kind_bit(it->value == 0 ? NH_KIND_ZERO : NH_KIND_IMPRECISE);
        return NH_OK;
    }
    long double ideal = estimate.value;
    if (!is_far_off)
        NH_TRY(nh_ideal_value(&ideal, &study->events->ideal, element,
                              study->threshold * ideal_share, err));
    const bool differs =
        !(fabsl(it->value - ideal) <= study->threshold * fabsl(ideal)) || isinf(ideal);
    const bool drops_nan =
        study->violated && isnan(nh_tensor_real(&study->record->reference, it->index));
    *out = it->value == 0 && ideal != 0 && (!isnan(ideal) || drops_nan) ? nh_kind_bit(NH_KIND_ZERO)
                                                                        : 0;
    if (!nh_is_float(step->dtype) && (differs || (it->flags & NH_WRAPPED)))
        *out |= nh_kind_bit(NH_KIND_WRAP);
    else if (differs && it->value != 0)
        *out |= nh_kind_bit(NH_KIND_IMPRECISE);
    return NH_OK;
}

static void find_inheritance(nh_symptoms *it, const step_study *study)
{
    const nh_events *events = study->events;
    nh_blame blame = nh_blame_of(events, study->in, it->index);
    nh_kinds from_outside = 0;
    while (nh_blame_next(&blame)) {
        it->inherited |= events->kinds[blame.at.element];
        const nh_causes born_inside =
            blame.at.element >= study->first_inner_element
                ? events->births[blame.at.element] & ~nh_cause_bit(NH_BROADCAST_OUTER)
                : 0;
        it->carried |= born_inside;
        from_outside |= born_inside ? 0 : events->kinds[blame.at.element];
        if ((it->inherited & NH_CONTAGIOUS) && study->first_inner_element == INT64_MAX)
            break;
    }
    /* Beside an Inf that came in, one that the inner steps' f64 made is no birth. */
    for (int kind = NH_KIND_NAN; it->carried && kind <= NH_KIND_INF; kind++)
        it->carried &=
            from_outside & nh_kind_bit((nh_kind)kind) ? ~nh_causes_of_kind((nh_kind)kind) : ~0U;
    it->feeds = blame.feeds;
    it->reference = nh_tensor_real(&study->record->reference, it->index);
}

static nh_status study_element(step_study *study, int64_t index, nh_error *err)
{
    nh_events *events = study->events;
    const nh_step *step = study->in->step;
    const int64_t element = step->first_element + index;
    nh_symptoms it = {events->trace,
                      step,
                      study->violated,
                      index,
                      nh_tensor_real(&study->record->result, index),
                      .flags = events->trace->flags[element],
                      .threshold = study->threshold,
                      .overflows_inside = study->overflows_inside};
    if (study->lossy && !(it.flags & NH_UNDEFINED)) {
        it.feeds = nh_feeds_of(study->in, index);
        const unsigned flags = conversion_flags(study, &it.feeds);
        events->births[element] = nh_conversion_births(flags, NH_F32);
        it.flags |= flags;
    }
    nh_kinds *kinds = &events->kinds[element];
    NH_TRY(kinds_of(kinds, study, &it, err));
    events->has_specials |= (*kinds & (NH_NOT_FINITE | nh_kind_bit(NH_KIND_WRAP))) != 0;
    if (*kinds && nh_step_op(step)->form != NH_INPUT)
        find_inheritance(&it, study);
    if (!(it.flags & NH_WRAPPED) && !(it.inherited & nh_kind_bit(NH_KIND_WRAP)))
        *kinds &= (nh_kinds)~nh_kind_bit(NH_KIND_WRAP);
    if (study->is_stood_in_for && !(*kinds & NH_GRAVE)) /* it only passes on what it is fed */
        *kinds = it.inherited ? *kinds : 0;
    else if (*kinds)
        events->births[element] |= nh_diagnose(&it, *kinds);
    return NH_OK;
}

static bool is_all_true_zeros(const step_study *study)
{
    const nh_step *step = study->in->step;
    for (int64_t i = 0; i < study->in->walk.elements.count; i++) {
        if (study->events->kinds[step->first_element + i] ||
            nh_tensor_real(&study->record->result, i) != 0)
            return false;
    }
    return step->dtype != NH_BOOL && nh_op_computes(nh_step_op(step));
}

/* A result that is wholly zero is bad even where the ideal run agrees, if it sums nothing, if each
 * of its products has a zero factor, or if it comes from such a result. */
static void study_whole_zero(const step_study *study)
{
    nh_events *events = study->events;
    const nh_step *step = study->in->step;
    const nh_op_info *op = nh_step_op(step);
    const bool is_empty = op->sum && study->in->walk.terms.count == 0;
    bool is_times_zero = true;
    bool is_inherited = false;
    for (int64_t i = 0; i < study->in->walk.elements.count; i++) {
        const nh_blame blame = nh_blame_of(events, study->in, i);
        is_inherited = is_inherited || (blame.fed & nh_kind_bit(NH_KIND_ZERO));
        is_times_zero = is_times_zero && nh_has_only_zero_products(&blame.feeds);
    }
    if (!is_inherited && !is_empty && !is_times_zero)
        return;
    for (int64_t i = 0; i < study->in->walk.elements.count; i++) {
        if (!is_inherited || (nh_blame_of(events, study->in, i).fed & nh_kind_bit(NH_KIND_ZERO)))
            events->kinds[step->first_element + i] = nh_kind_bit(NH_KIND_ZERO);
        if (!is_inherited)
            events->births[step->first_element + i] |=
                nh_cause_bit(is_empty ? NH_ZERO_EMPTY : NH_ZERO_TIMES_ZERO);
    }
}

/* As in [3, 1] - [3]: a mistake more often than not. With equal ranks it is plainly meant. */
static bool is_outer_broadcast(const nh_step *step)
{
    const int64_t count = nh_step_element_count(step);
    for (int k = 1; k < step->operand_count && step->access.terms.rank == 0 &&
                    step->op != NH_OP_OUTER && !step->body;
         k++) {
        for (int other = 0; other < k; other++) {
            const nh_shape *a = nh_step_shape(step->operands[other]);
            const nh_shape *b = nh_step_shape(step->operands[k]);
            const int64_t a_count = nh_shape_count(a);
            const int64_t b_count = nh_shape_count(b);
            if (a->rank != b->rank && a_count > 1 && b_count > 1 && a_count < count &&
                b_count < count)
                return true;
        }
    }
    return false;
}

static int64_t first_inner_element(const nh_program *program, const nh_step *step)
{
    return step->is_inner || step->body ? program->steps[step->first_inner]->first_element
                                        : INT64_MAX;
}

static bool is_stood_in_for(const nh_program *program, const nh_step *step)
{
    const nh_step *owner = step;
    while (owner->is_hidden)
        owner = program->steps[owner->index + 1];
    return owner != step && nh_ideal_stand_in(owner);
}

/* The operands, one bit each, of which some element is harmed on its way into the op. */
static unsigned find_lossy(const nh_operands *in)
{
    unsigned lossy = 0;
    for (int k = 0; k < in->step->operand_count; k++) {
        const nh_dtype converted = in->step->converted[k];
        const nh_tensor *tensor = &in->tensors[k];
        const bool is_held =
            converted == tensor->dtype || (converted == NH_F64 && nh_is_float(tensor->dtype));
        const int64_t count = is_held ? 0 : nh_shape_count(&tensor->shape);
        for (int64_t i = 0; i < count; i++)
            lossy |= nh_convert(converted, nh_tensor_number(tensor, i)).flags ? 1U << k : 0;
    }
    return lossy;
}

/* Nearly every element is so near a finite ideal value that study_element would find nothing. Half
 * the threshold leaves room for the rounding of this test. */
static nh_status study_run(step_study *study, int64_t first, int count, nh_error *err)
{
    const nh_tensor *result = &study->record->result;
    const int64_t element = study->in->step->first_element + first;
    const uint16_t *flags = study->events->trace->flags + element;
    const nh_ideal *ideal = &study->events->ideal;
    double values[NH_LONGEST_RUN];
    NH_LOOP(nh_load)(values, result->dtype, result->data, first, count);
    for (int i = 0; i < count; i++) {
        const nh_estimate it = nh_ideal_at(ideal, element + i);
        const bool is_sound = !study->lossy && !flags[i] && isfinite(it.value) &&
                              nh_estimate_is_within(it, study->threshold * ideal_share) &&
                              fabs(values[i] - it.value) <= study->threshold / 2 * fabs(it.value);
        if (!is_sound)
            NH_TRY(study_element(study, first + i, err));
    }
    return NH_OK;
}

nh_status nh_find_births(nh_events *events, const nh_step *step, bool violated, nh_error *err)
{
    if (nh_step_op(step)->form == NH_INPUT && nh_ideal_take_input(&events->ideal, step))
        return NH_OK;
    nh_operands in;
    nh_trace_operands(&in, events->trace, step);
    step_study study = {events,
                        nh_trace_record(events->trace, step),
                        &in,
                        violated,
                        .lossy = find_lossy(&in),
                        .threshold = nh_events_threshold(events, step)};
    study.first_inner_element = first_inner_element(events->trace->program, step);
    study.overflows_inside = study.record->routine && nh_overflows_inside(events->trace, step);
    study.is_stood_in_for = is_stood_in_for(events->trace->program, step);
    NH_TRY(nh_ideal_estimate(&events->ideal, &in, err));
    const int64_t count = in.walk.elements.count;
    for (int64_t first = 0; first < count; first += NH_LONGEST_RUN)
        NH_TRY(study_run(&study, first, nh_run_length(first, count), err));
    for (int64_t i = is_outer_broadcast(step) ? 0 : count; i < count; i++)
        events->births[step->first_element + i] |= nh_cause_bit(NH_BROADCAST_OUTER);
    if (events->has_specials && nh_op_computes(nh_step_op(step)))
        nh_find_influences(events, &in);
    if (!step->is_inner && is_all_true_zeros(&study))
        study_whole_zero(&study);
    return NH_OK;
}
