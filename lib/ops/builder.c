#include "lib/ops/builder.h"

value nh_apply(nh_body *body, nh_op op, value a, value b)
{
    return nh_body_add(body, (nh_step){.op = op, .operands = {a, b}});
}

value nh_where(nh_body *body, value condition, value a, value b)
{
    return nh_body_add(body, (nh_step){.op = NH_OP_WHERE, .operands = {condition, a, b}});
}

value nh_constant(nh_body *body, nh_number number)
{
    return nh_body_add(
        body, (nh_step){.op = NH_OP_FULL, .args = {.dtype = body->dtype, .number = number}});
}

value nh_literal(nh_body *body, nh_number number)
{
    return nh_body_add(
        body, (nh_step){.op = NH_OP_LITERAL, .args = {.dtype = number.dtype, .number = number}});
}

value nh_counting(nh_body *body, int64_t count)
{
    return nh_body_add(
        body, (nh_step){.op = NH_OP_ARANGE, .args = {.shape = {1, {count}}, .dtype = NH_I64}});
}

value nh_table(nh_body *body, int64_t **elements, const nh_shape *shape)
{
    *elements = NULL;
    if (body->status == NH_OK)
        body->status = nh_shape_check(shape, body->err);
    if (body->status == NH_OK)
        body->status = NH_NEW(*elements, nh_shape_count(shape), body->program->arena, body->err);
    const value table =
        nh_body_add(body, (nh_step){.op = NH_OP_LOAD,
                                    .args = {.shape = *shape, .dtype = NH_I64, .data = *elements}});
    *elements = table ? *elements : NULL;
    return table;
}

value nh_reduced(nh_body *body, nh_op op, value x, const nh_shape *dims, bool keepdim)
{
    return nh_body_add(
        body, (nh_step){.op = op, .operands = {x}, .args = {.shape = *dims, .keepdim = keepdim}});
}

/* amax refuses to pick from nothing, and there any shift will do. */
value nh_shift(nh_body *body, value x, const nh_shape *dims, bool keepdim)
{
    return nh_body_add(body, (nh_step){.op = count_of(x) == 0 ? NH_OP_SUM : NH_OP_AMAX,
                                       .operands = {x},
                                       .args = {.shape = *dims, .keepdim = keepdim},
                                       .hints.is_shift = true});
}

value nh_hinted(nh_body *body, value x, nh_hints added)
{
    if (!x || x->storage->index < body->composite->first_inner)
        return x;
    nh_hints *hints = &body->program->steps[x->storage->index]->hints;
    hints->roundings += added.roundings;
    hints->stored_sums = added.stored_sums ? added.stored_sums : hints->stored_sums;
    hints->fp8_run = added.fp8_run ? added.fp8_run : hints->fp8_run;
    hints->may_be_stored |= added.may_be_stored;
    hints->is_anchor |= added.is_anchor;
    hints->loses_infinity |= added.loses_infinity;
    hints->is_open_unless_finite |= added.is_open_unless_finite;
    hints->has_any_order |= added.has_any_order;
    hints->stays_wide |= added.stays_wide;
    hints->is_convolution |= added.is_convolution;
    hints->is_scale |= added.is_scale;
    hints->is_quantised |= added.is_quantised;
    return x;
}

value nh_as_rounded(nh_body *body, value x)
{
    enum { FEW = 4 };
    return HINTED(MUL(x, NUMBER(1)), .roundings = FEW);
}

value nh_results(nh_body *body, const value *results, int count)
{
    const nh_step **all = NULL;
    if (body->status == NH_OK)
        body->status = NH_NEW(all, count, body->program->arena, body->err);
    if (!all)
        return NULL;
    memcpy(all, results, (size_t)count * sizeof *all);
    body->results = all;
    body->result_count = count;
    return all[0];
}
