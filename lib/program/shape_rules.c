#include <assert.h>

#include "lib/program/rules.h"

static const nh_shape *operand_shape(const nh_step *step, int k)
{
    return nh_step_shape(step->operands[k]);
}

nh_status nh_step_set_shape(nh_step *step, const nh_shape *shape, nh_error *err)
{
    NH_TRY(nh_shape_check(shape, err));
    step->layout = nh_layout_dense(shape);
    return NH_OK;
}

nh_status nh_shape_given(nh_step *step, nh_error *err)
{
    return nh_step_set_shape(step, &step->args.shape, err);
}

nh_status nh_shape_first(nh_step *step, nh_error *err)
{
    (void)err;
    step->layout = step->operands[0]->layout;
    return NH_OK;
}

nh_status nh_shape_index(nh_step *step, nh_error *err)
{
    return nh_view_index(&step->layout, &step->operands[0]->layout, step->args.subscripts,
                         step->args.subscript_count, err);
}

nh_status nh_shape_permute(nh_step *step, nh_error *err)
{
    return nh_view_permute(&step->layout, &step->operands[0]->layout, &step->args.shape, err);
}

nh_status nh_shape_expand(nh_step *step, nh_error *err)
{
    return nh_view_expand(&step->layout, &step->operands[0]->layout, &step->args.shape, err);
}

nh_status nh_shape_reshape(nh_step *step, nh_error *err)
{
    nh_shape shape;
    NH_TRY(nh_reshape_resolve(&shape, operand_shape(step, 0), &step->args.shape, err));
    const bool viewed = nh_view_reshape(&step->layout, &step->operands[0]->layout, &shape);
    assert(viewed && "nh_program_add copies an operand that cannot be viewed");
    (void)viewed;
    return NH_OK;
}

/* Its offset counts from the start of the storage, as in PyTorch. */
nh_status nh_shape_strided(nh_step *step, nh_error *err)
{
    const nh_attribute *strides = nh_step_attribute(step, "stride");
    const nh_attribute *offset = nh_step_attribute(step, "storage_offset");
    const int64_t room = nh_step_element_count(step->storage);
    nh_layout *layout = &step->layout;
    NH_TRY(nh_shape_check(&step->args.shape, err));
    *layout = (nh_layout){step->args.shape, .offset = offset->is_given
                                                          ? offset->numbers->value.integer
                                                          : step->operands[0]->layout.offset};
    if (strides->count != layout->shape.rank)
        return nh_fail(err, NH_BAD_SHAPE, "as_strided needs a stride for each size of %s, not %d",
                       nh_shape_label(&layout->shape).text, strides->count);
    if (nh_shape_count(&layout->shape) == 0) {
        *layout = nh_layout_dense(&step->args.shape);
        return NH_OK;
    }
    double ends[] = {(double)layout->offset, (double)layout->offset};
    for (int axis = 0; axis < strides->count; axis++) {
        const int64_t stride =
            layout->shape.dims[axis] > 1 ? strides->numbers[axis].value.integer : 0;
        layout->strides[axis] = stride;
        ends[stride > 0] += (double)stride * (double)(layout->shape.dims[axis] - 1);
    }
    if (ends[0] < 0 || ends[1] >= (double)room)
        return nh_fail(err, NH_BAD_SHAPE,
                       "this view reaches from element %.0f to %.0f of a storage that has %lld",
                       ends[0], ends[1], (long long)room);
    return NH_OK;
}

/* Has an operand's first `count` axes follow the result's axes that end before `end`. */
static void follow_from_right(nh_step *step, int k, int count, int end)
{
    for (int axis = 0; axis < count; axis++) {
        const int followed = end - count + axis;
        step->access.follows[k][axis] = (uint8_t)(followed < 0 ? NH_NO_AXIS : followed);
    }
}

/* Shapes that meet in pairs meet all together, and a pair is what an error can show. */
nh_status nh_shape_broadcast(nh_step *step, nh_error *err)
{
    nh_shape shape = {0};
    for (int k = 0; k < step->operand_count; k++) {
        for (int earlier = 0; earlier < k; earlier++) {
            nh_shape pair;
            if (nh_shapes_meet(&pair, operand_shape(step, earlier), operand_shape(step, k)))
                continue;
            nh_describe_broadcast_mismatch(err, step->operands[earlier], step->operands[k], 0);
            return NH_BAD_SHAPE;
        }
        nh_shapes_meet(&shape, &shape, operand_shape(step, k));
    }
    for (int k = 0; k < step->operand_count; k++)
        follow_from_right(step, k, operand_shape(step, k)->rank, shape.rank);
    return nh_step_set_shape(step, &shape, err);
}

static nh_shape without_leading_ones(nh_shape shape, int rank)
{
    while (shape.rank > rank && shape.dims[0] == 1)
        memmove(shape.dims, shape.dims + 1, (size_t)--shape.rank * sizeof *shape.dims);
    return shape;
}

nh_status nh_shape_assign(nh_step *step, nh_error *err)
{
    const nh_shape *shape = nh_step_shape(step->target);
    const nh_step *source =
        step->args.compound ? step->operands[0]->operands[1] : step->operands[0];
    const nh_shape given = *nh_step_shape(source);
    const nh_shape written = step->args.compound ? given : without_leading_ones(given, shape->rank);
    if (!nh_shape_stretches_to(&written, shape)) {
        nh_describe_fit_mismatch(err, source, shape, "target");
        return NH_BAD_SHAPE;
    }
    if (nh_layout_is_stretched(&step->target->layout) && !nh_step_is_literal(step->operands[0]))
        return nh_fail(err, NH_BAD_VALUE,
                       "cannot write to an expanded view, whose elements share memory; "
                       "clone() it first");
    follow_from_right(step, 0, operand_shape(step, 0)->rank, shape->rank);
    return nh_step_set_shape(step, shape, err);
}

/* The axes named in the arguments, one bit each; all of them if none is. */
static nh_status reduced_axes(unsigned *out, const nh_step *step, nh_error *err)
{
    const nh_shape *dims = &step->args.shape;
    *out = dims->rank ? 0 : ~0U;
    for (int i = 0; i < dims->rank; i++) {
        int axis = 0;
        NH_TRY(nh_axis_resolve(&axis, dims->dims[i], operand_shape(step, 0)->rank, err));
        if (*out & (1U << axis))
            return nh_fail(err, NH_BAD_SHAPE, "dim=%s names dimension %d twice",
                           nh_shape_label(dims).text, axis);
        *out |= 1U << axis;
    }
    return NH_OK;
}

nh_status nh_shape_reduce(nh_step *step, nh_error *err)
{
    const nh_shape *source = operand_shape(step, 0);
    nh_shape *terms = &step->access.terms;
    nh_shape shape = {0};
    unsigned reduced = 0;
    NH_TRY(reduced_axes(&reduced, step, err));
    for (int axis = 0; axis < source->rank; axis++) {
        if (reduced & (1U << axis)) {
            step->access.follows[0][axis] = (uint8_t)(NH_TERM_AXIS + terms->rank);
            terms->dims[terms->rank++] = source->dims[axis];
            if (step->args.keepdim)
                shape.dims[shape.rank++] = 1;
        } else {
            step->access.follows[0][axis] = (uint8_t)shape.rank;
            shape.dims[shape.rank++] = source->dims[axis];
        }
    }
    return nh_step_set_shape(step, &shape, err);
}

nh_status nh_shape_pick(nh_step *step, nh_error *err)
{
    NH_TRY(nh_shape_reduce(step, err));
    if (nh_shape_count(&step->access.terms) == 0)
        return nh_fail(err, NH_BAD_SHAPE,
                       "%s needs an element to pick, but reduces a dimension of size 0 in %s",
                       nh_step_op(step)->name, nh_shape_label(operand_shape(step, 0)).text);
    return NH_OK;
}

nh_status nh_shape_scan(nh_step *step, nh_error *err)
{
    const nh_shape *shape = operand_shape(step, 0);
    int axis = 0;
    NH_TRY(nh_axis_resolve(&axis, step->args.shape.dims[0], shape->rank, err));
    NH_TRY(nh_shape_broadcast(step, err));
    if (shape->rank > 0) {
        step->access.terms = (nh_shape){1, {shape->dims[axis]}};
        step->access.follows[0][axis] = NH_TERM_AXIS;
        step->access.running_stride = step->layout.strides[axis];
    }
    return NH_OK;
}

nh_status nh_shape_order(nh_step *step, nh_error *err)
{
    NH_TRY(nh_axis_resolve(&step->access.window.axis, step->args.shape.dims[0],
                           operand_shape(step, 0)->rank, err));
    return nh_shape_broadcast(step, err);
}

/* The bounds have the rank of the terms, and may stretch along any other axis than theirs. */
nh_status nh_shape_segments(nh_step *step, nh_error *err)
{
    const int axis = (int)step->args.shape.dims[0];
    nh_shape shape = *operand_shape(step, 0);
    step->access.has_segments = true;
    step->access.terms = (nh_shape){1, {shape.dims[axis]}};
    for (int k = 0; k < step->operand_count; k++)
        follow_from_right(step, k, shape.rank, shape.rank);
    step->access.follows[0][axis] = NH_TERM_AXIS;
    shape.dims[axis] = operand_shape(step, 1)->dims[axis];
    return nh_step_set_shape(step, &shape, err);
}

static nh_shape batch_of(nh_shape shape)
{
    shape.rank = shape.rank > 2 ? shape.rank - 2 : 0;
    return shape;
}

nh_status nh_shape_matmul(nh_step *step, nh_error *err)
{
    const nh_shape *a = operand_shape(step, 0);
    const nh_shape *b = operand_shape(step, 1);
    if (a->rank == 0 || b->rank == 0)
        return nh_fail(err, NH_BAD_SHAPE,
                       "a matrix product needs at least one dimension on each side, not %s and %s; "
                       "use * to scale",
                       nh_shape_label(a).text, nh_shape_label(b).text);
    const int a_summed = a->rank - 1;
    const int b_summed = b->rank == 1 ? 0 : b->rank - 2;
    if (a->dims[a_summed] != b->dims[b_summed]) {
        nh_describe_product_mismatch(err, step->operands[0], step->operands[1]);
        return NH_BAD_SHAPE;
    }
    const nh_shape a_batch = batch_of(*a);
    const nh_shape b_batch = batch_of(*b);
    nh_shape shape;
    if (!nh_shapes_meet(&shape, &a_batch, &b_batch)) {
        nh_describe_broadcast_mismatch(err, step->operands[0], step->operands[1], 2);
        return NH_BAD_SHAPE;
    }
    follow_from_right(step, 0, a_batch.rank, shape.rank);
    follow_from_right(step, 1, b_batch.rank, shape.rank);
    step->access.terms = (nh_shape){1, {a->dims[a_summed]}};
    step->access.follows[0][a_summed] = step->access.follows[1][b_summed] = NH_TERM_AXIS;
    if (a->rank > 1) {
        step->access.follows[0][a->rank - 2] = (uint8_t)shape.rank;
        shape.dims[shape.rank++] = a->dims[a->rank - 2];
    }
    if (b->rank > 1) {
        step->access.follows[1][b->rank - 1] = (uint8_t)shape.rank;
        shape.dims[shape.rank++] = b->dims[b->rank - 1];
    }
    return nh_step_set_shape(step, &shape, err);
}

nh_status nh_shape_gemm(nh_step *step, nh_error *err)
{
    NH_TRY(nh_shape_matmul(step, err));
    if (!nh_shape_stretches_to(operand_shape(step, 2), nh_step_shape(step))) {
        nh_describe_fit_mismatch(err, step->operands[2], nh_step_shape(step), "product");
        return NH_BAD_SHAPE;
    }
    follow_from_right(step, 2, operand_shape(step, 2)->rank, nh_step_shape(step)->rank);
    return NH_OK;
}

nh_status nh_shape_outer(nh_step *step, nh_error *err)
{
    const nh_shape *a = operand_shape(step, 0);
    const nh_shape *b = operand_shape(step, 1);
    if (a->rank != 1 || b->rank != 1)
        return nh_fail(err, NH_BAD_SHAPE, "outer needs two vectors, not %s and %s",
                       nh_shape_label(a).text, nh_shape_label(b).text);
    step->access.follows[1][0] = 1;
    return nh_step_set_shape(step, &(nh_shape){2, {a->dims[0], b->dims[0]}}, err);
}
