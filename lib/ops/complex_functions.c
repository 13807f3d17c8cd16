/* Complex products, quotients and functions. Libraries compute them to within a few roundings of
 * the result's magnitude, so a small part may have no right digit. The cpu backend runs these very
 * formulas in f64, so they neither cancel nor overflow early. */
#include "lib/ops/complex.h"

/* In roundings of the scale. A product's part meets two, and Smith's quotient six. A function is a
 * product or a quotient of two real ones, each of which may be 4 ULPs or 8 roundings off. */
enum { OF_A_PRODUCT = 3, OF_A_QUOTIENT = 8, OF_A_FUNCTION = 20 };

/* Other formulas are legal, though few kernels are that much worse. */
enum { GROWTH = 4 };

/* As C has it, this is Inf if either part is, even beside a NaN. */
static value magnitude(nh_body *body, nh_parts z)
{
    return CALL2(HYPOT, z.re, z.im);
}

static value is_at_most(nh_body *body, value x, double limit)
{
    return CALL2(LE, x, NUMBER(limit));
}

/* `size` is the operands' magnitude. Near the end of the range the sum of their parts overflows,
 * and libraries differ on most results of an Inf. */
static value finish(nh_body *body, nh_parts result, value scale, value size, int roundings)
{
    const value is_ordinary = is_at_most(body, size, nh_largest_result(body) / 2);
    const value checked = WHERE(is_ordinary, scale, ADD(size, NUMBER(INFINITY)));
    const value pairs = nh_pairs_of(body, result);
    return nh_normwise(body, pairs, nh_for_both_parts(body, checked), roundings, GROWTH);
}

static value finish_function(nh_body *body, nh_parts result, nh_parts operand)
{
    const value scale = magnitude(body, result);
    return finish(body, result, scale, magnitude(body, operand), OF_A_FUNCTION);
}

/* A subnormal magnitude is off by as much as a normal one this large, in roundings of it. */
static value at_least_normal(nh_body *body, value size)
{
    return ADD(size, NUMBER(nh_format_min_normal(&nh_dtypes[body->composite->dtype].format)));
}

/* By how much that makes its relative error larger. */
static value subnormal_loss(nh_body *body, value size)
{
    return DIV(at_least_normal(body, size), size);
}

static nh_parts scaled(nh_body *body, nh_parts z, value factor)
{
    const value re = MUL(z.re, factor);
    return (nh_parts){re, MUL(z.im, factor)};
}

static nh_parts chosen(nh_body *body, value condition, nh_parts a, nh_parts b)
{
    const value re = WHERE(condition, a.re, b.re);
    return (nh_parts){re, WHERE(condition, a.im, b.im)};
}

static value is_zero(nh_body *body, value x)
{
    return CALL2(EQ, x, NUMBER(0));
}

/* A factor that is zero where `part` is, hides the other's Inf or NaN. */
static value zero_with(nh_body *body, value part, value product)
{
    return WHERE(is_zero(body, part), part, product);
}

static nh_parts times(nh_body *body, nh_parts a, nh_parts b)
{
    const value re = SUB(MUL(a.re, b.re), MUL(a.im, b.im));
    return (nh_parts){re, ADD(MUL(a.re, b.im), MUL(a.im, b.re))};
}

static value product(nh_body *body, nh_parts a, nh_parts b)
{
    const nh_parts result = times(body, a, b);
    const value sizes[] = {magnitude(body, a), magnitude(body, b)};
    return finish(body, result, MUL(sizes[0], sizes[1]), CALL2(HYPOT, sizes[0], sizes[1]),
                  OF_A_PRODUCT);
}

value nh_define_complex_mul(nh_body *body, const value *x)
{
    const nh_parts a = nh_parts_of(body, x[0], 0);
    return product(body, a, nh_parts_of(body, x[1], 1));
}

value nh_define_complex_outer(nh_body *body, const value *x)
{
    const nh_parts a = nh_parts_of(body, x[0], 0);
    const nh_parts b = nh_parts_of(body, x[1], 1);
    REQUIRE(rank_of(a.re) == 1 && rank_of(b.re) == 1, "outer needs two vectors, not %s and %s",
            LABEL(a.re), LABEL(b.re));
    const value column = nh_placed(body, a.re, 0, 2);
    return product(body, (nh_parts){column, nh_placed(body, a.im, 0, 2)}, b);
}

/* Smith's quotient, for a divisor whose real part is the larger. */
static nh_parts over_mostly_real(nh_body *body, nh_parts a, nh_parts b)
{
    const value ratio = DIV(b.im, b.re);
    const value divisor = ADD(b.re, MUL(b.im, ratio));
    const value re = DIV(ADD(a.re, MUL(a.im, ratio)), divisor);
    return (nh_parts){re, DIV(SUB(a.im, MUL(a.re, ratio)), divisor)};
}

static nh_parts times_i(nh_body *body, nh_parts z)
{
    return (nh_parts){CALL(NEG, z.im), z.re};
}

static nh_parts over_i(nh_body *body, nh_parts z)
{
    return (nh_parts){z.im, CALL(NEG, z.re)};
}

/* As in PyTorch and NumPy, a zero divides each part as +0 would. */
static nh_parts over(nh_body *body, nh_parts a, nh_parts b)
{
    const value sizes[] = {CALL(ABS, b.re), CALL(ABS, b.im)};
    const nh_parts plain = over_mostly_real(body, a, b);
    const nh_parts turned = over_i(body, a);
    const nh_parts other = over_mostly_real(body, turned, over_i(body, b));
    const nh_parts quotient = chosen(body, CALL2(GE, sizes[0], sizes[1]), plain, other);
    const value by_zero = is_zero(body, LARGER(sizes[0], sizes[1]));
    const value re = DIV(a.re, sizes[0]);
    return chosen(body, by_zero, (nh_parts){re, DIV(a.im, sizes[0])}, quotient);
}

/* Kernels multiply by the divisor's reciprocal, which may overflow, or be subnormal. */
static value quotient_scale(nh_body *body, value dividend, value divisor)
{
    const value reciprocal = at_least_normal(body, CALL(RECIPROCAL, divisor));
    const value scale = MUL(at_least_normal(body, dividend), reciprocal);
    const value is_held = is_at_most(body, reciprocal, nh_largest_result(body) / 2);
    return WHERE(is_held, scale, NUMBER(INFINITY));
}

static value quotient(nh_body *body, nh_parts a, nh_parts b)
{
    const nh_parts result = over(body, a, b);
    const value sizes[] = {magnitude(body, a), magnitude(body, b)};
    const value scale = quotient_scale(body, sizes[0], sizes[1]);
    return finish(body, result, scale, CALL2(HYPOT, sizes[0], sizes[1]), OF_A_QUOTIENT);
}

value nh_define_complex_div(nh_body *body, const value *x)
{
    const nh_parts a = nh_parts_of(body, x[0], 0);
    return quotient(body, a, nh_parts_of(body, x[1], 1));
}

static nh_parts one(nh_body *body)
{
    const value re = NUMBER(1);
    return (nh_parts){re, NUMBER(0)};
}

value nh_define_complex_reciprocal(nh_body *body, const value *x)
{
    const nh_parts a = one(body);
    return quotient(body, a, nh_parts_of(body, x[0], 0));
}

/* NumPy's is the larger part times the root of 1 + their ratio squared. */
value nh_define_complex_abs(nh_body *body, const value *x)
{
    enum { OF_THAT_FORMULA = 3 };
    return HINTED(magnitude(body, nh_parts_of(body, x[0], 0)), .roundings = OF_THAT_FORMULA);
}

/* A real -0 has the angle 0, as in PyTorch. */
value nh_define_angle(nh_body *body, const value *x)
{
    const nh_parts z = nh_parts_of(body, x[0], 0);
    const bool is_real = !body->composite->operands[0]->is_complex;
    return CALL2(ATAN2, z.im, is_real ? WHERE(is_zero(body, z.re), z.im, z.re) : z.re);
}

value nh_define_complex_sign(nh_body *body, const value *x)
{
    const nh_parts z = nh_parts_of(body, x[0], 0);
    const value size = magnitude(body, z);
    const value is_origin = is_zero(body, size);
    const value divisor = WHERE(is_origin, NUMBER(1), size);
    const nh_parts sign = {DIV(z.re, divisor), DIV(z.im, divisor)};
    const value scale = WHERE(is_origin, size, quotient_scale(body, size, size));
    return finish(body, sign, scale, size, OF_A_FUNCTION);
}

static nh_parts turned_by(nh_body *body, value length, value angle)
{
    const value re = MUL(length, CALL(COS, angle));
    return (nh_parts){re, MUL(length, CALL(SIN, angle))};
}

NH_DEFINE(polar, TENSOR(abs), TENSOR(angle))
{
    const nh_parts result = turned_by(body, x[0], x[1]);
    const value size = CALL(ABS, x[0]);
    return finish(body, result, size, ADD(size, SUB(x[1], x[1])), OF_A_FUNCTION);
}

static nh_parts exponential(nh_body *body, nh_parts z)
{
    const nh_parts plain = turned_by(body, CALL(EXP, z.re), z.im);
    return (nh_parts){plain.re, zero_with(body, z.im, plain.im)};
}

value nh_define_complex_exp(nh_body *body, const value *x)
{
    const nh_parts z = nh_parts_of(body, x[0], 0);
    return finish_function(body, exponential(body, z), z);
}

static nh_parts logarithm(nh_body *body, nh_parts z)
{
    const value re = CALL(LOG, magnitude(body, z));
    return (nh_parts){re, CALL2(ATAN2, z.im, z.re)};
}

/* The rounding of |z| is an absolute error in its logarithm, however near 0 that is. */
static value logarithm_scale(nh_body *body, nh_parts result, value size)
{
    const value own = magnitude(body, result);
    return ADD(own, subnormal_loss(body, size));
}

static value in_base(nh_body *body, value entry, int base)
{
    const nh_parts z = nh_parts_of(body, entry, 0);
    nh_parts result = logarithm(body, z);
    if (base)
        result = scaled(body, result, CALL(RECIPROCAL, CALL(LOG, NUMBER(base))));
    const value size = magnitude(body, z);
    return finish(body, result, logarithm_scale(body, result, size), size, OF_A_FUNCTION);
}

value nh_define_complex_log(nh_body *body, const value *x)
{
    return in_base(body, x[0], 0);
}

value nh_define_complex_log2(nh_body *body, const value *x)
{
    return in_base(body, x[0], 2);
}

value nh_define_complex_log10(nh_body *body, const value *x)
{
    return in_base(body, x[0], 10);
}

/* exp(w log z), so the error of that product is a relative one in the result. */
value nh_define_complex_pow(nh_body *body, const value *x)
{
    const nh_parts z = nh_parts_of(body, x[0], 0);
    const nh_parts w = nh_parts_of(body, x[1], 1);
    const value sizes[] = {magnitude(body, z), magnitude(body, w)};
    const nh_parts log_z = logarithm(body, z);
    const nh_parts plain = exponential(body, times(body, w, log_z));
    const value of_zero = WHERE(CALL2(GT, w.re, NUMBER(0)), NUMBER(0), NUMBER(NAN));
    const nh_parts most =
        chosen(body, is_zero(body, sizes[0]), (nh_parts){of_zero, of_zero}, plain);
    const nh_parts result = chosen(body, is_zero(body, sizes[1]), one(body), most);
    const value error = ADD(NUMBER(1), MUL(sizes[1], logarithm_scale(body, log_z, sizes[0])));
    /* Where the exponent has no right digit, the result has no right size either. */
    const double most_error = ldexp(1, nh_dtypes[body->composite->dtype].format.precision - 8);
    const value scale = WHERE(is_at_most(body, error, most_error),
                              MUL(magnitude(body, result), error), NUMBER(INFINITY));
    return finish(body, result, scale, CALL2(FMAX, sizes[0], sizes[1]), OF_A_FUNCTION);
}

/* The larger part comes first, since it does not cancel. */
static nh_parts root(nh_body *body, nh_parts z)
{
    const value size = magnitude(body, z);
    const value half = NUMBER(0.5);
    const value larger = CALL(SQRT, ADD(MUL(size, half), MUL(CALL(ABS, z.re), half)));
    const value height = CALL(ABS, z.im);
    const value smaller = WHERE(is_zero(body, size), height, DIV(MUL(height, half), larger));
    const nh_parts sizes = chosen(body, CALL2(LT, z.re, NUMBER(0)), (nh_parts){smaller, larger},
                                  (nh_parts){larger, smaller});
    const value is_infinite = CALL2(GT, height, NUMBER(DBL_MAX));
    const nh_parts all = chosen(body, is_infinite, (nh_parts){height, height}, sizes);
    return (nh_parts){all.re, CALL2(COPYSIGN, all.im, z.im)};
}

value nh_define_complex_sqrt(nh_body *body, const value *x)
{
    const nh_parts z = nh_parts_of(body, x[0], 0);
    return finish_function(body, root(body, z), z);
}

value nh_define_complex_rsqrt(nh_body *body, const value *x)
{
    const nh_parts z = nh_parts_of(body, x[0], 0);
    const nh_parts divisor = root(body, z);
    return finish_function(body, over(body, one(body), divisor), z);
}

static nh_parts hyperbolic_sine(nh_body *body, nh_parts z)
{
    const value re = zero_with(body, z.re, MUL(CALL(SINH, z.re), CALL(COS, z.im)));
    return (nh_parts){re, zero_with(body, z.im, MUL(CALL(COSH, z.re), CALL(SIN, z.im)))};
}

static nh_parts hyperbolic_cosine(nh_body *body, nh_parts z)
{
    const value re = MUL(CALL(COSH, z.re), CALL(COS, z.im));
    const value im = MUL(CALL(SINH, z.re), CALL(SIN, z.im));
    return (nh_parts){re, zero_with(body, z.im, zero_with(body, z.re, im))};
}

/* (sinh x cosh x + i sin y cos y) / (sinh^2 x + cos^2 y), with both divided by cosh^2 x. */
static nh_parts hyperbolic_tangent(nh_body *body, nh_parts z)
{
    const value tangent = CALL(TANH, z.re);
    const value hyperbolic = CALL(COSH, z.re);
    const value cosine = DIV(CALL(COS, z.im), hyperbolic);
    const value divisor = ADD(MUL(tangent, tangent), MUL(cosine, cosine));
    const value im = DIV(MUL(DIV(CALL(SIN, z.im), hyperbolic), cosine), divisor);
    const value re = zero_with(body, z.re, DIV(tangent, divisor));
    return (nh_parts){re, zero_with(body, z.im, im)};
}

value nh_define_complex_sinh(nh_body *body, const value *x)
{
    const nh_parts z = nh_parts_of(body, x[0], 0);
    return finish_function(body, hyperbolic_sine(body, z), z);
}

value nh_define_complex_cosh(nh_body *body, const value *x)
{
    const nh_parts z = nh_parts_of(body, x[0], 0);
    return finish_function(body, hyperbolic_cosine(body, z), z);
}

value nh_define_complex_tanh(nh_body *body, const value *x)
{
    const nh_parts z = nh_parts_of(body, x[0], 0);
    return finish_function(body, hyperbolic_tangent(body, z), z);
}

value nh_define_complex_sin(nh_body *body, const value *x)
{
    const nh_parts z = nh_parts_of(body, x[0], 0);
    return finish_function(body, over_i(body, hyperbolic_sine(body, times_i(body, z))), z);
}

value nh_define_complex_cos(nh_body *body, const value *x)
{
    const nh_parts z = nh_parts_of(body, x[0], 0);
    return finish_function(body, hyperbolic_cosine(body, times_i(body, z)), z);
}

value nh_define_complex_tan(nh_body *body, const value *x)
{
    const nh_parts z = nh_parts_of(body, x[0], 0);
    return finish_function(body, over_i(body, hyperbolic_tangent(body, times_i(body, z))), z);
}

/* e^x cos y - 1 is expm1(x) cos y - 2 sin^2(y / 2). */
value nh_define_complex_expm1(nh_body *body, const value *x)
{
    const nh_parts z = nh_parts_of(body, x[0], 0);
    const value sine = CALL(SIN, MUL(z.im, NUMBER(0.5)));
    const value first = MUL(CALL(EXPM1, z.re), CALL(COS, z.im));
    const value re = SUB(first, MUL(MUL(sine, sine), NUMBER(2)));
    return finish_function(body, (nh_parts){re, exponential(body, z).im}, z);
}

/* Near 0, |1 + z|^2 - 1 is x (2 + x) + y^2. */
value nh_define_complex_log1p(nh_body *body, const value *x)
{
    const nh_parts z = nh_parts_of(body, x[0], 0);
    const nh_parts far = logarithm(body, (nh_parts){ADD(z.re, NUMBER(1)), z.im});
    const value excess = ADD(MUL(z.re, ADD(z.re, NUMBER(2))), MUL(z.im, z.im));
    const value near = MUL(CALL(LOG1P, excess), NUMBER(0.5));
    const value re = WHERE(is_at_most(body, magnitude(body, z), 0.5), near, far.re);
    return finish_function(body, (nh_parts){re, far.im}, z);
}
