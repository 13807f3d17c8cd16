/* What each composite means, after PyTorch. Each returns a step that computes, never a view. The
 * formulas need not be stable, since the reference evaluates them with as many bits as it takes;
 * they are written to give PyTorch's answer for infinities. The envelope follows from the formula,
 * so it is the one that good kernels use, and amax appears in it only as a shift that cancels. */
#include <math.h>

#include "lib/program/composite.h"
#include "lib/program/rules.h"

typedef const nh_step *value;

#define ADD(a, b) nh_body_apply(body, NH_OP_ADD, a, b)
#define SUB(a, b) nh_body_apply(body, NH_OP_SUB, a, b)
#define MUL(a, b) nh_body_apply(body, NH_OP_MUL, a, b)
#define DIV(a, b) nh_body_apply(body, NH_OP_DIV, a, b)
#define CALL(op, a) nh_body_apply(body, NH_OP_##op, a, NULL)
#define NUMBER(number) nh_body_constant(body, number)

static const nh_shape last_axis = {1, {-1}};

static value reduce(nh_body *body, nh_op op, value x, const nh_shape *dims, bool keepdim)
{
    return nh_body_add(
        body, (nh_step){.op = op, .operands = {x}, .args = {.shape = *dims, .keepdim = keepdim}});
}

static value where(nh_body *body, value condition, value a, value b)
{
    return nh_body_add(body, (nh_step){.op = NH_OP_WHERE, .operands = {condition, a, b}});
}

static double setting(const nh_body *body, double otherwise)
{
    const nh_args *args = &body->composite->args;
    return args->has_number ? nh_scalar_real(args->number.dtype, args->number.value) : otherwise;
}

/* amax refuses to pick from nothing, and there any shift will do. */
static value largest(nh_body *body, value x, const nh_shape *dims, bool keepdim)
{
    const bool is_empty = x && nh_shape_count(nh_step_shape(x)) == 0;
    return reduce(body, is_empty ? NH_OP_SUM : NH_OP_AMAX, x, dims, keepdim);
}

static value softmax(nh_body *body, value x, const nh_shape *dims)
{
    const value powers = CALL(EXP, SUB(x, largest(body, x, dims, true)));
    return DIV(powers, reduce(body, NH_OP_SUM, powers, dims, true));
}

value nh_define_softmax(nh_body *body, const value *x)
{
    return softmax(body, x[0], &body->composite->args.shape);
}

value nh_define_log_softmax(nh_body *body, const value *x)
{
    const nh_shape *dims = &body->composite->args.shape;
    const value shifted = SUB(x[0], largest(body, x[0], dims, true));
    return SUB(shifted, CALL(LOG, reduce(body, NH_OP_SUM, CALL(EXP, shifted), dims, true)));
}

/* An infinite shift would make NaN of a result that is plainly infinite. */
static value finite_shift(nh_body *body, value x, bool keepdim)
{
    const value shift = largest(body, x, &body->composite->args.shape, keepdim);
    const value size = CALL(ABS, shift);
    const value is_infinite = nh_body_apply(body, NH_OP_EQ, size, NUMBER(INFINITY));
    return where(body, is_infinite, NUMBER(0), shift);
}

value nh_define_logsumexp(nh_body *body, const value *x)
{
    const nh_args *args = &body->composite->args;
    const value powers = CALL(EXP, SUB(x[0], finite_shift(body, x[0], true)));
    const value logarithm = CALL(LOG, reduce(body, NH_OP_SUM, powers, &args->shape, args->keepdim));
    return ADD(logarithm, finite_shift(body, x[0], args->keepdim));
}

value nh_define_var(nh_body *body, const value *x)
{
    const nh_args *args = &body->composite->args;
    const value deviations = SUB(x[0], reduce(body, NH_OP_MEAN, x[0], &args->shape, true));
    const value total =
        reduce(body, NH_OP_SUM, MUL(deviations, deviations), &args->shape, args->keepdim);
    const double count = total ? (double)nh_shape_count(&total->access.terms) : 0;
    return DIV(total, NUMBER(fmax(count - setting(body, 1), 0)));
}

value nh_define_gelu(nh_body *body, const value *x)
{
    const value error_function = CALL(ERF, DIV(x[0], CALL(SQRT, NUMBER(2))));
    const value twice = MUL(x[0], ADD(error_function, NUMBER(1)));
    return MUL(twice, NUMBER(0.5));
}

value nh_define_silu(nh_body *body, const value *x)
{
    return MUL(x[0], CALL(SIGMOID, x[0]));
}

/* Above PyTorch's threshold it is the operand itself. */
value nh_define_softplus(nh_body *body, const value *x)
{
    const value is_linear = nh_body_apply(body, NH_OP_GT, x[0], NUMBER(20));
    return where(body, is_linear, x[0], CALL(LOG1P, CALL(EXP, x[0])));
}

/* x / sqrt(mean(x * x) + eps) over the last dimension. */
static value normalise(nh_body *body, value x, double usual_eps)
{
    const nh_step *composite = body->composite;
    const nh_shape *shape = nh_step_shape(composite->operands[0]);
    const nh_shape *given = &composite->args.shape;
    if (shape->rank == 0 || given->rank > 1 ||
        (given->rank == 1 && given->dims[0] != shape->dims[shape->rank - 1]))
        return nh_body_refuse(
            body, "%s works over the last dimension, which %s %s", nh_step_op(composite)->name,
            nh_shape_label(shape).text,
            shape->rank ? nh_label_format("does not have as %s", nh_shape_label(given).text).text
                        : "lacks");
    const value mean_square = reduce(body, NH_OP_MEAN, MUL(x, x), &last_axis, true);
    return MUL(x, CALL(RSQRT, ADD(mean_square, NUMBER(setting(body, usual_eps)))));
}

value nh_define_layer_norm(nh_body *body, const value *x)
{
    return normalise(body, SUB(x[0], reduce(body, NH_OP_MEAN, x[0], &last_axis, true)), 1e-5);
}

value nh_define_rms_norm(nh_body *body, const value *x)
{
    return normalise(body, x[0], body->composite->dtype == NH_F64 ? DBL_EPSILON : FLT_EPSILON);
}

static int64_t size_from_end(value x, int place)
{
    return nh_step_shape(x)->dims[nh_step_shape(x)->rank - place];
}

static value transposed(nh_body *body, value x)
{
    const int rank = nh_step_shape(x)->rank;
    nh_shape order = {rank, {0, 1, 2, 3, 4, 5, 6, 7}};
    order.dims[rank - 1] = rank - 2;
    order.dims[rank - 2] = rank - 1;
    return nh_body_add(body, (nh_step){.op = NH_OP_PERMUTE, .operands = {x}, .args.shape = order});
}

/* softmax(q @ k.mT * scale + mask) @ v. A bool mask keeps the keys where it is True. */
value nh_define_attention(nh_body *body, const value *x)
{
    const value q = x[0];
    const value k = x[1];
    const value v = x[2];
    if (nh_step_shape(q)->rank < 2 || nh_step_shape(k)->rank < 2 || nh_step_shape(v)->rank < 2 ||
        size_from_end(q, 1) != size_from_end(k, 1) || size_from_end(k, 2) != size_from_end(v, 2))
        return nh_body_refuse(body,
                              "attention needs the shapes [..., L, E], [..., S, E] and [..., S, "
                              "V], not %s, %s and %s",
                              nh_shape_label(nh_step_shape(q)).text,
                              nh_shape_label(nh_step_shape(k)).text,
                              nh_shape_label(nh_step_shape(v)).text);
    value scores = nh_body_apply(body, NH_OP_MATMUL, q, transposed(body, k));
    scores = MUL(scores, body->composite->args.has_number
                             ? NUMBER(setting(body, 1))
                             : CALL(RSQRT, NUMBER(fmax((double)size_from_end(q, 1), 1))));
    const value unmasked = scores;
    if (x[3])
        scores = x[3]->dtype == NH_BOOL ? where(body, x[3], scores, NUMBER(-INFINITY))
                                        : ADD(scores, x[3]);
    if (unmasked && x[3] &&
        (scores ? !nh_shape_equal(nh_step_shape(scores), nh_step_shape(unmasked))
                : body->status == NH_BAD_SHAPE))
        return nh_body_refuse(body, "the mask %s does not broadcast to the scores' %s",
                              nh_shape_label(nh_step_shape(x[3])).text,
                              nh_shape_label(nh_step_shape(unmasked)).text);
    return nh_body_apply(body, NH_OP_MATMUL, softmax(body, scores, &last_axis), v);
}

typedef struct {
    int64_t start, stop;
} range;

/* x[..., rows, columns] */
static value block(nh_body *body, value x, range rows, range columns)
{
    nh_subscript *subscripts = NULL;
    if (body->status == NH_OK)
        body->status = NH_NEW(subscripts, 3, body->program->arena, body->err);
    if (!subscripts)
        return NULL;
    subscripts[0].kind = NH_ELLIPSIS;
    subscripts[1] = (nh_subscript){NH_SLICE, true, true, rows.start, rows.stop, 1};
    subscripts[2] = (nh_subscript){NH_SLICE, true, true, columns.start, columns.stop, 1};
    return nh_body_add(body, (nh_step){.op = NH_OP_INDEX,
                                       .operands = {x},
                                       .args = {.subscripts = subscripts, .subscript_count = 3}});
}

/* Substitution, a row at a time. The other triangle of `a` is never read. */
value nh_define_solve_triangular(nh_body *body, const value *x)
{
    const value a = x[0];
    const value b = x[1];
    if (nh_step_shape(a)->rank < 2 || nh_step_shape(b)->rank < 2 ||
        size_from_end(a, 1) != size_from_end(a, 2) || size_from_end(a, 1) != size_from_end(b, 2))
        return nh_body_refuse(
            body, "solve_triangular needs the shapes [..., N, N] and [..., N, K], not %s and %s",
            nh_shape_label(nh_step_shape(a)).text, nh_shape_label(nh_step_shape(b)).text);
    const int64_t n = size_from_end(a, 1);
    const range all = {0, INT64_MAX};
    const range none = {0, 0};
    const bool upper = body->composite->args.upper;
    /* A product of no terms: zeros, with the batch dimensions of both. */
    const value solution =
        nh_body_apply(body, NH_OP_MATMUL, block(body, a, all, none), block(body, b, none, all));
    for (int64_t turn = 0; body->status == NH_OK && nh_step_element_count(solution) > 0 && turn < n;
         turn++) {
        const range row = {upper ? n - 1 - turn : turn, upper ? n - turn : turn + 1};
        const range known = {upper ? row.stop : 0, upper ? n : row.start};
        const value coefficients = block(body, a, row, known);
        const value taken =
            nh_body_apply(body, NH_OP_MATMUL, coefficients, block(body, solution, known, all));
        const value rest = SUB(block(body, b, row, all), taken);
        const value solved = DIV(rest, block(body, a, row, row));
        nh_body_add(body, (nh_step){.op = NH_OP_ASSIGN,
                                    .operands = {solved},
                                    .target = block(body, solution, row, all)});
    }
    return CALL(CLONE, solution);
}
