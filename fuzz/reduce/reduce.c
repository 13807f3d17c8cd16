#include "fuzz/reduce/reduce.h"

#include <math.h>

#include "fuzz/programs/resize.h"
#include "lib/base/clock.h"
#include "lib/case/case.h"
#include "lib/program/rewrite.h"
#include "lib/run/runner.h"

typedef struct {
    const nh_property *property;
    nh_arena *arena;
    nh_program best;
    nh_error refusal; /* a candidate that cannot be built is simply not taken */
} reducer;

static bool has_time(const reducer *self)
{
    return nh_now() < self->property->deadline;
}

/* Takes a candidate, built since `mark`, if the property holds for it, and otherwise frees it. */
static bool take(reducer *self, nh_status built, const nh_program *candidate, nh_arena_mark mark)
{
    const nh_arena_mark before_text = nh_arena_here(self->arena);
    const char *text = NULL;
    const bool holds =
        built == NH_OK && has_time(self) &&
        nh_program_text(&text, candidate, NH_HEXADECIMAL, self->arena, &self->refusal) == NH_OK &&
        self->property->holds(text, self->property->context);
    nh_arena_rewind(self->arena, holds ? before_text : mark);
    if (holds)
        self->best = *candidate;
    return holds;
}

/* An input with the value that `step` has at the end of the trace, or with `keep_views` its
 * storage's value under the same views, since a fault may depend on strides. */
static nh_status add_as_input(const nh_step **out, nh_program *program, const nh_trace *trace,
                              const nh_step *step, bool keep_views, nh_error *err)
{
    nh_step draft = *step;
    nh_snapshot value;
    if (keep_views && step != step->storage) {
        NH_TRY(add_as_input(&draft.operands[0], program, trace, step->operands[0], true, err));
    } else if (step->op != NH_OP_LITERAL) {
        NH_TRY(nh_trace_read(&value, trace, step, err));
        NH_TRY(nh_draft_values(&draft, &value.tensor, program->arena, err));
    }
    return nh_program_add(out, program, &draft, err);
}

static nh_status build_alone(nh_program *out, const nh_trace *trace, unsigned kept_views,
                             nh_error *err)
{
    const nh_step *last = trace->program->steps[trace->program->count - 1];
    nh_step draft = *last;
    *out = (nh_program){.arena = trace->arena};
    for (int k = 0; k < last->operand_count; k++)
        NH_TRY(add_as_input(&draft.operands[k], out, trace, last->operands[k],
                            kept_views & (1U << k), err));
    return nh_program_add(&last, out, &draft, err);
}

/* Each step is judged on its own operands, so the last step nearly always fails alone. */
static void isolate_last_step(reducer *self)
{
    const nh_program whole = self->best;
    const nh_step *last = whole.steps[whole.count - 1];
    nh_trace trace;
    if (last->target ||
        nh_run(&trace, &whole, &(nh_runner){0}, self->arena, &self->refusal) != NH_OK)
        return;
    unsigned views = 0;
    for (int k = 0; k < last->operand_count; k++)
        views |= (unsigned)(last->operands[k] != last->operands[k]->storage) << k;
    for (unsigned kept = 0; kept <= views; kept++) {
        const nh_arena_mark mark = nh_arena_here(self->arena);
        nh_program candidate;
        if (!(kept & ~views) &&
            take(self, build_alone(&candidate, &trace, kept, &self->refusal), &candidate, mark))
            return;
    }
}

static bool try_size(reducer *self, int step, int axis, int64_t size, bool keep_end)
{
    const nh_arena_mark mark = nh_arena_here(self->arena);
    const int64_t elements = self->best.element_count;
    nh_program candidate;
    nh_status built = nh_program_resize(&candidate, &self->best, self->best.steps[step], axis, size,
                                        keep_end, self->arena, &self->refusal);
    if (built == NH_OK &&
        (candidate.count != self->best.count || candidate.element_count > elements ||
         nh_step_shape(candidate.steps[step])->dims[axis] != size))
        built = NH_BAD_SHAPE;
    return take(self, built, &candidate, mark);
}

/* Cuts from either end, by as much as works. */
static bool shrink_axis(reducer *self, int step, int axis)
{
    bool has_shrunk = false;
    for (int64_t cut = nh_step_shape(self->best.steps[step])->dims[axis] - 1;
         cut > 0 && has_time(self);) {
        const int64_t size = nh_step_shape(self->best.steps[step])->dims[axis] - cut;
        if (size > 0 &&
            (try_size(self, step, axis, size, false) || try_size(self, step, axis, size, true)))
            has_shrunk = true;
        else
            cut /= 2;
    }
    return has_shrunk;
}

typedef struct {
    int step;
    int64_t first, end;
    int plainness; /* an index into plain_values */
    bool has_changed;
} simplification;

static const double plain_values[] = {0, 1, -1, 2};

static int plainness_of(nh_number number)
{
    const double value = nh_scalar_real(number.dtype, number.value);
    int rank = 0;
    while (rank < NH_COUNT(plain_values) &&
           (value != plain_values[rank] || (value == 0 && signbit(value))))
        rank++;
    return rank;
}

static nh_number simplify_number(simplification *change, nh_number number)
{
    if (plainness_of(number) <= change->plainness)
        return number;
    const nh_flagged plain =
        nh_convert(number.dtype, nh_real_number(plain_values[change->plainness]));
    const nh_number result = {number.dtype, plain.value};
    if (plainness_of(result) != change->plainness)
        return number;
    change->has_changed = true;
    return result;
}

static nh_status simplify(nh_step *draft, const nh_step *original, nh_program *program,
                          void *context, nh_error *err)
{
    simplification *change = context;
    if (original->index != change->step)
        return NH_OK;
    if (original->op == NH_OP_LITERAL) {
        draft->args.number = simplify_number(change, original->args.number);
    } else {
        nh_number *numbers = NULL;
        NH_TRY(NH_NEW(numbers, nh_step_element_count(original), program->arena, err));
        for (int64_t i = 0; i < nh_step_element_count(original); i++) {
            const nh_number number = original->args.numbers[i];
            numbers[i] =
                i >= change->first && i < change->end ? simplify_number(change, number) : number;
        }
        draft->args.numbers = numbers;
    }
    return change->has_changed ? NH_OK : NH_BAD_VALUE;
}

/* Makes a block of elements plain, or failing that each half of it. */
static bool simplify_block(reducer *self, int step, int64_t first, int64_t end)
{
    bool has_changed = false;
    for (int plainness = 0; plainness < (end - first > 1 ? 2 : NH_COUNT(plain_values));
         plainness++) {
        const nh_arena_mark mark = nh_arena_here(self->arena);
        simplification change = {step, first, end, plainness, false};
        nh_program candidate;
        has_changed |= take(self,
                            nh_program_rewrite(&candidate, &self->best, simplify, &change,
                                               self->arena, &self->refusal),
                            &candidate, mark);
        if (!change.has_changed)
            return has_changed;
    }
    if (end - first < 2 || !has_time(self))
        return has_changed;
    const int64_t middle = first + (end - first) / 2;
    has_changed |= simplify_block(self, step, first, middle);
    return simplify_block(self, step, middle, end) || has_changed;
}

static bool shrink_shapes(reducer *self)
{
    bool has_shrunk = false;
    for (int i = self->best.count - 1; i >= 0; i--) {
        for (int axis = 0; axis < nh_step_shape(self->best.steps[i])->rank; axis++)
            has_shrunk |= shrink_axis(self, i, axis);
    }
    return has_shrunk;
}

static bool simplify_values(reducer *self)
{
    bool has_changed = false;
    for (int i = 0; i < self->best.count; i++) {
        const nh_step *step = self->best.steps[i];
        if (step->op == NH_OP_TENSOR || step->op == NH_OP_LITERAL)
            has_changed |= simplify_block(self, i, 0, nh_step_element_count(step));
    }
    return has_changed;
}

nh_status nh_reduce(const char **out, const nh_program *program, const nh_step *culprit,
                    const nh_property *property, nh_arena *arena, nh_error *err)
{
    reducer self = {.property = property, .arena = arena};
    NH_TRY(nh_program_rewrite(&self.best, program, NULL, NULL, arena, err));
    const nh_arena_mark mark = nh_arena_here(arena);
    nh_program slice;
    if (take(&self, nh_program_slice(&slice, program, culprit, arena, &self.refusal), &slice, mark))
        isolate_last_step(&self);
    shrink_shapes(&self);
    while (simplify_values(&self) && shrink_shapes(&self)) {
    }
    return nh_program_text(out, &self.best, NH_DECIMAL, arena, err);
}
