#include "lib/run/runner.h"

#include "lib/evaluate/composite.h"
#include "lib/evaluate/tiled.h"
#include "lib/reference/order.h"
#include "lib/reference/reference.h"
#include "lib/run/ahead.h"
#include "lib/run/rerun.h"
#include "lib/run/stage.h"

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

static nh_status set_fault(nh_record *record, nh_fault fault, const char *detail, nh_arena *arena,
                           nh_error *err)
{
    record->fault = fault;
    record->fault_detail = nh_arena_string(arena, detail, strlen(detail), err);
    return record->fault_detail ? NH_OK : NH_NO_MEMORY;
}

static nh_status set_refusal(nh_record *record, const nh_error *refusal, nh_arena *arena,
                             nh_error *err)
{
    record->routine = NULL;
    record->refusal = nh_arena_string(arena, refusal->message, strlen(refusal->message), err);
    return record->refusal ? NH_OK : NH_NO_MEMORY;
}

nh_status nh_runner_call(const nh_runner *runner, const nh_call *call, const char *routine,
                         bool is_decoy, nh_error *refusal)
{
    nh_watch unwatched = {0};
    nh_watch *watch = runner->watch ? runner->watch : &unwatched;
    nh_watch_name(watch, call->step, routine);
    watch->step = runner->blamed ? runner->blamed->index : watch->step;
    watch->is_decoy = is_decoy;
    atomic_fetch_add(&watch->changes, 1);
    const nh_status status = runner->backend->driver->run(runner->backend, call, refusal);
    atomic_fetch_add(&watch->changes, 1);
    return status;
}

static nh_status call_backend(nh_trace *trace, const nh_step *step, const nh_runner *runner,
                              bool may_refuse, nh_error *err)
{
    nh_record *record = &trace->records[step->index];
    nh_call call;
    NH_TRY(nh_run_ahead(trace, step, runner, err));
    NH_TRY(nh_stage_call(&call, &runner->backend->stage, step, record->operands, err));
    nh_error refusal = {0};
    const nh_status status = record->early
                                 ? nh_early_replay(record->early, runner->backend, &call, &refusal)
                                 : nh_runner_call(runner, &call, record->routine, false, &refusal);
    nh_label detail;
    const nh_fault fault = nh_stage_inspect(&detail, runner->backend, &call);
    if (status == NH_NO_MEMORY) {
        *err = refusal;
        return status;
    }
    NH_TRY(nh_label_keep(&record->arguments, &runner->backend->arguments, trace->arena, err));
    if (fault != NH_NO_FAULT)
        NH_TRY(set_fault(record, fault, detail.text, trace->arena, err));
    else if (status == NH_UNSUPPORTED || (status != NH_OK && may_refuse))
        NH_TRY(set_refusal(record, &refusal, trace->arena, err));
    else if (status != NH_OK)
        NH_TRY(set_fault(record, NH_FAULT_ERROR, refusal.message, trace->arena, err));
    if (status != NH_OK)
        return NH_OK;
    NH_TRY(
        nh_label_keep(&record->own_promotion, &runner->backend->own_promotion, trace->arena, err));
    NH_TRY(nh_stage_result(&record->result, &call, trace->arena, err));
    return fault == NH_NO_FAULT && !may_refuse ? nh_rerun_step(trace, step, runner, err) : NH_OK;
}

static bool has_bad_index(const nh_trace *trace, const nh_step *step)
{
    for (int i = step->body ? step->first_inner : step->index; i <= step->index; i++) {
        const nh_step *part = trace->program->steps[i];
        if (part->access.window.has_indices && (nh_trace_flags_of(trace, part) & NH_UNDEFINED))
            return true;
    }
    return false;
}

/* With undefined elements a backend may refuse the step, and with no others there is nothing that
 * it could get wrong. With a bad index it may read anywhere, or leave a GPU unusable. */
static nh_status offer_to_backend(nh_trace *trace, const nh_step *step, const nh_runner *runner,
                                  int64_t undefined, nh_error *err)
{
    nh_record *record = &trace->records[step->index];
    if ((undefined > 0 && undefined == nh_step_element_count(step)) ||
        (step->has_indices && has_bad_index(trace, step)))
        return NH_OK;
    record->routine = runner->backend->driver->routine(runner->backend, step);
    if (!record->routine)
        return NH_OK;
    for (int i = 0; i < runner->fatality_count; i++) {
        const nh_fatality *fatality = &runner->fatalities[i];
        if (fatality->fault == NH_NO_FAULT)
            continue;
        if (fatality->step == step->index)
            return set_fault(record, fatality->fault, fatality->detail, trace->arena, err);
        if (fatality->step < step->index && trace->program->steps[fatality->step]->op == step->op &&
            trace->records[fatality->step].routine == record->routine)
            record->routine = NULL;
    }
    if (record->routine && !record->early && runner->spares &&
        runner->spares(runner->context, step, record))
        record->routine = NULL;
    return record->routine ? call_backend(trace, step, runner, undefined > 0, err) : NH_OK;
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

static nh_status run_step(nh_trace *trace, const nh_step *step, const nh_runner *runner,
                          nh_error *err)
{
    const nh_form form = nh_step_op(step)->form;
    nh_record *record = &trace->records[step->index];
    if (form == NH_VIEW)
        return NH_OK;
    record->has_result = false; /* it may have the backend's, from ahead of its turn */
    if (reads_operands(trace, step))
        NH_TRY(nh_trace_read_operands(trace, step, err));
    if (form == NH_OBSERVE)
        return NH_OK;

    NH_TRY(form == NH_INPUT ? fill_input(trace, step, err) : compute_reference(trace, step, err));
    record->reference = record->result;
    const int64_t undefined = count_undefined(trace, step);
    trace->has_undefined |= undefined > 0;
    if (step->target)
        return nh_trace_write(trace, step, err);
    if (nh_step_has(step, NH_IS_RECORDED) && !nh_step_is_opaque(step))
        return take_recorded(trace, step, err);
    if (runner->saved && step->index >= trace->program->count - runner->saved_count) {
        record->result = runner->saved[step->args.result].tensor;
        record->routine =
            undefined == 0 || undefined < nh_step_element_count(step) ? NH_SAVED_ROUTINE : NULL;
    } else if (runner->backend && !runner->saved && nh_step_is_judged(step)) {
        NH_TRY(offer_to_backend(trace, step, runner, undefined, err));
    }
    const nh_step *sole = record->routine ? nh_step_sole_op(trace->program, step) : NULL;
    if (sole) {
        trace->records[sole->index].result = record->result;
        trace->records[sole->index].routine = record->routine;
    }
    return NH_OK;
}

/* `is_fused` is NULL, or says by step which ones leave no result. Then an undefined element stops
 * the run with NH_UNSUPPORTED, since it has to be followed through every step. */
static nh_status run_steps(nh_trace *trace, const nh_runner *runner, const bool *is_fused,
                           bool inputs, nh_error *err)
{
    for (int i = 0; i < trace->program->count; i++) {
        const nh_step *step = trace->program->steps[i];
        if ((nh_step_op(step)->form == NH_INPUT) != inputs || (is_fused && is_fused[i]))
            continue;
        NH_TRY(nh_trace_poll(trace, err));
        NH_TRY(nh_locate(run_step(trace, step, runner, err), step->loc, err));
        trace->records[i].has_result = true;
        if (is_fused && trace->has_undefined)
            return NH_UNSUPPORTED;
    }
    return NH_OK;
}

static nh_status start(nh_trace *trace, const nh_program *program, const nh_runner *runner,
                       bool fuses, nh_arena *arena, nh_error *err)
{
    NH_TRY(nh_trace_init(trace, program, arena, err));
    trace->backend = runner->backend;
    trace->keeps_inner_steps = !fuses;
    trace->is_for_verdict = runner->saved != NULL;
    trace->stop = runner->stop;
    return NH_OK;
}

nh_status nh_run_inputs(nh_trace *trace, const nh_program *program, const nh_runner *runner,
                        nh_arena *arena, nh_error *err)
{
    NH_TRY(start(trace, program, runner, true, arena, err));
    return run_steps(trace, runner, NULL, true, err);
}

static nh_status run(nh_trace *trace, const nh_program *program, const nh_runner *runner,
                     const bool *is_fused, nh_arena *arena, nh_error *err)
{
    NH_TRY(start(trace, program, runner, is_fused != NULL, arena, err));
    /* Inputs depend on nothing, and with them all at hand more steps can run ahead. */
    NH_TRY(run_steps(trace, runner, is_fused, true, err));
    return run_steps(trace, runner, is_fused, false, err);
}

nh_status nh_run(nh_trace *trace, const nh_program *program, const nh_runner *runner,
                 nh_arena *arena, nh_error *err)
{
    bool *is_fused = NULL;
    if (runner->fuses)
        NH_TRY(nh_find_fused_steps(&is_fused, program, arena, err));
    const nh_arena_mark mark = nh_arena_here(arena);
    const nh_status status = run(trace, program, runner, is_fused, arena, err);
    if (status != NH_UNSUPPORTED || !is_fused)
        return status;
    nh_arena_rewind(arena, mark);
    return run(trace, program, runner, NULL, arena, err);
}
