/* Functions that are not rows of the op table: those that make inputs, and PyTorch's shorthands
 * for ops that are. */
#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "lib/case/parser.h"

typedef const nh_builtin_call *call_t;

static bool is_given(const nh_value *value)
{
    return value->type != NH_VALUE_NONE;
}

static nh_value integer_value(int64_t integer, nh_loc loc)
{
    return (nh_value){NH_VALUE_NUMBER, loc, .number = nh_integer_number(integer)};
}

static nh_status take_dtype(nh_dtype *out, call_t call, int i, nh_dtype otherwise)
{
    *out = otherwise;
    return is_given(&call->arguments[i]) ? nh_value_dtype(out, call->parser, &call->arguments[i])
                                         : NH_OK;
}

static nh_status take_integer(int64_t *out, call_t call, int i, int64_t otherwise)
{
    *out = otherwise;
    return is_given(&call->arguments[i]) ? nh_value_integer(out, call->parser, &call->arguments[i])
                                         : NH_OK;
}

static nh_status take_tensor(const nh_step **out, call_t call)
{
    return nh_value_operand(out, call->parser, &call->arguments[0]);
}

static nh_status take_axis(int *out, call_t call, int i, int64_t otherwise, int rank)
{
    int64_t axis = 0;
    NH_TRY(take_integer(&axis, call, i, otherwise));
    return nh_locate(nh_axis_resolve(out, axis, rank, call->parser->err), call->loc,
                     call->parser->err);
}

static nh_status add(nh_value *out, call_t call, nh_op op, const nh_step *operand, nh_args args)
{
    nh_step draft = {.op = op, .operands = {operand}, .args = args};
    return nh_parser_add(out, call->parser, &draft, call->loc);
}

static nh_status cast_to(nh_value *out, call_t call, nh_dtype dtype)
{
    const nh_step *source = NULL;
    NH_TRY(take_tensor(&source, call));
    if (source->dtype != dtype || source->op == NH_OP_LITERAL)
        return add(out, call, NH_OP_CAST, source, (nh_args){.dtype = dtype, .has_dtype = true});
    *out = call->arguments[0]; /* the same tensor, as in PyTorch */
    return NH_OK;
}

/* Inputs */

static nh_status make_tensor(nh_value *out, call_t call)
{
    const nh_value *data = &call->arguments[0];
    if (data->type != NH_VALUE_TENSOR)
        return nh_value_tensor(out, call->parser, data, &call->arguments[1]);
    nh_args args = {.has_dtype = true};
    NH_TRY(take_dtype(&args.dtype, call, 1, data->tensor->dtype));
    return add(out, call, NH_OP_CAST, data->tensor, args);
}

/* The first argument is a shape, or in zeros_like(x) and its kin a tensor with that shape. */
static nh_status take_form(nh_args *args, call_t call, int dtype_argument, nh_dtype usual)
{
    const nh_value *first = &call->arguments[0];
    if (call->builtin->parameters[0].kind != NH_TAKES_OPERAND) {
        NH_TRY(nh_value_shape(&args->shape, call->parser, first));
        return take_dtype(&args->dtype, call, dtype_argument, usual);
    }
    const nh_step *model = NULL;
    NH_TRY(take_tensor(&model, call));
    args->shape = *nh_step_shape(model);
    return take_dtype(&args->dtype, call, dtype_argument, model->dtype);
}

static nh_status make_constant(nh_value *out, call_t call)
{
    nh_args args = {.number = nh_integer_number(call->builtin->variant)};
    NH_TRY(take_form(&args, call, 1, NH_F32));
    return add(out, call, NH_OP_FULL, NULL, args);
}

static nh_status make_full(nh_value *out, call_t call)
{
    nh_args args = {0};
    NH_TRY(nh_value_number(&args.number, call->parser, &call->arguments[1]));
    NH_TRY(take_form(&args, call, 2, nh_default_dtype(args.number.dtype)));
    return add(out, call, NH_OP_FULL, NULL, args);
}

static nh_status make_seeded(nh_value *out, call_t call)
{
    nh_args args = {0};
    int64_t seed = 0;
    NH_TRY(take_form(&args, call, 1, NH_F32));
    NH_TRY(take_integer(&seed, call, 2, 0));
    args.seed = (uint64_t)seed;
    return add(out, call, (nh_op)call->builtin->variant, NULL, args);
}

/* arange(n) is an op; any other range is its values, typed out. */
static nh_status make_range(nh_value *out, call_t call, const nh_number bounds[3], nh_dtype dtype)
{
    nh_error *err = call->parser->err;
    const long double start = nh_scalar_exact(bounds[0].dtype, bounds[0].value);
    const long double step = nh_scalar_exact(bounds[2].dtype, bounds[2].value);
    const bool is_real = bounds[0].dtype == NH_F64 || bounds[2].dtype == NH_F64;
    const double count =
        ceil((double)(nh_scalar_exact(bounds[1].dtype, bounds[1].value) - start) / (double)step);
    if (!(count >= 0) || step == 0)
        return nh_fail_at(err, NH_BAD_VALUE, call->loc, "this range never reaches its end");
    nh_args args = {.shape = {1, {(int64_t)fmin(count, 0x1p62)}}, .dtype = dtype};
    if (start == 0 && step == 1)
        return add(out, call, NH_OP_ARANGE, NULL, args);
    nh_number *numbers = NULL;
    NH_TRY(
        nh_locate(NH_NEW(numbers, args.shape.dims[0], call->parser->arena, err), call->loc, err));
    for (int64_t i = 0; i < args.shape.dims[0]; i++)
        numbers[i] = is_real || fabsl(start + i * step) >= 0x1p63L
                         ? nh_real_number((double)start + (double)i * (double)step)
                         : nh_integer_number((int64_t)(start + i * step));
    args.numbers = numbers;
    return add(out, call, NH_OP_TENSOR, NULL, args);
}

/* arange(end), arange(start, end) or arange(start, end, step), and then a dtype. */
static nh_status make_arange(nh_value *out, call_t call)
{
    nh_number bounds[3] = {nh_integer_number(0), nh_integer_number(0), nh_integer_number(1)};
    int count = 1;
    while (count < 3 && call->arguments[count].type == NH_VALUE_NUMBER)
        count++;
    nh_dtype dtype = NH_I64;
    for (int i = 0; i < count; i++) {
        NH_TRY(nh_value_number(&bounds[count == 1 ? 1 : i], call->parser, &call->arguments[i]));
        dtype = call->arguments[i].number.dtype == NH_F64 ? NH_F32 : dtype;
    }
    for (int i = count; i < 4; i++)
        NH_TRY(take_dtype(&dtype, call, i, dtype));
    return make_range(out, call, bounds, dtype);
}

/* Views */

static nh_shape same_order(int rank)
{
    return (nh_shape){rank, {0, 1, 2, 3, 4, 5, 6, 7}};
}

static nh_status reverse_axes(nh_value *out, call_t call)
{
    const nh_step *source = NULL;
    NH_TRY(take_tensor(&source, call));
    nh_shape order = same_order(nh_step_shape(source)->rank);
    for (int axis = 0; axis < order.rank; axis++)
        order.dims[axis] = order.rank - 1 - axis;
    return add(out, call, NH_OP_PERMUTE, source, (nh_args){.shape = order});
}

static nh_status swap(nh_value *out, call_t call, bool last_two)
{
    const nh_step *source = NULL;
    NH_TRY(take_tensor(&source, call));
    nh_shape order = same_order(nh_step_shape(source)->rank);
    int first = 0;
    int second = 0;
    NH_TRY(take_axis(&first, call, 1, last_two ? -2 : 0, order.rank));
    NH_TRY(take_axis(&second, call, 2, -1, order.rank));
    order.dims[first] = second;
    order.dims[second] = first;
    return add(out, call, NH_OP_PERMUTE, source, (nh_args){.shape = order});
}

static nh_status swap_last_axes(nh_value *out, call_t call)
{
    return swap(out, call, true);
}

static nh_status transpose(nh_value *out, call_t call)
{
    if (is_given(&call->arguments[1]) != is_given(&call->arguments[2]))
        return nh_fail_at(call->parser->err, NH_BAD_SYNTAX, call->loc,
                          "transpose takes two dimensions, or none to reverse them all");
    return is_given(&call->arguments[1]) ? swap(out, call, false) : reverse_axes(out, call);
}

static nh_status unsqueeze(nh_value *out, call_t call)
{
    const nh_step *source = NULL;
    int axis = 0;
    nh_subscript *subscripts = NULL;
    NH_TRY(take_tensor(&source, call));
    NH_TRY(take_axis(&axis, call, 1, 0, nh_step_shape(source)->rank + 1));
    NH_TRY(NH_NEW(subscripts, axis + 1, call->parser->arena, call->parser->err));
    for (int i = 0; i <= axis; i++)
        subscripts[i] = (nh_subscript){.kind = i < axis ? NH_SLICE : NH_NEW_AXIS, .step = 1};
    return add(out, call, NH_OP_INDEX, source,
               (nh_args){.subscripts = subscripts, .subscript_count = axis + 1});
}

static nh_status squeeze(nh_value *out, call_t call)
{
    const nh_step *source = NULL;
    int only = 0;
    NH_TRY(take_tensor(&source, call));
    const nh_shape *shape = nh_step_shape(source);
    NH_TRY(take_axis(&only, call, 1, 0, shape->rank));
    nh_shape kept = {0};
    for (int axis = 0; axis < shape->rank; axis++) {
        if (shape->dims[axis] != 1 || (is_given(&call->arguments[1]) && axis != only))
            kept.dims[kept.rank++] = shape->dims[axis];
    }
    return add(out, call, NH_OP_RESHAPE, source, (nh_args){.shape = kept});
}

static nh_status flatten(nh_value *out, call_t call)
{
    const nh_step *source = NULL;
    int first = 0;
    int last = 0;
    NH_TRY(take_tensor(&source, call));
    const nh_shape *shape = nh_step_shape(source);
    NH_TRY(take_axis(&first, call, 1, 0, shape->rank));
    NH_TRY(take_axis(&last, call, 2, -1, shape->rank));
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
    return add(out, call, NH_OP_RESHAPE, source, (nh_args){.shape = flat});
}

/* Shorthands */

static nh_status itself(nh_value *out, call_t call)
{
    *out = call->arguments[0];
    return NH_OK;
}

static nh_status nothing(nh_value *out, call_t call)
{
    *out = (nh_value){.type = NH_VALUE_NONE, .loc = call->loc};
    return NH_OK;
}

static nh_status contiguous(nh_value *out, call_t call)
{
    const nh_step *source = NULL;
    NH_TRY(take_tensor(&source, call));
    return nh_layout_is_dense(&source->layout) ? itself(out, call)
                                               : add(out, call, NH_OP_CLONE, source, (nh_args){0});
}

/* x.to(dtype), x.to(other) and x.to("cuda"), in any order. */
static nh_status convert(nh_value *out, call_t call)
{
    for (const nh_value *value = &call->arguments[1]; value <= &call->arguments[2]; value++) {
        nh_dtype dtype = NH_BOOL;
        const bool is_device =
            value->type == NH_VALUE_STRING && !nh_dtype_find(&dtype, nh_word_of(value->string));
        if (value->type == NH_VALUE_TENSOR)
            return cast_to(out, call, value->tensor->dtype);
        if (is_given(value) && !is_device) {
            NH_TRY(nh_value_dtype(&dtype, call->parser, value));
            return cast_to(out, call, dtype);
        }
    }
    return itself(out, call);
}

static nh_status convert_named(nh_value *out, call_t call)
{
    return cast_to(out, call, (nh_dtype)call->builtin->variant);
}

/* x.float() is a cast, and float("nan") is Python's. */
static nh_status convert_to_float(nh_value *out, call_t call)
{
    const nh_value *given = &call->arguments[0];
    if (given->type == NH_VALUE_TENSOR)
        return cast_to(out, call, NH_F32);
    *out = *given;
    if (given->type == NH_VALUE_STRING) {
        char *end = NULL;
        *out = (nh_value){NH_VALUE_NUMBER, call->loc,
                          .number = nh_real_number(strtod(given->string, &end))};
        if (end == given->string || *end != '\0')
            return nh_fail_at(call->parser->err, NH_BAD_VALUE, given->loc, "'%s' is not a number",
                              nh_value_label(given).text);
    }
    NH_TRY(nh_value_number(&out->number, call->parser, out));
    out->number = nh_real_number(nh_scalar_real(out->number.dtype, out->number.value));
    return NH_OK;
}

/* PyTorch's max(x, dim) gives a pair, which a case has no use for. */
static nh_status extreme(nh_value *out, call_t call)
{
    const bool is_max = call->builtin->variant == NH_OP_AMAX;
    const nh_value *other = &call->arguments[1];
    if (other->type == NH_VALUE_TENSOR)
        return nh_apply_operator(out, call->parser, is_max ? NH_OP_MAXIMUM : NH_OP_MINIMUM,
                                 call->arguments[0], other, call->loc);
    if (is_given(other))
        return nh_fail_at(call->parser->err, NH_BAD_SYNTAX, call->loc,
                          "for the values along a dimension, write a%s(x, dim=...)",
                          call->builtin->name);
    return nh_apply_operator(out, call->parser, (nh_op)call->builtin->variant, call->arguments[0],
                             NULL, call->loc);
}

static nh_status square(nh_value *out, call_t call)
{
    return nh_apply_operator(out, call->parser, NH_OP_MUL, call->arguments[0], &call->arguments[0],
                             call->loc);
}

/* Facts about a tensor. They are known without running, and do not count as reading it. */

enum { SIZES, ELEMENT_COUNT, RANK, DTYPE };

static nh_status describe(nh_value *out, call_t call)
{
    const nh_step *source = NULL;
    NH_TRY(take_tensor(&source, call));
    const nh_shape *shape = nh_step_shape(source);
    int axis = 0;
    if (call->builtin->variant == DTYPE) {
        *out = (nh_value){NH_VALUE_DTYPE, call->loc, .dtype = source->dtype};
    } else if (call->builtin->variant != SIZES) {
        *out = integer_value(call->builtin->variant == RANK ? shape->rank : nh_shape_count(shape),
                             call->loc);
    } else if (is_given(&call->arguments[1])) {
        NH_TRY(take_axis(&axis, call, 1, 0, shape->rank));
        *out = integer_value(shape->rank ? shape->dims[axis] : 1, call->loc);
    } else {
        return nh_value_of_shape(out, call->parser, shape);
    }
    return NH_OK;
}

/* clang-format off */
#define NEEDS(name) {name, NH_TAKES_ANY, false}
#define MAY(name) {name, NH_TAKES_ANY, true}
#define INPUT {"input", NH_TAKES_OPERAND, false}
#define SHAPE {"shape", NH_TAKES_SHAPE, false}

static const nh_parameter one[]         = {INPUT, {0}};
static const nh_parameter listed[]      = {NEEDS("data"), MAY("dtype"), {0}};
static const nh_parameter shaped[]      = {SHAPE, MAY("dtype"), {0}};
static const nh_parameter alike[]       = {INPUT, MAY("dtype"), {0}};
static const nh_parameter filled[]      = {NEEDS("shape"), NEEDS("value"), MAY("dtype"), {0}};
static const nh_parameter filled_like[] = {INPUT, NEEDS("value"), MAY("dtype"), {0}};
static const nh_parameter seeded[]      = {SHAPE, MAY("dtype"), MAY("seed"), {0}};
static const nh_parameter seeded_like[] = {INPUT, MAY("dtype"), MAY("seed"), {0}};
static const nh_parameter ranged[]      = {NEEDS("start"), MAY("end"), MAY("step"), MAY("dtype"), {0}};
static const nh_parameter two_axes[]    = {INPUT, MAY("dim0"), MAY("dim1"), {0}};
static const nh_parameter axis_span[]   = {INPUT, MAY("start_dim"), MAY("end_dim"), {0}};
static const nh_parameter one_axis[]    = {INPUT, NEEDS("dim"), {0}};
static const nh_parameter any_axis[]    = {INPUT, MAY("dim"), {0}};
static const nh_parameter extremes[]    = {INPUT, MAY("dim"), MAY("keepdim"), {0}};
static const nh_parameter moved[]       = {INPUT, MAY("other"), MAY("dtype"), {0}};

const nh_builtin nh_builtins[] = {
    {"tensor",      listed,      make_tensor,      0,             false},
    {"zeros",       shaped,      make_constant,    0,             false},
    {"zeros_like",  alike,       make_constant,    0,             false},
    {"ones",        shaped,      make_constant,    1,             false},
    {"ones_like",   alike,       make_constant,    1,             false},
    {"full",        filled,      make_full,        0,             false},
    {"full_like",   filled_like, make_full,        0,             false},
    {"empty",       shaped,      make_seeded,      NH_OP_EMPTY,   false},
    {"empty_like",  alike,       make_seeded,      NH_OP_EMPTY,   false},
    {"rand",        seeded,      make_seeded,      NH_OP_RAND,    false},
    {"rand_like",   seeded_like, make_seeded,      NH_OP_RAND,    false},
    {"randn",       seeded,      make_seeded,      NH_OP_RANDN,   false},
    {"randn_like",  seeded_like, make_seeded,      NH_OP_RANDN,   false},
    {"arange",      ranged,      make_arange,      0,             false},

    {"T",           one,         reverse_axes,     0,             true},
    {"t",           one,         reverse_axes,     0,             false},
    {"mT",          one,         swap_last_axes,   0,             true},
    {"transpose",   two_axes,    transpose,        0,             false},
    {"unsqueeze",   one_axis,    unsqueeze,        0,             false},
    {"squeeze",     any_axis,    squeeze,          0,             false},
    {"flatten",     axis_span,   flatten,          0,             false},
    {"contiguous",  one,         contiguous,       0,             false},

    {"to",          moved,       convert,          0,             false},
    {"float",       one,         convert_to_float, 0,             false},
    {"double",      one,         convert_named,    NH_F64,        false},
    {"half",        one,         convert_named,    NH_F16,        false},
    {"bfloat16",    one,         convert_named,    NH_BF16,       false},
    {"long",        one,         convert_named,    NH_I64,        false},
    {"int",         one,         convert_named,    NH_I32,        false},
    {"short",       one,         convert_named,    NH_I16,        false},
    {"char",        one,         convert_named,    NH_I8,         false},
    {"byte",        one,         convert_named,    NH_U8,         false},
    {"bool",        one,         convert_named,    NH_BOOL,       false},
    {"max",         extremes,    extreme,          NH_OP_AMAX,    false},
    {"min",         extremes,    extreme,          NH_OP_AMIN,    false},
    {"square",      one,         square,           0,             false},

    {"cpu",         one,         itself,           0,             false},
    {"cuda",        one,         itself,           0,             false},
    {"detach",      one,         itself,           0,             false},
    {"item",        one,         itself,           0,             false},
    {"numpy",       one,         itself,           0,             false},
    {"from_numpy",  one,         itself,           0,             false},
    {"tolist",      one,         itself,           0,             false},
    {"Size",        one,         itself,           0,             false},
    {"device",      one,         itself,           0,             false},
    {"device",      one,         nothing,          0,             true},
    {"manual_seed", one,         nothing,          0,             false},

    {"shape",       one,         describe,         SIZES,         true},
    {"size",        any_axis,    describe,         SIZES,         false},
    {"numel",       one,         describe,         ELEMENT_COUNT, false},
    {"size",        one,         describe,         ELEMENT_COUNT, true},
    {"dim",         one,         describe,         RANK,          false},
    {"ndim",        one,         describe,         RANK,          true},
    {"dtype",       one,         describe,         DTYPE,         true},
    {0},
};
/* clang-format on */
