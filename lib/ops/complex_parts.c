/* The complex ops that treat each part as a real op does, and so have that op's errors. */
#include "lib/ops/complex.h"
#include "lib/program/complex.h"

static value part(nh_body *body, value pairs, int which)
{
    if (!pairs)
        return NULL;
    nh_layout layout = pairs->layout;
    layout.offset += which * layout.strides[--layout.shape.rank];
    return nh_strided(body, pairs, &layout);
}

nh_parts nh_parts_of(nh_body *body, value entry, int k)
{
    if (body->composite->operands[k]->is_complex) {
        const value re = part(body, entry, 0);
        return (nh_parts){re, part(body, entry, 1)};
    }
    return (nh_parts){entry, nh_expanded(body, NUMBER(0), *shape_of(entry))};
}

value nh_pairs_of(nh_body *body, nh_parts z)
{
    value both[] = {nh_for_both_parts(body, z.re), NULL};
    both[1] = nh_for_both_parts(body, z.im);
    return nh_joined(body, both, 2, rank_of(z.re));
}

NH_DEFINE(complex_of, TENSOR(real), TENSOR(imag))
{
    nh_shape shape;
    REQUIRE(nh_shapes_meet(&shape, shape_of(x[0]), shape_of(x[1])),
            "the parts %s and %s do not broadcast", LABEL(x[0]), LABEL(x[1]));
    const value re = nh_expanded(body, x[0], shape);
    return nh_pairs_of(body, (nh_parts){re, nh_expanded(body, x[1], shape)});
}

value nh_define_conj(nh_body *body, const value *x)
{
    if (!body->composite->is_complex)
        return x[0];
    const nh_parts z = nh_parts_of(body, x[0], 0);
    return nh_pairs_of(body, (nh_parts){z.re, CALL(NEG, z.im)});
}

value nh_define_complex_cast(nh_body *body, const value *x)
{
    return nh_pairs_of(body, nh_parts_of(body, x[0], 0));
}

static value compare(nh_body *body, const value *x, nh_op each, nh_op both)
{
    const nh_parts a = nh_parts_of(body, x[0], 0);
    const nh_parts b = nh_parts_of(body, x[1], 1);
    const value of_real_parts = nh_apply(body, each, a.re, b.re);
    return nh_apply(body, both, of_real_parts, nh_apply(body, each, a.im, b.im));
}

value nh_define_complex_eq(nh_body *body, const value *x)
{
    return compare(body, x, NH_OP_EQ, NH_OP_LOGICAL_AND);
}

value nh_define_complex_ne(nh_body *body, const value *x)
{
    return compare(body, x, NH_OP_NE, NH_OP_LOGICAL_OR);
}

/* The operands of the real op, for one part. A fill stays a number, as its rule asks. */
static void take_operands(nh_parts *out, nh_body *body, const value *x)
{
    const nh_step *call = body->composite;
    for (int k = 0; k < call->operand_count; k++) {
        const nh_parameter *parameter = nh_operand_parameter(call, k);
        const value entry = parameter->kind == NH_TAKES_TENSORS
                                ? call->operands[k]
                                : x[parameter - nh_step_op(call)->parameters];
        if (parameter->kind == NH_TAKES_FILL)
            out[k] = (nh_parts){nh_literal(body, call->operands[k]->args.number), WHOLE(0)};
        else if (nh_operand_holds_values(call, k))
            out[k] = nh_parts_of(body, entry, k);
        else
            out[k] = (nh_parts){entry, entry};
    }
}

static value apply_real_op(nh_body *body, const nh_parts *operands, bool is_imaginary)
{
    const nh_step *call = body->composite;
    nh_step draft = {.op = nh_real_row(nh_step_op(call)), .args = call->args};
    value entries[NH_MAX_PARAMETERS] = {0};
    draft.args.has_dtype = false;
    for (int k = 0; k < call->operand_count; k++)
        entries[nh_operand_parameter(call, k) - nh_step_op(call)->parameters] = draft.operands[k] =
            is_imaginary ? operands[k].im : operands[k].re;
    nh_definition *const define = nh_step_op(&draft)->define;
    return define && body->status == NH_OK ? define(body, entries) : nh_body_add(body, draft);
}

static nh_parts by_parts(nh_body *body, const value *x)
{
    nh_parts operands[NH_MAX_OPERANDS] = {0};
    take_operands(operands, body, x);
    const value re = apply_real_op(body, operands, false);
    return (nh_parts){re, apply_real_op(body, operands, true)};
}

value nh_define_by_parts(nh_body *body, const value *x)
{
    return nh_pairs_of(body, by_parts(body, x));
}

/* Libraries multiply a sum or its terms by a complex scale, even one of 1. Its zero makes a NaN of
 * the other part where one part is not finite, and C counts that as the same infinity. */
static value as_scaled(nh_body *body, nh_parts z)
{
    const value size = CALL(ABS, z.re);
    const value scale = nh_for_both_parts(body, LARGER(size, CALL(ABS, z.im)));
    return nh_normwise(body, nh_pairs_of(body, z), scale, 0, 1);
}

value nh_define_sum_by_parts(nh_body *body, const value *x)
{
    return as_scaled(body, by_parts(body, x));
}

/* Each part is one sum of twice as many products, which kernels take in any order. */
value nh_define_complex_matmul(nh_body *body, const value *x)
{
    const nh_parts a = nh_parts_of(body, x[0], 0);
    const nh_parts b = nh_parts_of(body, x[1], 1);
    const int across = rank_of(a.re) - 1;
    const int down = rank_of(b.re) > 1 ? rank_of(b.re) - 2 : 0;
    nh_step trial = {.op = NH_OP_MATMUL, .operands = {a.re, b.re}, .operand_count = 2};
    if (body->status == NH_OK)
        body->status = nh_shape_matmul(&trial, body->err);
    const value left = nh_joined(body, (value[]){a.re, a.im}, 2, across);
    const value re =
        CALL2(MATMUL, left, nh_joined(body, (value[]){b.re, CALL(NEG, b.im)}, 2, down));
    const value im = CALL2(MATMUL, left, nh_joined(body, (value[]){b.im, b.re}, 2, down));
    return as_scaled(body, (nh_parts){re, im});
}

/* Kernels may interleave its terms with as many others. */
static value half_of_a_sum(nh_body *body, value a, value b)
{
    const value entries[NH_MAX_PARAMETERS] = {NULL, a, b};
    const value sum = body->status == NH_OK ? nh_define_einsum(body, entries) : NULL;
    return sum ? HINTED(sum, .roundings = nh_shape_count(&sum->storage->access.terms)) : NULL;
}

value nh_define_complex_einsum(nh_body *body, const value *x)
{
    REQUIRE_AS(NH_BAD_SYNTAX, body->composite->operand_count <= 2,
               "nanhound's einsum takes at most two complex tensors; write one for each product");
    if (body->composite->operand_count == 1)
        return nh_define_sum_by_parts(body, x);
    const nh_parts a = nh_parts_of(body, x[1], 0);
    const nh_parts b = nh_parts_of(body, x[2], 1);
    const value products[] = {half_of_a_sum(body, a.re, b.re), half_of_a_sum(body, a.im, b.im),
                              half_of_a_sum(body, a.re, b.im), half_of_a_sum(body, a.im, b.re)};
    const value re = SUB(products[0], products[1]);
    return as_scaled(body, (nh_parts){re, ADD(products[2], products[3])});
}

/* Kernels may take each element's abs first, which the roundings allow for. */
value nh_define_complex_norm(nh_body *body, const value *x)
{
    enum { ROUNDINGS_OF_ABS = 8 };
    const nh_args *args = &body->composite->args;
    const int rank = rank_of(x[0]) - 1;
    nh_shape dims = {0};
    for (int i = 0; i < (args->shape.rank ? args->shape.rank : rank) && dims.rank < rank; i++)
        dims.dims[dims.rank++] =
            args->shape.rank ? nh_resolve_axis(body, args->shape.dims[i], rank) : i;
    REQUIRE(args->shape.rank <= (rank ? rank : 1), "dim=%s names a dimension twice",
            nh_shape_label(&args->shape).text);
    dims.dims[dims.rank++] = rank;
    /* Beside an infinite part abs passes over a NaN, and a sum of the parts' squares does not. */
    const value is_infinite = nh_reduced(
        body, NH_OP_AMAX, CALL2(EQ, CALL(ABS, x[0]), NUMBER(INFINITY)), ALONG(rank), true);
    const value parts = WHERE(is_infinite, NUMBER(INFINITY), x[0]);
    const value norm = HINTED(nh_reduced(body, NH_OP_NORM, parts, &dims, args->keepdim),
                              .roundings = ROUNDINGS_OF_ABS);
    HINTED(norm, .loses_infinity = true);
    return args->keepdim ? nh_spliced(body, norm, rank, 1, (nh_shape){0}) : norm;
}
