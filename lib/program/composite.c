#include "lib/program/composite.h"
#include "lib/program/rules.h"

const nh_step *nh_body_add(nh_body *body, nh_step draft)
{
    const nh_step *step = NULL;
    draft.is_inner = draft.is_hidden = true;
    draft.has_spare_bits = body->composite->dtype != NH_F64;
    draft.hints.may_be_stored = body->may_store;
    draft.hints.is_kept = nh_step_op(body->composite)->manner & NH_HAS_TIES;
    draft.first_inner = body->composite->first_inner;
    draft.role = body->composite->role;
    draft.loc = body->composite->loc;
    draft.statement = body->composite->statement;
    if (body->status == NH_OK)
        body->status = nh_program_add(&step, body->program, &draft, body->err);
    return body->status == NH_OK ? step : NULL;
}

const nh_step *nh_body_cast(nh_body *body, const nh_step *step, nh_dtype dtype)
{
    return nh_body_add(body, (nh_step){.op = NH_OP_CAST,
                                       .operands = {step},
                                       .args = {.dtype = dtype, .has_dtype = true}});
}

/* Each operand of a widened definition enters through a cast, even one that changes nothing: the
 * reference starts there. */
static const nh_step *enter(nh_body *body, int k, bool is_widened)
{
    const nh_step *entry = body->composite->operands[k];
    const nh_dtype dtype = body->composite->converted[k];
    if (is_widened || entry->dtype != dtype || nh_step_is_literal(entry))
        entry = nh_body_cast(body, entry, dtype);
    return is_widened && nh_is_float(dtype) && dtype != NH_F64 ? nh_body_cast(body, entry, NH_F64)
                                                               : entry;
}

/* A definition finds each operand at the place of its parameter, and NULL where that is left out. A
 * result is an inner step that computes. */
static void define(nh_body *body)
{
    const nh_step *draft = body->composite;
    const nh_op_info *op = nh_step_op(draft);
    const bool is_widened = op->error_class != NH_EXACT && nh_is_float(draft->dtype);
    const nh_step *entries[NH_MAX_PARAMETERS] = {0};
    body->dtype = is_widened ? NH_F64 : draft->dtype;
    for (int k = 0; k < draft->operand_count; k++)
        entries[nh_operand_parameter(draft, k) - op->parameters] = enter(body, k, is_widened);
    body->may_store = op->manner & NH_UNFUSED;
    const nh_step *first = body->status == NH_OK ? op->define(body, entries) : NULL;
    body->results[0] = first;
    for (int i = 0; i < body->result_count && body->status == NH_OK; i++) {
        const nh_step *result = body->results[i];
        if (result->index < draft->first_inner || !nh_op_computes(nh_step_op(result)))
            body->results[i] =
                nh_body_add(body, (nh_step){.op = NH_OP_CLONE,
                                            .operands = {result},
                                            .hints.stays_wide = result->storage->hints.stays_wide});
    }
}

nh_status nh_composite_expand(const nh_step *const **bodies, nh_step *draft, nh_program *program,
                              nh_error *err)
{
    const nh_op_info *op = nh_step_op(draft);
    nh_body body = {program, draft, NH_OK, err, .results = &draft->body, .result_count = 1};
    draft->body = NULL;
    draft->operand_count = nh_count_operands(draft);
    NH_TRY(op->dtype_rule(draft, err));
    draft->first_inner = program->count;
    if (draft->args.formula)
        op->define(&body, NULL);
    else
        define(&body);
    *bodies = body.results;
    draft->result_count = body.result_count;
    return body.status;
}

nh_dtype nh_composite_result_dtype(const nh_step *step)
{
    if (!nh_step_is_widened(step) || !nh_is_float(step->body->dtype))
        return step->body->dtype;
    return step->body->hints.stays_wide ? nh_working_dtype(step->dtype) : step->dtype;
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
