/* Ops that put a tensor's elements in other places, which its sizes decide. */
#include "lib/ops/builder.h"

NH_DEFINE(flip, TENSOR(input), NEEDS(INTEGERS, dims))
{
    const nh_shape dims = nh_list_argument(body, "dims");
    value flipped = x[0];
    unsigned named = 0;
    for (int i = 0; i < dims.rank; i++) {
        const int axis = nh_resolve_axis(body, dims.dims[i], rank_of(x[0]));
        const int64_t size = size_of(x[0], axis);
        REQUIRE(!(named >> axis & 1), "dims=%s names dimension %d twice",
                nh_shape_label(&dims).text, axis);
        named |= 1U << axis;
        flipped = size > 1 ? nh_sliced(body, flipped, axis, size - 1, size, -1) : flipped;
    }
    return flipped;
}

static value rolled(nh_body *body, value x, int axis, int64_t shift)
{
    const int64_t size = size_of(x, axis);
    const int64_t moved = size > 0 ? (shift % size + size) % size : 0;
    if (moved == 0)
        return x;
    return nh_joined(body,
                     (value[]){nh_sliced(body, x, axis, size - moved, moved, 1),
                               nh_sliced(body, x, axis, 0, size - moved, 1)},
                     2, axis);
}

/* Without dimensions it rolls all the elements as one line. */
NH_DEFINE(roll, TENSOR(input), NEEDS(INTEGERS, shifts), MAY(INTEGERS, dims))
{
    const nh_shape shifts = nh_list_argument(body, "shifts");
    const nh_shape dims = nh_list_argument(body, "dims");
    value result = x[0];
    REQUIRE(shifts.rank == (dims.rank ? dims.rank : 1),
            "roll needs a shift for each of its dims, or one without them");
    REQUIRE(dims.rank == 0 || rank_of(x[0]) > 0, "a tensor without dimensions has none to roll");
    if (dims.rank == 0)
        return nh_reshaped(body,
                           rolled(body, nh_merged(body, x[0], 0, rank_of(x[0])), 0, shifts.dims[0]),
                           *shape_of(x[0]));
    for (int i = 0; i < dims.rank; i++)
        result = rolled(body, result, nh_resolve_axis(body, dims.dims[i], rank_of(x[0])),
                        shifts.dims[i]);
    return result;
}

value nh_repeated(nh_body *body, value x, int axis, int64_t times, bool each)
{
    REQUIRE(times >= 0, "%s takes no negative count", OP_NAME);
    if (times == 1)
        return x;
    const value apart = nh_spliced(body, x, axis + each, 0, (nh_shape){1, {1}});
    nh_shape shape = *shape_of(apart);
    shape.dims[axis + each] = times;
    return nh_merged(body, nh_expanded(body, apart, shape), axis, 2);
}

/* The counts are for the last dimensions, and any more of them add some in front. */
static value tiled(nh_body *body, value x, const nh_shape *counts)
{
    if (counts->rank > rank_of(x))
        x = nh_spliced(body, x, 0, 0,
                       (nh_shape){counts->rank - rank_of(x), {1, 1, 1, 1, 1, 1, 1, 1}});
    for (int i = 0; x && i < counts->rank; i++)
        x = nh_repeated(body, x, rank_of(x) - counts->rank + i, counts->dims[i], false);
    return x;
}

NH_DEFINE(repeat, TENSOR(input), NEEDS(INTEGERS, repeats))
{
    const nh_shape counts = nh_list_argument(body, "repeats");
    REQUIRE(counts.rank >= rank_of(x[0]), "repeat needs a count for each dimension of %s",
            LABEL(x[0]));
    return tiled(body, x[0], &counts);
}

NH_DEFINE(tile, TENSOR(input), NEEDS(INTEGERS, dims))
{
    const nh_shape counts = nh_list_argument(body, "dims");
    return tiled(body, x[0], &counts);
}

NH_DEFINE(repeat_interleave, TENSOR(input), NEEDS(INTEGER, repeats), MAY(INTEGER, dim))
{
    const value source = GIVEN(dim) ? x[0] : nh_merged(body, x[0], 0, rank_of(x[0]));
    REQUIRE(rank_of(source) > 0, "repeat_interleave takes no dim of a scalar");
    return nh_repeated(body, source, AXIS(dim, 0, source), INTEGER(repeats, 1), true);
}

NH_DEFINE(pixel_shuffle, TENSOR(input), NEEDS(INTEGER, upscale_factor))
{
    const int64_t factor = nh_sizes_argument(body, "upscale_factor", 1, 1, 1).dims[0];
    const int axis = rank_of(x[0]) - 3;
    REQUIRE(axis >= 0 && size_of(x[0], axis) % (factor * factor) == 0,
            "pixel_shuffle needs [..., C * r * r, H, W] for r = %" PRId64 ", not %s", factor,
            LABEL(x[0]));
    const value apart =
        nh_spliced(body, x[0], axis, 1,
                   (nh_shape){3, {size_of(x[0], axis) / factor / factor, factor, factor}});
    const value moved =
        nh_moved(body, nh_moved(body, apart, axis + 2, axis + 4), axis + 1, axis + 2);
    return nh_merged(body, nh_merged(body, moved, axis + 3, 2), axis + 1, 2);
}

typedef enum { REFLECTED, REPLICATED, WRAPPED } border;

static int64_t source_of(int64_t place, int64_t size, border how)
{
    if (place >= 0 && place < size)
        return place;
    if (how == WRAPPED)
        return (place + size) % size;
    if (how == REFLECTED)
        return place < 0 ? -place : 2 * (size - 1) - place;
    return place < 0 ? 0 : size - 1;
}

/* A negative end cuts off; what wraps around is what is then left. */
static value pad_axis(nh_body *body, value x, int axis, const int64_t *ends, border how)
{
    const int64_t cut[] = {how == WRAPPED && ends[0] < 0 ? -ends[0] : 0,
                           how == WRAPPED && ends[1] < 0 ? -ends[1] : 0};
    const int64_t size = size_of(x, axis) - cut[0] - cut[1];
    const int64_t most = how == REPLICATED ? INT32_MAX : size - (how == REFLECTED);
    const nh_shape shape = {1, {size_of(x, axis) + ends[0] + ends[1]}};
    int64_t *sources = NULL;
    REQUIRE(size > 0 && ends[0] <= most && ends[1] <= most && shape.dims[0] > 0,
            "%s cannot add %" PRId64 " and %" PRId64 " elements to dimension %d of %s", OP_NAME,
            ends[0], ends[1], axis, LABEL(x));
    const value table = nh_table(body, &sources, &shape);
    for (int64_t i = 0; table && i < shape.dims[0]; i++)
        sources[i] = cut[0] + source_of(i - ends[0] - cut[0], size, how);
    return nh_taken(body, x, axis, table);
}

/* The pairs of ends run from the last dimension to the first. */
static value pad_borders(nh_body *body, value x, border how)
{
    const int given = nh_list_argument(body, "padding").rank;
    const int rank = how == WRAPPED ? given / 2 : nh_step_op(body->composite)->spatial_rank;
    REQUIRE(given == 2 * rank && (rank_of(x) == rank + 1 || rank_of(x) == rank + 2) &&
                (how == WRAPPED || size_of(x, -rank - 1) > 0),
            "%s needs two ends for each dimension of %s after [N, C] or [C]", OP_NAME, LABEL(x));
    const nh_shape ends = nh_sizes_argument(body, "padding", given, 0, -INT32_MAX);
    for (ptrdiff_t i = 0; x && i < rank; i++)
        x = pad_axis(body, x, rank_of(x) - 1 - (int)i, &ends.dims[2 * i], how);
    return x;
}

NH_DEFINE(reflection_pad, TENSOR(input), NEEDS(INTEGERS, padding))
{
    return pad_borders(body, x[0], REFLECTED);
}

NH_DEFINE(replication_pad, TENSOR(input), NEEDS(INTEGERS, padding))
{
    return pad_borders(body, x[0], REPLICATED);
}

NH_DEFINE(circular_pad, TENSOR(input), NEEDS(INTEGERS, padding))
{
    return pad_borders(body, x[0], WRAPPED);
}

/* `x` with `source` in the place of that slice. */
static value replaced(nh_body *body, value x, int axis, nh_subscript slice, value source)
{
    const nh_layout line = nh_layout_dense(&(nh_shape){1, {size_of(x, axis)}});
    nh_layout part = {0};
    int64_t *sources = NULL;
    REQUIRE(rank_of(x) > 0, "%s needs a tensor with a dimension, not a scalar", OP_NAME);
    body->status = nh_view_index(&part, &line, &slice, 1, body->err);
    const nh_shape shape = nh_shape_spliced(shape_of(x), axis, 1, &part.shape);
    REQUIRE(nh_shape_equal(shape_of(source), &shape), "%s needs a source of %s, not %s", OP_NAME,
            nh_shape_label(&shape).text, LABEL(source));
    const value table = nh_table(body, &sources, &line.shape);
    for (int64_t i = 0; table && i < size_of(x, axis); i++)
        sources[i] = i;
    for (int64_t i = 0; table && i < nh_shape_count(&part.shape); i++)
        sources[nh_layout_place(&part, i)] = size_of(x, axis) + i;
    return nh_taken(
        body,
        nh_joined(body, (value[]){x, nh_merged(body, source, axis, part.shape.rank)}, 2, axis),
        axis, table);
}

NH_DEFINE(select_scatter, TENSOR(input), TENSOR(src), NEEDS(INTEGER, dim), NEEDS(INTEGER, index))
{
    return replaced(body, x[0], AXIS(dim, 0, x[0]),
                    (nh_subscript){NH_POSITION, .start = INTEGER(index, 0)}, x[1]);
}

NH_DEFINE(slice_scatter, TENSOR(input), TENSOR(src), MAY(INTEGER, dim), MAY(INTEGER, start),
          MAY(INTEGER, end), MAY(INTEGER, step))
{
    const nh_subscript slice = {NH_SLICE,          GIVEN(start),    GIVEN(end),
                                INTEGER(start, 0), INTEGER(end, 0), INTEGER(step, 1)};
    return replaced(body, x[0], AXIS(dim, 0, x[0]), slice, x[1]);
}
