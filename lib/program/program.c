#include "lib/program/program.h"

#include <assert.h>

#include "lib/program/complex.h"
#include "lib/program/composite.h"
#include "lib/program/rules.h"

/* Beside an element's own bytes: its ideal value and error bound, its events and its state. */
enum { ANALYSIS_BYTES = 24 };

int nh_count_operands(const nh_step *step)
{
    int count = 0;
    while (count < NH_MAX_OPERANDS && step->operands[count])
        count++;
    return count;
}

void nh_step_measure(nh_step *step)
{
    const nh_form form = nh_step_op(step)->form;
    const int64_t count = form == NH_VIEW ? 0 : nh_shape_count(nh_step_shape(step));
    const int64_t terms = step->access.running_stride ? 1 : nh_shape_count(&step->access.terms);
    step->element_count = form == NH_OBSERVE ? 0 : count;
    step->work = step->access.has_segments
                     ? (double)count + (double)nh_shape_count(nh_step_shape(step->operands[0]))
                     : (double)count * (double)(terms ? terms : 1);
}

const nh_step *nh_step_sole_op(const nh_program *program, const nh_step *step)
{
    if (!step->args.formula || step->result_count > 1 || step->body->result_count > 1)
        return NULL;
    const int end = step->body->body ? step->body->first_inner : step->body->index;
    for (int i = step->first_inner; i < end; i++) {
        const nh_step *inner = program->steps[i];
        if (nh_op_computes(nh_step_op(inner)) && !nh_step_is_clone(inner))
            return NULL;
    }
    return step->body;
}

/* A view is copied, with the number of each element, when a step reads it. */
static double step_bytes(const nh_step *step)
{
    const int size = nh_dtypes[step->dtype].size;
    double bytes = (double)nh_step_element_count(step) * (size + ANALYSIS_BYTES);
    for (int k = 0; k < step->operand_count && nh_step_op(step)->form != NH_VIEW; k++) {
        const nh_step *operand = step->operands[k];
        if (!nh_layout_is_dense(&operand->layout))
            bytes += (double)nh_shape_count(nh_step_shape(operand)) *
                     (nh_dtypes[operand->dtype].size + (double)sizeof(int64_t));
    }
    return bytes;
}

static bool counts_toward_limit(const nh_step *step)
{
    return !nh_step_is_literal(step) && nh_step_op(step)->form != NH_OBSERVE && !step->is_inner;
}

/* Refused here, before anything is allocated, so that a huge program fails at once. */
static nh_status check_limits(const nh_program *program, const nh_step *step, nh_error *err)
{
    if (program->counted_steps == NH_MAX_STEPS && counts_toward_limit(step))
        return nh_fail(err, NH_TOO_LARGE, "the program passes the limit of %d steps", NH_MAX_STEPS);
    const double bytes = program->bytes + step->bytes;
    if (bytes > (double)program->arena->cap && !program->is_never_analysed)
        return nh_fail(err, NH_TOO_LARGE,
                       "with this %s the program needs about %s of memory, above the cap of %s%s",
                       nh_type_label(step->dtype, nh_step_shape(step)).text,
                       nh_bytes_label(bytes).text, nh_bytes_label((double)program->arena->cap).text,
                       nh_arena_advice(program->arena));
    return NH_OK;
}

static nh_status derive(nh_step *step, const nh_program *program, nh_error *err)
{
    const nh_op_info *op = nh_step_op(step);
    step->index = program->count;
    step->first_element = program->element_count;
    step->access = (nh_access){0};
    step->is_complex = false;
    if (op->form != NH_COMPOSITE) { /* an edit may have changed the draft's op */
        step->inner_work = 0;
        step->result_count = 1;
        step->body = NULL;
    }
    step->operand_count = nh_count_operands(step);
    assert(op->form == NH_INPUT || step->operands[0]);
    step->storage = step->operands[0] && op->form == NH_VIEW ? step->operands[0]->storage : step;
    NH_TRY(op->dtype_rule(step, err));
    NH_TRY(nh_check_u64(step, err));
    NH_TRY(nh_complex_shape(step, err));
    if (step->body && !step->args.formula)
        step->dtype = nh_composite_result_dtype(step);
    step->has_indices = step->body ? step->has_indices : step->access.window.has_indices;
    NH_TRY(nh_shape_check(nh_step_shape(step), err));
    nh_step_measure(step);
    step->bytes = step_bytes(step);
    return check_limits(program, step, err);
}

/* There is room for a power of two of steps, and at first for all of a usual fuzzed program. */
static nh_status make_room(nh_program *program, nh_error *err)
{
    enum { FIRST_ROOM = 64 };
    if (!program->steps)
        return NH_NEW(program->steps, FIRST_ROOM, program->arena, err);
    return program->count < FIRST_ROOM
               ? NH_OK
               : NH_GROW(program->steps, program->count, program->arena, err);
}

static nh_status enrol(nh_program *program, nh_step *step, nh_error *err)
{
    NH_TRY(make_room(program, err));
    program->steps[program->count++] = step;
    program->counted_steps += counts_toward_limit(step);
    program->element_count += step->element_count;
    program->work += step->work;
    program->bytes += step->bytes;
    return NH_OK;
}

static nh_status append(const nh_step **out, nh_program *program, const nh_step *draft,
                        nh_error *err)
{
    nh_step *step = nh_arena_reserve(program->arena, 1, sizeof *step, err);
    if (!step)
        return NH_NO_MEMORY;
    *step = *draft;
    NH_TRY(derive(step, program, err));
    NH_TRY(enrol(program, step, err));
    *out = step;
    return NH_OK;
}

nh_status nh_program_share(nh_program *out, const nh_program *program, int count, nh_arena *arena,
                           nh_error *err)
{
    *out = (nh_program){.arena = arena};
    for (int i = 0;
         i < count && program->steps[i]->role == NH_ROLE_PROGRAM && !program->steps[i]->is_inner;
         i++)
        NH_TRY(enrol(out, program->steps[i], err));
    return NH_OK;
}

/* A reshape that no strides can express is a view of a copy, as in NumPy. */
static nh_status append_reshape(const nh_step **out, nh_program *program, nh_step draft,
                                nh_error *err)
{
    const nh_layout base =
        draft.is_hidden ? draft.operands[0]->layout : nh_outward_layout(draft.operands[0]);
    nh_shape shape;
    nh_layout view;
    NH_TRY(nh_reshape_resolve(&shape, &base.shape, &draft.args.shape, err));
    if (!nh_view_reshape(&view, &base, &shape)) {
        nh_step copy = draft;
        copy.op = NH_OP_CLONE;
        copy.is_named = copy.is_output = false;
        NH_TRY(append(&draft.operands[0], program, &copy, err));
    }
    return append(out, program, &draft, err);
}

/* A copy of a program asks for a call's results one by one, and the first has brought the rest. */
static nh_step *find_result(const nh_program *program, const nh_step *draft)
{
    const nh_step *last = program->count ? program->steps[program->count - 1] : NULL;
    if (draft->args.result == 0 || !last || last->op != draft->op ||
        last->args.formula != draft->args.formula ||
        last->args.attributes != draft->args.attributes ||
        memcmp(last->operands, draft->operands, sizeof last->operands) != 0)
        return NULL;
    return program->steps[last->index - last->args.result + draft->args.result];
}

static nh_status append_results(nh_program *program, nh_step draft, nh_error *err)
{
    const double work_before = program->work;
    const nh_step *const *bodies = NULL;
    const nh_step *step = NULL;
    NH_TRY(nh_composite_expand(&bodies, &draft, program, err));
    draft.inner_work = program->work - work_before;
    draft.has_indices = false;
    for (int i = draft.first_inner; i < program->count; i++)
        draft.has_indices |= program->steps[i]->has_indices;
    draft.is_named = draft.is_output = false;
    for (draft.args.result = 0; draft.args.result < draft.result_count; draft.args.result++) {
        draft.body = bodies[draft.args.result];
        NH_TRY(append(&step, program, &draft, err));
    }
    return NH_OK;
}

static nh_status append_composite(const nh_step **out, nh_program *program, const nh_step *draft,
                                  nh_error *err)
{
    nh_step *step = find_result(program, draft);
    if (!step) {
        NH_TRY(append_results(program, *draft, err));
        const int count = program->steps[program->count - 1]->result_count;
        if (draft->args.result >= count)
            return nh_fail(err, NH_BAD_VALUE, "the call has only %d results", count);
        step = program->steps[program->count - count + draft->args.result];
    }
    step->name = draft->name;
    step->is_named = draft->is_named;
    step->is_output = draft->is_output;
    *out = step;
    return NH_OK;
}

nh_status nh_program_add(const nh_step **out, nh_program *program, const nh_step *draft,
                         nh_error *err)
{
    nh_step prepared;
    if (nh_involves_complex(draft)) {
        prepared = *draft;
        NH_TRY(nh_locate(nh_complex_prepare(&prepared, program, err), draft->loc, err));
        draft = &prepared;
    }
    if (draft->op == NH_OP_RESHAPE)
        return nh_locate(append_reshape(out, program, *draft, err), draft->loc, err);
    if (nh_step_op(draft)->form == NH_COMPOSITE)
        return nh_locate(append_composite(out, program, draft, err), draft->loc, err);
    return nh_locate(append(out, program, draft, err), draft->loc, err);
}

nh_status nh_program_add_literal(const nh_step **out, nh_program *program, nh_number number,
                                 nh_error *err)
{
    const nh_step draft = {.op = NH_OP_LITERAL, .args = {.dtype = number.dtype, .number = number}};
    return nh_program_add(out, program, &draft, err);
}

/* The last step whose numbers start at or before the element: any before it with the same start
 * made no elements. */
const nh_step *nh_program_maker(const nh_program *program, int64_t element)
{
    int low = 0;
    for (int high = program->count - 1; low < high;) {
        const int middle = (low + high + 1) / 2;
        if (program->steps[middle]->first_element <= element)
            low = middle;
        else
            high = middle - 1;
    }
    return program->steps[low];
}

/* Appends an axis to a loop, or joins it to the last where every operand steps evenly over both:
 * a loop of one axis needs no division. */
static void loop_push(nh_loop *loop, int64_t dim, const int64_t *strides, int operands)
{
    loop->count *= dim;
    if (dim <= 1)
        return;
    bool joins = loop->rank > 0;
    for (int k = 0; joins && k < operands; k++)
        joins = loop->strides[k][loop->rank - 1] == strides[k] * dim;
    if (!joins)
        loop->dims[loop->rank++] = 1;
    loop->dims[loop->rank - 1] *= dim;
    for (int k = 0; k < operands; k++)
        loop->strides[k][loop->rank - 1] = strides[k];
}

void nh_step_walk(nh_walk *out, const nh_step *step, const nh_layout *layouts)
{
    int64_t strides[NH_NO_AXIS + 1][NH_MAX_OPERANDS];
    for (int axis = 0; axis < nh_step_shape(step)->rank; axis++)
        memset(strides[axis], 0, sizeof strides[axis]);
    for (int axis = 0; axis < step->access.terms.rank; axis++)
        memset(strides[NH_TERM_AXIS + axis], 0, sizeof strides[axis]);
    for (int k = 0; k < step->operand_count; k++) {
        for (int axis = 0; axis < layouts[k].shape.rank; axis++) {
            if (layouts[k].shape.dims[axis] > 1)
                strides[step->access.follows[k][axis]][k] = layouts[k].strides[axis];
        }
    }
    *out = (nh_walk){{.count = 1}, {.count = 1}, step->access.running_stride};
    for (int axis = 0; axis < nh_step_shape(step)->rank; axis++)
        loop_push(&out->elements, nh_step_shape(step)->dims[axis], strides[axis],
                  step->operand_count);
    for (int axis = 0; axis < step->access.terms.rank; axis++)
        loop_push(&out->terms, step->access.terms.dims[axis], strides[NH_TERM_AXIS + axis],
                  step->operand_count);
}
