/* The values that a declared kernel takes. */
#include <math.h>

#include "lib/backends/declared/declaration.h"

static long double value_of(const nh_bound *bound, const nh_instance *instance)
{
    return bound->offset + (bound->has_size ? (long double)instance->sizes[bound->dimension] : 0);
}

/* The float nearest to `end` that is not beyond it, where `inward` is 1 for a low end and -1 for a
 * high one. If there is none, it lies outside the format. */
static long double float_within(const nh_format *format, long double end, int inward,
                                bool is_strict)
{
    if (end == 0)
        return is_strict ? inward * (long double)nh_format_min_subnormal(format) : 0;
    const long double spacing =
        fmaxl(ldexpl(1, ilogbl(end) + 1 - format->precision) / 2, nh_format_min_subnormal(format));
    /* Counted in halves of the spacing at `end`, which is the spacing just below a power of two. */
    long double steps = ceill(inward * end / spacing);
    steps += is_strict && steps * spacing == inward * end;
    const long double near = inward * steps * spacing;
    return fabsl(near) > format->max || nh_round_long(format, near).value.real == near
               ? near
               : near + inward * spacing;
}

static long double end_of(const nh_bound *bound, nh_dtype dtype, const nh_instance *instance,
                          int inward)
{
    const long double end = value_of(bound, instance);
    if (!bound->is_given)
        return -inward * (long double)INFINITY;
    if (nh_is_float(dtype))
        return float_within(&nh_dtypes[dtype].format, end, inward, bound->is_strict);
    return inward * (bound->is_strict ? floorl(inward * end) + 1 : ceill(inward * end));
}

nh_value_limits nh_declared_values(const nh_declared_operand *operand, const nh_instance *instance)
{
    const nh_dtype dtype = operand->is_number ? NH_F32 : nh_declared_dtype(operand, instance);
    const nh_dtype_info *info = &nh_dtypes[dtype];
    const bool is_float = nh_is_float(dtype);
    return (nh_value_limits){
        fmaxl(end_of(&operand->low, dtype, instance, 1),
              is_float ? nh_format_lowest(&info->format) : (long double)info->min),
        fminl(end_of(&operand->high, dtype, instance, -1),
              is_float ? info->format.max : (long double)info->max)};
}

/* `inward` is as above. A NaN is within no bound. */
static bool is_within(long double value, const nh_bound *bound, const nh_instance *instance,
                      int inward)
{
    const long double end = inward * value_of(bound, instance);
    return !bound->is_given || inward * value > end || (inward * value == end && !bound->is_strict);
}

static nh_status check_value(const nh_declaration *declaration, int k, const nh_instance *instance,
                             nh_number number, nh_error *err)
{
    const nh_declared_operand *operand = &declaration->operands[k];
    const long double value = nh_scalar_exact(number.dtype, number.value);
    const bool is_high_enough = is_within(value, &operand->low, instance, 1);
    if (is_high_enough && is_within(value, &operand->high, instance, -1))
        return NH_OK;
    const nh_bound *broken = is_high_enough ? &operand->high : &operand->low;
    const char *name = declaration->formula.parameters[k];
    return nh_fail(err, NH_UNSUPPORTED, "%s takes only %s %s%s %.15Lg, and %s has %s",
                   declaration->formula.name, name, is_high_enough ? "<" : ">",
                   broken->is_strict ? "" : "=", value_of(broken, instance), name,
                   nh_scalar_label(number.dtype, number.value).text);
}

static nh_number element_of(const nh_array *array, int64_t index)
{
    const nh_shape at = nh_shape_coordinates(&array->layout.shape, index);
    int64_t place = array->layout.offset;
    for (int axis = 0; axis < at.rank; axis++)
        place += at.dims[axis] * array->layout.strides[axis];
    return (nh_number){array->dtype, nh_scalar_load(array->dtype, array->data, place)};
}

nh_status nh_declaration_check_values(const nh_declaration *declaration, const nh_step *step,
                                      const nh_array *operands, nh_error *err)
{
    nh_instance instance = {0};
    nh_declaration_bind(&instance, declaration, step);
    for (int k = 0; k < declaration->operand_count; k++) {
        const nh_declared_operand *operand = &declaration->operands[k];
        if (!nh_operand_is_limited(operand))
            continue;
        const int place = nh_declaration_place(declaration, step, k);
        const int64_t count = nh_shape_count(nh_step_shape(step->operands[place]));
        for (int64_t i = 0; i < count; i++)
            NH_TRY(check_value(declaration, k, &instance,
                               operand->is_number ? step->operands[place]->args.number
                                                  : element_of(&operands[place], i),
                               err));
    }
    return NH_OK;
}
