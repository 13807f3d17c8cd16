/* Convolutions, as matrix products with the input's windows. */
#include "lib/ops/windows.h"

typedef struct {
    nh_sliding how; /* of the plain convolution, whose reverse a transposed one is */
    int64_t groups;
    bool is_transposed;
} geometry;

static value grouped(nh_body *body, value x, int axis, int64_t groups)
{
    return nh_spliced(body, x, axis, 1, (nh_shape){2, {groups, size_of(x, axis) / groups}});
}

/* [N, C, ...] as [N, groups, C / groups, the rest]; or a weight, without the N. */
static value as_matrices(nh_body *body, value x, int axis, int64_t groups)
{
    return grouped(body, nh_merged(body, x, axis + 1, rank_of(x) - axis - 1), axis, groups);
}

/* [N, groups, the terms of an element, its place] */
static value columns_of(nh_body *body, value x, const geometry *it)
{
    const value windows = nh_windows(body, x, &it->how, nh_integer_number(0));
    const int rank = it->how.input.rank;
    return grouped(body, nh_merged(body, nh_merged(body, windows, 2 + rank, rank), 1, 1 + rank), 1,
                   it->groups);
}

static value convolved(nh_body *body, value x, value weight, const geometry *it)
{
    const value products =
        CALL2(MATMUL, as_matrices(body, weight, 0, it->groups), columns_of(body, x, it));
    return nh_spliced(body, nh_merged(body, products, 1, 2), 2, 1, it->how.output);
}

/* A kernel may take the channels and the taps in one sum. */
static value reversed(nh_body *body, value x, value weight, const geometry *it)
{
    const value weights = nh_moved(body, as_matrices(body, weight, 0, it->groups), 1, 2);
    const value products =
        HINTED(CALL2(MATMUL, weights, as_matrices(body, x, 1, it->groups)),
               .roundings = size_of(weights, 2) * (nh_shape_count(&it->how.kernel) - 1));
    nh_shape shape = {2, {size_of(x, 0), it->groups * size_of(weight, 1)}};
    shape = nh_shape_spliced(&shape, 2, 0, &it->how.kernel);
    return nh_overlapped(
        body, nh_reshaped(body, products, nh_shape_spliced(&shape, shape.rank, 0, &it->how.output)),
        &it->how);
}

/* Of the weight, from the gradient of the plain convolution of `x`. */
static value weight_gradient(nh_body *body, value upstream, value x, value weight,
                             const geometry *it)
{
    const value left =
        nh_merged(body, nh_moved(body, as_matrices(body, upstream, 1, it->groups), 0, 2), 2, 2);
    const value right = nh_merged(body, nh_moved(body, columns_of(body, x, it), 0, 2), 2, 2);
    const value products = CALL2(MATMUL, left, nh_moved(body, right, 1, 2));
    /* Some kernels add a sample at a time. */
    return nh_reshaped(body, HINTED(products, .stored_sums = size_of(x, 0)), *shape_of(weight));
}

static value place_same_windows(nh_body *body, nh_sliding *how, value x)
{
    how->output = how->input;
    for (int axis = 0; axis < how->input.rank; axis++) {
        REQUIRE_VALUE(how->stride.dims[axis] == 1, "padding=\"same\" takes no stride");
        how->padding.dims[axis] = (nh_window_span(how, axis) - 1) / 2;
    }
    return x;
}

static value size_transposed(nh_body *body, nh_sliding *how, value x)
{
    const nh_shape extra = nh_sizes_argument(body, "output_padding", how->input.rank, 0, 0);
    how->output = how->input;
    for (int axis = 0; axis < extra.rank; axis++) {
        const int64_t stride = how->stride.dims[axis];
        REQUIRE(extra.dims[axis] < stride || extra.dims[axis] < how->dilation.dims[axis],
                "output_padding must be less than the stride or the dilation");
        const double size = (double)(how->output.dims[axis] - 1) * (double)stride +
                            (double)nh_window_span(how, axis) +
                            (double)(extra.dims[axis] - 2 * how->padding.dims[axis]);
        REQUIRE(size >= 1 && size <= (double)NH_MAX_ELEMENTS,
                "%s of %s would have %.0f elements in dimension %d", OP_NAME, LABEL(x), size,
                2 + axis);
        how->input.dims[axis] = (int64_t)size;
    }
    return x;
}

/* `x` has a batch. */
static value read_geometry(nh_body *body, geometry *it, value x, value weight, bool is_transposed)
{
    const int rank = rank_of(x) - 2;
    REQUIRE(
        rank >= 1 && rank <= 3 && rank_of(weight) == rank_of(x),
        "%s needs an input [N, C, ...] and a weight of the same rank, from 3 to 5; not %s and %s",
        OP_NAME, LABEL(x), LABEL(weight));
    *it = (geometry){{nh_spatial_sizes(weight), nh_sizes_argument(body, "stride", rank, 1, 1),
                      nh_sizes_argument(body, "dilation", rank, 1, 1),
                      nh_sizes_argument(body, "padding", rank, 0, 0), .input = nh_spatial_sizes(x)},
                     INTEGER(groups, 1),
                     is_transposed};
    REQUIRE(
        it->groups > 0 && size_of(weight, 0) >= it->groups &&
            (!is_transposed || size_of(weight, 1) > 0) && size_of(weight, 0) % it->groups == 0 &&
            size_of(x, 1) == (is_transposed ? size_of(weight, 0) : size_of(weight, 1) * it->groups),
        "in %s the weight %s does not suit the channels of %s",
        nh_count_label(it->groups, "group").text, LABEL(weight), LABEL(x));
    for (int axis = 0; axis < rank; axis++)
        REQUIRE(it->how.kernel.dims[axis] > 0 && it->how.kernel.dims[axis] <= INT32_MAX &&
                    it->how.input.dims[axis] > 0,
                "%s needs elements in each window, which %s and %s do not give", OP_NAME, LABEL(x),
                LABEL(weight));
    if (is_transposed)
        return size_transposed(body, &it->how, x);
    if (SAYS(padding, "same"))
        return place_same_windows(body, &it->how, x);
    nh_count_windows(body, &it->how, false);
    return body->status == NH_OK ? x : NULL;
}

/* cuDNN's kernels leave the bias to a second one. */
static value convolve(nh_body *body, value x, const value *operands, bool is_transposed)
{
    geometry it;
    if (!read_geometry(body, &it, x, operands[1], is_transposed))
        return NULL;
    const value result = (is_transposed ? reversed : convolved)(body, x, operands[1], &it);
    if (!is_transposed)
        HINTED(result, .is_convolution = true);
    REQUIRE(!operands[2] ||
                (rank_of(operands[2]) == 1 && count_of(operands[2]) == size_of(result, 1)),
            "%s needs a bias for each of %" PRId64 " channels, not %s", OP_NAME, size_of(result, 1),
            LABEL(operands[2]));
    return operands[2] ? ADD(HINTED(result, .may_be_stored = true),
                             nh_placed(body, operands[2], 1, rank_of(result)))
                       : result;
}

#define OPERANDS TENSOR(input), TENSOR(weight), MAY(OPERAND, bias)

NH_DEFINE(conv, OPERANDS, MAY(INTEGERS, stride), {"padding", NH_TAKES_INTEGERS, true, "same valid"},
          MAY(INTEGERS, dilation), MAY(INTEGER, groups))
{
    const value batch = nh_batched(body, x[0], nh_step_op(body->composite)->spatial_rank);
    return nh_batched_as(body, convolve(body, batch, x, false), x[0]);
}

NH_DEFINE(conv_transpose, OPERANDS, MAY(INTEGERS, stride), MAY(INTEGERS, padding),
          MAY(INTEGERS, output_padding), MAY(INTEGER, groups), MAY(INTEGERS, dilation))
{
    const value batch = nh_batched(body, x[0], nh_step_op(body->composite)->spatial_rank);
    return nh_batched_as(body, convolve(body, batch, x, true), x[0]);
}

#define GEOMETRY                                                                                   \
    NEEDS(INTEGERS, stride), NEEDS(INTEGERS, padding), NEEDS(INTEGERS, dilation),                  \
        NEEDS(FLAG, transposed), NEEDS(INTEGERS, output_padding), NEEDS(INTEGER, groups)

NH_DEFINE(convolution, OPERANDS, GEOMETRY)
{
    return convolve(body, x[0], x, FLAG(transposed, false));
}

/* It gives all three gradients, whatever output_mask says. */
NH_DEFINE(convolution_backward, TENSOR(grad_output), TENSOR(input), TENSOR(weight),
          MAY(INTEGERS, bias_sizes), GEOMETRY, NEEDS(FLAGS, output_mask))
{
    geometry it;
    if (!read_geometry(body, &it, x[1], x[2], FLAG(transposed, false)))
        return NULL;
    const nh_shape ends = {
        2, {size_of(x[1], 0), it.is_transposed ? size_of(x[2], 1) * it.groups : size_of(x[2], 0)}};
    const nh_shape shape =
        nh_shape_spliced(&ends, 2, 0, it.is_transposed ? &it.how.input : &it.how.output);
    REQUIRE(nh_shape_equal(shape_of(x[0]), &shape),
            "the gradient must have the result's shape, %s, not %s", nh_shape_label(&shape).text,
            LABEL(x[0]));
    const nh_shape all_but_channels = {shape.rank - 1, {0, 2, 3, 4}};
    return nh_results(
        body,
        (value[]){(it.is_transposed ? convolved : reversed)(body, x[0], x[2], &it),
                  weight_gradient(body, x[it.is_transposed], x[!it.is_transposed], x[2], &it),
                  nh_reduced(body, NH_OP_SUM, x[0], &all_but_channels, false)},
        3);
}

#define PATCHES                                                                                    \
    NEEDS(INTEGERS, kernel_size), MAY(INTEGERS, dilation), MAY(INTEGERS, padding),                 \
        MAY(INTEGERS, stride)

static nh_sliding read_patches(nh_body *body, nh_shape input)
{
    nh_sliding how = {nh_sizes_argument(body, "kernel_size", 2, 1, 1),
                      nh_sizes_argument(body, "stride", 2, 1, 1),
                      nh_sizes_argument(body, "dilation", 2, 1, 1),
                      nh_sizes_argument(body, "padding", 2, 0, 0), .input = input};
    nh_count_windows(body, &how, false);
    return how;
}

NH_DEFINE(im2col, TENSOR(input), PATCHES)
{
    const value batch = nh_batched(body, x[0], 2);
    REQUIRE(size_of(batch, 1) > 0, "im2col needs a channel, which %s lacks", LABEL(x[0]));
    const geometry it = {read_patches(body, nh_spatial_sizes(batch)), .groups = 1};
    const value columns = nh_merged(body, columns_of(body, batch, &it), 1, 2);
    return rank_of(x[0]) == 3 ? nh_spliced(body, columns, 0, 1, *OVER_ALL) : columns;
}

NH_DEFINE(col2im, TENSOR(input), NEEDS(INTEGERS, output_size), PATCHES)
{
    const value batch = nh_batched(body, x[0], 1);
    const nh_sliding how = read_patches(body, nh_sizes_argument(body, "output_size", 2, 1, 1));
    const int64_t taps = nh_shape_count(&how.kernel);
    REQUIRE(size_of(batch, 1) > 0 && size_of(batch, 1) % taps == 0 &&
                (double)size_of(batch, 2) ==
                    (double)how.output.dims[0] * (double)how.output.dims[1],
            "col2im needs [N, C * %" PRId64 ", L] with a column for each of the windows %s, not %s",
            taps, nh_shape_label(&how.output).text, LABEL(x[0]));
    const nh_shape channels = {3,
                               {size_of(batch, 1) / taps, how.kernel.dims[0], how.kernel.dims[1]}};
    const value image = nh_overlapped(
        body, nh_spliced(body, nh_spliced(body, batch, 2, 1, how.output), 1, 1, channels), &how);
    return rank_of(x[0]) == 2 ? nh_spliced(body, image, 0, 1, *OVER_ALL) : image;
}
