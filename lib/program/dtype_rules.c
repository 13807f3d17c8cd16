#include "lib/program/rules.h"

static const char *name_of(nh_dtype dtype)
{
    return nh_dtypes[dtype].name;
}

static nh_category category_of(nh_dtype dtype)
{
    return nh_dtypes[dtype].category;
}

static void convert_all(nh_step *step, nh_dtype dtype)
{
    step->dtype = dtype;
    for (int k = 0; k < step->operand_count; k++) {
        const nh_step *operand = step->operands[k];
        const bool stays_wide = (nh_step_op(step)->traits & NH_WIDE_SCALARS) && nh_is_half(dtype) &&
                                nh_step_shape(operand)->rank == 0 && operand->dtype != dtype;
        step->converted[k] = stays_wide ? NH_F32 : dtype;
    }
}

/* The parts of a block-scaled format, which mean something only together. */
static bool is_only_cast(nh_dtype dtype)
{
    return nh_format_clamps(&nh_dtypes[dtype].format);
}

static nh_status refuse(const nh_step *step, nh_dtype dtype, nh_error *err)
{
    if (nh_is_fp8(dtype))
        return nh_fail(err, NH_BAD_DTYPE, "%s does not take %s, which is for %s first",
                       nh_step_op(step)->name, name_of(dtype),
                       is_only_cast(dtype) ? "cast only; cast it to f32"
                                           : "cast, matmul and gemm only; cast it to f16 or f32");
    return nh_fail(err, NH_BAD_DTYPE, "%s does not take %s; cast it to %s first",
                   nh_step_op(step)->name, name_of(dtype),
                   dtype == NH_BOOL ? "a number" : "a float");
}

static nh_status promote_with(nh_dtype *dtype, nh_dtype other, const nh_step *step, nh_error *err)
{
    if (!nh_dtypes_meet(*dtype, other))
        return nh_fail(err, NH_BAD_DTYPE,
                       "%s has no common dtype for %s and %s, as in PyTorch; cast one of them",
                       nh_step_op(step)->name, name_of(*dtype), name_of(other));
    *dtype = nh_dtype_promote(*dtype, other);
    return NH_OK;
}

/* PyTorch's three tiers are tensors, 0-d tensors and literals. A lower tier decides only when its
 * category is higher, and a float literal then counts as f32. */
static nh_status promote(nh_dtype *out, const nh_step *step, int first, int end, nh_error *err)
{
    nh_dtype tiers[3] = {NH_BOOL, NH_BOOL, NH_BOOL};
    bool is_taken[3] = {false};
    for (int k = first; k < end; k++) {
        const nh_step *operand = step->operands[k];
        if (nh_is_fp8(operand->dtype))
            return refuse(step, operand->dtype, err);
        const int tier = nh_step_is_literal(operand) ? 2 : nh_step_shape(operand)->rank == 0;
        const nh_dtype dtype = tier == 2 && operand->dtype == NH_F64 ? NH_F32 : operand->dtype;
        tiers[tier] = is_taken[tier] ? tiers[tier] : dtype;
        is_taken[tier] = true;
        NH_TRY(promote_with(&tiers[tier], dtype, step, err));
    }
    *out = tiers[2];
    for (int tier = 1; tier >= 0; tier--) {
        if (is_taken[tier] && category_of(tiers[tier]) >= category_of(*out))
            *out = tiers[tier];
        else if (is_taken[tier] && tiers[tier] == NH_BOOL)
            NH_TRY(promote_with(out, NH_BOOL, step, err));
    }
    return NH_OK;
}

static nh_status refuse_number(nh_number number, nh_dtype dtype, nh_error *err)
{
    if (nh_is_float(dtype))
        return nh_fail(err, NH_BAD_VALUE, "%s has no NaN", name_of(dtype));
    return nh_fail(err, NH_BAD_VALUE, "%s does not fit %s, which holds %lld to %llu",
                   nh_scalar_label(number.dtype, number.value).text, name_of(dtype),
                   (long long)nh_dtypes[dtype].min, (unsigned long long)nh_dtypes[dtype].max);
}

/* A typed number that an integer dtype cannot hold is refused; in a float it is an event. So is a
 * negative integer in an unsigned dtype, which PyTorch wraps if its magnitude fits. */
static nh_status check_typed(nh_number number, nh_dtype dtype, nh_error *err)
{
    const bool wraps = nh_is_unsigned(dtype) && nh_dtypes[number.dtype].min < 0 &&
                       number.value.integer < 0 &&
                       -(uint64_t)number.value.integer <= nh_dtypes[dtype].max;
    if (wraps || !(nh_convert(dtype, number).flags & (NH_WRAPPED | NH_OUT_OF_RANGE)))
        return NH_OK;
    return refuse_number(number, dtype, err);
}

static nh_status check_literal(const nh_step *step, int k, nh_error *err)
{
    const nh_step *operand = step->operands[k];
    return nh_step_is_literal(operand) ? check_typed(operand->args.number, step->dtype, err)
                                       : NH_OK;
}

nh_status nh_dtype_given(nh_step *step, nh_error *err)
{
    (void)err;
    step->dtype = step->args.dtype;
    return NH_OK;
}

nh_status nh_dtype_typed_in(nh_step *step, nh_error *err)
{
    const nh_args *args = &step->args;
    step->dtype = args->dtype;
    if (nh_step_has(step, NH_CONSTANT))
        return check_typed(args->number, args->dtype, err);
    const bool may_refuse = !nh_is_float(args->dtype) || nh_dtypes[args->dtype].format.lacks_nan;
    for (int64_t i = 0; may_refuse && i < nh_shape_count(&args->shape); i++)
        NH_TRY(check_typed(args->numbers[i], args->dtype, err));
    return NH_OK;
}

nh_status nh_dtype_counted(nh_step *step, nh_error *err)
{
    if (step->args.dtype == NH_BOOL)
        return nh_fail(err, NH_BAD_DTYPE, "arange cannot count in bool");
    return nh_dtype_given(step, err);
}

nh_status nh_dtype_random(nh_step *step, nh_error *err)
{
    if (!nh_is_float(step->args.dtype))
        return nh_fail(err, NH_BAD_DTYPE, "%s makes floats, not %s", nh_step_op(step)->name,
                       name_of(step->args.dtype));
    return nh_dtype_given(step, err);
}

nh_status nh_dtype_same(nh_step *step, nh_error *err)
{
    (void)err;
    convert_all(step, step->operands[0]->dtype);
    return NH_OK;
}

nh_status nh_dtype_assign(nh_step *step, nh_error *err)
{
    const nh_step *source = step->operands[0];
    step->converted[0] = source->dtype;
    step->dtype = step->target->dtype;
    if (nh_step_has(step->target->storage, NH_REINTERPRETS))
        return nh_fail(err, NH_BAD_SYNTAX,
                       "a view as another dtype is a copy in nanhound, so a write would not reach "
                       "its source; assign the result to a name, and view that back");
    if (step->args.compound && category_of(source->dtype) > category_of(step->dtype))
        return nh_fail(err, NH_BAD_DTYPE,
                       "the result is %s, which cannot be written in place to %s; "
                       "assign it to a name instead",
                       name_of(source->dtype), name_of(step->dtype));
    return check_literal(step, 0, err);
}

nh_status nh_dtype_cast(nh_step *step, nh_error *err)
{
    step->converted[0] = step->operands[0]->dtype;
    step->dtype = step->args.dtype;
    if (step->args.saturate && !nh_is_float(step->dtype))
        return nh_fail(err, NH_BAD_DTYPE,
                       "saturate=True is for casts to a float; clamp before a cast to %s",
                       name_of(step->dtype));
    return NH_OK;
}

nh_status nh_dtype_reinterpreted(nh_step *step, nh_error *err)
{
    const nh_dtype from = step->converted[0] = step->operands[0]->dtype;
    step->dtype = step->args.dtype;
    if (nh_dtypes[from].size != nh_dtypes[step->dtype].size)
        return nh_fail(err, NH_BAD_DTYPE,
                       "bitcast needs dtypes of one size, not %s and %s; x.view(%s) changes the "
                       "last dimension to fit",
                       name_of(from), name_of(step->dtype), name_of(step->dtype));
    return NH_OK;
}

nh_status nh_check_u64(nh_step *step, nh_error *err)
{
    static const bool has_row[NH_OP_COUNT] = {
#define NH_U64_MAP(id, ...) [NH_OP_##id] = true,
#include "lib/program/u64_maps.def"
    };
    if (!nh_exceeds_i64(step->converted[0]) || nh_step_op(step)->form != NH_MAP ||
        has_row[step->op] || nh_step_has(step, NH_CASTS | NH_REINTERPRETS | NH_IS_RECORDED))
        return NH_OK;
    return nh_fail(err, NH_BAD_DTYPE, "%s does not take u64; x.view(i64) has the same bits",
                   nh_step_op(step)->name);
}

/* A formula defines what is right, and a recording only tells what happened. */
nh_status nh_dtype_recorded(nh_step *step, nh_error *err)
{
    const char *name = nh_step_op(step)->name;
    if (step->is_inner)
        return nh_fail(err, NH_BAD_VALUE, "%s cannot be part of a formula", name);
    for (int k = 0; k < step->operand_count; k++)
        step->converted[k] = step->operands[k]->dtype;
    step->dtype = step->args.has_dtype ? step->args.dtype : step->operands[0]->dtype;
    if (!nh_is_float(step->dtype))
        return nh_fail(err, NH_BAD_DTYPE, "%s gives a float, not %s", name, name_of(step->dtype));
    return NH_OK;
}

nh_status nh_dtype_promoted(nh_step *step, nh_error *err)
{
    nh_dtype dtype = NH_BOOL;
    NH_TRY(promote(&dtype, step, 0, step->operand_count, err));
    convert_all(step, dtype);
    return NH_OK;
}

static nh_status check_scale(const nh_step *step, int k, nh_error *err)
{
    const nh_number scale = step->operands[k]->args.number;
    if (nh_is_float(scale.dtype) && !nh_is_float(step->dtype))
        return nh_fail(err, NH_BAD_DTYPE, "the scale of an integer %s must be an integer, not %s",
                       nh_step_op(step)->name, nh_scalar_label(scale.dtype, scale.value).text);
    if (scale.dtype == NH_BOOL && step->dtype != NH_BOOL)
        return nh_fail(err, NH_BAD_DTYPE, "True or False cannot scale %s", name_of(step->dtype));
    return check_typed(scale, step->dtype, err);
}

nh_status nh_dtype_scaled(nh_step *step, nh_error *err)
{
    nh_dtype dtype = NH_BOOL;
    NH_TRY(promote(&dtype, step, 0, 2, err));
    convert_all(step, dtype);
    return check_scale(step, 2, err);
}

nh_status nh_dtype_numeric(nh_step *step, nh_error *err)
{
    for (int k = 0; k < step->operand_count; k++) {
        if (step->operands[k]->dtype == NH_BOOL)
            return refuse(step, NH_BOOL, err);
    }
    return nh_dtype_promoted(step, err);
}

nh_status nh_dtype_not_bool(nh_step *step, nh_error *err)
{
    NH_TRY(nh_dtype_promoted(step, err));
    return step->dtype == NH_BOOL ? refuse(step, NH_BOOL, err) : NH_OK;
}

nh_status nh_dtype_floating(nh_step *step, nh_error *err)
{
    nh_dtype dtype = NH_BOOL;
    NH_TRY(promote(&dtype, step, 0, step->operand_count, err));
    convert_all(step, nh_is_float(dtype) ? dtype : NH_F32);
    return NH_OK;
}

nh_status nh_dtype_power(nh_step *step, nh_error *err)
{
    const nh_step *exponent = step->operands[1];
    if (!nh_step_is_literal(exponent))
        return nh_dtype_not_bool(step, err);
    NH_TRY(nh_dtype_promoted(step, err));
    const nh_number number = exponent->args.number;
    if (!nh_is_float(step->dtype) && nh_scalar_real(number.dtype, number.value) < 0)
        return nh_fail(err, NH_BAD_VALUE,
                       "an integer cannot be raised to a negative power; cast it to a float first");
    return check_literal(step, 1, err);
}

/* A typed bound outside an integer dtype is refused if it would bind. If not, as in
 * clamp(bytes, 0, 256), the op compares in i64, where the bound does not wrap. That
 * cannot serve a u64. */
static nh_status admit_bound(nh_step *step, int k, nh_error *err)
{
    const nh_number bound = step->operands[k]->args.number;
    if (!(nh_convert(step->dtype, bound).flags & NH_WRAPPED))
        return NH_OK;
    const bool is_lower = strcmp(nh_operand_parameter(step, k)->name, "min") == 0;
    if (is_lower != (bound.value.integer < 0) || nh_exceeds_i64(step->dtype) ||
        nh_exceeds_i64(bound.dtype))
        return refuse_number(bound, step->dtype, err);
    for (int i = 0; i < step->operand_count; i++)
        step->converted[i] = NH_I64;
    return NH_OK;
}

/* With one tensor for a bound, clamp is maximum or minimum, and only those take bool. */
nh_status nh_dtype_bounded(nh_step *step, nh_error *err)
{
    if (step->operand_count == 2 && !nh_step_is_literal(step->operands[1]))
        return nh_dtype_promoted(step, err);
    NH_TRY(nh_dtype_not_bool(step, err));
    for (int k = 1; k < step->operand_count; k++) {
        if (nh_step_is_literal(step->operands[k]))
            NH_TRY(admit_bound(step, k, err));
    }
    return NH_OK;
}

/* The condition is converted with the rest, which loses nothing and keeps kernels to one type. */
nh_status nh_dtype_where(nh_step *step, nh_error *err)
{
    if (step->operands[0]->dtype != NH_BOOL)
        return nh_fail(err, NH_BAD_DTYPE, "where needs a bool condition, not %s",
                       name_of(step->operands[0]->dtype));
    nh_dtype dtype = NH_BOOL;
    NH_TRY(promote(&dtype, step, 1, 3, err));
    convert_all(step, dtype);
    NH_TRY(check_literal(step, 1, err));
    return check_literal(step, 2, err);
}

nh_status nh_dtype_compared(nh_step *step, nh_error *err)
{
    NH_TRY(nh_dtype_promoted(step, err));
    step->dtype = NH_BOOL;
    return NH_OK;
}

nh_status nh_dtype_total(nh_step *step, nh_error *err)
{
    NH_TRY(nh_dtype_promoted(step, err));
    const nh_dtype own = step->dtype;
    if (!step->args.has_dtype) {
        convert_all(step, nh_is_float(own) ? own : NH_I64);
        return NH_OK;
    }
    const nh_dtype wanted = step->args.dtype;
    if (nh_is_fp8(wanted) ||
        (wanted == NH_BOOL && !nh_op_takes(nh_step_op(step), NH_TAKES_KEEPDIM)))
        return refuse(step, wanted, err);
    if (category_of(wanted) < category_of(own))
        return nh_fail(err, NH_BAD_DTYPE, "%s of %s cannot give %s; cast its operand first",
                       nh_step_op(step)->name, name_of(own), name_of(wanted));
    convert_all(step, wanted);
    return NH_OK;
}

nh_status nh_dtype_mean(nh_step *step, nh_error *err)
{
    NH_TRY(nh_dtype_total(step, err));
    return nh_is_float(step->dtype) ? NH_OK : refuse(step, step->operands[0]->dtype, err);
}

nh_status nh_dtype_position(nh_step *step, nh_error *err)
{
    NH_TRY(nh_dtype_numeric(step, err));
    step->dtype = NH_I64;
    return NH_OK;
}

/* Two fp8 dtypes of one family may meet, as gradients and weights do, if the result's dtype is
 * given. */
static nh_status multiply_into(nh_step *step, nh_dtype result, nh_error *err)
{
    const nh_dtype a = step->operands[0]->dtype;
    const nh_dtype b = step->operands[1]->dtype;
    if (is_only_cast(a) || is_only_cast(b) || is_only_cast(result))
        return refuse(step, is_only_cast(a) ? a : is_only_cast(b) ? b : result, err);
    const bool may_mix =
        nh_is_fp8(a) && nh_is_fp8(b) &&
        nh_dtypes[a].format.lacks_negative_zero == nh_dtypes[b].format.lacks_negative_zero;
    if (a != b && !(may_mix && (step->args.has_dtype || nh_step_is_scaled_product(step))))
        return nh_fail(err, NH_BAD_DTYPE, "%s needs equal dtypes, not %s and %s; %s",
                       nh_step_op(step)->name, name_of(a), name_of(b),
                       may_mix ? "give the result's with out=" : "cast one of them");
    if (a == NH_BOOL)
        return refuse(step, a, err);
    const bool eight_bit_into_f32 = nh_dtypes[a].size == 1 && result == NH_F32;
    if (category_of(a) != category_of(result) && !eight_bit_into_f32)
        return nh_fail(err, NH_BAD_DTYPE, "%s of %s cannot give %s; cast its operands first",
                       nh_step_op(step)->name, name_of(a), name_of(result));
    step->dtype = result;
    for (int k = 0; k < 2; k++)
        step->converted[k] =
            category_of(a) == category_of(result) ? step->operands[k]->dtype : result;
    return NH_OK;
}

nh_status nh_dtype_matmul(nh_step *step, nh_error *err)
{
    return multiply_into(step, step->args.has_dtype ? step->args.dtype : step->operands[0]->dtype,
                         err);
}

nh_status nh_dtype_gemm(nh_step *step, nh_error *err)
{
    NH_TRY(multiply_into(step, step->operands[2]->dtype, err));
    step->converted[2] = step->dtype;
    step->converted[3] = step->converted[4] = nh_working_dtype(step->dtype);
    NH_TRY(check_scale(step, 3, err));
    return check_scale(step, 4, err);
}

/* Sources are copied as they are, so they have one dtype. */
nh_status nh_dtype_gathered(nh_step *step, nh_error *err)
{
    const nh_op_info *op = nh_step_op(step);
    convert_all(step, step->operands[0]->dtype);
    for (int k = 0; k < step->operand_count; k++) {
        const nh_dtype own = step->operands[k]->dtype;
        const nh_parameter *parameter = nh_operand_parameter(step, k);
        if (nh_parameter_is_literal(parameter) != nh_step_is_literal(step->operands[k]))
            return nh_fail(err, NH_BAD_VALUE, "%s takes %s as its %s", op->name,
                           nh_parameter_is_literal(parameter) ? "a number" : "no number",
                           parameter->name);
        if (parameter->kind == NH_TAKES_INDICES && own != NH_I64 && own != NH_I32)
            return nh_fail(err, NH_BAD_DTYPE, "%s needs an index of i64 or i32, not %s", op->name,
                           name_of(own));
        if (parameter->kind == NH_TAKES_INDICES)
            step->converted[k] = own;
        else if (!nh_step_is_literal(step->operands[k]) && own != step->dtype)
            return nh_fail(err, NH_BAD_DTYPE,
                           "%s needs equal dtypes, not %s and %s; cast one of them", op->name,
                           name_of(step->dtype), name_of(own));
        NH_TRY(check_literal(step, k, err));
    }
    return NH_OK;
}
