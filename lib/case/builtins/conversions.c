/* Changes of dtype, and the changes of device or container that mean nothing here. */
#include <math.h>

#include "lib/case/builtins/builtins.h"

nh_status nh_call_itself(nh_value *out, const nh_builtin_call *call)
{
    *out = call->arguments[0];
    return NH_OK;
}

nh_status nh_call_nothing(nh_value *out, const nh_builtin_call *call)
{
    *out = (nh_value){.type = NH_VALUE_NONE, .loc = call->loc};
    return NH_OK;
}

static bool is_device(const nh_value *value)
{
    static const char *const devices[] = {"cpu", "cuda", "mps", "xpu"};
    for (int i = 0; value->type == NH_VALUE_STRING && i < NH_COUNT(devices); i++) {
        if (nh_word_is((nh_word){value->string, strcspn(value->string, ":")}, devices[i]))
            return true;
    }
    return false;
}

/* x.to(dtype), x.to(other) and x.to("cuda"), in any order. */
nh_status nh_call_to(nh_value *out, const nh_builtin_call *call)
{
    for (const nh_value *value = &call->arguments[1]; value <= &call->arguments[2]; value++) {
        nh_dtype dtype = NH_BOOL;
        if (value->type == NH_VALUE_TENSOR)
            return nh_builtin_cast(out, call, value->tensor->dtype);
        if (nh_is_given(value) && !is_device(value)) {
            NH_TRY(nh_value_dtype(&dtype, call->parser, value));
            return nh_builtin_cast(out, call, dtype);
        }
    }
    return nh_call_itself(out, call);
}

nh_status nh_call_cast(nh_value *out, const nh_builtin_call *call)
{
    return nh_builtin_cast(out, call, (nh_dtype)call->builtin->variant);
}

/* No value is known while parsing, so the nearest thing to Python's number is a 0-d tensor of its
 * width. */
static nh_status python_number(nh_value *out, const nh_builtin_call *call, const nh_step *source,
                               nh_dtype dtype)
{
    if (nh_is_complex(source->dtype) && !nh_is_complex(dtype))
        return nh_fail_at(call->parser->err, NH_BAD_SYNTAX, call->loc,
                          "%s() does not take a complex number; take its .real or abs()",
                          call->builtin->name);
    if (nh_shape_count(nh_step_shape(source)) != 1)
        return nh_fail_at(call->parser->err, NH_BAD_SHAPE, call->loc,
                          "%s() needs a tensor of one element, not %s", call->builtin->name,
                          nh_value_label(&call->arguments[0]).text);
    NH_TRY(nh_builtin_add(out, call, NH_OP_CAST, source,
                          (nh_args){.dtype = dtype, .has_dtype = true}));
    return nh_builtin_add(out, call, NH_OP_RESHAPE, out->tensor, (nh_args){0});
}

static nh_dtype widest_integer(const nh_step *source)
{
    return nh_exceeds_i64(source->dtype) ? NH_U64 : NH_I64;
}

nh_status nh_call_item(nh_value *out, const nh_builtin_call *call)
{
    const nh_step *source = NULL;
    NH_TRY(nh_argument_tensor(&source, call));
    if (nh_is_complex(source->dtype))
        return python_number(out, call, source, NH_C128);
    const nh_dtype whole = source->dtype == NH_BOOL ? NH_BOOL : widest_integer(source);
    return python_number(out, call, source, nh_is_float(source->dtype) ? NH_F64 : whole);
}

/* x.float() is a cast, and float(x) and float("nan") are Python's. */
nh_status nh_call_float(nh_value *out, const nh_builtin_call *call)
{
    const nh_value *given = &call->arguments[0];
    double real = 0;
    if (given->type == NH_VALUE_TENSOR)
        return call->is_bare ? python_number(out, call, given->tensor, NH_F64)
                             : nh_builtin_cast(out, call, NH_F32);
    if (given->type != NH_VALUE_STRING)
        NH_TRY(nh_value_real(&real, call->parser, given));
    else if (!nh_read_real(&real, given->string))
        return nh_fail_at(call->parser->err, NH_BAD_VALUE, given->loc, "'%s' is not a number",
                          nh_word_label(nh_word_of(given->string)).text);
    *out = (nh_value){NH_VALUE_NUMBER, call->loc, .number = nh_real_number(real)};
    return NH_OK;
}

/* x.int() is a cast, and int(x) and int(2.5) are Python's. */
nh_status nh_call_int(nh_value *out, const nh_builtin_call *call)
{
    const nh_value *given = &call->arguments[0];
    if (given->type == NH_VALUE_TENSOR)
        return call->is_bare
                   ? python_number(out, call, given->tensor, widest_integer(given->tensor))
                   : nh_builtin_cast(out, call, NH_I32);
    if (given->type != NH_VALUE_NUMBER)
        return nh_fail_at(call->parser->err, NH_BAD_SYNTAX, given->loc,
                          "int() takes a number or a tensor here, not %s", nh_value_noun(given));
    if (nh_exceeds_i64(given->number.dtype))
        return nh_call_itself(out, call);
    const nh_flagged whole = nh_convert(NH_I64, given->number);
    if (whole.flags & NH_OUT_OF_RANGE)
        return nh_fail_at(call->parser->err,
                          isfinite(given->number.value.real) ? NH_BAD_SYNTAX : NH_BAD_VALUE,
                          given->loc, "%s does not fit i64", nh_value_label(given).text);
    *out = nh_integer_value(whole.value.integer, call->loc);
    return NH_OK;
}

/* torch.cuda.is_available(): the backend is chosen on the command line, not in the case. */
nh_status nh_call_unavailable(nh_value *out, const nh_builtin_call *call)
{
    *out = (nh_value){NH_VALUE_NUMBER, call->loc, .number.dtype = NH_BOOL};
    return NH_OK;
}
