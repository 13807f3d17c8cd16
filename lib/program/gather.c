#include "lib/program/gather.h"

/* An empty source may have any rank, and takes no room unless it has the result's. */
static int64_t length_of(const nh_step *gather, int k)
{
    const nh_shape *own = nh_step_shape(gather->operands[k]);
    return own->rank == nh_step_shape(gather)->rank ? own->dims[gather->access.window.axis] : 0;
}

nh_shape nh_source_start(const nh_step *gather, int k)
{
    const nh_window *window = &gather->access.window;
    nh_shape start = {.rank = nh_step_shape(gather)->rank};
    for (int axis = 0; axis < start.rank; axis++)
        start.dims[axis] = window->starts[axis];
    while (k > 0)
        start.dims[window->axis] += length_of(gather, --k);
    return start;
}

static bool covers(const nh_shape *source, const nh_shape *at)
{
    bool is_inside = source->rank == at->rank;
    for (int axis = 0; is_inside && axis < at->rank; axis++)
        is_inside = at->dims[axis] >= 0 && at->dims[axis] < source->dims[axis];
    return is_inside;
}

nh_origin nh_gather_origin(const nh_step *gather, const nh_shape *at, int axis)
{
    const nh_window *window = &gather->access.window;
    nh_origin it = {0, *at, axis < 0 ? 1 : nh_step_shape(gather)->dims[axis] - at->dims[axis]};
    for (int i = 0; i < at->rank; i++)
        it.at.dims[i] -= window->starts[i];

    for (; it.operand < window->sources;
         it.at.dims[window->axis] -= length_of(gather, it.operand++)) {
        const nh_shape *source = nh_step_shape(gather->operands[it.operand]);
        const bool is_covered = covers(source, &it.at);
        const int64_t to_edge =
            axis < 0 ? 0 : (is_covered ? source->dims[axis] : 0) - it.at.dims[axis];
        it.run = to_edge > 0 && to_edge < it.run ? to_edge : it.run;
        if (is_covered)
            break;
    }
    return it;
}
