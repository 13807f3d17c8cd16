#include "oracles/verdicts/composed/ties.h"

#include <math.h>

#include "lib/reference/order.h"

struct nh_choices {
    const nh_trace *trace;
    const nh_step *composite;
    const nh_tensor *result;
    const nh_contract *contract;
    bool may_flush;    /* its first operand has subnormals, which the contract lets tie with zero */
                       /* Of a sort, by element; either may be NULL. */
    bool *is_repeated; /* another position in its line is the same */
    int64_t *places;   /* where it would stand if its line were in order */
};

static bool is_whole_copy(const nh_trace *trace, const nh_step *step)
{
    const nh_step *source = step->operands[0];
    return nh_step_is_clone(step) && !trace->holders[source->storage->index] &&
           nh_layout_is_dense(&source->layout) &&
           nh_step_element_count(step) == nh_step_element_count(source->storage);
}

const nh_step *nh_exact_composite_of(const nh_trace *trace, const nh_step *step)
{
    const nh_step *inner = step->args.formula ? step->body : step;
    while (inner != step && inner->is_inner && is_whole_copy(trace, inner))
        inner = inner->operands[0]->storage;
    bool is_exact = nh_step_is_exact_composite(inner) && inner->index >= step->first_inner;
    for (int k = 0; is_exact && inner != step && k < inner->operand_count; k++) {
        const nh_step *storage = inner->operands[k]->storage;
        is_exact = storage->index < step->first_inner || nh_step_is_literal(storage);
    }
    return is_exact ? inner : NULL;
}

static long double value_in(const nh_tensor *tensor, int64_t index)
{
    return nh_scalar_exact(tensor->dtype, nh_tensor_number(tensor, index).value);
}

static bool are_equal(long double a, long double b)
{
    return a == b || (isnan(a) && isnan(b));
}

/* A comparison that flushes makes every subnormal tie with zero. */
static long double as_compared(const nh_choices *it, nh_dtype dtype, long double value)
{
    return it->contract->flushes && nh_is_subnormal(dtype, (double)value) ? 0 : value;
}

/* Flushing makes ties that a stable sort's reference does not have. */
static bool has_open_ties(const nh_choices *it, const nh_step *step)
{
    return step->args.has_open_ties || (it->may_flush && nh_step_op(step)->form == NH_ORDER);
}

/* The positions that an index may be: from `first` up to `end`, and if `terms` is not NULL, only
 * those whose term ties with that of `chosen`. */
typedef struct {
    int64_t chosen, first, end;
    const nh_tensor *terms;
    int64_t origin, stride;
} positions;

static positions positions_of(const nh_choices *it, int64_t element)
{
    const nh_trace *trace = it->trace;
    const nh_step *step = nh_program_maker(trace->program, element);
    const nh_record *record = nh_trace_record(trace, step);
    const int64_t index = element - step->first_element;
    const int64_t chosen = nh_tensor_number(&record->result, index).value.integer;
    if (!step->hints.is_kept || !(has_open_ties(it, step) || nh_step_is_clone(step)))
        return (positions){chosen, chosen, .end = chosen + 1};
    nh_operands in;
    nh_trace_operands(&in, trace, step);
    const nh_feeds feeds = nh_feeds_of(&in, index);
    if (nh_step_is_clone(step))
        return positions_of(it, nh_trace_feed(trace, &feeds, 0, 0));
    if (nh_step_is_open(step))
        return (positions){chosen, nh_feeds_value(&feeds, 0, 0).integer, .end = chosen + 1};
    const nh_tensor *terms = &record->operands[0].tensor;
    if (nh_step_op(step)->form == NH_PICK)
        return (positions){
            chosen, 0, feeds.term_count, terms, feeds.origins[0], in.walk.terms.strides[0][0]};
    const int axis = step->access.window.axis;
    const int64_t stride = step->layout.strides[axis];
    return (positions){
        chosen, 0, terms->shape.dims[axis], terms, feeds.origins[0] - chosen * stride, stride};
}

static bool may_choose(const nh_choices *it, const positions *among, long double position)
{
    if (!(position >= among->first && position < among->end))
        return false;
    const nh_tensor *terms = among->terms;
    return !terms ||
           are_equal(
               as_compared(it, terms->dtype,
                           value_in(terms, among->origin + (int64_t)position * among->stride)),
               as_compared(it, terms->dtype,
                           value_in(terms, among->origin + among->chosen * among->stride)));
}

static bool may_be(const nh_choices *it, int64_t element, long double value)
{
    const nh_trace *trace = it->trace;
    const nh_step *step = nh_program_maker(trace->program, element);
    const int64_t index = element - step->first_element;
    if (are_equal(value_in(&nh_trace_record(trace, step)->result, index), value))
        return true;
    if (has_open_ties(it, step)) {
        const positions among = positions_of(it, element);
        return may_choose(it, &among, value);
    }
    const bool chooses = step->access.window.has_indices && !step->access.window.is_sorted;
    if (!step->hints.is_kept || !(chooses || nh_step_is_clone(step)))
        return false;
    nh_operands in;
    nh_trace_operands(&in, trace, step);
    const nh_feeds feeds = nh_feeds_of(&in, index);
    if (!chooses)
        return may_be(it, nh_trace_feed(trace, &feeds, 0, 0), value);
    const positions among = positions_of(it, nh_trace_feed(trace, &feeds, 1, 0));
    const int64_t stride = nh_layout_dense(&in.tensors[0].shape).strides[step->access.window.axis];
    for (int64_t position = among.first; position < among.end; position++) {
        const int64_t source = feeds.origins[0] + (position - among.chosen) * stride;
        if (may_choose(it, &among, position) &&
            may_be(it, nh_snapshot_element(nh_trace_record(trace, step)->operands, source), value))
            return true;
    }
    return false;
}

/* The step that orders the composite's own operand, if it leaves ties open. */
static const nh_step *open_order_of(const nh_choices *it)
{
    for (int i = it->composite->first_inner; i < it->composite->index; i++) {
        const nh_step *step = it->trace->program->steps[i];
        if (nh_step_op(step)->form == NH_ORDER && has_open_ties(it, step))
            return step;
    }
    return NULL;
}

typedef struct {
    int64_t first, stride, length;
    int64_t first_term, term_count; /* in the operand, at the same stride */
} line;

static void find_repeats(nh_choices *it, const line *at, nh_keyed *items)
{
    for (int64_t i = 0; i < at->length; i++)
        items[i] = (nh_keyed){
            (uint64_t)nh_tensor_number(it->result, at->first + i * at->stride).value.integer, i};
    nh_sort_by_keys(items, items + at->length, at->length);
    for (int64_t i = 0; i < at->length; i++)
        it->is_repeated[at->first + items[i].position * at->stride] =
            (i > 0 && items[i].key == items[i - 1].key) ||
            (i + 1 < at->length && items[i].key == items[i + 1].key);
}

static void find_places(nh_choices *it, const line *at, const nh_step *order, nh_keyed *items)
{
    const nh_tensor *terms = &nh_trace_record(it->trace, order)->operands[0].tensor;
    for (int64_t i = 0; i < at->length; i++) {
        nh_number value = nh_tensor_number(it->result, at->first + i * at->stride);
        if (it->is_repeated && value.value.integer >= 0 && value.value.integer < at->term_count)
            value = nh_tensor_number(terms, at->first_term + value.value.integer * at->stride);
        const uint64_t key = nh_key_of_number(value);
        items[i] = (nh_keyed){order->args.descending ? ~key : key, i};
    }
    nh_sort_by_keys(items, items + at->length, at->length);
    for (int64_t i = 0; i < at->length; i++)
        it->places[at->first + items[i].position * at->stride] = at->first + i * at->stride;
}

static nh_status study_lines(nh_choices *it, const nh_step *order, nh_arena *arena, nh_error *err)
{
    const nh_step *step = it->composite;
    const nh_attribute *sorted = nh_step_attribute(step, "sorted");
    const int64_t count = nh_step_element_count(step);
    const int axis = order->access.window.axis;
    line at = {.stride = step->layout.strides[axis],
               .length = nh_step_shape(step)->dims[axis],
               .term_count = nh_step_shape(order)->dims[axis]};
    nh_keyed *items = NULL;
    NH_TRY(NH_NEW(items, 2 * at.length, arena, err));
    if (step->args.result == step->result_count - 1) /* the positions come last */
        NH_TRY(NH_NEW(it->is_repeated, count, arena, err));
    if (sorted->is_given && !sorted->numbers->value.integer)
        NH_TRY(NH_NEW(it->places, count, arena, err));
    for (int64_t number = 0; number < count / at.length; number++) {
        at.first = number / at.stride * at.stride * at.length + number % at.stride;
        at.first_term = number / at.stride * at.stride * at.term_count + number % at.stride;
        if (it->is_repeated)
            find_repeats(it, &at, items);
        if (it->places)
            find_places(it, &at, order, items);
    }
    return NH_OK;
}

static bool has_subnormals(const nh_trace *trace, const nh_step *composite)
{
    const nh_tensor *operand = &nh_trace_record(trace, composite)->operands[0].tensor;
    for (int64_t i = 0; nh_is_float(operand->dtype) && i < nh_shape_count(&operand->shape); i++) {
        if (nh_is_subnormal(operand->dtype, nh_tensor_real(operand, i)))
            return true;
    }
    return false;
}

nh_status nh_choices_new(nh_choices **out, const nh_trace *trace, const nh_step *composite,
                         const nh_tensor *result, const nh_contract *contract, nh_arena *arena,
                         nh_error *err)
{
    NH_TRY(NH_NEW(*out, 1, arena, err));
    **out = (nh_choices){trace, composite, result, .contract = contract,
                         .may_flush = contract->flushes && has_subnormals(trace, composite)};
    const nh_step *order =
        result && nh_step_element_count(composite) > 1 ? open_order_of(*out) : NULL;
    return order ? study_lines(*out, order, arena, err) : NH_OK;
}

/* A position that comes twice fails where it is not the reference's. */
void nh_envelope_of_choice(nh_envelope *out, const nh_choices *choices, int64_t index,
                           long double reference)
{
    const nh_step *step = choices->composite;
    nh_envelope_allow(out, reference, reference, NH_BY_ROUNDING);
    if (choices->may_flush && !nh_is_float(step->dtype) && !step->body->hints.is_kept) {
        nh_envelope_allow(out, -1, nh_step_element_count(step->operands[0]), NH_BY_CHOICE);
        out->inconclusive = true;
    }
    if (!choices->result || (choices->is_repeated && choices->is_repeated[index]))
        return;
    const long double got = value_in(choices->result, index);
    if (step->body->hints.is_kept &&
        may_be(choices,
               step->body->first_element + (choices->places ? choices->places[index] : index), got))
        nh_envelope_allow(out, got, got, NH_BY_CHOICE);
    else if (as_compared(choices, step->dtype, got) == as_compared(choices, step->dtype, reference))
        nh_envelope_allow(out, got, got, NH_BY_FLUSH);
}
