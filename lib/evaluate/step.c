#include "lib/evaluate/step.h"

#include "lib/evaluate/composite.h"
#include "lib/evaluate/tiled.h"
#include "lib/reference/order.h"
#include "lib/reference/reference.h"

/* Gives the record a result whose values are yet to be written. */
static nh_status reserve_result(void **values, nh_trace *trace, const nh_step *step, nh_error *err)
{
    *values = nh_arena_reserve(trace->arena, nh_step_element_count(step),
                               (size_t)nh_dtypes[step->dtype].size, err);
    trace->records[step->index].result = (nh_tensor){step->dtype, *nh_step_shape(step), *values};
    return *values ? NH_OK : NH_NO_MEMORY;
}

static nh_status fill_input(nh_trace *trace, const nh_step *step, nh_error *err)
{
    nh_record *record = &trace->records[step->index];
    uint16_t *flags = trace->flags + step->first_element;
    if (step->args.data) {
        record->result = (nh_tensor){step->dtype, *nh_step_shape(step), step->args.data};
        return NH_OK;
    }
    void *values = NULL;
    NH_TRY(reserve_result(&values, trace, step, err));
    if (nh_step_op(step)->typed) {
        nh_reference_input(values, flags, step);
        return NH_OK;
    }
    memset(values, 0, nh_tensor_bytes(&record->result));
    for (int64_t i = 0; i < nh_step_element_count(step); i++)
        flags[i] = NH_UNINITIALIZED;
    return NH_OK;
}

static bool reads_undefined(const nh_trace *trace, const nh_feeds *feeds)
{
    for (nh_feed_cursor at = {0}; nh_trace_next_feed(&at, trace, feeds);) {
        if (nh_trace_is_undefined(trace, at.element))
            return true;
    }
    return false;
}

/* What no tile holds is left to the exact code, which needs the step's operands. */
static nh_status compute_primitive(nh_array *values, nh_trace *trace, const nh_step *step,
                                   nh_error *err)
{
    const bool has_operands = nh_trace_record(trace, step)->operands;
    if (nh_step_element_count(step) == 0)
        return NH_OK;
    if (!has_operands || (nh_is_worth_tiles(step) && nh_has_rounded_tiles(step))) {
        const nh_status status = nh_tiled_compute(values, trace, step, err);
        if (status != NH_UNSUPPORTED || !has_operands)
            return status;
    }
    nh_operands in;
    nh_trace_operands(&in, trace, step);
    if (nh_step_op(step)->form == NH_ORDER)
        return nh_reference_order(values->data, &in, trace->arena, err);
    NH_TRY(nh_operands_cache(&in, trace->arena, err));
    nh_reference_compute(values, trace->flags + step->first_element, &in);
    return NH_OK;
}

/* One undefined element leaves an order open, and with it all that is sorted or scattered by it. */
static void follow_undefined(nh_trace *trace, const nh_step *step)
{
    nh_operands in;
    bool has_any = false;
    nh_trace_operands(&in, trace, step);
    for (int64_t i = 0; i < in.walk.elements.count; i++) {
        const nh_feeds feeds = nh_feeds_of(&in, i);
        const bool is_undefined = reads_undefined(trace, &feeds);
        if (is_undefined)
            trace->flags[step->first_element + i] = NH_READ_UNDEFINED;
        has_any |= is_undefined;
    }
    for (int64_t i = 0; has_any && nh_step_op(step)->form == NH_ORDER && i < in.walk.elements.count;
         i++)
        trace->flags[step->first_element + i] = NH_READ_UNDEFINED;
}

static nh_status compute_reference(nh_trace *trace, const nh_step *step, nh_error *err)
{
    nh_record *record = &trace->records[step->index];
    nh_array values = {step->dtype, step->layout, NULL};
    const bool is_its_body = step->body && !nh_step_is_widened(step);
    if (is_its_body)
        record->result = nh_trace_record(trace, step->body)->result;
    else
        NH_TRY(reserve_result(&values.data, trace, step, err));
    if (step->target && !trace->has_undefined && !nh_is_worth_tiles(step) &&
        nh_reference_write(values.data, trace->flags + step->first_element, step,
                           &record->operands[0].tensor))
        return NH_OK;
    const nh_arena_mark mark = nh_arena_here(trace->arena);
    if (!is_its_body)
        NH_TRY((step->body ? nh_composite_compute : compute_primitive)(&values, trace, step, err));
    nh_arena_rewind(trace->arena, mark);
    record->reference = record->result;
    if (trace->has_undefined)
        follow_undefined(trace, step);
    return NH_OK;
}

/* The recorded value stands where a backend's would, beside the reference's. */
static nh_status take_recorded(nh_trace *trace, const nh_step *step, nh_error *err)
{
    void *values = NULL;
    NH_TRY(reserve_result(&values, trace, step, err));
    const nh_scalar value = nh_convert(step->dtype, step->args.number).value;
    for (int64_t i = 0; i < nh_step_element_count(step); i++)
        nh_scalar_store(step->dtype, values, i, value);
    return NH_OK;
}

static bool makes_undefined_floats(const nh_step *step)
{
    return step->has_indices || nh_step_has(step, NH_REINTERPRETS) ||
           nh_dtypes[step->dtype].format.lacks_nan;
}

static int64_t count_undefined(const nh_trace *trace, const nh_step *step)
{
    const int64_t count = nh_step_element_count(step);
    int64_t undefined = 0;
    const bool is_input = nh_step_op(step)->form == NH_INPUT;
    if (step->args.data || (nh_is_float(step->dtype) &&
                            (is_input ? nh_step_op(step)->typed != NULL
                                      : !trace->has_undefined && !makes_undefined_floats(step))))
        return 0;
    for (int64_t i = 0; i < count; i++)
        undefined += nh_trace_is_undefined(trace, step->first_element + i);
    return undefined;
}

/* Tiles read a view where it lies, so a hidden step that they compute needs no copy of one, unless
 * MPFR may go through it. */
static bool reads_operands(const nh_trace *trace, const nh_step *step)
{
    if (trace->keeps_inner_steps)
        return true;
    for (int k = 0; k < step->operand_count; k++) {
        if (!nh_trace_record(trace, step->operands[k]->storage)->has_result)
            return false;
    }
    return !step->is_hidden || step->hints.is_kept || step->dtype == NH_F64 ||
           !nh_is_worth_tiles(step) || !nh_has_rounded_tiles(step);
}

nh_status nh_compute_step(int64_t *undefined, nh_trace *trace, const nh_step *step, nh_error *err)
{
    const nh_form form = nh_step_op(step)->form;
    nh_record *record = &trace->records[step->index];
    *undefined = 0;
    if (form == NH_VIEW)
        return NH_OK;
    record->has_result = false; /* it may have the backend's, from ahead of its turn */
    if (reads_operands(trace, step))
        NH_TRY(nh_trace_read_operands(trace, step, err));
    if (form == NH_OBSERVE)
        return NH_OK;

    NH_TRY(form == NH_INPUT ? fill_input(trace, step, err) : compute_reference(trace, step, err));
    record->reference = record->result;
    *undefined = count_undefined(trace, step);
    trace->has_undefined |= *undefined > 0;
    if (step->target)
        return nh_trace_write(trace, step, err);
    const bool is_recorded = nh_step_has(step, NH_IS_RECORDED) && !nh_step_is_opaque(step);
    return is_recorded ? take_recorded(trace, step, err) : NH_OK;
}

/* Marks the steps behind `step`. A write may reach it through any view, so then all are. */
static void mark_needed(bool *is_needed, const nh_program *program, const nh_step *step)
{
    bool has_writes = false;
    for (int i = 0; i < program->count; i++)
        has_writes |= program->steps[i]->target != NULL;
    is_needed[step->index] = true;
    for (int i = program->count - 1; i >= 0; i--) {
        const nh_step *it = program->steps[i];
        is_needed[i] |= has_writes;
        for (int k = 0; is_needed[i] && k < it->operand_count; k++)
            is_needed[it->operands[k]->index] = true;
        for (int inner = it->first_inner; is_needed[i] && it->body && inner < i; inner++)
            is_needed[inner] = true;
    }
}

nh_status nh_compute_so_far(nh_snapshot *out, const nh_program *program, const nh_step *step,
                            nh_arena *arena, nh_error *err)
{
    nh_trace trace;
    int64_t undefined = 0;
    NH_TRY(nh_trace_init(&trace, program, arena, err));
    trace.keeps_inner_steps = true;
    bool *is_needed = NULL;
    NH_TRY(NH_NEW(is_needed, program->count, arena, err));
    mark_needed(is_needed, program, step);
    for (int i = 0; i < program->count; i++) {
        if (!is_needed[i])
            continue;
        NH_TRY(nh_compute_step(&undefined, &trace, program->steps[i], err));
        trace.records[i].has_result = true;
    }
    NH_TRY(nh_trace_read(out, &trace, step, err));
    for (int64_t i = 0; trace.has_undefined && i < nh_shape_count(nh_step_shape(step)); i++) {
        if (nh_trace_is_undefined(&trace, nh_snapshot_element(out, i)))
            return nh_fail(
                err, NH_BAD_VALUE,
                "this shape depends on values that are not known here; write where(mask, a, b)");
    }
    return NH_OK;
}
