#include "lib/evaluate/trace.h"

nh_status nh_trace_init(nh_trace *trace, const nh_program *program, nh_arena *arena, nh_error *err)
{
    *trace = (nh_trace){.program = program, .arena = arena, .keeps_inner_steps = true};
    NH_TRY(NH_NEW(trace->records, program->count, arena, err));
    trace->flags = nh_arena_sparse(arena, program->element_count, sizeof *trace->flags, err);
    if (!trace->flags)
        return NH_NO_MEMORY;
    return NH_NEW(trace->holders, program->count, arena, err);
}

static bool makes(const nh_step *step, int64_t element)
{
    return element >= step->first_element &&
           element < step->first_element + nh_step_element_count(step);
}

static nh_status gather(nh_snapshot *out, const nh_trace *trace, const nh_step *step, nh_error *err)
{
    const int64_t *holders = trace->holders[step->storage->index];
    const int64_t count = nh_shape_count(nh_step_shape(step));
    const nh_dtype dtype = step->dtype;
    void *values = nh_arena_reserve(trace->arena, count, (size_t)nh_dtypes[dtype].size, err);
    int64_t *elements = nh_arena_reserve(trace->arena, count, sizeof *elements, err);
    if (!values || !elements)
        return NH_NO_MEMORY;
    const nh_step *maker = step->storage;
    const void *made = nh_trace_record(trace, maker)->result.data;
    nh_places places = {.layout = &step->layout};
    for (int64_t i = 0; i < count; i++) {
        const int64_t place = nh_places_next(&places);
        elements[i] = holders ? holders[place] : maker->first_element + place;
        if (holders && !makes(maker, elements[i])) {
            maker = nh_program_maker(trace->program, elements[i]);
            made = nh_trace_record(trace, maker)->result.data;
        }
        nh_element_copy(dtype, values, i, made, elements[i] - maker->first_element);
    }
    *out = (nh_snapshot){.tensor = {dtype, *nh_step_shape(step), values}, .elements = elements};
    return NH_OK;
}

/* With no numbers at hand: only a search for events asks for many of them. */
static nh_status copy_view(nh_snapshot *out, const nh_trace *trace, const nh_step *step,
                           nh_error *err)
{
    void *values = nh_arena_reserve(trace->arena, nh_shape_count(nh_step_shape(step)),
                                    (size_t)nh_dtypes[step->dtype].size, err);
    if (!values)
        return NH_NO_MEMORY;
    nh_copy_dense(values, step->dtype, nh_trace_record(trace, step->storage)->result.data,
                  &step->layout);
    *out = (nh_snapshot){{step->dtype, *nh_step_shape(step), values},
                         step->storage->first_element,
                         .layout = &step->layout};
    return NH_OK;
}

nh_status nh_trace_read(nh_snapshot *out, const nh_trace *trace, const nh_step *step, nh_error *err)
{
    if (trace->holders[step->storage->index] || !nh_layout_is_dense(&step->layout))
        return (trace->keeps_inner_steps ? gather : copy_view)(out, trace, step, err);
    const char *stored = nh_trace_record(trace, step->storage)->result.data;
    const int64_t offset = nh_shape_count(nh_step_shape(step)) ? step->layout.offset : 0;
    *out = (nh_snapshot){
        .tensor = {step->dtype, *nh_step_shape(step),
                   stored + offset * nh_dtypes[step->dtype].size},
        .first_element = step->storage->first_element + offset,
    };
    return NH_OK;
}

/* A backend may write in any order, so an element is undefined if the place that it reads is one
 * that another element of the same write changes. */
static void flag_overlaps(nh_trace *trace, const nh_step *assignment, const int64_t *holders)
{
    const nh_step *reader = assignment->args.compound ? assignment->operands[0] : assignment;
    const int k = reader->operand_count - 1;
    const nh_step *source = reader->operands[k];
    if (source->storage != assignment->target->storage)
        return;
    nh_operands in;
    nh_trace_operands(&in, trace, reader);
    for (int64_t i = 0; i < in.walk.elements.count; i++) {
        const int64_t read = nh_loop_offset(&in.walk.elements, k, i);
        const int64_t holder = holders[nh_layout_place(&source->layout, read)];
        if (holder >= assignment->first_element && holder != assignment->first_element + i) {
            trace->flags[assignment->first_element + i] |= NH_OVERLAPPED;
            trace->has_undefined = true;
        }
    }
}

nh_status nh_trace_write(nh_trace *trace, const nh_step *assignment, nh_error *err)
{
    const nh_step *target = assignment->target;
    int64_t **holders = &trace->holders[target->storage->index];
    if (!*holders) {
        const int64_t places = nh_step_element_count(target->storage);
        NH_TRY(NH_NEW(*holders, places, trace->arena, err));
        for (int64_t place = 0; place < places; place++)
            (*holders)[place] = target->storage->first_element + place;
    }
    const int64_t count = nh_step_element_count(assignment);
    nh_places written = {.layout = &target->layout};
    for (int64_t i = 0; i < count; i++)
        (*holders)[nh_places_next(&written)] = assignment->first_element + i;
    flag_overlaps(trace, assignment, *holders);
    return NH_OK;
}

void nh_trace_operands(nh_operands *out, const nh_trace *trace, const nh_step *step)
{
    nh_tensor tensors[NH_MAX_OPERANDS];
    for (int k = 0; k < step->operand_count; k++)
        tensors[k] = nh_trace_record(trace, step)->operands[k].tensor;
    nh_operands_init(out, step, tensors);
    if (nh_step_op(step)->form == NH_ORDER)
        out->order = nh_trace_record(trace, step)->reference.data;
}

nh_status nh_trace_read_operands(nh_trace *trace, const nh_step *step, nh_error *err)
{
    nh_record *record = &trace->records[step->index];
    if (step->operand_count == 0)
        return NH_OK;
    NH_TRY(NH_NEW(record->operands, step->operand_count, trace->arena, err));
    for (int k = 0; k < step->operand_count; k++)
        NH_TRY(nh_trace_read(&record->operands[k], trace, step->operands[k], err));
    return NH_OK;
}
