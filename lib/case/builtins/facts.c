/* Facts about a tensor or a dtype. They are known without running, and do not count as reading. */
#include <math.h>

#include "lib/case/builtins/builtins.h"

nh_status nh_call_describe(nh_value *out, const nh_builtin_call *call)
{
    const nh_step *source = NULL;
    NH_TRY(nh_argument_tensor(&source, call));
    const nh_shape *shape = nh_step_shape(source);
    nh_shape each = *shape;
    int axis = 0;
    switch (call->builtin->variant) {
    case NH_FACT_DTYPE:
        *out = (nh_value){NH_VALUE_DTYPE, call->loc, .dtype = source->dtype};
        return NH_OK;
    case NH_FACT_RANK:
        *out = nh_integer_value(shape->rank, call->loc);
        return NH_OK;
    case NH_FACT_COUNT:
        *out = nh_integer_value(nh_shape_count(shape), call->loc);
        return NH_OK;
    case NH_FACT_OFFSET:
        *out = nh_integer_value(source->layout.offset, call->loc);
        return NH_OK;
    case NH_FACT_DENSITY:
        *out = (nh_value){NH_VALUE_NUMBER, call->loc,
                          .number = {NH_BOOL, {.integer = nh_layout_is_dense(&source->layout)}}};
        return NH_OK;
    default:
        if (call->builtin->variant == NH_FACT_STRIDES)
            memcpy(each.dims, source->layout.strides, sizeof each.dims);
        if (!nh_is_given(&call->arguments[1]))
            return nh_value_of_shape(out, call->parser, &each);
        NH_TRY(nh_argument_axis(&axis, call, 1, 0, shape->rank));
        *out = nh_integer_value(shape->rank ? each.dims[axis] : 1, call->loc);
        return NH_OK;
    }
}

nh_status nh_call_len(nh_value *out, const nh_builtin_call *call)
{
    const nh_value *given = &call->arguments[0];
    const bool has_rows = given->type == NH_VALUE_TENSOR && nh_step_shape(given->tensor)->rank > 0;
    if (!has_rows && given->type != NH_VALUE_LIST)
        return nh_fail_at(call->parser->err, NH_BAD_VALUE, given->loc, "%s has no length",
                          nh_value_label(given).text);
    *out = nh_integer_value(has_rows ? nh_step_shape(given->tensor)->dims[0] : given->list.count,
                            call->loc);
    return NH_OK;
}

/* finfo(dtype) and iinfo(dtype) are the dtype itself, which has their attributes. */
nh_status nh_call_info(nh_value *out, const nh_builtin_call *call)
{
    *out = (nh_value){.type = NH_VALUE_DTYPE, .loc = call->loc};
    NH_TRY(nh_argument_dtype(&out->dtype, call, 0, NH_F32));
    out->dtype = nh_part_dtype(out->dtype);
    return NH_OK;
}

static double float_limit(const nh_format *format, int fact)
{
    switch (fact) {
    case NH_FACT_MAX:
        return format->max;
    case NH_FACT_MIN:
        return nh_format_lowest(format);
    case NH_FACT_EPS:
        return ldexp(1, 1 - format->precision);
    case NH_FACT_NORMAL:
        return nh_format_min_normal(format);
    default:
        return nh_format_min_subnormal(format);
    }
}

nh_status nh_call_limit(nh_value *out, const nh_builtin_call *call)
{
    const nh_value *given = &call->arguments[0];
    const int fact = call->builtin->variant;
    const bool is_bound = fact == NH_FACT_MAX || fact == NH_FACT_MIN;
    if (given->type == NH_VALUE_TENSOR && is_bound)
        return nh_fail_at(call->parser->err, NH_BAD_SYNTAX, call->loc, "write .%s(), with brackets",
                          call->builtin->name);
    if (given->type != NH_VALUE_DTYPE || nh_is_complex(given->dtype) ||
        (!is_bound && !nh_is_float(given->dtype)))
        return nh_fail_at(call->parser->err, NH_BAD_SYNTAX, call->loc, "%s has no attribute '%s'",
                          nh_value_label(given).text, call->builtin->name);
    const nh_dtype_info *info = &nh_dtypes[given->dtype];
    nh_scalar limit = {.integer = fact == NH_FACT_MAX ? (int64_t)info->max : info->min};
    if (nh_is_float(given->dtype))
        limit.real = float_limit(&info->format, fact);
    *out = (nh_value){NH_VALUE_NUMBER, call->loc,
                      .number = nh_as_typed((nh_number){given->dtype, limit})};
    return NH_OK;
}
