/* Shapes, and layouts: where each element of a tensor lies in its storage. */
#ifndef NH_TENSOR_SHAPE_H
#define NH_TENSOR_SHAPE_H

#include <stdbool.h>

#include "lib/tensor/dtype.h"

/* On the product of a shape's non-zero dimensions. It leaves room to multiply a count or a stride
 * by any element's size. */
#define NH_MAX_ELEMENTS ((int64_t)1 << 48)

typedef struct {
    nh_shape shape;
    int64_t strides[NH_MAX_RANK]; /* in elements; any sign, and 0 where a dimension is stretched */
    int64_t offset;               /* of the element whose indices are all 0 */
} nh_layout;

/* Refuses a negative dimension, and more than NH_MAX_ELEMENTS. */
nh_status nh_shape_check(const nh_shape *shape, nh_error *err);

bool nh_shape_equal(const nh_shape *a, const nh_shape *b);

/* Whether two shapes broadcast, and if so to what. `out` may be either of them. */
bool nh_shapes_meet(nh_shape *out, const nh_shape *a, const nh_shape *b);

/* Whether `source` broadcasts to `shape` and no further. */
bool nh_shape_stretches_to(const nh_shape *source, const nh_shape *shape);

/* Resolves an axis that may count from the end. A 0-d tensor counts as 1-d, as in PyTorch. */
nh_status nh_axis_resolve(int *out, int64_t axis, int rank, nh_error *err);

/* With `parts` in the place of the `count` dimensions from `axis` on. There must be room. */
nh_shape nh_shape_spliced(const nh_shape *shape, int axis, int count, const nh_shape *parts);

/* The order of dimensions in which one has moved. */
nh_shape nh_order_moving(int rank, int from, int to);

/* The coordinates of a row-major index, as the dims of `out`. */
nh_shape nh_shape_coordinates(const nh_shape *shape, int64_t index);

/* "[2, 3]" */
nh_label nh_shape_label(const nh_shape *shape);

/* "f32[2, 3]" */
nh_label nh_type_label(nh_dtype dtype, const nh_shape *shape);

/* "[1, 0]" for coordinates, and nothing for those of a 0-d tensor. */
nh_label nh_index_label(const nh_shape *coordinates);

nh_layout nh_layout_dense(const nh_shape *shape);

/* Whether the elements are consecutive and in row-major order, from any offset. */
bool nh_layout_is_dense(const nh_layout *layout);

/* Whether two elements share one place. */
bool nh_layout_is_stretched(const nh_layout *layout);

/* The place of the element at a row-major index. */
int64_t nh_layout_place(const nh_layout *layout, int64_t index);

/* Gives the places of all elements in row-major order, and divides only once for each row. It
 * starts as (nh_places){.layout = layout}. */
typedef struct {
    const nh_layout *layout;
    int64_t index, row_end, place, stride;
} nh_places;

static inline int64_t nh_places_next(nh_places *it)
{
    it->place += it->stride;
    if (it->index == it->row_end) {
        const int last = it->layout->shape.rank - 1;
        it->place = nh_layout_place(it->layout, it->index);
        it->stride = last < 0 ? 0 : it->layout->strides[last];
        it->row_end += last < 0 ? 1 : it->layout->shape.dims[last];
    }
    it->index++;
    return it->place;
}

/* The lowest place in use, and how many lie from there to the highest. */
typedef struct {
    int64_t first, count;
} nh_extent;

nh_extent nh_layout_extent(const nh_layout *layout);

#endif
