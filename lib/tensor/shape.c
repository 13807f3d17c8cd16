#include "lib/tensor/shape.h"

#include <inttypes.h>

int64_t nh_shape_count(const nh_shape *shape)
{
    int64_t count = 1;
    for (int axis = 0; axis < shape->rank; axis++)
        count *= shape->dims[axis];
    return count;
}

nh_status nh_shape_check(const nh_shape *shape, nh_error *err)
{
    if (shape->rank < 0 || shape->rank > NH_MAX_RANK)
        return nh_fail(err, NH_TOO_LARGE, "rank %d is outside the limit of 0 to %d", shape->rank,
                       NH_MAX_RANK);
    int64_t count = 1;
    for (int axis = 0; axis < shape->rank; axis++) {
        const int64_t dim = shape->dims[axis];
        if (dim < 0)
            return nh_fail(err, NH_BAD_SHAPE, "the shape %s has a negative size",
                           nh_shape_label(shape).text);
        if (__builtin_mul_overflow(count, dim ? dim : 1, &count) || count > NH_MAX_ELEMENTS)
            return nh_fail(err, NH_TOO_LARGE,
                           "the shape %s is too large: its size overflows the limit of 2^48",
                           nh_shape_label(shape).text);
    }
    return NH_OK;
}

bool nh_shape_equal(const nh_shape *a, const nh_shape *b)
{
    bool equal = a->rank == b->rank;
    for (int axis = 0; equal && axis < a->rank; axis++)
        equal = a->dims[axis] == b->dims[axis];
    return equal;
}

bool nh_shapes_meet(nh_shape *out, const nh_shape *a, const nh_shape *b)
{
    const nh_shape *shorter = a->rank < b->rank ? a : b;
    nh_shape result = a->rank < b->rank ? *b : *a;
    for (int axis = 0; axis < shorter->rank; axis++) {
        int64_t *dim = &result.dims[result.rank - shorter->rank + axis];
        if (*dim == 1)
            *dim = shorter->dims[axis];
        else if (shorter->dims[axis] != 1 && shorter->dims[axis] != *dim)
            return false;
    }
    *out = result;
    return true;
}

bool nh_shape_stretches_to(const nh_shape *source, const nh_shape *shape)
{
    nh_shape both;
    return nh_shapes_meet(&both, source, shape) && nh_shape_equal(&both, shape);
}

nh_status nh_axis_resolve(int *out, int64_t axis, int rank, nh_error *err)
{
    const int axes = rank ? rank : 1;
    if (axis < -axes || axis >= axes)
        return nh_fail(err, NH_BAD_SHAPE, "a tensor of rank %d has no dimension %" PRId64, rank,
                       axis);
    *out = (int)(axis < 0 ? axis + axes : axis);
    return NH_OK;
}

nh_shape nh_shape_coordinates(const nh_shape *shape, int64_t index)
{
    nh_shape coordinates = {.rank = shape->rank};
    for (int axis = shape->rank - 1; axis >= 0 && index > 0; axis--) {
        coordinates.dims[axis] = index % shape->dims[axis];
        index /= shape->dims[axis];
    }
    return coordinates;
}

nh_label nh_shape_label(const nh_shape *shape)
{
    nh_label label = {"["};
    for (int axis = 0; axis < shape->rank; axis++)
        nh_label_append(&label, "%s%" PRId64, axis ? ", " : "", shape->dims[axis]);
    nh_label_append(&label, "]");
    return label;
}

nh_label nh_type_label(nh_dtype dtype, const nh_shape *shape)
{
    return nh_label_format("%s%s", nh_dtypes[dtype].name, nh_shape_label(shape).text);
}

nh_label nh_index_label(const nh_shape *coordinates)
{
    return coordinates->rank ? nh_shape_label(coordinates) : (nh_label){""};
}

nh_layout nh_layout_dense(const nh_shape *shape)
{
    nh_layout layout = {.shape = *shape};
    int64_t stride = 1;
    for (int axis = shape->rank - 1; axis >= 0; axis--) {
        layout.strides[axis] = stride;
        stride *= shape->dims[axis] ? shape->dims[axis] : 1;
    }
    return layout;
}

bool nh_layout_is_dense(const nh_layout *layout)
{
    int64_t stride = 1;
    for (int axis = layout->shape.rank - 1; axis >= 0; axis--) {
        if (layout->shape.dims[axis] > 1 && layout->strides[axis] != stride)
            return nh_shape_count(&layout->shape) == 0;
        stride *= layout->shape.dims[axis];
    }
    return true;
}

bool nh_layout_is_stretched(const nh_layout *layout)
{
    for (int axis = 0; axis < layout->shape.rank; axis++) {
        if (layout->shape.dims[axis] > 1 && layout->strides[axis] == 0)
            return nh_shape_count(&layout->shape) > 0;
    }
    return false;
}

int64_t nh_layout_place(const nh_layout *layout, int64_t index)
{
    int64_t place = layout->offset;
    for (int axis = layout->shape.rank - 1; axis >= 0 && index > 0; axis--) {
        place += index % layout->shape.dims[axis] * layout->strides[axis];
        index /= layout->shape.dims[axis];
    }
    return place;
}

nh_extent nh_layout_extent(const nh_layout *layout)
{
    nh_extent extent = {layout->offset, nh_shape_count(&layout->shape) > 0};
    for (int axis = 0; extent.count > 0 && axis < layout->shape.rank; axis++) {
        const int64_t reach = (layout->shape.dims[axis] - 1) * layout->strides[axis];
        extent.first += reach < 0 ? reach : 0;
        extent.count += reach < 0 ? -reach : reach;
    }
    return extent;
}

nh_shape nh_shape_spliced(const nh_shape *shape, int axis, int count, const nh_shape *parts)
{
    nh_shape spliced = *shape;
    spliced.rank = axis;
    for (int i = 0; i < parts->rank; i++)
        spliced.dims[spliced.rank++] = parts->dims[i];
    for (int i = axis + count; i < shape->rank; i++)
        spliced.dims[spliced.rank++] = shape->dims[i];
    return spliced;
}

nh_shape nh_order_moving(int rank, int from, int to)
{
    nh_shape order = {.rank = rank};
    for (int axis = 0, next = 0; axis < rank; axis++) {
        next += next == from;
        order.dims[axis] = axis == to ? from : next++;
    }
    return order;
}
