/* PyTorch's other ways to spell an index, a permutation or a reshape. */
#include "lib/case/builtins/builtins.h"

static nh_shape same_order(int rank)
{
    return (nh_shape){rank, {0, 1, 2, 3, 4, 5, 6, 7}};
}

nh_status nh_call_reverse(nh_value *out, const nh_builtin_call *call)
{
    const nh_step *source = NULL;
    NH_TRY(nh_argument_tensor(&source, call));
    nh_shape order = same_order(nh_step_shape(source)->rank);
    if (order.rank > 2 && !call->builtin->is_attribute)
        return nh_fail_at(call->parser->err, NH_BAD_SHAPE, call->loc,
                          "t() takes at most a matrix; write transpose() or permute()");
    for (int axis = 0; axis < order.rank; axis++)
        order.dims[axis] = order.rank - 1 - axis;
    return nh_builtin_add(out, call, NH_OP_PERMUTE, source, (nh_args){.shape = order});
}

static nh_status swap(nh_value *out, const nh_builtin_call *call, bool last_two)
{
    const nh_step *source = NULL;
    NH_TRY(nh_argument_tensor(&source, call));
    nh_shape order = same_order(nh_step_shape(source)->rank);
    int first = 0;
    int second = 0;
    NH_TRY(nh_argument_axis(&first, call, 1, last_two ? -2 : 0, order.rank));
    NH_TRY(nh_argument_axis(&second, call, 2, -1, order.rank));
    order.dims[first] = second;
    order.dims[second] = first;
    return nh_builtin_add(out, call, NH_OP_PERMUTE, source, (nh_args){.shape = order});
}

nh_status nh_call_swap_last(nh_value *out, const nh_builtin_call *call)
{
    return swap(out, call, true);
}

nh_status nh_call_transpose(nh_value *out, const nh_builtin_call *call)
{
    if (nh_is_given(&call->arguments[1]) != nh_is_given(&call->arguments[2]))
        return nh_fail_at(call->parser->err, NH_BAD_SYNTAX, call->loc,
                          "transpose takes two dimensions, or none to reverse them all");
    return nh_is_given(&call->arguments[1]) ? swap(out, call, false) : nh_call_reverse(out, call);
}

nh_status nh_call_unsqueeze(nh_value *out, const nh_builtin_call *call)
{
    const nh_step *source = NULL;
    int axis = 0;
    nh_subscript *subscripts = NULL;
    NH_TRY(nh_argument_tensor(&source, call));
    NH_TRY(nh_argument_axis(&axis, call, 1, 0, nh_step_shape(source)->rank + 1));
    NH_TRY(NH_NEW(subscripts, axis + 1, call->parser->arena, call->parser->err));
    for (int i = 0; i <= axis; i++)
        subscripts[i] = (nh_subscript){.kind = i < axis ? NH_SLICE : NH_NEW_AXIS, .step = 1};
    return nh_builtin_add(out, call, NH_OP_INDEX, source,
                          (nh_args){.subscripts = subscripts, .subscript_count = axis + 1});
}

nh_status nh_call_squeeze(nh_value *out, const nh_builtin_call *call)
{
    const nh_step *source = NULL;
    nh_shape dims = {0};
    NH_TRY(nh_argument_tensor(&source, call));
    const nh_shape *shape = nh_step_shape(source);
    unsigned named = nh_is_given(&call->arguments[1]) ? 0 : ~0U;
    if (!named)
        NH_TRY(nh_value_shape(&dims, call->parser, &call->arguments[1]));
    for (int i = 0, axis = 0; i < dims.rank; i++) {
        NH_TRY(nh_locate(nh_axis_resolve(&axis, dims.dims[i], shape->rank, call->parser->err),
                         call->loc, call->parser->err));
        named |= 1U << axis;
    }
    nh_shape kept = {0};
    for (int axis = 0; axis < shape->rank; axis++) {
        if (shape->dims[axis] != 1 || !(named >> axis & 1))
            kept.dims[kept.rank++] = shape->dims[axis];
    }
    return nh_builtin_add(out, call, NH_OP_RESHAPE, source, (nh_args){.shape = kept});
}

nh_status nh_call_flatten(nh_value *out, const nh_builtin_call *call)
{
    const nh_step *source = NULL;
    int first = 0;
    int last = 0;
    NH_TRY(nh_argument_tensor(&source, call));
    const nh_shape *shape = nh_step_shape(source);
    NH_TRY(nh_argument_axis(&first, call, 1, 0, shape->rank));
    NH_TRY(nh_argument_axis(&last, call, 2, -1, shape->rank));
    if (first > last)
        return nh_fail_at(call->parser->err, NH_BAD_SHAPE, call->loc,
                          "flatten's start_dim comes after its end_dim");
    nh_shape flat = {.rank = shape->rank == 0, .dims = {1}};
    for (int axis = 0; axis < shape->rank; axis++) {
        if (axis > first && axis <= last)
            flat.dims[flat.rank - 1] *= shape->dims[axis];
        else
            flat.dims[flat.rank++] = shape->dims[axis];
    }
    return nh_builtin_add(out, call, NH_OP_RESHAPE, source, (nh_args){.shape = flat});
}

nh_status nh_call_unflatten(nh_value *out, const nh_builtin_call *call)
{
    const nh_step *source = NULL;
    int axis = 0;
    nh_shape sizes;
    nh_shape parts;
    NH_TRY(nh_argument_tensor(&source, call));
    const nh_shape *shape = nh_step_shape(source);
    NH_TRY(nh_argument_axis(&axis, call, 1, 0, shape->rank));
    NH_TRY(nh_value_shape(&sizes, call->parser, &call->arguments[2]));
    if (shape->rank == 0 || sizes.rank == 0 || shape->rank + sizes.rank - 1 > NH_MAX_RANK)
        return nh_fail_at(call->parser->err, NH_BAD_SHAPE, call->loc,
                          "unflatten needs a dimension and sizes for it, within rank %d",
                          NH_MAX_RANK);
    NH_TRY(nh_locate(
        nh_reshape_resolve(&parts, &(nh_shape){1, {shape->dims[axis]}}, &sizes, call->parser->err),
        call->loc, call->parser->err));
    return nh_builtin_add(out, call, NH_OP_RESHAPE, source,
                          (nh_args){.shape = nh_shape_spliced(shape, axis, 1, &parts)});
}

/* The dimensions that stay keep their order. */
nh_status nh_call_movedim(nh_value *out, const nh_builtin_call *call)
{
    const nh_step *source = NULL;
    nh_shape from;
    nh_shape to;
    NH_TRY(nh_argument_tensor(&source, call));
    NH_TRY(nh_value_shape(&from, call->parser, &call->arguments[1]));
    NH_TRY(nh_value_shape(&to, call->parser, &call->arguments[2]));
    nh_shape order = {.rank = nh_step_shape(source)->rank};
    unsigned moved = 0;
    unsigned filled = 0;
    for (int i = 0; i < from.rank && i < to.rank; i++) {
        int axis = 0;
        int place = 0;
        NH_TRY(nh_locate(nh_axis_resolve(&axis, from.dims[i], order.rank, call->parser->err),
                         call->loc, call->parser->err));
        NH_TRY(nh_locate(nh_axis_resolve(&place, to.dims[i], order.rank, call->parser->err),
                         call->loc, call->parser->err));
        order.dims[place] = axis;
        moved |= 1U << axis;
        filled |= 1U << place;
    }
    if (from.rank != to.rank || __builtin_popcount(moved) != from.rank ||
        __builtin_popcount(filled) != from.rank)
        return nh_fail_at(call->parser->err, NH_BAD_VALUE, call->loc,
                          "movedim needs a destination for each source, and neither twice");
    for (int place = 0; place < order.rank; place++) {
        if (!(filled >> place & 1)) {
            order.dims[place] = __builtin_ctz(~moved);
            moved |= moved + 1;
        }
    }
    return nh_builtin_add(out, call, NH_OP_PERMUTE, source, (nh_args){.shape = order});
}

nh_status nh_call_contiguous(nh_value *out, const nh_builtin_call *call)
{
    const nh_step *source = NULL;
    NH_TRY(nh_argument_tensor(&source, call));
    return nh_layout_is_dense(&source->layout)
               ? nh_call_itself(out, call)
               : nh_builtin_add(out, call, NH_OP_CLONE, source, (nh_args){0});
}

/* view_as(x, other) and expand_as(x, other). */
nh_status nh_call_shaped_as(nh_value *out, const nh_builtin_call *call)
{
    const nh_step *source = NULL;
    const nh_step *model = NULL;
    NH_TRY(nh_argument_tensor(&source, call));
    NH_TRY(nh_value_operand(&model, call->parser, &call->arguments[1]));
    return nh_builtin_add(out, call, (nh_op)call->builtin->variant, source,
                          (nh_args){.shape = *nh_step_shape(model)});
}

/* real(z) and imag(z). */
nh_status nh_call_part(nh_value *out, const nh_builtin_call *call)
{
    const int which = call->builtin->variant;
    const nh_value *given = &call->arguments[0];
    const nh_step *source = NULL;
    if (given->type == NH_VALUE_COMPLEX) {
        *out =
            (nh_value){NH_VALUE_NUMBER, call->loc, .number = nh_real_number(given->parts[which])};
        return NH_OK;
    }
    NH_TRY(nh_argument_tensor(&source, call));
    *out = (nh_value){NH_VALUE_TENSOR, call->loc, .tensor = source};
    if (nh_is_complex(source->dtype))
        return nh_parser_take_part(out, call->parser, which, call->loc);
    return which == 0 ? NH_OK
                      : nh_fail_at(call->parser->err, call->is_numpy ? NH_BAD_SYNTAX : NH_BAD_DTYPE,
                                   call->loc, "imag needs c64 or c128, not %s",
                                   nh_dtypes[source->dtype].name);
}
