#include "lib/run/decoy.h"

#include <inttypes.h>

/* Equal sizes stay equal and a size of 1 still broadcasts, so a step stays valid unless its
 * arguments are sizes too. */
static nh_shape enlarged(nh_shape shape)
{
    for (int axis = 0; axis < shape.rank; axis++)
        shape.dims[axis] += shape.dims[axis] > 1;
    return shape;
}

/* Keeps the order in which the axes lie in memory, their directions, and whether the innermost has
 * gaps: a backend chooses its path by those. */
static nh_layout enlarged_layout(const nh_layout *layout)
{
    nh_layout larger = {.shape = enlarged(layout->shape)};
    const int64_t *strides = layout->strides;
    bool has_gaps = true;
    for (int axis = 0; axis < layout->shape.rank; axis++)
        has_gaps &= layout->shape.dims[axis] <= 1 || imaxabs(strides[axis]) != 1;
    for (int axis = 0; axis < layout->shape.rank; axis++) {
        int64_t stride = (int64_t)((strides[axis] > 0) - (strides[axis] < 0)) * (1 + has_gaps);
        for (int inner = 0; inner < layout->shape.rank; inner++) {
            if (strides[inner] != 0 && imaxabs(strides[inner]) < imaxabs(strides[axis]))
                stride *= larger.shape.dims[inner];
        }
        larger.strides[axis] = stride;
    }
    larger.offset = -nh_layout_extent(&larger).first;
    return larger;
}

void nh_decoys_init(nh_decoys *out, const nh_step *step, const nh_backend *backend)
{
    nh_step *larger = &out->larger;
    const nh_shape shape = enlarged(*nh_step_shape(step));
    *larger = *step;
    larger->layout = nh_layout_dense(&shape);
    larger->access.terms = enlarged(step->access.terms);
    nh_step_measure(larger);
    for (int k = 0; k < step->operand_count; k++) {
        out->operands[k] = *step->operands[k];
        out->operands[k].layout = enlarged_layout(&step->operands[k]->layout);
        larger->operands[k] = &out->operands[k];
    }
    for (int axis = 0; step->access.running_stride && axis < shape.rank; axis++) {
        if (step->access.follows[0][axis] == NH_TERM_AXIS)
            larger->access.running_stride = larger->layout.strides[axis];
    }
    const char *routine = backend->driver->routine(backend, larger);
    const bool is_same = routine && strcmp(routine, backend->driver->routine(backend, step)) == 0;
    out->steps[0] =
        is_same && !step->access.window.sources && !nh_step_op(step)->sample ? larger : step;
    out->steps[1] = step;
}
