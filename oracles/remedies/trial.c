#include "oracles/remedies/trial.h"

#include <math.h>

/* An output of one run. */
typedef struct {
    nh_events *events;
    const nh_step *step;
    nh_snapshot value;
    double threshold;
} output;

static nh_status read_output(output *out, nh_events *events, const nh_step *step, nh_error *err)
{
    *out = (output){events, step, .threshold = nh_events_threshold(events, step)};
    return nh_trace_read(&out->value, events->trace, step, err);
}

static nh_status ideal_at(long double *out, const output *it, int64_t index, nh_error *err)
{
    return nh_ideal_value(out, &it->events->ideal, nh_snapshot_element(&it->value, index),
                          it->threshold / 16, err);
}

static bool is_reached_by_an_event(const output *it)
{
    for (int i = 0; i < it->events->count; i++) {
        const nh_event *event = &it->events->list[i];
        const nh_harm *harm = it->events->harms[event->step->first_element + event->index];
        if (harm && harm->output == it->step && !nh_is_structural(event->cause))
            return true;
    }
    return false;
}

/* A true zero is no harm in itself here, even in a result that is wholly zero: a guard makes 0 of
 * 0 / 0. An event names only one of the outputs that it reaches, so the elements are read too. */
static nh_status is_harmed(bool *out, const output *it, nh_error *err)
{
    *out = is_reached_by_an_event(it);
    for (int64_t i = 0; !*out && i < nh_shape_count(&it->value.tensor.shape); i++) {
        const int64_t element = nh_snapshot_element(&it->value, i);
        long double ideal = 1;
        if (!it->events->harms[element])
            continue;
        if (it->events->kinds[element] == nh_kind_bit(NH_KIND_ZERO))
            NH_TRY(ideal_at(&ideal, it, i, err));
        *out = ideal != 0;
    }
    return NH_OK;
}

/* The two ideal runs are compared, since the first real one is spoilt. An element that both real
 * runs have alike needs no look. */
static nh_status agrees(bool *out, const output *before, const output *after, nh_error *err)
{
    *out = nh_shape_equal(&before->value.tensor.shape, &after->value.tensor.shape);
    for (int64_t i = 0; *out && i < nh_shape_count(&before->value.tensor.shape); i++) {
        const double was = nh_tensor_value(&before->value.tensor, i);
        const double is = nh_tensor_value(&after->value.tensor, i);
        if (was == is || (isnan(was) && isnan(is)) ||
            nh_trace_is_undefined(before->events->trace, nh_snapshot_element(&before->value, i)))
            continue;
        long double meant = 0;
        long double got = 0;
        NH_TRY(ideal_at(&meant, before, i, err));
        NH_TRY(ideal_at(&got, after, i, err));
        *out = !isfinite(meant) || fabsl(got - meant) <= before->threshold * fabsl(meant);
    }
    return NH_OK;
}

/* The best that the whole proposal can be, given this one output. */
static nh_status compare(nh_cure *out, const nh_proposal *proposal, nh_events *rerun,
                         const nh_step *step, bool must_agree, nh_error *err)
{
    output before;
    output after;
    bool was_harmed = false;
    bool is_still_harmed = false;
    bool is_alike = true;
    NH_TRY(read_output(&before, proposal->ailment->events, step, err));
    NH_TRY(read_output(&after, rerun, proposal->copies[step->index], err));
    NH_TRY(is_harmed(&was_harmed, &before, err));
    NH_TRY(is_harmed(&is_still_harmed, &after, err));
    *out = NH_NO_CURE;
    if (is_still_harmed && (!was_harmed || step == proposal->ailment->output))
        return NH_OK;
    if (must_agree)
        NH_TRY(agrees(&is_alike, &before, &after, err));
    if (is_alike)
        *out = is_still_harmed ? NH_CURES_OUTPUT : NH_CURES_ALL;
    return NH_OK;
}

/* After a fault the run goes on with the reference's result, which proves nothing of a backend. */
static bool has_fault(const nh_trace *trace)
{
    for (int i = 0; i < trace->program->count; i++) {
        if (trace->records[i].fault != NH_NO_FAULT)
            return true;
    }
    return false;
}

nh_status nh_proposal_try(nh_cure *out, const nh_proposal *proposal, const nh_runner *runner,
                          bool must_agree, nh_error *err)
{
    const nh_program *original = nh_ailing_program(proposal->ailment);
    nh_trace trace;
    nh_events rerun;
    NH_TRY(nh_run(&trace, &proposal->program, runner, proposal->program.arena, err));
    NH_TRY(nh_events_find(&rerun, &trace, NULL, err));
    *out = has_fault(&trace) ? NH_NO_CURE : NH_CURES_ALL;
    for (int i = 0; *out != NH_NO_CURE && i < original->count; i++) {
        nh_cure cure = NH_CURES_ALL;
        if (original->steps[i]->is_output)
            NH_TRY(compare(&cure, proposal, &rerun, original->steps[i], must_agree, err));
        *out = cure < *out ? cure : *out;
    }
    return NH_OK;
}
