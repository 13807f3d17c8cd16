/* Softmax and its kin, and other statistics along dimensions. */
#include "lib/ops/builder.h"

static const nh_shape *dims_of(const nh_body *body)
{
    return &body->composite->args.shape;
}

value nh_softmax(nh_body *body, value x, const nh_shape *dims)
{
    const value powers = CALL(EXP, SUB(x, nh_shift(body, x, dims, true)));
    return DIV(powers, nh_reduced(body, NH_OP_SUM, powers, dims, true));
}

value nh_log_softmax(nh_body *body, value x, const nh_shape *dims)
{
    const value shifted = SUB(x, nh_shift(body, x, dims, true));
    return SUB(shifted, CALL(LOG, nh_reduced(body, NH_OP_SUM, CALL(EXP, shifted), dims, true)));
}

value nh_define_softmax(nh_body *body, const value *x)
{
    return nh_softmax(body, x[0], dims_of(body));
}

value nh_define_log_softmax(nh_body *body, const value *x)
{
    return nh_log_softmax(body, x[0], dims_of(body));
}

NH_DEFINE(softmin, TENSOR(input), NEEDS(DIM, dim))
{
    return nh_softmax(body, CALL(NEG, x[0]), dims_of(body));
}

/* An infinite shift would make NaN of a result that is plainly infinite. */
static value finite_shift(nh_body *body, value x, bool keepdim)
{
    const value shift = nh_shift(body, x, dims_of(body), keepdim);
    const value is_infinite = CALL2(EQ, CALL(ABS, shift), NUMBER(INFINITY));
    return WHERE(is_infinite, NUMBER(0), shift);
}

value nh_define_logsumexp(nh_body *body, const value *x)
{
    const bool keepdim = body->composite->args.keepdim;
    const value powers = CALL(EXP, SUB(x[0], finite_shift(body, x[0], true)));
    const value logarithm = CALL(LOG, nh_reduced(body, NH_OP_SUM, powers, dims_of(body), keepdim));
    return ADD(logarithm, finite_shift(body, x[0], keepdim));
}

value nh_define_var(nh_body *body, const value *x)
{
    const nh_args *args = &body->composite->args;
    const value deviations = SUB(x[0], nh_reduced(body, NH_OP_MEAN, x[0], dims_of(body), true));
    const value total =
        nh_reduced(body, NH_OP_SUM, MUL(deviations, deviations), dims_of(body), args->keepdim);
    const double count = total ? (double)nh_shape_count(&total->access.terms) : 0;
    const double correction =
        args->has_number ? nh_scalar_real(args->number.dtype, args->number.value) : 1;
    return DIV(total, NUMBER(fmax(count - correction, 0)));
}

NH_DEFINE(std, TENSOR(input), MAY(DIMS, dim), MAY(NUMBER, correction), MAY(KEEPDIM, keepdim))
{
    return CALL(SQRT, nh_define_var(body, x));
}

NH_DEFINE(cumprod, TENSOR(input), NEEDS(DIM, dim), MAY(DTYPE, dtype))
{
    return nh_reduced(body, NH_OP_RUNNING_PRODUCT, x[0], dims_of(body), false);
}

static value log_add_exp(nh_body *body, value a, value b)
{
    const value apart = WHERE(CALL2(EQ, a, b), NUMBER(0), CALL(ABS, SUB(a, b)));
    return ADD(LARGER(a, b), CALL(LOG1P, CALL(EXP, CALL(NEG, apart))));
}

NH_DEFINE(logaddexp, TENSOR(input), TENSOR(other))
{
    return log_add_exp(body, x[0], x[1]);
}

/* Each element has the running maximum for its shift, and both grow by runs that double. A kernel
 * may instead round the result so far at every term. */
NH_DEFINE(logcumsumexp, TENSOR(input), NEEDS(DIM, dim))
{
    const int axis = nh_resolve_axis(body, dims_of(body)->dims[0], rank_of(x[0]));
    const int64_t length = size_of(x[0], axis);
    value largest = x[0];
    value total = nh_expanded(body, NUMBER(1), *shape_of(x[0]));
    for (int64_t span = 1; span < length; span *= 2) {
        nh_shape before = {0};
        nh_shape after = {0};
        before.dims[axis] = span;
        after.dims[axis] = -span;
        const value parts[] = {
            largest, nh_padded_along(body, largest, &before, &after, nh_real_number(-INFINITY))};
        const value totals[] = {total,
                                nh_padded_along(body, total, &before, &after, nh_real_number(0))};
        value scaled[2];
        largest = LARGER(parts[0], parts[1]);
        for (int i = 0; i < 2; i++)
            scaled[i] = MUL(totals[i], CALL(EXP, WHERE(CALL2(EQ, parts[i], largest), NUMBER(0),
                                                       SUB(parts[i], largest))));
        total = ADD(scaled[0], scaled[1]);
    }
    const int64_t roundings = (int64_t)fmin((double)length, 16 * sqrt((double)length));
    const value sum = ADD(nh_as_rounded(body, largest),
                          CALL(LOG, HINTED(MUL(total, NUMBER(1)), .roundings = roundings)));
    return HINTED(sum, .roundings = roundings);
}
