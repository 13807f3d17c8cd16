/* Activations, and other elementwise formulas. */
#include "lib/ops/builder.h"

static value exceeds(nh_body *body, value x, double limit)
{
    return CALL2(GT, x, NUMBER(limit));
}

value nh_define_gelu(nh_body *body, const value *x)
{
    const value error_function = CALL(ERF, DIV(x[0], CALL(SQRT, NUMBER(2))));
    const value twice = MUL(x[0], ADD(error_function, NUMBER(1)));
    return MUL(twice, NUMBER(0.5));
}

NH_DEFINE(approximate_gelu, TENSOR(input), ONE_OF(approximate, "none tanh"))
{
    if (!SAYS(approximate, "tanh"))
        return nh_define_gelu(body, x);
    const value cubic = MUL(x[0], ADD(MUL(MUL(x[0], x[0]), NUMBER(0.044715)), NUMBER(1)));
    const value tangent =
        CALL(TANH, HINTED(MUL(cubic, NUMBER(M_SQRT2 * M_2_SQRTPI / 2)), .roundings = 2));
    return MUL(MUL(x[0], NUMBER(0.5)), ADD(tangent, NUMBER(1)));
}

value nh_define_silu(nh_body *body, const value *x)
{
    return MUL(x[0], CALL(SIGMOID, x[0]));
}

/* Above PyTorch's threshold it is the operand itself. */
value nh_define_softplus(nh_body *body, const value *x)
{
    return WHERE(exceeds(body, x[0], 20), x[0], CALL(LOG1P, CALL(EXP, x[0])));
}

value nh_softplus(nh_body *body, value x)
{
    return ADD(CALL(RELU, x), CALL(LOG1P, CALL(EXP, CALL(NEG, CALL(ABS, x)))));
}

NH_DEFINE(scaled_softplus, TENSOR(input), MAY(REAL, beta), MAY(REAL, threshold))
{
    const value beta = NUMBER(REAL(beta, 1));
    const value scaled = MUL(x[0], beta);
    return WHERE(exceeds(body, scaled, REAL(threshold, 20)), x[0],
                 DIV(nh_softplus(body, scaled), beta));
}

NH_DEFINE(logsigmoid, TENSOR(input))
{
    return CALL(NEG, nh_softplus(body, CALL(NEG, x[0])));
}

NH_DEFINE(mish, TENSOR(input))
{
    return MUL(x[0], CALL(TANH, nh_softplus(body, x[0])));
}

/* PyTorch's manual has exp(x) - 1, so a kernel need not be more accurate than that near 0. */
static value exponential_linear(nh_body *body, value x, double alpha, double scale, value exponent)
{
    const value below = MUL(SUB(CALL(EXP, exponent), NUMBER(1)), MUL(NUMBER(alpha), NUMBER(scale)));
    return WHERE(exceeds(body, x, 0), scale == 1 ? x : MUL(x, NUMBER(scale)), below);
}

NH_DEFINE(elu, TENSOR(input), MAY(REAL, alpha), MAY(REAL, scale), MAY(REAL, input_scale))
{
    return exponential_linear(body, x[0], REAL(alpha, 1), REAL(scale, 1),
                              GIVEN(input_scale) ? MUL(x[0], NUMBER(REAL(input_scale, 1))) : x[0]);
}

NH_DEFINE(celu, TENSOR(input), MAY(REAL, alpha))
{
    REQUIRE_VALUE(REAL(alpha, 1) != 0, "celu divides by its alpha, which cannot be 0");
    return exponential_linear(body, x[0], REAL(alpha, 1), 1, DIV(x[0], NUMBER(REAL(alpha, 1))));
}

NH_DEFINE(selu, TENSOR(input))
{
    return exponential_linear(body, x[0], 1.6732632423543772848, 1.0507009873554804934, x[0]);
}

NH_DEFINE(leaky_relu, TENSOR(input), MAY(REAL, negative_slope))
{
    return WHERE(exceeds(body, x[0], 0), x[0], MUL(x[0], NUMBER(REAL(negative_slope, 0.01))));
}

NH_DEFINE(prelu, TENSOR(input), TENSOR(weight))
{
    const bool is_shared = count_of(x[1]) == 1;
    REQUIRE(rank_of(x[1]) <= 1 &&
                (is_shared || (rank_of(x[0]) > 1 && count_of(x[1]) == size_of(x[0], 1))),
            "prelu needs one weight, or one for each channel of %s; not %s", LABEL(x[0]),
            LABEL(x[1]));
    const value slopes = is_shared ? nh_reshaped(body, x[1], (nh_shape){0})
                                   : nh_placed(body, x[1], 1, rank_of(x[0]));
    return WHERE(exceeds(body, x[0], 0), x[0], MUL(x[0], slopes));
}

/* An integer takes the whole part of each bound. */
static value clamped(nh_body *body, value x, double low, double high)
{
    const nh_dtype_info *info = &nh_dtypes[body->dtype];
    REQUIRE_VALUE(low <= high, "the lower bound of %s is above its upper one", OP_NAME);
    if (nh_is_float(body->dtype))
        return SMALLER(LARGER(x, NUMBER(low)), NUMBER(high));
    return SMALLER(LARGER(x, NUMBER(fmax(trunc(low), (double)info->min))), NUMBER(trunc(high)));
}

NH_DEFINE(hardtanh, TENSOR(input), MAY(REAL, min_val), MAY(REAL, max_val))
{
    return clamped(body, x[0], REAL(min_val, -1), REAL(max_val, 1));
}

NH_DEFINE(relu6, TENSOR(input))
{
    return clamped(body, x[0], 0, 6);
}

/* It may be x / 6 + 1 / 2, which cancels near -3. */
NH_DEFINE(hardsigmoid, TENSOR(input))
{
    return DIV(clamped(body, ADD(nh_as_rounded(body, x[0]), NUMBER(3)), 0, 6), NUMBER(6));
}

NH_DEFINE(hardswish, TENSOR(input))
{
    return DIV(MUL(x[0], clamped(body, ADD(nh_as_rounded(body, x[0]), NUMBER(3)), 0, 6)),
               NUMBER(6));
}

NH_DEFINE(softsign, TENSOR(input))
{
    return DIV(x[0], ADD(CALL(ABS, x[0]), NUMBER(1)));
}

NH_DEFINE(tanhshrink, TENSOR(input))
{
    return SUB(x[0], CALL(TANH, x[0]));
}

NH_DEFINE(softshrink, TENSOR(input), MAY(REAL, lambd))
{
    REQUIRE_VALUE(REAL(lambd, 0.5) >= 0, "softshrink's lambd cannot be negative");
    const value limit = HINTED(NUMBER(REAL(lambd, 0.5)), .may_be_stored = true);
    const value shrunk = WHERE(exceeds(body, x[0], 0), SUB(x[0], limit), ADD(x[0], limit));
    return WHERE(CALL2(LE, CALL(ABS, x[0]), limit), NUMBER(0), shrunk);
}

NH_DEFINE(hardshrink, TENSOR(input), MAY(REAL, lambd))
{
    return WHERE(
        CALL2(LE, CALL(ABS, x[0]), HINTED(NUMBER(REAL(lambd, 0.5)), .may_be_stored = true)),
        NUMBER(0), x[0]);
}

NH_DEFINE(threshold, TENSOR(input), NEEDS(REAL, threshold), NEEDS(REAL, value))
{
    const value limit = HINTED(NUMBER(REAL(threshold, 0)), .may_be_stored = true);
    return WHERE(CALL2(LE, x[0], limit), NUMBER(REAL(value, 0)), x[0]);
}

NH_DEFINE(glu, TENSOR(input), MAY(INTEGER, dim))
{
    const int axis = AXIS(dim, -1, x[0]);
    const int64_t half = size_of(x[0], axis) / 2;
    REQUIRE(size_of(x[0], axis) == 2 * half, "glu halves dimension %d, which is not even in %s",
            axis, LABEL(x[0]));
    return MUL(nh_sliced(body, x[0], axis, 0, half, 1),
               CALL(SIGMOID, nh_sliced(body, x[0], axis, half, half, 1)));
}

NH_DEFINE(logit, TENSOR(input), MAY(REAL, eps))
{
    value p = x[0];
    if (REAL(eps, -1) >= 0) {
        const value low = NUMBER(REAL(eps, 0));
        const value high = SUB(NUMBER(1), low);
        p = WHERE(CALL2(LT, p, low), low, SMALLER(p, high));
    }
    return CALL(LOG, DIV(p, SUB(NUMBER(1), p)));
}

/* Kernels start from the nearer end. */
NH_DEFINE(lerp, TENSOR(input), TENSOR(end), TENSOR(weight))
{
    const value difference = HINTED(SUB(x[1], x[0]), .roundings = 2);
    const value from_start = ADD(x[0], MUL(x[2], difference));
    const value from_end = ADD(x[1], MUL(SUB(nh_as_rounded(body, x[2]), NUMBER(1)), difference));
    return WHERE(CALL2(LT, CALL(ABS, x[2]), NUMBER(0.5)), from_start, from_end);
}

static value scale_of(nh_body *body)
{
    return nh_constant(body, nh_number_argument(body, "value", nh_integer_number(1)));
}

NH_DEFINE(addcmul, TENSOR(input), TENSOR(tensor1), TENSOR(tensor2), MAY(REAL, value))
{
    return ADD(x[0], MUL(MUL(scale_of(body), x[1]), x[2]));
}

NH_DEFINE(addcdiv, TENSOR(input), TENSOR(tensor1), TENSOR(tensor2), MAY(REAL, value))
{
    return ADD(x[0], DIV(MUL(scale_of(body), x[1]), x[2]));
}

NH_DEFINE(xlogy, TENSOR(input), TENSOR(other))
{
    const value is_zero = SMALLER(CALL2(EQ, x[0], NUMBER(0)), CALL2(EQ, x[1], x[1]));
    return WHERE(is_zero, NUMBER(0), MUL(x[0], CALL(LOG, x[1])));
}

NH_DEFINE(nan_to_num, TENSOR(input), MAY(REAL, nan), MAY(REAL, posinf), MAY(REAL, neginf))
{
    if (!nh_is_float(body->dtype))
        return x[0];
    const double most = nh_dtypes[body->dtype].format.max;
    const value below = WHERE(CALL2(LT, x[0], NUMBER(-most)), NUMBER(REAL(neginf, -most)), x[0]);
    const value finite = WHERE(exceeds(body, x[0], most), NUMBER(REAL(posinf, most)), below);
    return WHERE(CALL2(NE, x[0], x[0]), NUMBER(REAL(nan, 0)), finite);
}
