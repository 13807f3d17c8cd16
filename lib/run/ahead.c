#include "lib/run/ahead.h"

#include <assert.h>

#include "lib/backends/kernels/bind.h"
#include "lib/run/stage.h"

enum {
    MOST_STEPS_SEARCHED = 256,
    MOST_WORK = 1 << 14, /* of one step; beyond it, a round trip is the smaller cost */
};

struct nh_early {
    const nh_call *call;
    const nh_reply *reply;
};

typedef struct {
    const nh_step *steps[NH_MOST_SHARED_CALLS];
    const char *routines[NH_MOST_SHARED_CALLS];
    int count;
    nh_watch *watch;
} group;

static bool may_share(const nh_step *step)
{
    for (int k = 0; k < step->operand_count; k++) {
        if (nh_layout_extent(&step->operands[k]->layout).count > MOST_WORK)
            return false;
    }
    return nh_call_work(step) <= MOST_WORK && !nh_runs_by_primitives(step);
}

/* Only an integer can become undefined, and a step that gives nothing else is never offered. */
static bool is_ready(const nh_trace *trace, const nh_step *step)
{
    for (int k = 0; k < step->operand_count; k++) {
        const nh_step *storage = step->operands[k]->storage;
        if (!nh_trace_record(trace, storage)->has_result)
            return false;
    }
    return nh_step_is_judged(step) && !nh_trace_record(trace, step)->early &&
           nh_dtypes[step->dtype].category != NH_INTEGER && may_share(step);
}

/* The search ends at a write, which may change what any later step reads. */
static nh_status find_companions(group *out, nh_trace *trace, const nh_runner *runner,
                                 nh_error *err)
{
    const nh_program *program = trace->program;
    const int first = out->steps[0]->index + 1;
    for (int i = first; i < program->count && i < first + MOST_STEPS_SEARCHED; i++) {
        const nh_step *step = program->steps[i];
        if (step->target || out->count == NH_MOST_SHARED_CALLS)
            break;
        if (!is_ready(trace, step))
            continue;
        nh_record *record = &trace->records[i];
        NH_TRY(nh_trace_read_operands(trace, step, err));
        record->routine = runner->backend->driver->routine(runner->backend, step);
        if (!record->routine || (runner->spares && runner->spares(runner->context, step, record)))
            continue;
        out->routines[out->count] = record->routine;
        out->steps[out->count++] = step;
    }
    return NH_OK;
}

/* The stage holds one call at a time, so each moves to memory of its own. */
static nh_status stage_apart(nh_call *call, const nh_trace *trace, const nh_step *step,
                             nh_backend *backend, nh_error *err)
{
    char *memory = NULL;
    NH_TRY(nh_stage_call(call, &backend->stage, step, nh_trace_record(trace, step)->operands, err));
    NH_TRY(NH_NEW(memory, (int64_t)call->memory_size, trace->arena, err));
    memcpy(memory, call->memory, call->memory_size);
    for (int k = 0; k < step->operand_count; k++)
        call->operands[k].data = memory + ((char *)call->operands[k].data - call->memory);
    call->result.data = memory + ((char *)call->result.data - call->memory);
    call->memory = memory;
    return NH_OK;
}

/* Adding 2 gives each step a timeout of its own, and leaves the count odd. */
static void watch_member(void *context, int member)
{
    const group *members = context;
    nh_watch_name(members->watch, members->steps[member], members->routines[member]);
    atomic_fetch_add(&members->watch->changes, 2);
}

static nh_status run_group(group *members, nh_trace *trace, nh_backend *backend, nh_error *err)
{
    nh_call *calls = NULL;
    nh_reply *replies = NULL;
    nh_early *early = NULL;
    NH_TRY(NH_NEW(calls, members->count, trace->arena, err));
    NH_TRY(NH_NEW(replies, members->count, trace->arena, err));
    NH_TRY(NH_NEW(early, members->count, trace->arena, err));
    for (int i = 0; i < members->count; i++) {
        NH_TRY(stage_apart(&calls[i], trace, members->steps[i], backend, err));
        early[i] = (nh_early){&calls[i], &replies[i]};
        trace->records[members->steps[i]->index].early = &early[i];
    }
    watch_member(members, 0);
    atomic_fetch_add(&members->watch->changes, 1);
    backend->driver->run_shared(
        backend, &(nh_shared_calls){calls, replies, members->count, watch_member, members});
    atomic_fetch_add(&members->watch->changes, 1);
    /* In its turn a step gets this same result, so the next ones may read it already. But NaNs
     * that were spelt in bits are made quiet then. */
    for (int i = 1; i < members->count; i++) {
        nh_record *record = &trace->records[members->steps[i]->index];
        record->result = nh_array_tensor(&calls[i].result);
        record->has_result =
            replies[i].status == NH_OK && !nh_step_has(members->steps[i], NH_REINTERPRETS);
    }
    return NH_OK;
}

/* After a fatality each step runs alone, so that none is taken for another. */
nh_status nh_run_ahead(nh_trace *trace, const nh_step *step, const nh_runner *runner, nh_error *err)
{
    const nh_record *record = nh_trace_record(trace, step);
    if (!runner->backend->driver->run_shared || record->early || trace->has_undefined ||
        runner->fatality_count > 0 || !may_share(step))
        return NH_OK;
    nh_watch unwatched = {0};
    group members = {{step}, {record->routine}, 1, runner->watch ? runner->watch : &unwatched};
    NH_TRY(find_companions(&members, trace, runner, err));
    return members.count > 1 ? run_group(&members, trace, runner->backend, err) : NH_OK;
}

nh_status nh_early_replay(const nh_early *early, nh_backend *backend, const nh_call *call,
                          nh_error *err)
{
    assert(call->memory_size == early->call->memory_size);
    memcpy(call->memory, early->call->memory, call->memory_size);
    return nh_reply_deliver(early->reply, backend, err);
}
