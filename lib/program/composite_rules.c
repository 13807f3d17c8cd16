/* The dtype rules of the composites, and of the ops that only their definitions use. */
#include "lib/program/rules.h"

static const char *name_of(nh_dtype dtype)
{
    return nh_dtypes[dtype].name;
}

static bool is_index(nh_dtype dtype)
{
    return dtype == NH_I64 || dtype == NH_I32;
}

static bool holds_values(const nh_parameter *parameter)
{
    return parameter->kind == NH_TAKES_OPERAND;
}

/* That of the first operand that holds values, or i64 if none does. */
static nh_dtype main_dtype(const nh_step *step)
{
    for (int k = 0; k < step->operand_count; k++) {
        const nh_step *operand = step->operands[k];
        if (holds_values(nh_operand_parameter(step, k)))
            return nh_step_is_literal(operand) && operand->dtype == NH_F64 ? NH_F32
                                                                           : operand->dtype;
    }
    return NH_I64;
}

/* Attention's mask may be bool or f32 whatever the rest is. */
static bool may_differ(const nh_step *step, const nh_parameter *parameter, nh_dtype dtype)
{
    if (parameter->optional && nh_step_has(step, NH_MASKS_TO_ZERO))
        return dtype == NH_BOOL || dtype == NH_F32;
    return parameter->optional && (nh_step_op(step)->manner & NH_MIXES_F32) && dtype == NH_F32 &&
           nh_is_half(step->dtype);
}

static nh_status take_operand(nh_step *step, int k, nh_error *err)
{
    const char *name = nh_step_op(step)->name;
    const nh_parameter *parameter = nh_operand_parameter(step, k);
    const nh_step *operand = step->operands[k];
    const nh_dtype own = step->converted[k] = operand->dtype;
    if (parameter->kind == NH_TAKES_MASK && own != NH_BOOL)
        return nh_fail(err, NH_BAD_DTYPE, "%s needs bool for its %s, not %s", name, parameter->name,
                       name_of(own));
    const bool takes_indices = parameter->kind == NH_TAKES_INDICES ||
                               (parameter->kind == NH_TAKES_LABELS && !nh_is_float(own));
    if (takes_indices && !is_index(own))
        return nh_fail(err, NH_BAD_DTYPE, "%s needs i64 or i32 for its %s, not %s", name,
                       parameter->name, name_of(own));
    if (takes_indices || parameter->kind == NH_TAKES_MASK || own == step->dtype ||
        may_differ(step, parameter, own))
        return NH_OK;
    step->converted[k] = step->dtype;
    if (nh_step_is_literal(operand))
        return NH_OK;
    return nh_fail(err, NH_BAD_DTYPE, "%s needs equal dtypes, not %s and %s; cast one of them",
                   name, name_of(step->dtype), name_of(own));
}

/* Its values have one dtype, to which a number is converted. */
nh_status nh_dtype_alike(nh_step *step, nh_error *err)
{
    step->dtype = main_dtype(step);
    for (int k = 0; k < step->operand_count; k++)
        NH_TRY(take_operand(step, k, err));
    return NH_OK;
}

static nh_status refuse(const nh_step *step, nh_dtype dtype, nh_error *err)
{
    return nh_fail(err, NH_BAD_DTYPE, "%s does not take %s; cast it to f16, bf16, f32 or f64 first",
                   nh_step_op(step)->name, name_of(dtype));
}

static bool only_stores(nh_dtype dtype)
{
    return nh_is_float(dtype) && nh_dtypes[dtype].size == 1;
}

nh_status nh_dtype_alike_values(nh_step *step, nh_error *err)
{
    const nh_dtype dtype = main_dtype(step);
    return only_stores(dtype) ? refuse(step, dtype, err) : nh_dtype_alike(step, err);
}

nh_status nh_dtype_alike_numbers(nh_step *step, nh_error *err)
{
    const nh_dtype dtype = main_dtype(step);
    return dtype == NH_BOOL ? refuse(step, dtype, err) : nh_dtype_alike_values(step, err);
}

nh_status nh_dtype_alike_floats(nh_step *step, nh_error *err)
{
    const nh_dtype dtype = main_dtype(step);
    return nh_is_float(dtype) ? nh_dtype_alike_values(step, err) : refuse(step, dtype, err);
}

/* Integers become f32. */
nh_status nh_dtype_alike_to_float(nh_step *step, nh_error *err)
{
    NH_TRY(nh_dtype_alike_numbers(step, err));
    return nh_dtype_floating(step, err);
}

/* The operands after the first say where that is read. */
nh_status nh_dtype_first(nh_step *step, nh_error *err)
{
    (void)err;
    step->dtype = step->operands[0]->dtype;
    for (int k = 0; k < step->operand_count; k++)
        step->converted[k] = step->operands[k]->dtype;
    return NH_OK;
}

nh_status nh_dtype_ordered(nh_step *step, nh_error *err)
{
    NH_TRY(nh_dtype_first(step, err));
    step->dtype = NH_I64;
    return NH_OK;
}
