#include "fuzz/programs/feedback.h"

#include <math.h>

enum { OPERAND_DTYPE, LAYOUT, SIZE, VALUE, EVENT, FINDING };

static void note(uint8_t *counters, int aspect, const nh_step *step, uint64_t detail)
{
    const uint64_t feature[] = {(uint64_t)aspect, step->op, step->dtype, detail};
    counters[nh_hash(feature, sizeof feature) % NH_FEATURE_COUNT] = 1;
}

static uint64_t layout_class(const nh_layout *layout)
{
    if (nh_layout_is_dense(layout))
        return layout->shape.rank == 0;
    const int64_t innermost = layout->strides[layout->shape.rank - 1];
    return innermost < 0 ? 2 : innermost == 0 ? 3 : innermost == 1 ? 4 : 5;
}

static uint64_t size_class(int64_t size)
{
    return size < 2 ? (uint64_t)size : 2 + (uint64_t)ilogb((double)size) / 2;
}

static uint64_t value_class(double value)
{
    return value == 1 ? 0 : 1 + (uint64_t)fpclassify(value);
}

/* Scalars count apart from tensors: libraries branch on alpha and beta. */
static void note_step(uint8_t *counters, const nh_step *step)
{
    uint64_t scalars = 0;
    for (int k = 0; k < step->operand_count; k++) {
        const nh_step *operand = step->operands[k];
        const nh_number number = operand->args.number;
        scalars = scalars * 8 + (operand->op == NH_OP_LITERAL
                                     ? 1 + value_class(nh_scalar_real(number.dtype, number.value))
                                     : 0);
        note(counters, LAYOUT, step, (uint64_t)k * 8 + layout_class(&operand->layout));
        if (nh_step_op(step)->traits & NH_CASTS)
            note(counters, OPERAND_DTYPE, step, operand->dtype);
    }
    note(counters, VALUE, step, scalars);
    note(counters, SIZE, step,
         size_class(nh_step_element_count(step)) * 64 +
             size_class(nh_shape_count(&step->access.terms)));
}

void nh_feedback(uint8_t counters[NH_FEATURE_COUNT], const nh_outcome *outcome)
{
    const nh_trace *trace = &outcome->trace;
    for (int i = 0; i < trace->program->count; i++) {
        if (trace->records[i].routine)
            note_step(counters, trace->program->steps[i]);
    }
    for (int i = 0; i < outcome->events.count; i++) {
        const nh_event *event = &outcome->events.list[i];
        if (nh_trace_record(trace, event->step)->routine)
            note(counters, EVENT, event->step, event->cause);
    }
    for (int i = 0; i < outcome->finding_count; i++) {
        const char *id = outcome->findings[i].reason.id;
        note(counters, FINDING, outcome->findings[i].step, nh_hash(id, strlen(id)));
    }
}
