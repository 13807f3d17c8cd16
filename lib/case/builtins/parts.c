/* Functions that take a tensor apart into views, or line tensors up. */
#include "lib/case/builtins/builtins.h"

typedef struct {
    const nh_step *tensor;
    int axis;
    int64_t size; /* along it */
} cut;

/* The first argument, along the dimension in argument `i`. */
static nh_status take_cut(cut *out, const nh_builtin_call *call, int i)
{
    NH_TRY(nh_argument_tensor(&out->tensor, call));
    const nh_shape *shape = nh_step_shape(out->tensor);
    if (shape->rank == 0)
        return nh_fail_at(call->parser->err, NH_BAD_SHAPE, call->loc,
                          "%s needs a tensor with a dimension, not a scalar", call->builtin->name);
    NH_TRY(nh_argument_axis(&out->axis, call, i, 0, shape->rank));
    out->size = shape->dims[out->axis];
    return NH_OK;
}

static nh_status add_subscript(nh_value *out, const nh_builtin_call *call, const cut *along,
                               nh_subscript subscript)
{
    nh_subscript *subscripts = NULL;
    NH_TRY(NH_NEW(subscripts, along->axis + 1, call->parser->arena, call->parser->err));
    for (int axis = 0; axis <= along->axis; axis++)
        subscripts[axis] = axis < along->axis ? (nh_subscript){NH_SLICE, .step = 1} : subscript;
    return nh_builtin_add(out, call, NH_OP_INDEX, along->tensor,
                          (nh_args){.subscripts = subscripts, .subscript_count = along->axis + 1});
}

static nh_status add_run(nh_value *out, const nh_builtin_call *call, const cut *along,
                         int64_t start, int64_t length)
{
    if (start < 0 || length < 0 || start > along->size || length > along->size - start)
        return nh_fail_at(
            call->parser->err, NH_BAD_SHAPE, call->loc,
            "%s cannot take %lld elements from number %lld on, in a dimension of %lld",
            call->builtin->name, (long long)length, (long long)start, (long long)along->size);
    return add_subscript(out, call, along,
                         (nh_subscript){NH_SLICE, true, true, start, start + length, 1});
}

nh_status nh_call_select(nh_value *out, const nh_builtin_call *call)
{
    cut along;
    nh_subscript position = {.kind = NH_POSITION};
    NH_TRY(take_cut(&along, call, 1));
    NH_TRY(nh_argument_integer(&position.start, call, 2, 0));
    return add_subscript(out, call, &along, position);
}

nh_status nh_call_slice(nh_value *out, const nh_builtin_call *call)
{
    cut along;
    nh_subscript slice = {NH_SLICE, .has_start = nh_is_given(&call->arguments[2]),
                          .has_stop = nh_is_given(&call->arguments[3])};
    NH_TRY(take_cut(&along, call, 1));
    NH_TRY(nh_argument_integer(&slice.start, call, 2, 0));
    NH_TRY(nh_argument_integer(&slice.stop, call, 3, 0));
    NH_TRY(nh_argument_integer(&slice.step, call, 4, 1));
    return add_subscript(out, call, &along, slice);
}

nh_status nh_call_narrow(nh_value *out, const nh_builtin_call *call)
{
    cut along;
    int64_t start = 0;
    int64_t length = 0;
    NH_TRY(take_cut(&along, call, 1));
    NH_TRY(nh_argument_integer(&start, call, 2, 0));
    NH_TRY(nh_argument_integer(&length, call, 3, 0));
    return add_run(out, call, &along, start < 0 ? start + along.size : start, length);
}

static nh_status new_parts(nh_value **out, const nh_builtin_call *call, int64_t count)
{
    if (count > NH_MAX_STEPS)
        return nh_fail_at(call->parser->err, NH_TOO_LARGE, call->loc,
                          "%s passes the limit of %d steps", call->builtin->name, NH_MAX_STEPS);
    return NH_NEW(*out, count, call->parser->arena, call->parser->err);
}

static nh_status split_by_sizes(nh_value *out, const nh_builtin_call *call, const cut *along)
{
    const nh_value *sizes = &call->arguments[1];
    nh_value *parts = NULL;
    int64_t start = 0;
    NH_TRY(new_parts(&parts, call, sizes->list.count));
    for (int i = 0; i < sizes->list.count; i++) {
        int64_t length = 0;
        NH_TRY(nh_value_integer(&length, call->parser, &sizes->list.items[i]));
        NH_TRY(add_run(&parts[i], call, along, start, length));
        start += length;
    }
    if (start != along->size)
        return nh_fail_at(call->parser->err, NH_BAD_SHAPE, sizes->loc,
                          "these sizes add up to %lld, and the dimension has %lld",
                          (long long)start, (long long)along->size);
    return nh_value_list(out, call->parser, parts, sizes->list.count);
}

/* split gives the size of a part, and chunk, whose variant is 1, at most how many there are. */
nh_status nh_call_split(nh_value *out, const nh_builtin_call *call)
{
    const bool counts = call->builtin->variant;
    cut along;
    int64_t given = 0;
    nh_value *parts = NULL;
    if (call->is_numpy && !counts)
        return nh_fail_at(call->parser->err, NH_BAD_SYNTAX, call->loc,
                          "nanhound has PyTorch's split, which takes sizes; write chunk(x, n, dim) "
                          "for n equal parts");
    NH_TRY(take_cut(&along, call, 2));
    if (!counts && call->arguments[1].type == NH_VALUE_LIST)
        return split_by_sizes(out, call, &along);
    NH_TRY(nh_argument_integer(&given, call, 1, 0));
    if (given < (counts || along.size > 0))
        return nh_fail_at(call->parser->err, NH_BAD_VALUE, call->arguments[1].loc,
                          "%s needs a number above 0", call->builtin->name);
    const int64_t length = along.size == 0 ? 0 : counts ? (along.size - 1) / given + 1 : given;
    const int64_t count = along.size > 0 ? (along.size - 1) / length + 1 : counts ? given : 1;
    NH_TRY(new_parts(&parts, call, count));
    for (int64_t i = 0; i < count; i++)
        NH_TRY(add_run(&parts[i], call, &along, i * length,
                       i + 1 < count ? length : along.size - i * length));
    return nh_value_list(out, call->parser, parts, (int)count);
}

nh_status nh_call_unbind(nh_value *out, const nh_builtin_call *call)
{
    cut along;
    nh_value *parts = NULL;
    NH_TRY(take_cut(&along, call, 1));
    NH_TRY(new_parts(&parts, call, along.size));
    for (int64_t i = 0; i < along.size; i++)
        NH_TRY(add_subscript(&parts[i], call, &along, (nh_subscript){NH_POSITION, .start = i}));
    return nh_value_list(out, call->parser, parts, (int)along.size);
}

nh_status nh_call_stack(nh_value *out, const nh_builtin_call *call)
{
    const nh_value *list = &call->arguments[0];
    const nh_step **parts = NULL;
    cut along = {0};
    if (list->type != NH_VALUE_LIST)
        return nh_fail_at(call->parser->err, NH_BAD_SYNTAX, list->loc,
                          "stack takes a list of tensors, as in stack([a, b]), not %s",
                          nh_value_noun(list));
    NH_TRY(NH_NEW(parts, list->list.count, call->parser->arena, call->parser->err));
    for (int i = 0; i < list->list.count; i++) {
        const nh_step *first = along.tensor;
        NH_TRY(nh_value_operand(&along.tensor, call->parser, &list->list.items[i]));
        if (nh_step_is_literal(along.tensor))
            return nh_fail_at(call->parser->err, NH_BAD_VALUE, list->list.items[i].loc,
                              "stack takes tensors; write tensor([...]) for numbers");
        if (first && !nh_shape_equal(nh_step_shape(first), nh_step_shape(along.tensor)))
            return nh_fail_at(call->parser->err, NH_BAD_SHAPE, list->list.items[i].loc,
                              "stack needs equal shapes, not %s and %s",
                              nh_shape_label(nh_step_shape(first)).text,
                              nh_shape_label(nh_step_shape(along.tensor)).text);
        NH_TRY(nh_argument_axis(&along.axis, call, 1, 0, nh_step_shape(along.tensor)->rank + 1));
        NH_TRY(add_subscript(out, call, &along, (nh_subscript){.kind = NH_NEW_AXIS}));
        parts[i] = out->tensor;
    }
    nh_step draft = {.op = NH_OP_CAT, .args.shape = {1, {along.axis}}};
    return nh_parser_add_call(out, call->parser, &draft, parts, list->list.count, call->loc);
}

static nh_status add_strided(nh_value *out, const nh_builtin_call *call, const nh_step *source,
                             const nh_layout *layout)
{
    nh_step draft;
    NH_TRY(nh_draft_strided(&draft, source, layout, call->parser->arena, call->parser->err));
    return nh_parser_add(out, call->parser, &draft, call->loc);
}

/* x.unfold(dimension, size, step): each window becomes a last dimension. */
nh_status nh_call_unfold(nh_value *out, const nh_builtin_call *call)
{
    const nh_step *source = NULL;
    int axis = 0;
    int64_t size = 0;
    int64_t step = 0;
    NH_TRY(nh_argument_tensor(&source, call));
    nh_layout view = source->layout;
    const int rank = view.shape.rank;
    NH_TRY(nh_argument_axis(&axis, call, 1, 0, rank));
    NH_TRY(nh_argument_integer(&size, call, 2, 0));
    NH_TRY(nh_argument_integer(&step, call, 3, 0));
    const int64_t length = rank ? view.shape.dims[axis] : 1;
    if (size < 0 || size > length || step < 1 || rank == NH_MAX_RANK)
        return nh_fail_at(call->parser->err, NH_BAD_SHAPE, call->loc,
                          "unfold needs a size of at most %lld, a step above 0 and a rank below %d",
                          (long long)length, NH_MAX_RANK);
    const int64_t stride = rank ? view.strides[axis] : 1;
    view.shape.dims[axis] = (length - size) / step + 1;
    view.strides[axis] = step > length ? 0 : stride * step;
    view.shape.dims[view.shape.rank++] = size;
    view.strides[rank] = stride;
    return add_strided(out, call, source, &view);
}

nh_status nh_call_diagonal(nh_value *out, const nh_builtin_call *call)
{
    const nh_step *source = NULL;
    int64_t above = 0;
    int axes[2];
    NH_TRY(nh_argument_tensor(&source, call));
    const nh_layout *base = &source->layout;
    NH_TRY(nh_argument_integer(&above, call, 1, 0));
    NH_TRY(nh_argument_axis(&axes[0], call, 2, 0, base->shape.rank));
    NH_TRY(nh_argument_axis(&axes[1], call, 3, 1, base->shape.rank));
    if (axes[0] == axes[1])
        return nh_fail_at(call->parser->err, NH_BAD_SHAPE, call->loc,
                          "diagonal needs two dimensions that differ");
    const int64_t rows = base->shape.dims[axes[0]] + (above < 0 ? above : 0);
    const int64_t columns = base->shape.dims[axes[1]] - (above > 0 ? above : 0);
    const int64_t length = rows <= 0 || columns <= 0 ? 0 : rows < columns ? rows : columns;
    nh_layout view = {.offset = base->offset};
    if (length > 0)
        view.offset += above > 0 ? above * base->strides[axes[1]] : -above * base->strides[axes[0]];
    for (int axis = 0; axis < base->shape.rank; axis++) {
        view.strides[view.shape.rank] = base->strides[axis];
        view.shape.dims[view.shape.rank] = base->shape.dims[axis];
        view.shape.rank += axis != axes[0] && axis != axes[1];
    }
    view.strides[view.shape.rank] = base->strides[axes[0]] + base->strides[axes[1]];
    view.shape.dims[view.shape.rank++] = length;
    return add_strided(out, call, source, &view);
}

/* .values and .indices of a pair, as sort gives. */
nh_status nh_call_part_of_pair(nh_value *out, const nh_builtin_call *call)
{
    const nh_value *pair = &call->arguments[0];
    if (pair->type != NH_VALUE_LIST || pair->list.count != 2)
        return nh_fail_at(call->parser->err, NH_BAD_SYNTAX, call->loc, "%s has no attribute '%s'",
                          nh_value_label(pair).text, call->builtin->name);
    *out = pair->list.items[call->builtin->variant];
    return NH_OK;
}
