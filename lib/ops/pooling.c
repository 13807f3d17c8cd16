/* Pools by the maximum and by the average, with their gradients. */
#include "lib/ops/windows.h"

static int spatial_rank(const nh_body *body)
{
    return nh_step_op(body->composite)->spatial_rank;
}

static value batched(nh_body *body, value x)
{
    const value batch = nh_batched(body, x, spatial_rank(body));
    for (int axis = 1; axis < rank_of(batch); axis++)
        REQUIRE(size_of(batch, axis) > 0,
                "%s needs elements in every dimension but the batch, which %s lacks", OP_NAME,
                LABEL(x));
    return batch;
}

static value read_pool(nh_body *body, nh_sliding *how, value x)
{
    const int rank = spatial_rank(body);
    const value batch = batched(body, x);
    how->kernel = nh_sizes_argument(body, "kernel_size", rank, 0, 1);
    how->stride = GIVEN(stride) ? nh_sizes_argument(body, "stride", rank, 1, 1) : how->kernel;
    how->dilation = nh_sizes_argument(body, "dilation", rank, 1, 1);
    how->padding = nh_sizes_argument(body, "padding", rank, 0, 0);
    how->input = nh_spatial_sizes(batch);
    for (int axis = 0; axis < rank; axis++)
        REQUIRE(how->padding.dims[axis] <= how->kernel.dims[axis] / 2,
                "%s takes a padding of at most half its kernel", OP_NAME);
    nh_count_windows(body, how, FLAG(ceil_mode, false));
    return body->status == NH_OK ? batch : NULL;
}

static nh_shape kernel_dims(const nh_sliding *how)
{
    return (nh_shape){how->kernel.rank, {2, 3, 4}};
}

static nh_number lowest(const nh_body *body)
{
    return nh_is_float(body->dtype) ? nh_real_number(-INFINITY)
                                    : nh_integer_number(nh_dtypes[body->dtype].min);
}

/* [kernel, output] along an axis: where each tap lies. One in the padding has the place of its
 * window's first that is not, and a window that has none is refused. */
static value places_of_taps(nh_body *body, const nh_sliding *how, int axis)
{
    const int64_t windows = how->output.dims[axis];
    const int64_t dilation = how->dilation.dims[axis];
    int64_t *places = NULL;
    const value table = nh_table(body, &places, &(nh_shape){2, {how->kernel.dims[axis], windows}});
    for (int64_t i = 0; table && i < count_of(table); i++) {
        const int64_t start = i % windows * how->stride.dims[axis] - how->padding.dims[axis];
        const int64_t first =
            start < 0 ? start + (dilation - 1 - start) / dilation * dilation : start;
        const int64_t place = start + i / windows * dilation;
        REQUIRE(first < how->input.dims[axis], "a window of this %s lies wholly in the padding",
                OP_NAME);
        places[i] = place >= 0 && place < how->input.dims[axis] ? place : first;
    }
    return table;
}

#define MAXIMUM_POOL                                                                               \
    NEEDS(INTEGERS, kernel_size), MAY(INTEGERS, stride), MAY(INTEGERS, padding),                   \
        MAY(INTEGERS, dilation), MAY(FLAG, ceil_mode)

NH_DEFINE(max_pool, TENSOR(input), MAXIMUM_POOL)
{
    nh_sliding how;
    const value batch = read_pool(body, &how, x[0]);
    if (!batch)
        return NULL;
    for (int axis = 0; axis < how.input.rank; axis++) {
        if (how.dilation.dims[axis] > 1)
            places_of_taps(body, &how, axis);
    }
    const nh_shape dims = kernel_dims(&how);
    return nh_batched_as(
        body,
        nh_reduced(body, NH_OP_AMAX, nh_windows(body, batch, &how, lowest(body)), &dims, false),
        x[0]);
}

/* An index counts the elements of one channel of one sample. */
NH_DEFINE(max_pool_with_indices, TENSOR(input), MAXIMUM_POOL)
{
    nh_sliding how;
    const value batch = read_pool(body, &how, x[0]);
    if (!batch)
        return NULL;
    const int rank = how.input.rank;
    value places = WHOLE(0);
    for (int axis = 0; axis < rank; axis++) {
        nh_shape lined_up = {2 * rank, {1, 1, 1, 1, 1, 1}};
        lined_up.dims[axis] = how.kernel.dims[axis];
        lined_up.dims[rank + axis] = how.output.dims[axis];
        const value own = nh_reshaped(body, places_of_taps(body, &how, axis), lined_up);
        places = axis ? ADD(MUL(places, WHOLE(how.input.dims[axis])), own) : own;
    }
    const value windows = nh_merged(body, nh_windows(body, batch, &how, lowest(body)), 2, rank);
    const value best = nh_body_add(
        body, (nh_step){.op = NH_OP_ARGMAX,
                        .operands = {windows},
                        .args = {.shape = *ALONG(2), .keepdim = true, .has_open_ties = true}});
    const value indices = nh_gathered(
        body, nh_expanded(body, nh_merged(body, places, 0, rank), *shape_of(windows)), 2, best);
    return nh_results(
        body,
        (value[]){nh_batched_as(body, nh_reduced(body, NH_OP_AMAX, windows, ALONG(2), false), x[0]),
                  nh_batched_as(body, nh_spliced(body, indices, 2, 1, *OVER_ALL), x[0])},
        2);
}

/* `upstream` with a batch, if it has the shape of the pool's result. */
static value check_upstream(nh_body *body, value upstream, value batch, const nh_shape *output)
{
    const value own = nh_batched(body, upstream, output->rank);
    const nh_shape shape = nh_shape_spliced(shape_of(batch), 2, output->rank, output);
    REQUIRE(nh_shape_equal(shape_of(own), &shape),
            "%s needs the shape of the pool's result, %s, not %s", OP_NAME,
            nh_shape_label(&shape).text, LABEL(upstream));
    return own;
}

NH_DEFINE(max_pool_backward, TENSOR(grad_output), TENSOR(input), MAXIMUM_POOL,
          NEEDS(INDICES, indices))
{
    nh_sliding how;
    const value batch = read_pool(body, &how, x[1]);
    if (!batch)
        return NULL;
    const int rank = how.input.rank;
    const value upstream = nh_merged(body, check_upstream(body, x[0], batch, &how.output), 2, rank);
    const value indices = nh_merged(body, check_upstream(body, x[7], batch, &how.output), 2, rank);
    const nh_shape flat = {3, {size_of(batch, 0), size_of(batch, 1), nh_shape_count(&how.input)}};
    const value sums = nh_scattered(body, nh_expanded(body, NUMBER(0), flat), 2, indices, upstream,
                                    NH_OP_SEGMENT_SUM, true);
    return nh_reshaped(body, sums, *shape_of(x[1]));
}

/* [output...]: what each window's sum is divided by. The padding may count, but not what lies past
 * it. */
static value divisors(nh_body *body, const nh_sliding *how)
{
    const int64_t ends = FLAG(count_include_pad, true);
    value product = NULL;
    REQUIRE_VALUE(INTEGER(divisor_override, 1) != 0, "divisor_override cannot be 0");
    if (GIVEN(divisor_override))
        return NUMBER((double)INTEGER(divisor_override, 1));
    for (int axis = 0; axis < how->input.rank; axis++) {
        const int64_t low = -ends * how->padding.dims[axis];
        const int64_t high = how->input.dims[axis] - low;
        int64_t *counts = NULL;
        const value table = nh_table(body, &counts, &(nh_shape){1, {how->output.dims[axis]}});
        for (int64_t i = 0; table && i < how->output.dims[axis]; i++) {
            const int64_t start = i * how->stride.dims[axis] - how->padding.dims[axis];
            const int64_t end = start + how->kernel.dims[axis];
            counts[i] = (end < high ? end : high) - (start > low ? start : low);
        }
        const value own = nh_placed(body, table, axis, how->input.rank);
        product = axis ? MUL(product, own) : own;
    }
    return product;
}

#define AVERAGE_POOL                                                                               \
    NEEDS(INTEGERS, kernel_size), MAY(INTEGERS, stride), MAY(INTEGERS, padding),                   \
        MAY(FLAG, ceil_mode), MAY(FLAG, count_include_pad), MAY(INTEGER, divisor_override)

NH_DEFINE(avg_pool, TENSOR(input), AVERAGE_POOL)
{
    nh_sliding how;
    const value batch = read_pool(body, &how, x[0]);
    if (!batch)
        return NULL;
    for (int axis = 0; how.input.rank == 3 && axis < 3; axis++)
        REQUIRE(how.kernel.dims[axis] <= how.input.dims[axis],
                "%s needs an input as large as its kernel, not %s", OP_NAME, LABEL(x[0]));
    const nh_shape dims = kernel_dims(&how);
    const value sums = nh_reduced(
        body, NH_OP_SUM, nh_windows(body, batch, &how, nh_integer_number(0)), &dims, false);
    const nh_op divide = nh_is_float(body->dtype) ? NH_OP_DIV : NH_OP_TRUNC_DIVIDE;
    return nh_batched_as(body, nh_apply(body, divide, sums, divisors(body, &how)), x[0]);
}

NH_DEFINE(avg_pool_backward, TENSOR(grad_output), TENSOR(input), AVERAGE_POOL)
{
    nh_sliding how;
    const value batch = read_pool(body, &how, x[1]);
    if (!batch)
        return NULL;
    const value shares =
        HINTED(DIV(check_upstream(body, x[0], batch, &how.output), divisors(body, &how)),
               .may_be_stored = true);
    const value apart = nh_spliced(body, shares, 2, 0, (nh_shape){how.kernel.rank, {1, 1, 1}});
    const value windows =
        nh_expanded(body, apart, nh_shape_spliced(shape_of(shares), 2, 0, &how.kernel));
    return nh_batched_as(body, nh_overlapped(body, windows, &how), x[1]);
}

/* The windows of an adaptive pool along one axis. */
typedef struct {
    value taps;   /* [output, the longest window], with -1 after a shorter one */
    value counts; /* along that axis */
    int64_t *places;
} adaptive;

static adaptive adapt(nh_body *body, const nh_shape *input, const nh_shape *output, int axis)
{
    const int64_t size = input->dims[axis];
    const int64_t windows = output->dims[axis];
    adaptive it = {0};
    int64_t *counts = NULL;
    int64_t longest = 0;
    it.counts =
        nh_placed(body, nh_table(body, &counts, &(nh_shape){1, {windows}}), axis, input->rank);
    for (int64_t i = 0; counts && i < windows; i++) {
        counts[i] = (int64_t)(((__int128_t)(i + 1) * size + windows - 1) / windows -
                              (__int128_t)i * size / windows);
        longest = counts[i] > longest ? counts[i] : longest;
    }
    it.taps = nh_table(body, &it.places, &(nh_shape){2, {windows, longest}});
    for (int64_t i = 0; counts && it.taps && i < windows * longest; i++)
        it.places[i] = i % longest < counts[i / longest]
                           ? (int64_t)((__int128_t)(i / longest) * size / windows) + i % longest
                           : -1;
    return it;
}

value nh_adaptive_average(nh_body *body, value x, const nh_shape *output)
{
    const nh_shape input = nh_spatial_sizes(x);
    nh_sliding even = {input, input, {input.rank, {1, 1, 1}}, {.rank = input.rank}, input, *output};
    bool is_even = true;
    int64_t terms = 1;
    for (int axis = 0; axis < input.rank; axis++) {
        const int64_t windows = output->dims[axis];
        is_even &= windows > 0 && input.dims[axis] % windows == 0;
        even.kernel.dims[axis] = even.stride.dims[axis] =
            windows > 0 ? input.dims[axis] / windows : 0;
        terms *= even.kernel.dims[axis] + (windows > 0 && input.dims[axis] % windows ? 2 : 0);
    }
    const nh_shape dims = kernel_dims(&even);
    const int64_t stored = input.rank == 3 ? EACH_TERM : 0; /* as PyTorch has it on a CPU */
    if (is_even) {
        const value windows = nh_windows(body, x, &even, nh_integer_number(0));
        const value mean = nh_reduced(body, NH_OP_MEAN, windows, &dims, false);
        return HINTED(HINTED(mean, .roundings = 2), .stored_sums = stored);
    }
    value counts = NULL;
    for (int axis = 0; axis < input.rank; axis++) {
        const adaptive it = adapt(body, &input, output, axis);
        x = nh_sum_of_taps(body, x, 2 + axis, it.taps, axis ? 0 : terms);
        x = HINTED(x, .stored_sums = axis ? 0 : stored);
        counts = axis ? MUL(counts, it.counts) : it.counts;
    }
    return HINTED(DIV(x, counts), .roundings = 2);
}

NH_DEFINE(adaptive_avg_pool, TENSOR(input), NEEDS(INTEGERS, output_size))
{
    const nh_shape output = nh_sizes_argument(body, "output_size", spatial_rank(body), -1, 0);
    return nh_batched_as(body, nh_adaptive_average(body, batched(body, x[0]), &output), x[0]);
}

/* The windows that each element of an axis is in. */
static value windows_of_each(nh_body *body, const adaptive *it, int64_t size)
{
    int64_t *windows = NULL;
    if (!nh_table(body, &windows, shape_of(it->taps)))
        return NULL;
    for (int64_t i = 0; i < count_of(it->taps); i++)
        windows[i] = i / size_of(it->taps, 1);
    return nh_inverted_taps(body, windows, it->places, count_of(it->taps), size);
}

NH_DEFINE(adaptive_avg_pool_backward, TENSOR(grad_output), TENSOR(input))
{
    const value batch = batched(body, x[1]);
    const nh_shape input = nh_spatial_sizes(batch);
    const nh_shape output = nh_spatial_sizes(batched(body, x[0]));
    adaptive axes[NH_MAX_RANK];
    value shares = batch ? check_upstream(body, x[0], batch, &output) : NULL;
    int64_t terms = 1;
    for (int axis = 0; shares && axis < input.rank; axis++) {
        axes[axis] = adapt(body, &input, &output, axis);
        shares = HINTED(DIV(shares, axes[axis].counts), .may_be_stored = true);
        terms *= output.dims[axis] / input.dims[axis] + 2;
    }
    for (int axis = 0; shares && axis < input.rank; axis++) {
        const value windows = windows_of_each(body, &axes[axis], input.dims[axis]);
        shares = nh_sum_of_taps(body, shares, 2 + axis, windows, axis ? 0 : terms);
        shares = HINTED(shares, .stored_sums = axis ? 0 : EACH_TERM);
    }
    return nh_batched_as(body, shares, x[1]);
}
