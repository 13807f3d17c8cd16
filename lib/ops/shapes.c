/* Views and gathers, for definitions. */
#include "lib/ops/builder.h"

static value view(nh_body *body, nh_op op, value x, nh_shape shape)
{
    return nh_body_add(body, (nh_step){.op = op, .operands = {x}, .args.shape = shape});
}

value nh_reshaped(nh_body *body, value x, nh_shape shape)
{
    return nh_shape_equal(shape_of(x), &shape) ? x : view(body, NH_OP_RESHAPE, x, shape);
}

value nh_permuted(nh_body *body, value x, nh_shape order)
{
    return view(body, NH_OP_PERMUTE, x, order);
}

value nh_expanded(nh_body *body, value x, nh_shape shape)
{
    return nh_shape_equal(shape_of(x), &shape) ? x : view(body, NH_OP_EXPAND, x, shape);
}

value nh_strided(nh_body *body, value x, const nh_layout *layout)
{
    nh_step draft = {0};
    if (body->status == NH_OK)
        body->status = nh_draft_strided(&draft, x, layout, body->program->arena, body->err);
    return nh_body_add(body, draft);
}

value nh_moved(nh_body *body, value x, int from, int to)
{
    return from == to ? x : nh_permuted(body, x, nh_order_moving(rank_of(x), from, to));
}

value nh_sliced(nh_body *body, value x, int axis, int64_t start, int64_t count, int64_t step)
{
    if (!x || (start == 0 && step == 1 && count == size_of(x, axis)))
        return x;
    nh_layout layout = x->layout;
    layout.offset += start * layout.strides[axis];
    layout.strides[axis] *= count > 1 ? step : 1;
    layout.shape.dims[axis] = count;
    return nh_strided(body, x, &layout);
}

value nh_spliced(nh_body *body, value x, int axis, int count, nh_shape parts)
{
    REQUIRE_AS(NH_TOO_LARGE, rank_of(x) - count + parts.rank <= NH_MAX_RANK,
               "this %s passes the limit of rank %d", OP_NAME, NH_MAX_RANK);
    return nh_reshaped(body, x, nh_shape_spliced(shape_of(x), axis, count, &parts));
}

value nh_merged(nh_body *body, value x, int axis, int count)
{
    nh_shape whole = {1, {1}};
    for (int i = 0; i < count; i++)
        whole.dims[0] *= size_of(x, axis + i);
    return nh_spliced(body, x, axis, count, whole);
}

value nh_placed(nh_body *body, value vector, int axis, int rank)
{
    nh_shape shape = {rank, {1, 1, 1, 1, 1, 1, 1, 1}};
    shape.dims[axis] = count_of(vector);
    return nh_reshaped(body, vector, shape);
}

value nh_with_a_dimension(nh_body *body, value x)
{
    return rank_of(x) == 0 ? nh_reshaped(body, x, (nh_shape){1, {1}}) : x;
}

value nh_joined(nh_body *body, const value *parts, int count, int axis)
{
    nh_step draft = {.op = NH_OP_CAT, .args.shape = {1, {axis}}};
    memcpy(draft.operands, parts, (size_t)count * sizeof *parts);
    return nh_body_add(body, draft);
}

value nh_padded_along(nh_body *body, value x, const nh_shape *before, const nh_shape *after,
                      nh_number fill)
{
    int64_t ends[2 * NH_MAX_RANK];
    int count = 0;
    bool has_any = false;
    for (int axis = rank_of(x) - 1; axis >= 0; axis--) {
        ends[count++] = before->dims[axis];
        ends[count++] = after->dims[axis];
        has_any |= before->dims[axis] != 0 || after->dims[axis] != 0;
    }
    if (!has_any)
        return x;
    nh_step draft = {.op = NH_OP_PAD, .operands = {x, nh_literal(body, fill)}};
    if (body->status == NH_OK)
        body->status = nh_draft_give(&draft, "pad", ends, count, body->program->arena, body->err);
    return nh_body_add(body, draft);
}

value nh_gathered(nh_body *body, value x, int axis, value index)
{
    return nh_body_add(
        body, (nh_step){.op = NH_OP_GATHER, .operands = {x, index}, .args.shape = {1, {axis}}});
}

value nh_taken(nh_body *body, value x, int axis, value index)
{
    nh_shape shape = *shape_of(x);
    shape.dims[axis] = count_of(index);
    if (nh_shape_count(&shape) == 0 && count_of(index) > 0) /* no element would show a bad one */
        index = nh_checked(body, index, size_of(x, axis));
    const value spread = nh_expanded(body, nh_placed(body, index, axis, shape.rank), shape);
    return nh_spliced(body, nh_gathered(body, x, axis, spread), axis, 1, *shape_of(index));
}

value nh_checked(nh_body *body, value index, int64_t end)
{
    return nh_taken(body, nh_counting(body, end), 0, index);
}
