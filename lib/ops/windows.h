/* Windows that slide over the last dimensions of [N, C, ...], as in a convolution or a pool. */
#ifndef NH_OPS_WINDOWS_H
#define NH_OPS_WINDOWS_H

#include "lib/ops/builder.h"

/* Each member has one size for each spatial dimension. */
typedef struct {
    nh_shape kernel, stride, dilation;
    nh_shape padding; /* before the first element */
    nh_shape input, output;
} nh_sliding;

/* [C, ...] as [1, C, ...], and `x` itself if it has that many spatial dimensions after two others.
 */
value nh_batched(nh_body *body, value x, int spatial_rank);

/* Takes the batch off `result` again if `x` had none. */
value nh_batched_as(nh_body *body, value result, value x);

/* The sizes after the first two. */
nh_shape nh_spatial_sizes(value x);

/* From the first element of a window to its last. */
static inline int64_t nh_window_span(const nh_sliding *how, int axis)
{
    return how->dilation.dims[axis] * (how->kernel.dims[axis] - 1) + 1;
}

/* Sets `output` to the windows that fit between the paddings, or with `rounds_up` also one that
 * only starts there. It fails if there is none. */
void nh_count_windows(nh_body *body, nh_sliding *how, bool rounds_up);

/* [N, C, input...] as [N, C, kernel..., output...]. */
value nh_windows(nh_body *body, value x, const nh_sliding *how, nh_number fill);

/* The reverse: each element of [N, C, input...] is the sum of its places in `windows`. */
value nh_overlapped(nh_body *body, value windows, const nh_sliding *how);

/* pooling.c: of [N, C, ...], whose spatial sizes are not 0. */
value nh_adaptive_average(nh_body *body, value x, const nh_shape *output);

/* For each row of `table`, the sum of the elements along `axis` that it names; -1 names none. A
 * kernel may take up to `terms` of them in one sum, over all its axes. */
value nh_sum_of_taps(nh_body *body, value x, int axis, value table, int64_t terms);

/* The table in whose row r are the `sources` whose destination is r. Both lists have `count` items.
 */
value nh_inverted_taps(nh_body *body, const int64_t *sources, const int64_t *destinations,
                       int64_t count, int64_t rows);

#endif
