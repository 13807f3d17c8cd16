/* The shape rules of the gathers. Each says where its operands lie in its result, and that is all
 * that the reference, the kernels and the oracles need to know of it. */
#include <inttypes.h>
#include <string.h>

#include "lib/program/rules.h"

static const nh_shape *operand_shape(const nh_step *step, int k)
{
    return nh_step_shape(step->operands[k]);
}

static nh_status lay_out(nh_step *step, const nh_shape *shape, int sources, nh_error *err)
{
    step->access.window.sources = sources;
    memset(step->access.follows, NH_NO_AXIS, sizeof step->access.follows);
    for (int axis = 0; step->access.window.has_indices && axis < shape->rank; axis++) {
        step->access.follows[0][axis] =
            axis == step->access.window.axis ? NH_NO_AXIS : (uint8_t)axis;
        step->access.follows[sources][axis] = (uint8_t)axis;
    }
    return nh_step_set_shape(step, shape, err);
}

static nh_status take_axis(nh_step *step, const nh_shape *shape, nh_error *err)
{
    if (shape->rank == 0)
        return nh_fail(err, NH_BAD_SHAPE, "%s needs a tensor with a dimension, not a scalar",
                       nh_step_op(step)->name);
    return nh_axis_resolve(&step->access.window.axis, step->args.shape.dims[0], shape->rank, err);
}

/* As in PyTorch, an empty vector goes with tensors of any shape. */
static bool is_left_out(const nh_shape *part)
{
    return part->rank == 1 && part->dims[0] == 0;
}

nh_status nh_shape_cat(nh_step *step, nh_error *err)
{
    int first = 0;
    while (first + 1 < step->operand_count && is_left_out(operand_shape(step, first)))
        first++;
    nh_shape whole = *operand_shape(step, first);
    NH_TRY(take_axis(step, &whole, err));
    const int axis = step->access.window.axis;
    for (int k = first + 1; k < step->operand_count; k++) {
        nh_shape part = *operand_shape(step, k);
        if (is_left_out(&part))
            continue;
        part.dims[axis] = whole.dims[axis] += part.dims[axis];
        if (!nh_shape_equal(&part, &whole))
            return nh_fail(err, NH_BAD_SHAPE,
                           "cat needs shapes that differ in dimension %d alone, not %s and %s",
                           axis, nh_shape_label(operand_shape(step, first)).text,
                           nh_shape_label(operand_shape(step, k)).text);
    }
    return lay_out(step, &whole, step->operand_count, err);
}

/* The pairs of ends run from the last dimension to the first, and a negative end cuts off. */
nh_status nh_shape_pad(nh_step *step, nh_error *err)
{
    const nh_attribute *ends = nh_step_attribute(step, "pad");
    nh_shape shape = *operand_shape(step, 0);
    if (ends->count % 2 != 0 || ends->count > 2 * shape.rank)
        return nh_fail(err, NH_BAD_SHAPE,
                       "pad needs two ends for each of the last dimensions of %s, not %d in all",
                       nh_shape_label(&shape).text, ends->count);
    for (int i = 0, axis = shape.rank - 1; i < ends->count; i += 2, axis--) {
        const int64_t end[] = {ends->numbers[i].value.integer, ends->numbers[i + 1].value.integer};
        if (end[0] > NH_MAX_ELEMENTS || end[1] > NH_MAX_ELEMENTS)
            return nh_fail(err, NH_TOO_LARGE, "this pad passes the limit of 2^48 elements");
        if (end[0] < -shape.dims[axis] || end[1] < (end[0] < 0 ? -end[0] : 0) - shape.dims[axis])
            return nh_fail(err, NH_BAD_SHAPE,
                           "pad cannot cut more than the %" PRId64 " elements of dimension %d",
                           shape.dims[axis], axis);
        step->access.window.starts[axis] = end[0];
        shape.dims[axis] += end[0] + end[1];
    }
    return lay_out(step, &shape, 1, err);
}

nh_status nh_shape_gather(nh_step *step, nh_error *err)
{
    const nh_shape *source = operand_shape(step, 0);
    const nh_shape *indices = operand_shape(step, 1);
    bool fits = source->rank == indices->rank;
    if (source->rank == 0 || indices->rank == 0)
        return nh_fail(err, NH_BAD_SHAPE, "gather needs tensors with dimensions");
    NH_TRY(take_axis(step, source, err));
    for (int axis = 0; fits && axis < source->rank; axis++)
        fits = axis == step->access.window.axis || indices->dims[axis] <= source->dims[axis];
    if (!fits)
        return nh_fail(
            err, NH_BAD_SHAPE,
            "gather needs an index of its input's rank, and no larger but in dimension %d; "
            "the input is %s and the index %s",
            step->access.window.axis, nh_shape_label(source).text, nh_shape_label(indices).text);
    step->access.window.has_indices = true;
    return lay_out(step, indices, 1, err);
}

nh_status nh_shape_sorted(nh_step *step, nh_error *err)
{
    step->access.window.is_sorted = true;
    return nh_shape_gather(step, err);
}
