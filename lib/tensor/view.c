#include "lib/tensor/view.h"

#include <inttypes.h>

static nh_status push_axis(nh_layout *layout, int64_t dim, int64_t stride, nh_error *err)
{
    if (layout->shape.rank == NH_MAX_RANK)
        return nh_fail(err, NH_TOO_LARGE, "the result would pass the limit of rank %d",
                       NH_MAX_RANK);
    layout->shape.dims[layout->shape.rank] = dim;
    layout->strides[layout->shape.rank++] = stride;
    return NH_OK;
}

static nh_status take_position(nh_layout *out, const nh_layout *base, int axis, int64_t position,
                               nh_error *err)
{
    const int64_t dim = base->shape.dims[axis];
    if (position < -dim || position >= dim)
        return nh_fail(err, NH_BAD_SHAPE,
                       "index %" PRId64 " is out of range for dimension %d of %s", position, axis,
                       nh_shape_label(&base->shape).text);
    out->offset += (position < 0 ? position + dim : position) * base->strides[axis];
    return NH_OK;
}

/* Python's rule: count from the end, then clip to where a walk in that direction can stand. */
static int64_t clip_bound(int64_t bound, int64_t dim, bool backwards)
{
    const int64_t low = backwards ? -1 : 0;
    const int64_t position = bound < 0 ? bound + dim : bound;
    if (position < low)
        return low;
    return position > low + dim ? low + dim : position;
}

static nh_status take_slice(nh_layout *out, const nh_layout *base, int axis,
                            const nh_subscript *slice, nh_error *err)
{
    if (slice->step == 0)
        return nh_fail(err, NH_BAD_VALUE, "a slice's step cannot be zero");
    const int64_t dim = base->shape.dims[axis];
    const bool backwards = slice->step < 0;
    const int64_t from_end = backwards ? dim - 1 : 0;
    const int64_t to_end = backwards ? -1 : dim;
    const int64_t start = slice->has_start ? clip_bound(slice->start, dim, backwards) : from_end;
    const int64_t stop = slice->has_stop ? clip_bound(slice->stop, dim, backwards) : to_end;
    int64_t count = 0;
    if (backwards ? start > stop : start < stop) {
        count = (stop - start + (backwards ? 1 : -1)) / slice->step + 1;
        out->offset += start * base->strides[axis];
    }
    return push_axis(out, count, base->strides[axis] * (count > 1 ? slice->step : 1), err);
}

static nh_status keep_axes(nh_layout *out, const nh_layout *base, int *axis, int count,
                           nh_error *err)
{
    for (; count > 0; count--, ++*axis)
        NH_TRY(push_axis(out, base->shape.dims[*axis], base->strides[*axis], err));
    return NH_OK;
}

nh_status nh_view_index(nh_layout *out, const nh_layout *base, const nh_subscript *subscripts,
                        int count, nh_error *err)
{
    int used = 0;
    int ellipses = 0;
    for (int i = 0; i < count; i++) {
        used += subscripts[i].kind == NH_POSITION || subscripts[i].kind == NH_SLICE;
        ellipses += subscripts[i].kind == NH_ELLIPSIS;
    }
    if (used > base->shape.rank)
        return nh_fail(err, NH_BAD_SHAPE, "too many indices for the shape %s: %d",
                       nh_shape_label(&base->shape).text, used);
    if (ellipses > 1)
        return nh_fail(err, NH_BAD_VALUE, "an index can hold only one '...'");

    *out = (nh_layout){.offset = base->offset};
    int axis = 0;
    for (int at = 0; at < count; at++) {
        const nh_subscript *subscript = &subscripts[at];
        if (subscript->kind == NH_POSITION)
            NH_TRY(take_position(out, base, axis++, subscript->start, err));
        else if (subscript->kind == NH_SLICE)
            NH_TRY(take_slice(out, base, axis++, subscript, err));
        else if (subscript->kind == NH_NEW_AXIS)
            NH_TRY(push_axis(out, 1, 1, err));
        else
            NH_TRY(keep_axes(out, base, &axis, base->shape.rank - used, err));
    }
    return keep_axes(out, base, &axis, base->shape.rank - axis, err);
}

nh_status nh_view_permute(nh_layout *out, const nh_layout *base, const nh_shape *order,
                          nh_error *err)
{
    if (order->rank != base->shape.rank)
        return nh_fail(err, NH_BAD_SHAPE, "the order %s must name each dimension of %s",
                       nh_shape_label(order).text, nh_shape_label(&base->shape).text);
    *out = (nh_layout){.offset = base->offset};
    unsigned seen = 0;
    for (int i = 0; i < order->rank; i++) {
        int axis = 0;
        NH_TRY(nh_axis_resolve(&axis, order->dims[i], order->rank, err));
        if (seen & (1U << axis))
            return nh_fail(err, NH_BAD_SHAPE, "the order %s names dimension %d twice",
                           nh_shape_label(order).text, axis);
        seen |= 1U << axis;
        NH_TRY(keep_axes(out, base, &axis, 1, err));
    }
    return NH_OK;
}

nh_status nh_view_expand(nh_layout *out, const nh_layout *base, const nh_shape *shape,
                         nh_error *err)
{
    const int added = shape->rank - base->shape.rank;
    bool fits = added >= 0;
    *out = (nh_layout){.shape = *shape, .offset = base->offset};
    for (int axis = 0; fits && axis < base->shape.rank; axis++) {
        int64_t *dim = &out->shape.dims[added + axis];
        if (*dim == -1 || *dim == base->shape.dims[axis]) {
            *dim = base->shape.dims[axis];
            out->strides[added + axis] = base->strides[axis];
        } else {
            fits = base->shape.dims[axis] == 1;
        }
    }
    if (!fits)
        return nh_fail(err, NH_BAD_SHAPE, "cannot expand %s to %s: only a size of 1 stretches",
                       nh_shape_label(&base->shape).text, nh_shape_label(shape).text);
    return nh_shape_check(&out->shape, err);
}

nh_status nh_reshape_resolve(nh_shape *out, const nh_shape *base, const nh_shape *wanted,
                             nh_error *err)
{
    int unknown = -1;
    *out = *wanted;
    for (int axis = 0; axis < wanted->rank; axis++) {
        if (wanted->dims[axis] != -1)
            continue;
        if (unknown >= 0)
            return nh_fail(err, NH_BAD_SHAPE, "only one size of %s can be -1",
                           nh_shape_label(wanted).text);
        unknown = axis;
        out->dims[axis] = 1;
    }
    NH_TRY(nh_shape_check(out, err));
    const int64_t count = nh_shape_count(base);
    const int64_t known = nh_shape_count(out);
    if (unknown >= 0 && known == 0)
        return nh_fail(err, NH_BAD_SHAPE, "the -1 in %s could be any size",
                       nh_shape_label(wanted).text);
    if (unknown >= 0)
        out->dims[unknown] = count / known;
    if (nh_shape_count(out) != count)
        return nh_fail(err, NH_BAD_SHAPE, "cannot reshape %s, of %s, to %s",
                       nh_shape_label(base).text, nh_count_label(count, "element").text,
                       nh_shape_label(wanted).text);
    return NH_OK;
}

/* From the last axis, the base is taken apart into runs of evenly spaced elements. Each new
 * dimension must divide what is left of the current run. */
bool nh_view_reshape(nh_layout *out, const nh_layout *base, const nh_shape *shape)
{
    *out = nh_layout_dense(shape);
    out->offset = base->offset;
    if (nh_layout_is_dense(base))
        return true;
    int source = base->shape.rank - 1;
    int64_t run = 1;
    int64_t stride = 1;
    for (int axis = shape->rank - 1; axis >= 0; axis--) {
        for (; run % shape->dims[axis] != 0; source--) {
            if (source < 0)
                return false;
            if (run == 1)
                stride = base->strides[source];
            else if (base->shape.dims[source] > 1 && base->strides[source] != run * stride)
                return false;
            run *= base->shape.dims[source];
        }
        out->strides[axis] = stride;
        stride *= shape->dims[axis];
        run /= shape->dims[axis];
    }
    return true;
}
