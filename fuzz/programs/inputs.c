/* Generated inputs, and the views that give them strides. */
#include "fuzz/programs/generate.h"

/* A larger input is named by a seed, with a few elements written over, to keep its text short. */
enum { MOST_LISTED = 160 };

static nh_status add_listed(const nh_step **out, nh_program *program, nh_step *draft,
                            nh_random *random, nh_error *err)
{
    const int64_t count = nh_shape_count(&draft->args.shape);
    const nh_style style = nh_draw_style(random);
    nh_number *numbers = NULL;
    NH_TRY(NH_NEW(numbers, count, program->arena, err));
    for (int64_t i = 0; i < count; i++)
        numbers[i] = nh_draw_value(random, draft->args.dtype, style);
    if (count > 0 && nh_random_one_in(random, 3))
        numbers[nh_random_between(random, 0, (int)count - 1)] =
            nh_draw_value(random, draft->args.dtype, NH_STYLE_EDGES);
    draft->op = NH_OP_TENSOR;
    draft->args.numbers = numbers;
    return nh_program_add(out, program, draft, err);
}

/* Often the first or the last along each axis, where kernels have their edge cases. */
static nh_status overwrite_element(nh_program *program, const nh_step *input, nh_random *random,
                                   nh_error *err)
{
    const nh_shape *shape = nh_step_shape(input);
    nh_subscript *position = NULL;
    NH_TRY(NH_NEW(position, shape->rank, program->arena, err));
    for (int axis = 0; axis < shape->rank; axis++) {
        const int64_t places[] = {0, -1, nh_random_between(random, 0, (int)shape->dims[axis] - 1)};
        position[axis] =
            (nh_subscript){.kind = NH_POSITION, .start = NH_RANDOM_PICK(random, places)};
    }
    const nh_step view = {.op = NH_OP_INDEX,
                          .operands = {input},
                          .args = {.subscripts = position, .subscript_count = shape->rank}};
    nh_number value = nh_draw_value(
        random, input->dtype, nh_random_one_in(random, 2) ? NH_STYLE_EDGES : NH_STYLE_ORDINARY);
    value.dtype = nh_is_float(value.dtype) ? NH_F64 : NH_I64;
    nh_step write = {.op = NH_OP_ASSIGN};
    const nh_step *written = NULL;
    NH_TRY(nh_program_add(&write.target, program, &view, err));
    NH_TRY(nh_program_add_literal(&write.operands[0], program, value, err));
    return nh_program_add(&written, program, &write, err);
}

static nh_status add_dense(const nh_step **out, nh_program *program, nh_dtype dtype,
                           const nh_shape *shape, nh_random *random, nh_error *err)
{
    static const nh_op fillers[] = {NH_OP_RANDN, NH_OP_RANDN, NH_OP_RAND, NH_OP_FULL};
    nh_step draft = {.args = {.shape = *shape, .dtype = dtype}};
    NH_TRY(nh_shape_check(shape, err));
    if (nh_shape_count(shape) <= MOST_LISTED)
        return add_listed(out, program, &draft, random, err);
    draft.op = nh_is_float(dtype) ? NH_RANDOM_PICK(random, fillers) : NH_OP_FULL;
    draft.args.seed = (uint64_t)nh_random_between(random, 0, 9999);
    draft.args.number = nh_draw_value(random, dtype, nh_draw_style(random));
    NH_TRY(nh_program_add(out, program, &draft, err));
    for (int writes = nh_random_between(random, 0, 2); writes > 0; writes--)
        NH_TRY(overwrite_element(program, *out, random, err));
    return NH_OK;
}

/* Makes `view` show `shape`, and sets `base` to the shape that it must be taken of. */
static nh_status plan_slices(nh_step *view, nh_shape *base, nh_random *random, nh_arena *arena,
                             nh_error *err)
{
    static const int64_t steps[] = {1, 1, 1, 2, 3, -1, -2};
    nh_subscript *slices = NULL;
    NH_TRY(NH_NEW(slices, base->rank, arena, err));
    for (int axis = 0; axis < base->rank; axis++) {
        const int64_t step = NH_RANDOM_PICK(random, steps);
        const int64_t padding = step == 1 ? nh_random_between(random, 0, 2) : 0;
        slices[axis] = (nh_subscript){
            .kind = NH_SLICE, .has_start = padding > 0, .start = padding, .step = step};
        base->dims[axis] = base->dims[axis] * (step < 0 ? -step : step) + padding;
    }
    *view =
        (nh_step){.op = NH_OP_INDEX, .args = {.subscripts = slices, .subscript_count = base->rank}};
    return NH_OK;
}

static void plan_transpose(nh_step *view, nh_shape *base)
{
    const int last = base->rank - 1;
    const int64_t columns = base->dims[last];
    *view = (nh_step){.op = NH_OP_PERMUTE, .args.shape = {base->rank, {0, 1, 2, 3, 4, 5, 6, 7}}};
    view->args.shape.dims[last] = last - 1;
    view->args.shape.dims[last - 1] = last;
    base->dims[last] = base->dims[last - 1];
    base->dims[last - 1] = columns;
}

nh_status nh_generate_input(const nh_step **out, nh_program *program, nh_dtype dtype,
                            const nh_shape *shape, nh_random *random, nh_error *err)
{
    nh_step views[2];
    int count = 0;
    nh_shape base = *shape;
    if (base.rank > 1 && nh_random_one_in(random, 4))
        plan_transpose(&views[count++], &base);
    if (base.rank > 0 && nh_random_one_in(random, 4)) {
        NH_TRY(plan_slices(&views[count++], &base, random, program->arena, err));
    } else if (base.rank > 0 && nh_random_one_in(random, 16)) {
        views[count++] = (nh_step){.op = NH_OP_EXPAND, .args.shape = base};
        base.dims[nh_random_between(random, 0, base.rank - 1)] = 1;
    }
    NH_TRY(add_dense(out, program, dtype, &base, random, err));
    while (count-- > 0) {
        views[count].operands[0] = *out;
        NH_TRY(nh_program_add(out, program, &views[count], err));
    }
    return NH_OK;
}
