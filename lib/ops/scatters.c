/* Ops that write where a tensor says. Each element's own value and those that are sent to it are
 * sorted into one run, which is then joined, or of which one is kept. */
#include "lib/ops/indexing.h"

/* In the place of an op that joins a run: one of its elements is kept. */
#define REPLACES NH_OP_COUNT

static nh_shape with_size(value x, int axis, int64_t size)
{
    nh_shape shape = *shape_of(x);
    shape.dims[axis] = size;
    return shape;
}

static value filled(nh_body *body, nh_dtype dtype, int64_t number, nh_shape shape)
{
    const nh_step one = {.op = NH_OP_FULL,
                         .args = {.dtype = dtype, .number = nh_integer_number(number)}};
    return nh_expanded(body, nh_body_add(body, one), shape);
}

/* One more run comes last. It marks where the others end, and takes what is sent nowhere. */
static value scatter_checked(nh_body *body, value x, int axis, value index, value source, nh_op op,
                             bool includes_own)
{
    const int64_t size = size_of(x, axis);
    const value own =
        nh_expanded(body, nh_placed(body, nh_counting(body, size + 1), axis, rank_of(x)),
                    with_size(index, axis, size + 1));
    const value order =
        nh_stable_order(body, nh_joined(body, (value[]){own, index}, 2, axis), axis);
    const value places = nh_stable_order(body, order, axis);
    const value ends = nh_sliced(body, places, axis, 1, size, 1);
    const value zeros = x ? filled(body, x->dtype, 0, with_size(x, axis, 1)) : NULL;
    const value all = nh_joined(body, (value[]){x, zeros, source}, 3, axis);
    const value runs = nh_gathered(body, all, axis, nh_expanded(body, order, *shape_of(all)));
    value starts = nh_sliced(body, places, axis, 0, size, 1);
    if (!includes_own)
        starts = SMALLER(ADD(starts, WHOLE(1)), SUB(ends, WHOLE(1)));
    if (op == REPLACES)
        return nh_gathered(
            body, runs, axis,
            nh_expanded(body, nh_any_from(body, starts, SUB(ends, WHOLE(1))), *shape_of(x)));
    return nh_body_add(body, (nh_step){.op = op,
                                       .operands = {runs, starts, ends},
                                       .args.shape = *ALONG(axis),
                                       .hints.stored_sums = EACH_TERM});
}

value nh_scattered(nh_body *body, value x, int axis, value index, value source, nh_op op,
                   bool includes_own)
{
    return scatter_checked(body, x, axis, nh_checked(body, index, size_of(x, axis)), source, op,
                           includes_own);
}

/* The index may be smaller than the other two in any dimension, and `source` may be one number. */
static value scatter(nh_body *body, value x, value index, value source, nh_op op, bool includes_own)
{
    const int axis = AXIS(dim, 0, x);
    const value target = nh_with_a_dimension(body, x);
    nh_shape lacking = {0};
    if (count_of(index) == 0)
        return x;
    index = nh_with_a_dimension(body, index);
    source = rank_of(source) == 0 ? nh_expanded(body, source, *shape_of(index)) : source;
    for (int i = 0; i < rank_of(index); i++) {
        lacking.dims[i] = i == axis ? 0 : size_of(target, i) - size_of(index, i);
        REQUIRE(rank_of(index) == rank_of(target) && rank_of(source) == rank_of(target) &&
                    lacking.dims[i] >= 0 && size_of(index, i) <= size_of(source, i),
                "%s needs an index of its input's rank, and no larger than its source, nor than "
                "its input but in "
                "dimension %d; the input is %s and the index %s",
                OP_NAME, axis, LABEL(x), LABEL(index));
        source = nh_sliced(body, source, i, 0, size_of(index, i), 1);
    }
    const int64_t nowhere = size_of(target, axis);
    index = nh_padded_along(body, nh_checked(body, index, nowhere), OVER_ALL, &lacking,
                            nh_integer_number(nowhere));
    source = nh_padded_along(body, source, OVER_ALL, &lacking, nh_integer_number(0));
    return nh_reshaped(body, scatter_checked(body, target, axis, index, source, op, includes_own),
                       *shape_of(x));
}

#define SCATTERING TENSOR(input), NEEDS(INTEGER, dim), NEEDS(INDICES, index)

NH_DEFINE(scatter, SCATTERING, TENSOR(src))
{
    return scatter(body, x[0], x[2], x[3], REPLACES, false);
}

NH_DEFINE(scatter_add, SCATTERING, TENSOR(src))
{
    return scatter(body, x[0], x[2], x[3], NH_OP_SEGMENT_SUM, true);
}

/* An integer's mean is rounded down. */
static value divided(nh_body *body, value sums, value counts)
{
    return nh_is_float(body->dtype) ? DIV(HINTED(sums, .may_be_stored = true), counts)
                                    : CALL2(FLOOR_DIVIDE, sums, counts);
}

NH_DEFINE(scatter_reduce, SCATTERING, TENSOR(src),
          {"reduce", NH_TAKES_TEXT, false, "sum prod mean amax amin"}, MAY(FLAG, include_self))
{
    const bool includes_own = FLAG(include_self, true);
    const nh_op op = SAYS(reduce, "prod")   ? NH_OP_SEGMENT_PRODUCT
                     : SAYS(reduce, "amax") ? NH_OP_SEGMENT_MAX
                     : SAYS(reduce, "amin") ? NH_OP_SEGMENT_MIN
                                            : NH_OP_SEGMENT_SUM;
    const value joined = scatter(body, x[0], x[2], x[3], op, includes_own);
    if (!SAYS(reduce, "mean"))
        return joined;
    const value one = NUMBER(1);
    return divided(
        body, joined,
        scatter(body, nh_expanded(body, one, *shape_of(x[0])), x[2], one, op, includes_own));
}

NH_DEFINE(index_add, SCATTERING, TENSOR(source), MAY(REAL, alpha))
{
    const int axis = AXIS(dim, 0, x[0]);
    const value target = nh_with_a_dimension(body, x[0]);
    const value source = nh_with_a_dimension(body, x[3]);
    const nh_shape shape = with_size(target, axis, count_of(x[2]));
    REQUIRE(rank_of(x[2]) <= 1 && nh_shape_equal(shape_of(source), &shape),
            "index_add needs a vector of indices and a source of %s, not %s and %s",
            nh_shape_label(&shape).text, LABEL(x[2]), LABEL(x[3]));
    const value terms =
        GIVEN(alpha)
            ? HINTED(MUL(source, HINTED(nh_constant(body, nh_number_argument(body, "alpha",
                                                                             nh_integer_number(1))),
                                        .may_be_stored = true)),
                     .may_be_stored = true)
            : source;
    return nh_reshaped(body,
                       nh_scattered(body, target, axis, nh_placed(body, x[2], axis, shape.rank),
                                    terms, NH_OP_SEGMENT_SUM, true),
                       *shape_of(x[0]));
}

static value index_put(nh_body *body, const value *x, nh_op op)
{
    const int axis = AXIS(dim, 0, x[0]);
    value target = x[0];
    const value joint = nh_joint_index(body, &target, x + 2, axis);
    REQUIRE_AS(NH_TOO_LARGE, rank_of(target) + rank_of(joint) <= NH_MAX_RANK + 1,
               "this index_put passes the limit of rank %d", NH_MAX_RANK);
    const nh_shape shape = nh_shape_spliced(shape_of(target), axis, 1, shape_of(joint));
    value source = x[1];
    while (rank_of(source) > shape.rank && size_of(source, 0) == 1)
        source = nh_spliced(body, source, 0, 1, *OVER_ALL);
    source = nh_merged(body, nh_expanded(body, source, shape), axis, rank_of(joint));
    return nh_reshaped(body,
                       nh_scattered(body, target, axis,
                                    nh_placed(body, joint, axis, rank_of(target)), source, op,
                                    op != REPLACES),
                       *shape_of(x[0]));
}

NH_DEFINE(index_put, TENSOR(input), TENSOR(values), NH_INDICES, MAY(INTEGER, dim))
{
    return index_put(body, x, REPLACES);
}

NH_DEFINE(accumulating_put, TENSOR(input), TENSOR(values), NH_INDICES, MAY(INTEGER, dim),
          NEEDS(FLAG, accumulate))
{
    return index_put(body, x, FLAG(accumulate, true) ? NH_OP_SEGMENT_SUM : REPLACES);
}

/* [rows, 1]: how many of `index`, which is a column, name each. */
static value counts_of(nh_body *body, value index, int64_t rows)
{
    return scatter_checked(body, filled(body, NH_I64, 0, (nh_shape){2, {rows, 1}}), 0, index,
                           filled(body, NH_I64, 1, *shape_of(index)), NH_OP_SEGMENT_SUM, true);
}

/* The rows of `source` joined into `rows` others, each of which is zero if it gets none. */
static value join_rows(nh_body *body, value source, value index, int64_t rows, nh_op op)
{
    return scatter_checked(body, nh_expanded(body, NUMBER(0), with_size(source, 0, rows)), 0, index,
                           source, op, false);
}

NH_DEFINE(embedding_dense_backward, TENSOR(grad_output), NEEDS(INDICES, indices),
          NEEDS(INTEGER, num_weights), NEEDS(INTEGER, padding_idx), NEEDS(FLAG, scale_grad_by_freq))
{
    const int64_t rows = nh_sizes_argument(body, "num_weights", 1, 0, 0).dims[0];
    value terms = nh_merged(body, x[0], 0, rank_of(x[0]) - 1);
    REQUIRE(rank_of(x[0]) > 0 && size_of(terms, 0) == count_of(x[1]),
            "%s needs a row of %s for each index of %s", OP_NAME, LABEL(x[0]), LABEL(x[1]));
    const value given = nh_placed(body, nh_checked(body, x[1], rows), 0, 2);
    if (FLAG(scale_grad_by_freq, false))
        terms = HINTED(
            MUL(terms,
                HINTED(DIV(NUMBER(1), nh_gathered(body, counts_of(body, given, rows), 0, given)),
                       .may_be_stored = true)),
            .may_be_stored = true);
    const value index =
        WHERE(CALL2(EQ, given, WHOLE(INTEGER(padding_idx, -1))), WHOLE(rows), given);
    return join_rows(body, terms, index, rows, NH_OP_SEGMENT_SUM);
}

/* The bag of each index, as a column. It is `*bags` for one that is in none. */
static value bags_of(nh_body *body, value indices, value offsets, int64_t *bags)
{
    const int64_t count = count_of(indices);
    const value places = nh_placed(body, nh_counting(body, count), 0, 2);
    REQUIRE(offsets ? rank_of(indices) == 1 && rank_of(offsets) == 1 &&
                          count_of(offsets) >= FLAG(include_last_offset, false)
                    : rank_of(indices) == 2,
            "embedding_bag needs a matrix of indices, or a vector and its offsets");
    *bags = offsets ? count_of(offsets) - FLAG(include_last_offset, false) : size_of(indices, 0);
    if (!offsets)
        return CALL2(FLOOR_DIVIDE, places,
                     WHOLE(size_of(indices, 1) > 0 ? size_of(indices, 1) : 1));
    const value starts =
        counts_of(body, nh_placed(body, nh_checked(body, offsets, count + 1), 0, 2), count);
    const value begun = nh_reduced(body, NH_OP_CUMSUM, starts, ALONG(0), false);
    return nh_checked(body, SUB(begun, WHOLE(1)), count_of(offsets));
}

NH_DEFINE(embedding_bag, NEEDS(INDICES, input), TENSOR(weight), MAY(INDICES, offsets),
          ONE_OF(mode, "mean sum max"), MAY(OPERAND, per_sample_weights),
          MAY(FLAG, include_last_offset), MAY(INTEGER, padding_idx))
{
    const int64_t padding = INTEGER(padding_idx, 0);
    int64_t count = 0;
    REQUIRE(rank_of(x[1]) == 2, "embedding_bag needs a matrix for its weight, not %s", LABEL(x[1]));
    REQUIRE(!x[4] || (SAYS(mode, "sum") && nh_shape_equal(shape_of(x[4]), shape_of(x[0]))),
            "per_sample_weights has the shape of the indices, and is for the mode \"sum\"");
    const value indices = nh_merged(body, x[0], 0, rank_of(x[0]));
    value bags = bags_of(body, x[0], x[2], &count);
    value rows = nh_taken(body, x[1], 0, indices);
    if (GIVEN(padding_idx))
        bags = WHERE(CALL2(EQ, nh_placed(body, indices, 0, 2),
                           WHOLE(padding < 0 ? padding + size_of(x[1], 0) : padding)),
                     WHOLE(count), bags);
    if (x[4])
        rows = HINTED(MUL(rows, nh_placed(body, x[4], 0, 2)), .may_be_stored = true);
    const value joined = join_rows(body, rows, bags, count,
                                   SAYS(mode, "max") ? NH_OP_SEGMENT_MAX : NH_OP_SEGMENT_SUM);
    return SAYS(mode, "sum") || SAYS(mode, "max")
               ? joined
               : divided(body, joined, LARGER(counts_of(body, bags, count), WHOLE(1)));
}
