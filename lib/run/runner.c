#include "lib/run/runner.h"

#include <math.h>

#include "lib/evaluate/step.h"
#include "lib/evaluate/tiled.h"
#include "lib/run/ahead.h"
#include "lib/run/rerun.h"
#include "lib/run/stage.h"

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

/* Bits may spell a signalling NaN, for which C lets fmin and pow give another result. */
static void quieten_nans(const nh_tensor *result)
{
    for (int64_t i = 0; nh_is_float(result->dtype) && i < nh_shape_count(&result->shape); i++) {
        const double value = nh_tensor_real(result, i);
        if (isnan(value))
            nh_scalar_store(result->dtype, (void *)result->data, i,
                            (nh_scalar){.real = copysign(NAN, value)});
    }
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
    if (fault == NH_NO_FAULT && !may_refuse)
        NH_TRY(nh_rerun_step(trace, step, runner, err));
    if (nh_step_has(step, NH_REINTERPRETS))
        quieten_nans(&record->result);
    return NH_OK;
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

static nh_status run_step(nh_trace *trace, const nh_step *step, const nh_runner *runner,
                          nh_error *err)
{
    nh_record *record = &trace->records[step->index];
    int64_t undefined = 0;
    NH_TRY(nh_compute_step(&undefined, trace, step, err));
    if (!nh_op_computes(nh_step_op(step)) || step->target ||
        (nh_step_has(step, NH_IS_RECORDED) && !nh_step_is_opaque(step)))
        return NH_OK;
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
