#include "lib/program/composite.h"
#include "lib/program/rules.h"

const nh_step *nh_body_add(nh_body *body, nh_step draft)
{
    const nh_step *step = NULL;
    draft.is_inner = draft.is_hidden = true;
    draft.has_spare_bits = body->composite->dtype != NH_F64;
    draft.first_inner = body->composite->first_inner;
    draft.role = body->composite->role;
    draft.loc = body->composite->loc;
    draft.statement = body->composite->statement;
    if (body->status == NH_OK)
        body->status = nh_program_add(&step, body->program, &draft, body->err);
    return body->status == NH_OK ? step : NULL;
}

const nh_step *nh_body_apply(nh_body *body, nh_op op, const nh_step *a, const nh_step *b)
{
    return nh_body_add(body, (nh_step){.op = op, .operands = {a, b}});
}

const nh_step *nh_body_constant(nh_body *body, double value)
{
    return nh_body_add(body, (nh_step){.op = NH_OP_FULL,
                                       .args = {.dtype = NH_F64, .number = nh_real_number(value)}});
}

static const nh_step *cast(nh_body *body, const nh_step *step, nh_dtype dtype)
{
    return nh_body_add(body, (nh_step){.op = NH_OP_CAST,
                                       .operands = {step},
                                       .args = {.dtype = dtype, .has_dtype = true}});
}

/* Each operand of a built-in definition enters through a cast, even one that changes nothing: the
 * reference starts there. */
nh_status nh_composite_expand(const nh_step *const **bodies, nh_step *draft, nh_program *program,
                              nh_error *err)
{
    const nh_op_info *op = nh_step_op(draft);
    nh_body body = {program, draft, NH_OK, err, &draft->body, 1};
    const nh_step *entries[NH_MAX_OPERANDS] = {0};
    draft->body = NULL;
    draft->operand_count = nh_count_operands(draft);
    NH_TRY(op->dtype_rule(draft, err));
    draft->first_inner = program->count;
    for (int k = 0; k < draft->operand_count && !draft->args.formula; k++) {
        entries[k] = cast(&body, draft->operands[k], draft->converted[k]);
        if (nh_is_float(draft->converted[k]) && draft->converted[k] != NH_F64)
            entries[k] = cast(&body, entries[k], NH_F64);
    }
    if (body.status == NH_OK)
        draft->body = op->define(&body, entries);
    *bodies = body.results;
    draft->result_count = body.result_count;
    return body.status;
}

nh_status nh_shape_body(nh_step *step, nh_error *err)
{
    (void)err;
    step->layout = nh_layout_dense(nh_step_shape(step->body));
    memset(step->access.follows, NH_NO_AXIS, sizeof step->access.follows);
    return NH_OK;
}

nh_status nh_dtype_fused(nh_step *step, nh_error *err)
{
    (void)err;
    for (int k = 0; k < step->operand_count; k++)
        step->converted[k] = step->operands[k]->dtype;
    if (step->body)
        step->dtype = step->body->dtype;
    return NH_OK;
}

/* One float dtype throughout, but for an optional operand, a mask, which may be bool or f32. */
nh_status nh_dtype_composite(nh_step *step, nh_error *err)
{
    const nh_op_info *op = nh_step_op(step);
    const nh_step *first = step->operands[0];
    step->dtype = nh_step_is_literal(first) && first->dtype == NH_F64 ? NH_F32 : first->dtype;
    if (!nh_is_float(step->dtype) || nh_is_fp8(step->dtype))
        return nh_fail(err, NH_BAD_DTYPE,
                       "%s does not take %s; cast it to f16, bf16, f32 or f64 first", op->name,
                       nh_dtypes[step->dtype].name);
    for (int k = 0; k < step->operand_count; k++) {
        const nh_dtype dtype = k ? step->operands[k]->dtype : step->dtype;
        const bool is_mask = op->parameters[k].optional && (dtype == NH_BOOL || dtype == NH_F32);
        if (dtype != step->dtype && !is_mask)
            return nh_fail(err, NH_BAD_DTYPE,
                           "%s needs equal dtypes, not %s and %s; cast one of them", op->name,
                           nh_dtypes[step->dtype].name, nh_dtypes[dtype].name);
        step->converted[k] = dtype;
    }
    return NH_OK;
}
