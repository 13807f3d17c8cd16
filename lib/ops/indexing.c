/* Ops that read a tensor where another says. */
#include "lib/ops/indexing.h"

NH_DEFINE(index_select, TENSOR(input), NEEDS(INTEGER, dim), NEEDS(INDICES, index))
{
    REQUIRE(rank_of(x[2]) <= 1 && (rank_of(x[0]) > 0 || count_of(x[2]) == 1),
            "index_select needs a vector of indices, and for a scalar one index; not %s",
            LABEL(x[2]));
    const value taken = nh_taken(body, nh_with_a_dimension(body, x[0]), AXIS(dim, 0, x[0]),
                                 nh_with_a_dimension(body, x[2]));
    return rank_of(x[0]) == 0 ? nh_reshaped(body, taken, *OVER_ALL) : taken;
}

NH_DEFINE(embedding, NEEDS(INDICES, input), TENSOR(weight))
{
    REQUIRE(rank_of(x[1]) == 2, "embedding needs a matrix for its weight, not %s", LABEL(x[1]));
    return nh_taken(body, x[1], 0, x[0]);
}

static value from_the_start(nh_body *body, value index, int64_t size)
{
    const value wide = nh_body_cast(body, index, NH_I64);
    const value is_from_end = SMALLER(CALL2(LT, wide, WHOLE(0)), CALL2(GE, wide, WHOLE(-size)));
    return WHERE(is_from_end, ADD(SMALLER(wide, WHOLE(0)), WHOLE(size)), wide);
}

value nh_joint_index(nh_body *body, value *x, const value *indices, int axis)
{
    value joint = NULL;
    int count = 0;
    for (; count < NH_MOST_INDICES && indices[count]; count++) {
        const int64_t size = size_of(*x, axis + count);
        REQUIRE(axis + count < rank_of(*x), "%s has too many indices for %s", OP_NAME, LABEL(*x));
        const value own = from_the_start(body, indices[count], size);
        joint = count        ? ADD(MUL(joint, WHOLE(size)), nh_checked(body, own, size))
                : indices[1] ? nh_checked(body, own, size)
                             : own;
    }
    *x = nh_merged(body, *x, axis, count);
    return joint;
}

NH_DEFINE(index, TENSOR(input), NH_INDICES, MAY(INTEGER, dim))
{
    const int axis = AXIS(dim, 0, x[0]);
    value source = x[0];
    const value joint = nh_joint_index(body, &source, x + 1, axis);
    return nh_taken(body, source, axis, joint);
}

/* The other dimensions broadcast. */
NH_DEFINE(take_along_dim, TENSOR(input), NEEDS(INDICES, indices), MAY(INTEGER, dim))
{
    if (!GIVEN(dim))
        return nh_taken(body, nh_merged(body, x[0], 0, rank_of(x[0])), 0,
                        nh_merged(body, x[1], 0, rank_of(x[1])));
    const int axis = AXIS(dim, 0, x[0]);
    nh_shape shapes[] = {*shape_of(x[0]), *shape_of(x[1])};
    shapes[0].dims[axis] = shapes[1].dims[axis] = 1;
    REQUIRE(
        rank_of(x[0]) == rank_of(x[1]) && nh_shapes_meet(&shapes[0], &shapes[0], &shapes[1]),
        "take_along_dim needs shapes of one rank that broadcast but in dimension %d, not %s and %s",
        axis, LABEL(x[0]), LABEL(x[1]));
    shapes[1] = shapes[0];
    for (int k = 0; k < 2; k++)
        shapes[k].dims[axis] = size_of(x[k], axis);
    const value index =
        nh_expanded(body, from_the_start(body, x[1], size_of(x[0], axis)), shapes[1]);
    const value taken =
        nh_gathered(body, nh_with_a_dimension(body, nh_expanded(body, x[0], shapes[0])), axis,
                    nh_with_a_dimension(body, index));
    return nh_reshaped(body, taken, shapes[1]);
}

NH_DEFINE(one_hot, NEEDS(INDICES, input), NEEDS(INTEGER, num_classes))
{
    const int64_t classes = INTEGER(num_classes, 0);
    REQUIRE_AS(NH_BAD_SYNTAX, classes > 0, "one_hot needs a positive number of classes");
    const value apart =
        nh_spliced(body, nh_checked(body, x[0], classes), rank_of(x[0]), 0, (nh_shape){1, {1}});
    return nh_body_cast(body, CALL2(EQ, apart, nh_counting(body, classes)), NH_I64);
}

/* Where the mask holds it takes the source's elements in turn. */
NH_DEFINE(masked_scatter, TENSOR(input), NEEDS(MASK, mask), TENSOR(source))
{
    const nh_shape shape = *shape_of(WHERE(x[1], x[0], x[0]));
    const value mask = nh_merged(body, nh_expanded(body, x[1], shape), 0, shape.rank);
    const value turns =
        WHERE(mask, SUB(nh_reduced(body, NH_OP_CUMSUM, mask, ALONG(0), false), WHOLE(1)), WHOLE(0));
    const value source = count_of(x[2]) > 0 ? nh_merged(body, x[2], 0, rank_of(x[2])) : NULL;
    REQUIRE(source || nh_shape_count(&shape) == 0, "masked_scatter needs a source with elements");
    return WHERE(x[1], source ? nh_reshaped(body, nh_taken(body, source, 0, turns), shape) : x[0],
                 x[0]);
}

/* The coordinates of the first `size` elements that are not zero, and after the last a fill. */
NH_DEFINE(nonzero_static, TENSOR(input), NEEDS(INTEGER, size), MAY(INTEGER, fill_value))
{
    const int64_t size = nh_sizes_argument(body, "size", 1, 0, 0).dims[0];
    const value is_zero = nh_merged(body, CALL2(EQ, x[0], NUMBER(0)), 0, rank_of(x[0]));
    const value ranks = nh_padded_along(body, nh_body_cast(body, is_zero, NH_I8), OVER_ALL,
                                        ALONG(size), nh_integer_number(1));
    const value places =
        nh_placed(body, nh_sliced(body, nh_stable_order(body, ranks, 0), 0, 0, size, 1), 0, 2);
    int64_t *strides = NULL;
    int64_t *sizes = NULL;
    const value tables[] = {nh_table(body, &strides, ALONG(rank_of(x[0]))),
                            nh_table(body, &sizes, ALONG(rank_of(x[0])))};
    for (int axis = rank_of(x[0]) - 1; strides && sizes && axis >= 0; axis--) {
        sizes[axis] = size_of(x[0], axis) > 0 ? size_of(x[0], axis) : 1;
        strides[axis] = axis + 1 < rank_of(x[0]) ? strides[axis + 1] * sizes[axis + 1] : 1;
    }
    return WHERE(CALL2(EQ, nh_taken(body, ranks, 0, places), WHOLE(0)),
                 CALL2(REMAINDER, CALL2(FLOOR_DIVIDE, places, tables[0]), tables[1]),
                 WHOLE(INTEGER(fill_value, -1)));
}
