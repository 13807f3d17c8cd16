#include "lib/backends/python/request.h"

#include "lib/program/complex.h"
#include "lib/reference/kernels.h"

/* JSON has no NaN or Inf, so a float goes as its hexadecimal text. Jansson's integers end at
 * 2^63, so a u64 goes as text too. */
static json_t *describe_number(nh_number number)
{
    if (nh_is_float(number.dtype))
        return json_sprintf("%a", number.value.real);
    if (nh_exceeds_i64(number.dtype))
        return json_pack("{s:s}", "integer", nh_scalar_label(number.dtype, number.value).text);
    return number.dtype == NH_BOOL ? json_boolean(number.value.integer)
                                   : json_integer(number.value.integer);
}

static json_t *describe_array(const nh_array *array, bool is_complex, const nh_call *call)
{
    const nh_layout *layout = &array->layout;
    const json_int_t origin =
        ((const char *)nh_array_origin(array) - call->memory) / nh_dtypes[array->dtype].size;
    json_t *strides = json_array();
    for (int axis = 0; axis < layout->shape.rank; axis++)
        json_array_append_new(strides, json_integer(layout->strides[axis]));
    return json_pack("{s:s, s:o, s:o, s:I, s:b}", "dtype", nh_dtypes[array->dtype].name, "shape",
                     nh_json_shape(&layout->shape), "strides", strides, "origin", origin,
                     "is_complex", is_complex);
}

/* The dtype in which a function of one dtype takes the operand. A scalar that the reference keeps
 * in f32 may be narrowed, and a condition stays as it is. */
static nh_dtype promoted_dtype(const nh_step *step, int k)
{
    const nh_op_info *op = nh_step_op(step);
    if (k == 0 && op->map && op->map->branches)
        return step->operands[k]->dtype;
    return op->traits & NH_WIDE_SCALARS ? step->dtype : step->converted[k];
}

static json_t *describe_operand(const nh_call *call, int k, const char *name, nh_dtype promoted)
{
    const nh_step *operand = call->step->operands[k];
    const bool is_positional = call->step->args.formula || nh_operand_is_positional(call->step, k);
    return json_pack("{s:s, s:b, s:s, s:o}", "name", name, "is_positional", is_positional,
                     "promoted", nh_dtypes[promoted].name, "value",
                     nh_step_is_literal(operand)
                         ? describe_number(operand->args.number)
                         : describe_array(&call->operands[k], operand->is_complex, call));
}

static json_t *describe_attribute(const nh_attribute *attribute)
{
    if (!attribute->is_given)
        return NULL;
    if (!attribute->is_list)
        return attribute->text ? json_pack("{s:s}", "text", attribute->text)
                               : describe_number(*attribute->numbers);
    json_t *values = json_array();
    for (int i = 0; i < attribute->count; i++)
        json_array_append_new(values, describe_number(attribute->numbers[i]));
    return values;
}

/* NULL for one that has its default. */
static json_t *describe_option(const nh_parameter *parameter, const nh_step *step)
{
    const nh_args *args = &step->args;
    if (nh_parameter_is_attribute(parameter))
        return describe_attribute(nh_step_attribute(step, parameter->name));
    switch (parameter->kind) {
    case NH_TAKES_DIM:
    case NH_TAKES_DIMS:
        if (args->shape.rank == 0)
            return NULL;
        return args->shape.rank == 1 ? json_integer(args->shape.dims[0])
                                     : nh_json_shape(&args->shape);
    case NH_TAKES_DTYPE:
        return args->has_dtype || !parameter->optional
                   ? json_pack("{s:s}", "dtype", nh_dtypes[args->dtype].name)
                   : NULL;
    case NH_TAKES_NUMBER:
        return args->has_number ? describe_number(args->number) : NULL;
    case NH_TAKES_UPPER:
        return json_boolean(args->upper);
    case NH_TAKES_KEEPDIM:
        return args->keepdim ? json_true() : NULL;
    case NH_TAKES_SATURATE:
        return args->saturate ? json_true() : NULL;
    default:
        return NULL;
    }
}

static void add_op_arguments(json_t *operands, json_t *options, const nh_call *call)
{
    const nh_step *step = call->step;
    for (int k = 0; k < step->operand_count; k++) {
        const nh_parameter *it = nh_operand_parameter(step, k);
        if (it->kind == NH_TAKES_SCALE && nh_step_is_literal(step->operands[k]))
            json_object_set_new(options, it->name, describe_number(step->operands[k]->args.number));
        else
            json_array_append_new(operands,
                                  describe_operand(call, k, it->name, promoted_dtype(step, k)));
    }
    for (const nh_parameter *it = nh_step_op(step)->parameters; it->name; it++) {
        json_t *option = describe_option(it, step);
        if (option)
            json_object_set_new(options, it->name, option);
    }
}

json_t *nh_python_request(const nh_call *call, const nh_declaration *declaration)
{
    json_t *operands = json_array();
    json_t *options = json_object();
    for (int k = 0; declaration && k < declaration->operand_count; k++) {
        const int place = nh_declaration_place(declaration, call->step, k);
        json_array_append_new(operands,
                              describe_operand(call, place, declaration->formula.parameters[k],
                                               call->operands[place].dtype));
    }
    if (!declaration)
        add_op_arguments(operands, options, call);
    const nh_step *step = call->step;
    return json_pack("{s:b, s:o, s:s, s:b, s:o, s:o, s:o, s:I}", "is_on_pairs",
                     nh_involves_complex(step) || (nh_step_op(step)->manner & NH_ON_PAIRS), "place",
                     step->result_count > 1 ? json_integer(step->args.result) : json_null(), "name",
                     declaration ? declaration->formula.name : nh_step_op(call->step)->name,
                     "is_declared", declaration != NULL, "operands", operands, "options", options,
                     "result", describe_array(&call->result, step->is_complex, call), "size",
                     (json_int_t)call->memory_size);
}
