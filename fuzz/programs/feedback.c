#include "fuzz/programs/feedback.h"

#include <math.h>

#include "fuzz/programs/cost.h"

/* Faults hide where two or three conditions meet, so most features join several classes. */
typedef enum {
    OPERAND_DTYPE,
    LAYOUT_AND_SIZE,
    AXIS,
    SCALARS_AND_SIZE,
    VALUES_AND_SIZE,
    VALUES_AND_SCALARS,
    EVENT,
    FINDING,
    NEARNESS,
} aspect;

typedef struct {
    uint8_t *counters;
    uint64_t call; /* a hash of the op, the routine and the dtype */
} notebook;

static void note(const notebook *book, aspect what, uint64_t first, uint64_t second)
{
    nh_random mixer = {book->call + what + (first << 8) + (second << 32)};
    book->counters[nh_random_bits(&mixer) % NH_FEATURE_COUNT] = 1;
}

static notebook open_notebook(uint8_t *counters, const nh_trace *trace, const nh_step *step)
{
    const char *routine = nh_trace_record(trace, step)->routine;
    nh_random mixer = {nh_hash(routine, strlen(routine)) + (uint64_t)step->op * NH_DTYPE_COUNT +
                       step->dtype};
    return (notebook){counters, nh_random_bits(&mixer)};
}

enum { DENSE, OFFSET, STRIDED, REVERSED, STRETCHED, TRANSPOSED, LAYOUT_CLASSES };

static uint64_t layout_class(const nh_layout *layout)
{
    const int last = layout->shape.rank - 1;
    if (nh_layout_is_dense(layout))
        return layout->offset ? OFFSET : DENSE;
    if (last > 0 && layout->strides[last - 1] == 1)
        return TRANSPOSED;
    const int64_t stride = layout->strides[last];
    return stride < 0 ? REVERSED : stride == 0 ? STRETCHED : stride == 1 ? OFFSET : STRIDED;
}

static uint64_t octave(int64_t size)
{
    return size ? 1 + (uint64_t)ilogb((double)size) : 0;
}

/* Whole vectors of eight, one element more, one fewer, or some other tail. */
static uint64_t tail_class(int64_t size)
{
    return size % 8 < 2 ? (uint64_t)size % 8 : 2 + (size % 8 == 7);
}

enum { ZERO, ONE, ORDINARY, TINY, HUGE_VALUE, SUBNORMAL, INFINITE, NOT_A_NUMBER, VALUE_CLASSES };

/* Tiny and huge values are those whose squares leave the range. */
static unsigned value_class(double value, const nh_format *format)
{
    const double size = fabs(value);
    if (!isfinite(value))
        return isnan(value) ? NOT_A_NUMBER : INFINITE;
    if (value == 0 || value == 1)
        return value == 0 ? ZERO : ONE;
    if (size * size > format->max)
        return HUGE_VALUE;
    const int exponent = size > 0x1p-3 ? 0 : ilogb(size);
    return exponent < format->min_exponent       ? SUBNORMAL
           : 2 * exponent < format->min_exponent ? TINY
                                                 : ORDINARY;
}

/* One bit for each class that some element has. */
static unsigned value_classes(const nh_tensor *tensor, nh_dtype taken_as)
{
    const nh_format *format = &nh_dtypes[nh_is_float(taken_as) ? taken_as : NH_F64].format;
    const int64_t count = nh_shape_count(&tensor->shape);
    unsigned classes = 0;
    for (int64_t i = 0; i < count; i++) {
        const nh_scalar element = nh_scalar_load(tensor->dtype, tensor->data, i);
        classes |= 1U << value_class(nh_scalar_real(tensor->dtype, element), format);
    }
    return classes;
}

/* Returns the class of the smallest size, which decides whether a kernel fills a tile. */
static uint64_t note_sizes(const notebook *book, const nh_step *step)
{
    const nh_shape *shapes[] = {nh_step_shape(step), &step->access.terms};
    int64_t smallest = -1;
    for (int part = 0; part < NH_COUNT(shapes); part++) {
        const nh_shape *shape = shapes[part];
        for (int place = 0; place < 2 && place < shape->rank; place++) {
            const int64_t size = shape->dims[shape->rank - 1 - place];
            note(book, AXIS, 2 * (uint64_t)part + (uint64_t)place,
                 4 * octave(size) + tail_class(size));
            smallest = smallest < 0 || size < smallest ? size : smallest;
        }
    }
    return (octave(smallest < 0 ? 1 : smallest) + 1) / 2;
}

/* Scalars count apart from tensors: libraries branch on alpha and beta. */
static void note_operands(const notebook *book, const nh_step *step, const nh_record *record)
{
    const uint64_t size = note_sizes(book, step);
    unsigned classes[NH_MAX_OPERANDS];
    uint64_t scalars = 0;
    for (int k = 0; k < step->operand_count; k++) {
        classes[k] = value_classes(&record->operands[k].tensor, step->converted[k]);
        if (step->operands[k]->op == NH_OP_LITERAL)
            scalars = scalars * 4 + (classes[k] == 1U << ZERO  ? 1
                                     : classes[k] == 1U << ONE ? 2
                                                               : 3);
    }
    note(book, SCALARS_AND_SIZE, scalars, size);
    for (int k = 0; k < step->operand_count; k++) {
        const nh_step *operand = step->operands[k];
        const uint64_t place = (uint64_t)k;
        note(book, OPERAND_DTYPE, place,
             nh_step_op(step)->traits & NH_CASTS ? operand->dtype : operand->dtype == step->dtype);
        if (nh_step_shape(operand)->rank > 0)
            note(book, LAYOUT_AND_SIZE, place * LAYOUT_CLASSES + layout_class(&operand->layout),
                 size);
        for (uint64_t kind = TINY; kind < VALUE_CLASSES; kind++) {
            if (classes[k] >> kind & 1) {
                note(book, VALUES_AND_SIZE, place * VALUE_CLASSES + kind, size);
                note(book, VALUES_AND_SCALARS, place * VALUE_CLASSES + kind, scalars);
            }
        }
    }
}

/* Each eighth of the way to the edge is a feature, so a result that comes nearer is kept. */
static void note_nearness(const notebook *book, double nearness)
{
    note(book, NEARNESS, (uint64_t)(8 * fmin(nearness, 1)), 0);
}

/* So that a long program is not taken for a large one. */
static double cost_per_op(const nh_program *program)
{
    return nh_program_cost(program) / nh_count_ops(program);
}

nh_depth nh_feedback_depth(const nh_program *program)
{
    return cost_per_op(program) > NH_MOST_STUDIED_COST ? NH_FOR_VERDICTS : NH_FOR_EVENTS;
}

void nh_feedback(uint8_t counters[NH_FEATURE_COUNT], const nh_outcome *outcome,
                 const nh_scope *scope)
{
    const nh_trace *trace = &outcome->trace;
    if (scope->is_blind || cost_per_op(trace->program) > NH_MOST_KEPT_COST)
        return;
    for (int i = 0; i < trace->program->count; i++) {
        if (!trace->records[i].routine)
            continue;
        const notebook book = open_notebook(counters, trace, trace->program->steps[i]);
        note_operands(&book, trace->program->steps[i], &trace->records[i]);
        note_nearness(&book, outcome->nearness[i]);
    }
    for (int i = 0; i < outcome->events.count; i++) {
        const nh_event *event = &outcome->events.list[i];
        if (!nh_trace_record(trace, event->step)->routine)
            continue;
        const notebook book = open_notebook(counters, trace, event->step);
        note(&book, EVENT, event->cause, 0);
    }
    for (int i = 0; i < outcome->finding_count; i++) {
        const char *id = outcome->findings[i].reason.id;
        const notebook book = open_notebook(counters, trace, outcome->findings[i].step);
        note(&book, FINDING, nh_hash(id, strlen(id)), 0);
    }
}
