/* Layouts that show the same storage another way, by NumPy's rules. */
#ifndef NH_TENSOR_VIEW_H
#define NH_TENSOR_VIEW_H

#include "lib/tensor/shape.h"

/* One entry between the brackets of x[...]. */
typedef struct {
    enum { NH_POSITION, NH_SLICE, NH_NEW_AXIS, NH_ELLIPSIS } kind;
    bool has_start, has_stop;
    int64_t start; /* also the position */
    int64_t stop, step;
} nh_subscript;

/* Enough to remove every dimension and add as many, around an ellipsis. */
enum { NH_MAX_SUBSCRIPTS = 2 * NH_MAX_RANK + 1 };

nh_status nh_view_index(nh_layout *out, const nh_layout *base, const nh_subscript *subscripts,
                        int count, nh_error *err);

/* Dimension i of the view is dimension order->dims[i] of the base. */
nh_status nh_view_permute(nh_layout *out, const nh_layout *base, const nh_shape *order,
                          nh_error *err);

/* A size of -1 keeps the base's. */
nh_status nh_view_expand(nh_layout *out, const nh_layout *base, const nh_shape *shape,
                         nh_error *err);

/* Replaces a size of -1, and checks that `wanted` has as many elements as `base`. */
nh_status nh_reshape_resolve(nh_shape *out, const nh_shape *base, const nh_shape *wanted,
                             nh_error *err);

/* False when no strides give the resolved `shape`, so that the elements must be copied first. */
bool nh_view_reshape(nh_layout *out, const nh_layout *base, const nh_shape *shape);

#endif
