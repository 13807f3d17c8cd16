#include "fuzz/programs/resize.h"

#include <limits.h>
#include <stdlib.h>

#include "lib/program/rewrite.h"

enum { MOST_GROWN_LIST = 1024 };

/* Axes that must change together, as disjoint sets. Each step has a node for each of its result's
 * axes and each of its term axes, numbered as in nh_access. */
typedef struct {
    int *parents;
    int64_t *steps; /* by node: how far a slice steps over this axis, or 0 */
    int changed;    /* the set to resize */
    int64_t growth;
    bool keep_end;
} resizing;

static int node_of(const nh_step *step, int axis)
{
    return step->index * NH_NO_AXIS + axis;
}

static int set_of(const resizing *sets, int node)
{
    while (sets->parents[node] != node)
        node = sets->parents[node] = sets->parents[sets->parents[node]];
    return node;
}

static void join(const resizing *sets, int a, int b)
{
    sets->parents[set_of(sets, a)] = set_of(sets, b);
}

/* A write's view follows its base, so its steps say nothing of how far the base must grow. */
static void join_slices(const resizing *sets, const nh_step *view, bool is_written)
{
    int source = 0;
    int shown = 0;
    for (int i = 0; i < view->args.subscript_count; i++) {
        const nh_subscript *subscript = &view->args.subscripts[i];
        if (subscript->kind == NH_ELLIPSIS) {
            for (int axis = 0; view->args.subscript_count == 1 && axis < view->layout.shape.rank;
                 axis++)
                join(sets, node_of(view->operands[0], axis), node_of(view, axis));
            return;
        }
        if (subscript->kind == NH_SLICE) {
            join(sets, node_of(view->operands[0], source), node_of(view, shown));
            if (!is_written && subscript->step > -INT_MAX && subscript->step < INT_MAX)
                sets->steps[node_of(view->operands[0], source)] = llabs(subscript->step);
        }
        source += subscript->kind != NH_NEW_AXIS;
        shown += subscript->kind != NH_POSITION;
    }
}

/* The axis of the step, or of its terms, that an operand's axis goes with; or NH_NO_AXIS. */
static int partner_axis(const nh_step *step, int k, int axis)
{
    const nh_shape *shape = nh_step_shape(step);
    const int rank = nh_step_shape(step->operands[k])->rank;
    if (nh_step_is_expansion(step))
        return shape->rank - rank + axis;
    for (int shown = 0; step->op == NH_OP_PERMUTE && shown < rank; shown++) {
        if ((step->args.shape.dims[shown] + rank) % rank == axis)
            return shown;
    }
    if (!nh_op_computes(nh_step_op(step)))
        return NH_NO_AXIS;
    return step->access.running_stride || k < step->access.window.sources
               ? axis
               : step->access.follows[k][axis];
}

/* A source that fills the whole storage grows as fast as that does. */
static void join_write(const resizing *sets, const nh_step *write)
{
    const nh_step *storage = write->target->storage;
    const nh_step *source = write->operands[0];
    const bool fills = nh_shape_equal(nh_step_shape(source), nh_step_shape(storage));
    for (int axis = 0; axis < nh_step_shape(write)->rank; axis++) {
        join(sets, node_of(write->target, axis), node_of(write, axis));
        if (fills && axis < nh_step_shape(source)->rank)
            sets->steps[node_of(source, axis)] = sets->steps[node_of(storage, axis)];
    }
}

static void join_operands(const resizing *sets, const nh_step *step)
{
    if (step->target)
        join_write(sets, step);
    for (int k = 0; k < step->operand_count; k++) {
        const nh_shape *shape = nh_step_shape(step->operands[k]);
        for (int axis = 0; axis < shape->rank; axis++) {
            const int partner = partner_axis(step, k, axis);
            if (partner == NH_NO_AXIS)
                continue;
            const int64_t length = partner < NH_TERM_AXIS
                                       ? nh_step_shape(step)->dims[partner]
                                       : step->access.terms.dims[partner - NH_TERM_AXIS];
            if (length == shape->dims[axis])
                join(sets, node_of(step->operands[k], axis), node_of(step, partner));
        }
    }
}

/* A composite has no access of its own: its axes meet in its inner steps. */
static void join_axes(const resizing *sets, const nh_program *program, bool *is_written)
{
    for (int i = program->count - 1; i >= 0; i--) {
        const nh_step *step = program->steps[i];
        if (step->target)
            is_written[step->target->index] = true;
        for (int axis = 0; step->body && axis < nh_step_shape(step)->rank; axis++)
            join(sets, node_of(step->body, axis), node_of(step, axis));
        if (nh_step_is_subscript(step))
            join_slices(sets, step, is_written[i]);
        else if (!step->body)
            join_operands(sets, step);
    }
}

static nh_status relist(nh_step *draft, const nh_step *original, const resizing *change,
                        nh_arena *arena, nh_error *err)
{
    const nh_shape *before = nh_step_shape(original);
    const nh_shape *after = &draft->args.shape;
    nh_number *numbers = NULL;
    NH_TRY(nh_shape_check(after, err));
    if (nh_shape_count(after) > MOST_GROWN_LIST && nh_shape_count(after) > nh_shape_count(before))
        return nh_fail(err, NH_TOO_LARGE, "the list would grow too long");
    NH_TRY(NH_NEW(numbers, nh_shape_count(after), arena, err));
    for (int64_t i = 0; i < nh_shape_count(after); i++) {
        const nh_shape at = nh_shape_coordinates(after, i);
        int64_t source = 0;
        for (int axis = 0; axis < at.rank && nh_shape_count(before) > 0; axis++) {
            const int64_t cut = before->dims[axis] - after->dims[axis];
            const int64_t skipped = change->keep_end && cut > 0 ? cut : 0;
            source = source * before->dims[axis] + (at.dims[axis] + skipped) % before->dims[axis];
        }
        numbers[i] = nh_shape_count(before) ? original->args.numbers[source] : nh_integer_number(1);
    }
    draft->args.numbers = numbers;
    return NH_OK;
}

static nh_status fit_elements(nh_step *draft, const nh_step *original, const resizing *change,
                              nh_arena *arena, nh_error *err)
{
    if (nh_shape_equal(&draft->args.shape, &original->args.shape))
        return NH_OK;
    if (original->args.data)
        return nh_fail(err, NH_BAD_SHAPE, "a loaded tensor keeps its shape");
    return nh_step_is_listed(original) ? relist(draft, original, change, arena, err) : NH_OK;
}

static nh_status resize_step(nh_step *draft, const nh_step *original, nh_program *program,
                             void *context, nh_error *err)
{
    const resizing *change = context;
    if (nh_step_op(original)->form != NH_INPUT && !nh_step_is_expansion(original))
        return NH_OK;
    for (int axis = 0; axis < draft->args.shape.rank; axis++) {
        const int node = node_of(original, axis);
        if (set_of(change, node) == change->changed)
            draft->args.shape.dims[axis] =
                nh_step_shape(original)->dims[axis] +
                change->growth * (change->steps[node] ? change->steps[node] : 1);
    }
    return fit_elements(draft, original, change, program->arena, err);
}

static int first_resized(const resizing *change, const nh_program *program)
{
    for (int i = 0; i < program->count; i++) {
        for (int axis = 0; axis < nh_step_shape(program->steps[i])->rank; axis++) {
            if (set_of(change, node_of(program->steps[i], axis)) == change->changed)
                return i;
        }
    }
    return program->count;
}

nh_status nh_program_resize(nh_program *out, const nh_program *program, const nh_step *step,
                            int axis, int64_t size, bool keep_end, nh_arena *arena, nh_error *err)
{
    const int nodes = program->count * NH_NO_AXIS;
    bool *is_written = NULL;
    resizing change = {.growth = size - nh_step_shape(step)->dims[axis], .keep_end = keep_end};
    NH_TRY(NH_NEW(change.parents, nodes, arena, err));
    NH_TRY(NH_NEW(change.steps, nodes, arena, err));
    NH_TRY(NH_NEW(is_written, program->count, arena, err));
    for (int node = 0; node < nodes; node++)
        change.parents[node] = node;
    join_axes(&change, program, is_written);
    change.changed = set_of(&change, node_of(step, axis));
    return nh_program_rewrite_from(out, program, first_resized(&change, program), resize_step,
                                   &change, arena, err);
}

static nh_status halve_step(nh_step *draft, const nh_step *original, nh_program *program,
                            void *context, nh_error *err)
{
    const int64_t *sizes = context;
    if (nh_step_op(original)->form != NH_INPUT)
        return NH_OK;
    for (int axis = 0; axis < draft->args.shape.rank; axis++) {
        int64_t *size = &draft->args.shape.dims[axis];
        *size = *size == sizes[0] || *size == sizes[1] ? (*size + 1) / 2 : *size;
    }
    return fit_elements(draft, original, &(resizing){0}, program->arena, err);
}

nh_status nh_program_halve(nh_program *out, const nh_program *program, int64_t first,
                           int64_t second, nh_arena *arena, nh_error *err)
{
    return nh_program_rewrite(out, program, halve_step, (int64_t[]){first, second}, arena, err);
}
