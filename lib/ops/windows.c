#include "lib/ops/windows.h"

value nh_batched(nh_body *body, value x, int spatial_rank)
{
    REQUIRE(rank_of(x) == spatial_rank + 1 || rank_of(x) == spatial_rank + 2,
            "%s needs a tensor of rank %d or %d, not %s", OP_NAME, spatial_rank + 1,
            spatial_rank + 2, LABEL(x));
    return rank_of(x) == spatial_rank + 1 ? nh_spliced(body, x, 0, 0, (nh_shape){1, {1}}) : x;
}

value nh_batched_as(nh_body *body, value result, value x)
{
    return rank_of(result) > rank_of(x) ? nh_spliced(body, result, 0, 1, *OVER_ALL) : result;
}

nh_shape nh_spatial_sizes(value x)
{
    return rank_of(x) < 2 ? *OVER_ALL : nh_shape_spliced(shape_of(x), 0, 2, OVER_ALL);
}

void nh_count_windows(nh_body *body, nh_sliding *how, bool rounds_up)
{
    how->output = how->input;
    for (int axis = 0; axis < how->input.rank && body->status == NH_OK; axis++) {
        const int64_t stride = how->stride.dims[axis];
        const int64_t start_end = how->input.dims[axis] + how->padding.dims[axis];
        const int64_t room = start_end + how->padding.dims[axis] - nh_window_span(how, axis) +
                             (rounds_up ? stride - 1 : 0);
        how->output.dims[axis] =
            room / stride + 1 - (rounds_up && room / stride * stride >= start_end);
        if (room < 0 || how->output.dims[axis] < 1)
            body->status =
                nh_fail(body->err, NH_BAD_SHAPE,
                        "no window of %s fits in %s with the padding %s and the dilation %s",
                        nh_shape_label(&how->kernel).text, nh_shape_label(&how->input).text,
                        nh_shape_label(&how->padding).text, nh_shape_label(&how->dilation).text);
    }
}

value nh_windows(nh_body *body, value x, const nh_sliding *how, nh_number fill)
{
    const int rank = how->input.rank;
    nh_shape before = {0};
    nh_shape after = {0};
    for (int axis = 0; axis < rank && body->status == NH_OK; axis++) {
        const int64_t end = (how->output.dims[axis] - 1) * how->stride.dims[axis] +
                            nh_window_span(how, axis) - how->padding.dims[axis];
        before.dims[2 + axis] = how->padding.dims[axis];
        after.dims[2 + axis] = end > how->input.dims[axis] ? end - how->input.dims[axis] : 0;
    }
    const value padded = nh_padded_along(body, x, &before, &after, fill);
    if (body->status != NH_OK)
        return NULL;
    nh_layout layout = padded->layout;
    layout.shape.rank = 2 + 2 * rank;
    for (int axis = 0; axis < rank; axis++) {
        const int64_t stride = padded->layout.strides[2 + axis];
        layout.shape.dims[2 + axis] = how->kernel.dims[axis];
        layout.shape.dims[2 + rank + axis] = how->output.dims[axis];
        layout.strides[2 + axis] =
            how->kernel.dims[axis] > 1 ? stride * how->dilation.dims[axis] : 0;
        layout.strides[2 + rank + axis] =
            how->output.dims[axis] > 1 ? stride * how->stride.dims[axis] : 0;
    }
    return nh_strided(body, padded, &layout);
}

value nh_sum_of_taps(nh_body *body, value x, int axis, value table, int64_t terms)
{
    if (body->status != NH_OK)
        return NULL;
    nh_shape lined_up = {rank_of(x) - axis + 1,
                         {size_of(table, 0), size_of(table, 1), 1, 1, 1, 1, 1, 1}};
    const value is_tap = CALL2(GE, nh_reshaped(body, table, lined_up), WHOLE(0));
    const value taps = WHERE(is_tap, nh_taken(body, x, axis, LARGER(table, WHOLE(0))), NUMBER(0));
    const nh_step sum = {
        .op = NH_OP_SUM,
        .operands = {taps},
        .hints.roundings = terms,
        .args = {.shape = {1, {axis + 1}}, .dtype = body->dtype, .has_dtype = true}};
    return nh_body_add(body, sum);
}

value nh_inverted_taps(nh_body *body, const int64_t *sources, const int64_t *destinations,
                       int64_t count, int64_t rows)
{
    int64_t *lengths = NULL;
    int64_t *taps = NULL;
    int64_t longest = 0;
    if (!nh_table(body, &lengths, &(nh_shape){1, {rows}}))
        return NULL;
    for (int64_t i = 0; i < count; i++) {
        if (destinations[i] >= 0 && destinations[i] < rows && ++lengths[destinations[i]] > longest)
            longest++;
    }
    const value table = nh_table(body, &taps, &(nh_shape){2, {rows, longest}});
    if (!table)
        return NULL;
    memset(taps, -1, (size_t)(rows * longest) * sizeof *taps);
    for (int64_t i = count - 1; i >= 0; i--) {
        if (destinations[i] >= 0 && destinations[i] < rows)
            taps[destinations[i] * longest + --lengths[destinations[i]]] = sources[i];
    }
    return table;
}

/* Along one axis, whose elements are those of [kernel, output]. */
static value overlap_taps(nh_body *body, const nh_sliding *how, int axis)
{
    const int64_t windows = how->output.dims[axis];
    const nh_shape all = {1, {how->kernel.dims[axis] * windows}};
    int64_t *sources = NULL;
    int64_t *destinations = NULL;
    if (!nh_table(body, &sources, &all) || !nh_table(body, &destinations, &all))
        return NULL;
    for (int64_t i = 0; i < all.dims[0]; i++) {
        sources[i] = i;
        destinations[i] = i % windows * how->stride.dims[axis] +
                          i / windows * how->dilation.dims[axis] - how->padding.dims[axis];
    }
    return nh_inverted_taps(body, sources, destinations, all.dims[0], how->input.dims[axis]);
}

/* How many windows one element can be in. */
static int64_t most_overlaps(const nh_sliding *how)
{
    int64_t count = 1;
    for (int axis = 0; axis < how->input.rank; axis++) {
        const int64_t reached = (nh_window_span(how, axis) - 1) / how->stride.dims[axis] + 1;
        count *= reached < how->kernel.dims[axis] ? reached : how->kernel.dims[axis];
    }
    return count;
}

value nh_overlapped(nh_body *body, value windows, const nh_sliding *how)
{
    const int rank = how->input.rank;
    nh_shape order = {2 + 2 * rank, {0, 1}};
    nh_shape paired = {2 + rank, {size_of(windows, 0), size_of(windows, 1)}};
    if (body->status != NH_OK)
        return NULL;
    for (int axis = 0; axis < rank; axis++) {
        order.dims[2 + 2 * axis] = 2 + axis;
        order.dims[3 + 2 * axis] = 2 + rank + axis;
        paired.dims[2 + axis] = how->kernel.dims[axis] * how->output.dims[axis];
    }
    value sum = nh_reshaped(body, nh_permuted(body, windows, order), paired);
    for (int axis = 0; axis < rank; axis++) {
        sum = nh_sum_of_taps(body, sum, 2 + axis, overlap_taps(body, how, axis),
                             axis ? 0 : most_overlaps(how));
        sum = HINTED(sum, .stored_sums = axis ? 0 : EACH_TERM);
    }
    return sum;
}
