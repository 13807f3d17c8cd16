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

/* NULL unless `x` is made inside the definition. */
static nh_hints *hints_of(const nh_body *body, value x)
{
    return x && x->storage->index >= body->composite->first_inner
               ? &body->program->steps[x->storage->index]->hints
               : NULL;
}

value nh_may_store(nh_body *body, value x)
{
    nh_hints *hints = hints_of(body, x);
    if (hints)
        hints->may_be_stored = true;
    return x;
}

value nh_with_roundings(nh_body *body, value x, int64_t roundings)
{
    nh_hints *hints = hints_of(body, x);
    if (hints)
        hints->roundings += roundings;
    return x;
}

value nh_with_stored_sums(nh_body *body, value x, int64_t count)
{
    nh_hints *hints = hints_of(body, x);
    if (hints)
        hints->stored_sums = count;
    return x;
}

value nh_stays_wide(nh_body *body, value x)
{
    nh_hints *hints = hints_of(body, x);
    if (hints)
        hints->stays_wide = true;
    return x;
}

value nh_as_convolution(nh_body *body, value product)
{
    nh_hints *hints = hints_of(body, product);
    if (hints)
        hints->is_convolution = true;
    return product;
}

value nh_as_scale(nh_body *body, value x)
{
    nh_hints *hints = hints_of(body, x);
    if (hints)
        hints->is_scale = true;
    return x;
}

value nh_as_quantised(nh_body *body, value product, int64_t fp8_run)
{
    nh_hints *hints = hints_of(body, product);
    if (hints) {
        hints->is_quantised = true;
        hints->fp8_run = fp8_run;
    }
    return product;
}

value nh_may_lose_infinity(nh_body *body, value x)
{
    nh_hints *hints = hints_of(body, x);
    if (hints)
        hints->loses_infinity = true;
    return x;
}

value nh_open_unless_finite(nh_body *body, value x)
{
    nh_hints *hints = hints_of(body, x);
    if (hints)
        hints->is_open_unless_finite = true;
    return x;
}

value nh_as_anchor(nh_body *body, value x)
{
    nh_hints *hints = hints_of(body, x);
    if (hints)
        hints->is_anchor = true;
    return x;
}

value nh_as_rounded(nh_body *body, value x)
{
    enum { FEW = 4 };
    return nh_with_roundings(body, MUL(x, NUMBER(1)), FEW);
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
