#include "lib/case/builtins/builtins.h"

nh_status nh_argument_dtype(nh_dtype *out, const nh_builtin_call *call, int i, nh_dtype otherwise)
{
    *out = otherwise;
    return nh_is_given(&call->arguments[i]) ? nh_value_dtype(out, call->parser, &call->arguments[i])
                                            : NH_OK;
}

nh_status nh_argument_integer(int64_t *out, const nh_builtin_call *call, int i, int64_t otherwise)
{
    *out = otherwise;
    return nh_is_given(&call->arguments[i])
               ? nh_value_integer(out, call->parser, &call->arguments[i])
               : NH_OK;
}

nh_status nh_argument_tensor(const nh_step **out, const nh_builtin_call *call)
{
    nh_value tensor = call->arguments[0];
    if (tensor.type == NH_VALUE_NUMBER || tensor.type == NH_VALUE_COMPLEX)
        NH_TRY(nh_value_tensor(&tensor, call->parser, &call->arguments[0],
                               &(nh_value){.type = NH_VALUE_NONE},
                               call->follows_numpy ? NH_F64 : NH_F32));
    return nh_value_operand(out, call->parser, &tensor);
}

nh_status nh_argument_axis(int *out, const nh_builtin_call *call, int i, int64_t otherwise,
                           int rank)
{
    int64_t axis = 0;
    NH_TRY(nh_argument_integer(&axis, call, i, otherwise));
    return nh_locate(nh_axis_resolve(out, axis, rank, call->parser->err), call->loc,
                     call->parser->err);
}

nh_status nh_builtin_add(nh_value *out, const nh_builtin_call *call, nh_op op,
                         const nh_step *operand, nh_args args)
{
    nh_step draft = {.op = op, .operands = {operand}, .args = args};
    return nh_parser_add(out, call->parser, &draft, call->loc);
}

nh_status nh_builtin_cast(nh_value *out, const nh_builtin_call *call, nh_dtype dtype)
{
    const nh_step *source = NULL;
    NH_TRY(nh_value_operand(&source, call->parser, &call->arguments[0]));
    if (source->dtype != dtype || nh_step_is_literal(source))
        return nh_builtin_add(out, call, NH_OP_CAST, source,
                              (nh_args){.dtype = dtype, .has_dtype = true});
    *out = call->arguments[0]; /* the same tensor, as in PyTorch */
    return NH_OK;
}

nh_status nh_builtin_operate(nh_value *value, const nh_builtin_call *call, nh_op op, nh_value right)
{
    return nh_apply_operator(value, call->parser, op, *value, &right, call->loc);
}
