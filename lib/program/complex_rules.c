/* The rules of the rows in complex.def. Each dtype rule also says whether the result is complex. */
#include "lib/program/complex.h"
#include "lib/program/rules.h"

static nh_status refuse(const nh_step *step, int k, const char *wanted, nh_error *err)
{
    return nh_fail(err, NH_BAD_DTYPE, "%s needs %s, not %s", nh_step_op(step)->name, wanted,
                   nh_dtypes[nh_outward_dtype(step->operands[k])].name);
}

static bool has_parts(const nh_step *step)
{
    return !step->is_complex && nh_is_part_dtype(step->dtype) && !nh_step_is_literal(step);
}

nh_status nh_dtype_view_as_complex(nh_step *step, nh_error *err)
{
    if (!has_parts(step->operands[0]))
        return refuse(step, 0, "a tensor of f32 or f64", err);
    step->is_complex = true;
    return nh_dtype_first(step, err);
}

nh_status nh_shape_view_as_complex(nh_step *step, nh_error *err)
{
    const nh_layout *layout = &step->operands[0]->layout;
    const int last = layout->shape.rank - 1;
    if (last < 0 || layout->shape.dims[last] != 2)
        return nh_fail(err, NH_BAD_SHAPE, "view_as_complex needs a last dimension of 2, not %s",
                       nh_shape_label(&layout->shape).text);
    bool are_paired = layout->strides[last] == 1 && layout->offset % 2 == 0;
    for (int axis = 0; axis < last; axis++)
        are_paired &= layout->strides[axis] % 2 == 0 || layout->shape.dims[axis] == 1;
    if (!are_paired && nh_shape_count(&layout->shape) > 0)
        return nh_fail(err, NH_BAD_SHAPE,
                       "view_as_complex needs the two parts side by side, at an even place in "
                       "memory; clone() the tensor first");
    return nh_shape_first(step, err);
}

nh_status nh_dtype_view_as_real(nh_step *step, nh_error *err)
{
    return step->operands[0]->is_complex ? nh_dtype_first(step, err)
                                         : refuse(step, 0, "c64 or c128", err);
}

nh_status nh_dtype_from_parts(nh_step *step, nh_error *err)
{
    for (int k = 0; k < step->operand_count; k++) {
        if (!has_parts(step->operands[k]) || step->operands[k]->dtype != step->operands[0]->dtype)
            return refuse(step, k, "two tensors of f32 or two of f64", err);
    }
    step->is_complex = true;
    return nh_dtype_first(step, err);
}

/* In PyTorch's promotion a tensor with dimensions outranks one without, and that a number. */
static int standing(const nh_step *operand)
{
    return nh_step_is_literal(operand)                          ? 0
           : nh_step_shape(operand)->rank > operand->is_complex ? 2
                                                                : 1;
}

/* The widest float among the operands of the highest standing that have any. */
static nh_dtype promoted_part(const nh_step *step)
{
    nh_dtype widest = NH_F32;
    int highest = 0;
    for (int k = 0; k < step->operand_count; k++) {
        const nh_step *operand = step->operands[k];
        const int own = nh_is_float(operand->dtype) ? standing(operand) : 0;
        if (own > highest)
            widest = operand->dtype;
        else if (own > 0 && own == highest)
            widest = nh_dtype_promote(widest, operand->dtype);
        highest = own > highest ? own : highest;
    }
    return widest == NH_BF16 ? NH_F32 : widest;
}

static nh_status take_operand(nh_step *step, int k, nh_error *err)
{
    const nh_step *operand = step->operands[k];
    const bool is_index = nh_operand_parameter(step, k)->kind == NH_TAKES_INDICES;
    step->converted[k] = nh_operand_holds_values(step, k) ? step->dtype : operand->dtype;
    if (nh_operand_holds_values(step, k))
        return NH_OK;
    if (is_index)
        return operand->dtype == NH_I64 || operand->dtype == NH_I32
                   ? NH_OK
                   : refuse(step, k, "i64 or i32 for its indices", err);
    return operand->dtype == NH_BOOL ? NH_OK : refuse(step, k, "bool for its condition", err);
}

/* Real operands are promoted, and have the imaginary part 0. */
static nh_status promote(nh_step *step, nh_error *err)
{
    const char *name = nh_step_op(step)->name;
    if (step->args.has_dtype && (!nh_is_complex(step->args.dtype) || step->args.saturate))
        return nh_fail(err, NH_BAD_SYNTAX, "this %s cannot give %s; apply it to .real or .imag",
                       name, step->args.saturate ? "saturated parts" : "a real dtype");
    for (int k = 0; k < step->operand_count && !step->args.has_dtype; k++) {
        if (nh_is_fp8(step->operands[k]->dtype))
            return refuse(step, k, "f32, f64, c64 or c128", err);
    }
    step->dtype = step->args.has_dtype ? nh_part_dtype(step->args.dtype) : promoted_part(step);
    if (!nh_is_part_dtype(step->dtype))
        return nh_fail(err, NH_BAD_SYNTAX,
                       "this %s would give complex32, which nanhound lacks; cast to f32 first",
                       name);
    for (int k = 0; k < step->operand_count; k++)
        NH_TRY(take_operand(step, k, err));
    return NH_OK;
}

/* An edit may have left a row for complex numbers with none, and it would print as the real row. */
nh_status nh_dtype_of_complex(nh_step *step, nh_error *err)
{
    step->is_complex = false;
    return nh_involves_complex(step) ? promote(step, err) : refuse(step, 0, "c64 or c128", err);
}

nh_status nh_dtype_complex(nh_step *step, nh_error *err)
{
    NH_TRY(nh_dtype_of_complex(step, err));
    step->is_complex = true;
    return NH_OK;
}

nh_status nh_dtype_complex_alike(nh_step *step, nh_error *err)
{
    const nh_dtype first = nh_outward_dtype(step->operands[0]);
    const nh_dtype second = nh_outward_dtype(step->operands[step->operand_count - 1]);
    if (first != second || (step->args.has_dtype && step->args.dtype != first))
        return nh_fail(err, NH_BAD_DTYPE, "%s needs equal dtypes, not %s and %s; cast one of them",
                       nh_step_op(step)->name, nh_dtypes[first].name,
                       nh_dtypes[first != second ? second : step->args.dtype].name);
    return nh_dtype_complex(step, err);
}

nh_status nh_dtype_conj(nh_step *step, nh_error *err)
{
    step->is_complex = step->operands[0]->is_complex;
    return nh_dtype_alike(step, err);
}

/* Of a real or a complex signal. PyTorch has no half type for it on a CPU. */
nh_status nh_dtype_signal(nh_step *step, nh_error *err)
{
    return nh_is_narrow_float(step->operands[0]->dtype)
               ? refuse(step, 0, "f32, f64, c64 or c128", err)
               : promote(step, err);
}

nh_status nh_dtype_spectrum(nh_step *step, nh_error *err)
{
    step->is_complex = true;
    return nh_dtype_signal(step, err);
}

nh_status nh_dtype_real_spectrum(nh_step *step, nh_error *err)
{
    return step->operands[0]->is_complex ? refuse(step, 0, "a real tensor", err)
                                         : nh_dtype_spectrum(step, err);
}
