/* Fewer steps: dropped with all that follows from them, cut off from what led to them, or bypassed.
 */
#include "fuzz/reduce/passes.h"
#include "lib/program/rewrite.h"
#include "lib/run/runner.h"

typedef struct {
    int first, end; /* the steps to drop */

    /* A step to replace: by an input with `values`, or else by its operand of that number. */
    const nh_step *replaced;
    const nh_tensor *values;
    int operand;
} surgery;

/* What is known of a step while a candidate is planned. */
typedef struct {
    bool is_read, is_storage_read; /* by the steps after it */
    bool is_end;                   /* nothing uses what it makes */
    bool is_dropped, is_kept;
} marks;

static bool feeds(const surgery *plan, const nh_step *step, int k)
{
    return step != plan->replaced || (!plan->values && k == plan->operand);
}

/* From the last step back, so that a write knows whether anything reads its storage afterwards. */
static void mark_ends(marks *all, const nh_program *program)
{
    for (int i = program->count - 1; i >= 0; i--) {
        const nh_step *step = program->steps[i];
        if (step->is_inner)
            continue;
        all[i].is_end =
            step->target ? !all[step->target->storage->index].is_storage_read : !all[i].is_read;
        if (step->target)
            all[step->target->index].is_read = true;
        for (int k = 0; k < step->operand_count; k++) {
            all[step->operands[k]->index].is_read = true;
            all[step->operands[k]->storage->index].is_storage_read |=
                nh_op_computes(nh_step_op(step));
        }
    }
}

/* An input or a view that is in use goes with its last user. */
static bool stands_alone(const marks *all, const nh_step *step)
{
    return !step->is_inner && (all[step->index].is_end || nh_op_computes(nh_step_op(step)));
}

static bool mark_dropped(marks *all, const nh_program *program, const surgery *plan)
{
    bool drops = false;
    for (int i = 0; i < program->count; i++) {
        const nh_step *step = program->steps[i];
        bool is_dropped = i >= plan->first && i < plan->end && stands_alone(all, step);
        for (int k = 0; k < step->operand_count; k++)
            is_dropped |= all[step->operands[k]->index].is_dropped;
        if (step->target)
            is_dropped |= all[step->target->index].is_dropped ||
                          (plan->values && step->target->storage == plan->replaced);
        all[i].is_dropped = is_dropped;
        all[i].is_storage_read = false;
        drops |= is_dropped;
    }
    return drops;
}

/* A replacement also takes away whatever served only the step that it replaces. */
static void mark_kept(marks *all, const nh_program *program, const surgery *plan)
{
    for (int i = program->count - 1; i >= 0; i--) {
        const nh_step *step = program->steps[i];
        if (step->is_inner || all[i].is_dropped)
            continue;
        if (step->target)
            all[i].is_kept = all[i].is_end || all[step->target->storage->index].is_storage_read;
        else
            all[i].is_kept |= plan->replaced ? all[i].is_end : stands_alone(all, step);
        if (all[i].is_kept && step->target)
            all[step->target->index].is_kept = true;
        for (int k = 0; all[i].is_kept && k < step->operand_count; k++) {
            const nh_step *operand = step->operands[k];
            all[operand->index].is_kept |= feeds(plan, step, k);
            all[operand->storage->index].is_storage_read |=
                feeds(plan, step, k) && operand != plan->replaced;
        }
    }
}

static nh_status copy_step(const nh_step **copies, nh_program *out, const nh_step *step,
                           const surgery *plan, nh_error *err)
{
    nh_step draft = *step;
    if (step == plan->replaced && !plan->values) {
        copies[step->index] = copies[step->operands[plan->operand]->index];
        return NH_OK;
    }
    for (int k = 0; k < step->operand_count; k++)
        draft.operands[k] = copies[step->operands[k]->index];
    draft.target = step->target ? copies[step->target->index] : NULL;
    draft.args.compound = step->args.compound && step->operands[0] != plan->replaced &&
                          draft.operands[0]->operands[0] == draft.target;
    if (step == plan->replaced)
        NH_TRY(nh_draft_values(&draft, plan->values, out->arena, err));
    return nh_program_add(&copies[step->index], out, &draft, err);
}

static int count_outer(const nh_program *program)
{
    int count = 0;
    for (int i = 0; i < program->count; i++)
        count += !program->steps[i]->is_inner;
    return count;
}

/* One of a formula's results brings the others back, and then nothing may have been taken away. */
static nh_status build(nh_program *out, const nh_program *program, const surgery *plan,
                       nh_arena *arena, nh_error *err)
{
    marks *all = NULL;
    const nh_step **copies = NULL;
    NH_TRY(NH_NEW(all, program->count, arena, err));
    NH_TRY(NH_NEW(copies, program->count, arena, err));
    mark_ends(all, program);
    if (!mark_dropped(all, program, plan) && !plan->replaced)
        return NH_BAD_VALUE;
    mark_kept(all, program, plan);
    *out = (nh_program){.arena = arena};
    int added = 0;
    for (int i = 0; i < program->count; i++) {
        const nh_step *step = program->steps[i];
        if (all[i].is_kept)
            NH_TRY(copy_step(copies, out, step, plan, err));
        added += all[i].is_kept && (step != plan->replaced || plan->values);
    }
    const int count = count_outer(out);
    return count > added && count >= count_outer(program) ? NH_BAD_VALUE : NH_OK;
}

static bool try_surgery(nh_reducer *self, const surgery *plan)
{
    nh_program candidate;
    return nh_reducer_offer(
        self, build(&candidate, &self->best, plan, &self->scratch, &self->refusal), &candidate);
}

static int count_computed(const nh_program *program)
{
    int count = 0;
    for (int i = 0; i < program->count; i++)
        count += !program->steps[i]->is_inner && nh_op_computes(nh_step_op(program->steps[i]));
    return count;
}

/* Halves of the program, then quarters, down to single steps. */
bool nh_drop_steps(nh_reducer *self)
{
    bool has_dropped = false;
    for (int length = self->best.count / 2; length > 0; length /= 2) {
        for (int end = self->best.count; end > 0 && nh_reducer_goes_on(self); end -= length)
            has_dropped |= try_surgery(self, &(surgery){.first = end - length, .end = end});
    }
    return has_dropped;
}

void nh_drop_writes(nh_reducer *self)
{
    for (int from_end = 1; from_end <= self->best.count && nh_reducer_goes_on(self);) {
        const nh_step *step = self->best.steps[self->best.count - from_end];
        if (!step->target ||
            !try_surgery(self, &(surgery){.first = step->index, .end = step->index + 1}))
            from_end++;
    }
}

static bool is_worth_cutting(const nh_trace *trace, const nh_step *step)
{
    const bool is_written = trace->holders && trace->holders[step->index];
    return !step->is_inner && !step->target && (nh_step_op(step)->form != NH_INPUT || is_written);
}

/* The last step is never cut, and is often the costly one, so the reference stops short of it. */
static bool cut_one(nh_reducer *self, int *from_end, nh_arena *arena)
{
    const nh_step *last = self->best.steps[self->best.count - 1];
    nh_program before_last = self->best;
    nh_trace trace;
    before_last.count = last->body ? last->first_inner : last->index;
    if (nh_run(&trace, &before_last, &(nh_runner){0}, arena, &self->refusal) != NH_OK)
        return false;
    for (; *from_end < self->best.count && nh_reducer_goes_on(self); ++*from_end) {
        const nh_step *step = self->best.steps[self->best.count - 1 - *from_end];
        nh_snapshot value;
        if (step->index < before_last.count && is_worth_cutting(&trace, step) &&
            nh_trace_read(&value, &trace, step, &self->refusal) == NH_OK &&
            try_surgery(self, &(surgery){.replaced = step, .values = &value.tensor}))
            return true;
    }
    return false;
}

/* Each step is judged on its own operands, so their values nearly always do as well as they do. A
 * view is replaced only if its strides do not matter. */
bool nh_cut_steps(nh_reducer *self)
{
    nh_arena arena = {.cap = self->scratch.cap};
    bool has_cut = false;
    for (int from_end = 1;
         self->best.count > 1 && nh_reducer_goes_on(self) && cut_one(self, &from_end, &arena);) {
        nh_arena_clear(&arena);
        has_cut = true;
    }
    nh_arena_clear(&arena);
    return has_cut;
}

static bool bypass(nh_reducer *self, const nh_step *step)
{
    for (int k = 0; !step->is_inner && !step->target && k < step->operand_count; k++) {
        if (!nh_step_is_literal(step->operands[k]) &&
            try_surgery(self, &(surgery){.replaced = step, .operand = k}))
            return true;
    }
    return false;
}

/* For a step that only hands a bad value on, from a cause that must stay. */
bool nh_bypass_steps(nh_reducer *self)
{
    bool has_bypassed = false;
    for (int from_end = 1; from_end < self->best.count && count_computed(&self->best) > 1 &&
                           nh_reducer_goes_on(self);) {
        if (bypass(self, self->best.steps[self->best.count - 1 - from_end]))
            has_bypassed = true;
        else
            from_end++;
    }
    return has_bypassed;
}
