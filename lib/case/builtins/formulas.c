/* PyTorch functions that ops of the table express without a rounding of their own. */
#include <math.h>

#include "lib/case/builtins/builtins.h"
#include "lib/reference/kernels.h"

static nh_value real_value(double real, nh_loc loc)
{
    return (nh_value){NH_VALUE_NUMBER, loc, .number = nh_real_number(real)};
}

/* Over the dimensions in argument 1, kept if argument 2 says so. */
static nh_status reduce(nh_value *value, const nh_builtin_call *call, nh_op op)
{
    const nh_step *source = NULL;
    nh_args args = {0};
    NH_TRY(nh_value_operand(&source, call->parser, value));
    if (nh_is_given(&call->arguments[1]))
        NH_TRY(nh_value_shape(&args.shape, call->parser, &call->arguments[1]));
    if (nh_is_given(&call->arguments[2]))
        NH_TRY(nh_value_flag(&args.keepdim, call->parser, &call->arguments[2]));
    return nh_builtin_add(value, call, op, source, args);
}

/* Takes the tokens `first` and `second` if both are next. */
static bool accept_pair(nh_parser *parser, const char *first, const char *second)
{
    const nh_token next = nh_lexer_peek(&parser->lexer);
    return nh_token_is(&next, second) && nh_parser_accept(parser, first) &&
           nh_parser_accept(parser, second);
}

static bool has_dtype(const nh_value *value, nh_dtype dtype)
{
    return value->type == NH_VALUE_TENSOR && value->tensor->dtype == dtype;
}

/* max takes bools, though argmax does not. */
static nh_status locate(nh_value *value, const nh_builtin_call *call, nh_op extreme)
{
    if (has_dtype(value, NH_BOOL))
        NH_TRY(nh_builtin_cast(value, call, NH_U8));
    return reduce(value, call, nh_ops[extreme].pick->sign > 0 ? NH_OP_ARGMAX : NH_OP_ARGMIN);
}

/* Along a dimension NumPy's max gives the values, and PyTorch's those and their positions. Where
 * the text chooses one of the two at once, the other makes no step. */
static nh_status extreme_along(nh_value *value, const nh_builtin_call *call, nh_op op)
{
    nh_parser *parser = call->parser;
    nh_value *pair = NULL;
    if (call->is_numpy || accept_pair(parser, ".", "values"))
        return reduce(value, call, op);
    if (accept_pair(parser, "[", "0")) {
        NH_TRY(nh_parser_require(parser, "]"));
        return reduce(value, call, op);
    }
    if (accept_pair(parser, ".", "indices"))
        return locate(value, call, op);
    if (call->is_bare) /* max(x, 0) is seldom meant for a dimension */
        return nh_fail_at(
            parser->err, NH_BAD_SYNTAX, call->loc,
            "for the values along a dimension, write a%s(x, dim=...); to compare with a "
            "number, %simum(x, ...)",
            call->builtin->name, call->builtin->name);
    NH_TRY(NH_NEW(pair, 2, parser->arena, parser->err));
    pair[0] = pair[1] = *value;
    NH_TRY(reduce(&pair[0], call, op));
    NH_TRY(locate(&pair[1], call, op));
    return nh_value_list(value, parser, pair, 2);
}

nh_status nh_call_extreme(nh_value *out, const nh_builtin_call *call)
{
    const nh_op op = (nh_op)call->builtin->variant;
    const nh_value *other = &call->arguments[1];
    *out = call->arguments[0];
    if (!nh_is_given(other))
        return reduce(out, call, op);
    const bool is_pythons = call->is_bare && !call->is_numpy && out->type == NH_VALUE_TENSOR &&
                            nh_step_shape(out->tensor)->rank == 0;
    if (is_pythons || other->type == NH_VALUE_TENSOR || out->type == NH_VALUE_NUMBER)
        return nh_builtin_operate(
            out, call, nh_ops[op].pick->sign > 0 ? NH_OP_MAXIMUM : NH_OP_MINIMUM, *other);
    return extreme_along(out, call, op);
}

nh_status nh_call_square(nh_value *out, const nh_builtin_call *call)
{
    *out = call->arguments[0];
    if (has_dtype(out, NH_BOOL) && !call->is_numpy)
        NH_TRY(nh_builtin_cast(out, call, NH_I64));
    return nh_builtin_operate(out, call, NH_OP_MUL, *out);
}

nh_status nh_call_isnan(nh_value *out, const nh_builtin_call *call)
{
    *out = call->arguments[0];
    return nh_builtin_operate(out, call, NH_OP_NE, *out);
}

/* A complex number is infinite if either part is, and finite if both are. */
static nh_status classify_parts(nh_value *out, const nh_builtin_call *call, const nh_step *source)
{
    const nh_op compare = (nh_op)call->builtin->variant;
    const nh_value max = real_value(nh_dtypes[nh_part_dtype(source->dtype)].format.max, call->loc);
    nh_value parts[2];
    for (int i = 0; i < 2; i++) {
        parts[i] = (nh_value){NH_VALUE_TENSOR, call->loc, .tensor = source};
        NH_TRY(nh_parser_take_part(&parts[i], call->parser, i, call->loc));
        NH_TRY(nh_builtin_add(&parts[i], call, NH_OP_ABS, parts[i].tensor, (nh_args){0}));
        NH_TRY(nh_builtin_operate(&parts[i], call, compare, max));
    }
    const bool needs_both = strcmp(call->builtin->name, "isfinite") == 0;
    *out = parts[0];
    return nh_builtin_operate(out, call, needs_both ? NH_OP_LOGICAL_AND : NH_OP_LOGICAL_OR,
                              parts[1]);
}

/* isinf and isfinite: |x| against the dtype's largest value, since a typed inf is an event. */
nh_status nh_call_classify(nh_value *out, const nh_builtin_call *call)
{
    const nh_step *source = NULL;
    NH_TRY(nh_argument_tensor(&source, call));
    if (nh_is_complex(source->dtype))
        return classify_parts(out, call, source);
    const nh_dtype dtype = nh_is_float(source->dtype) ? nh_working_dtype(source->dtype) : NH_F64;
    NH_TRY(nh_builtin_cast(out, call, dtype));
    NH_TRY(nh_builtin_add(out, call, NH_OP_ABS, out->tensor, (nh_args){0}));
    return nh_builtin_operate(out, call, (nh_op)call->builtin->variant,
                              real_value(nh_dtypes[dtype].format.max, call->loc));
}

/* any(x) is sum(x != 0) != 0, and all(x) is sum(x == 0) == 0. PyTorch's keep a u8. */
nh_status nh_call_quantify(nh_value *out, const nh_builtin_call *call)
{
    const nh_op compare = (nh_op)call->builtin->variant;
    const nh_value zero = nh_integer_value(0, call->loc);
    *out = call->arguments[0];
    NH_TRY(nh_builtin_operate(out, call, compare, zero));
    NH_TRY(reduce(out, call, NH_OP_SUM));
    NH_TRY(nh_builtin_operate(out, call, compare, zero));
    const nh_value *input = &call->arguments[0];
    if (call->follows_numpy || input->type != NH_VALUE_TENSOR || input->tensor->dtype != NH_U8)
        return NH_OK;
    return nh_builtin_add(out, call, NH_OP_CAST, out->tensor,
                          (nh_args){.dtype = NH_U8, .has_dtype = true});
}

/* where(mask, *out, x) */
static nh_status choose_filler(nh_value *out, const nh_builtin_call *call, const nh_value *mask)
{
    nh_step draft = {.op = NH_OP_WHERE, .operands[1] = out->tensor};
    NH_TRY(nh_value_operand(&draft.operands[0], call->parser, mask));
    NH_TRY(nh_argument_tensor(&draft.operands[2], call));
    return nh_parser_add(out, call->parser, &draft, call->loc);
}

/* where(mask, filler, x), in the dtype and shape of x. */
static nh_status fill_where(nh_value *out, const nh_builtin_call *call, const nh_value *mask,
                            nh_number filler)
{
    const nh_step *source = NULL;
    NH_TRY(nh_argument_tensor(&source, call));
    NH_TRY(nh_builtin_add(out, call, NH_OP_FULL, NULL,
                          (nh_args){.dtype = source->dtype, .number = filler}));
    return choose_filler(out, call, mask);
}

nh_status nh_call_masked_fill(nh_value *out, const nh_builtin_call *call)
{
    const nh_value *given = &call->arguments[2];
    const nh_step *source = NULL;
    nh_number filler;
    if (given->type != NH_VALUE_TENSOR || nh_step_shape(given->tensor)->rank > 0) {
        NH_TRY(nh_value_number(&filler, call->parser, given));
        return fill_where(out, call, &call->arguments[1], filler);
    }
    NH_TRY(nh_argument_tensor(&source, call));
    if (nh_is_complex(given->tensor->dtype) && !nh_is_complex(source->dtype))
        return nh_fail_at(call->parser->err, NH_BAD_DTYPE, given->loc,
                          "a real tensor cannot be filled with a complex number");
    NH_TRY(nh_builtin_add(out, call, NH_OP_CAST, given->tensor,
                          (nh_args){.dtype = source->dtype, .has_dtype = true}));
    return choose_filler(out, call, &call->arguments[1]);
}

/* triu and tril. The variant compares column - row with the diagonal, and is true where they cut.
 */
nh_status nh_call_triangle(nh_value *out, const nh_builtin_call *call)
{
    const nh_step *source = NULL;
    int64_t diagonal = 0;
    NH_TRY(nh_argument_tensor(&source, call));
    NH_TRY(nh_argument_integer(&diagonal, call, 1, 0));
    const nh_shape *shape = nh_step_shape(source);
    if (shape->rank < 2)
        return nh_fail_at(call->parser->err, NH_BAD_SHAPE, call->loc, "%s needs a matrix, not %s",
                          call->builtin->name, nh_value_label(&call->arguments[0]).text);
    const int64_t *dims = &shape->dims[shape->rank - 2];
    nh_value rows;
    nh_value cut;
    NH_TRY(nh_builtin_add(&rows, call, NH_OP_ARANGE, NULL,
                          (nh_args){.shape = {1, {dims[0]}}, .dtype = NH_I64}));
    NH_TRY(nh_builtin_add(&rows, call, NH_OP_RESHAPE, rows.tensor,
                          (nh_args){.shape = {2, {dims[0], 1}}}));
    NH_TRY(nh_builtin_add(&cut, call, NH_OP_ARANGE, NULL,
                          (nh_args){.shape = {1, {dims[1]}}, .dtype = NH_I64}));
    NH_TRY(nh_builtin_add(&cut, call, NH_OP_RESHAPE, cut.tensor,
                          (nh_args){.shape = {2, {1, dims[1]}}}));
    NH_TRY(nh_builtin_operate(&cut, call, NH_OP_SUB, rows));
    NH_TRY(nh_builtin_operate(&cut, call, (nh_op)call->builtin->variant,
                              nh_integer_value(diagonal, call->loc)));
    return fill_where(out, call, &cut, nh_integer_number(0));
}

/* x.zero_(), x.fill_(value) and x.copy_(other). */
nh_status nh_call_overwrite(nh_value *out, const nh_builtin_call *call)
{
    const nh_value *given = &call->arguments[1];
    const nh_value source = nh_is_given(given) ? *given : nh_integer_value(0, call->loc);
    *out = call->arguments[0];
    return nh_parser_write(call->parser, out, &source, false, call->loc);
}

nh_status nh_call_either(nh_value *out, const nh_builtin_call *call)
{
    const nh_value *masks = call->arguments;
    if (!call->parser->is_in_formula || !has_dtype(&masks[0], NH_BOOL) ||
        !has_dtype(&masks[1], NH_BOOL))
        return nh_fail_at(call->parser->err, NH_BAD_DTYPE, masks[0].loc,
                          "either takes two tensors of bool, and only in a formula");
    nh_step draft = {.op = NH_OP_ANY_FROM,
                     .operands = {masks[0].tensor, masks[1].tensor},
                     .args.has_open_ties = true};
    return nh_parser_add(out, call->parser, &draft, masks[0].loc);
}
