/* Composites, prod and solve_triangular are within 1 ULP of their formulas, which this file
 * evaluates on its own in MPFR with far more bits than any input can cancel. */
#include <math.h>

#include "fuzz/programs/values.h"
#include "tests/support/support.h"

enum { N = 4, BITS = 5000, LINES = 12 };

typedef mpfr_t line[N];

static void subtract(line y, line x, mpfr_srcptr amount)
{
    for (int i = 0; i < N; i++)
        mpfr_sub(y[i], x[i], amount, MPFR_RNDN);
}

static void total(mpfr_ptr out, line x, bool squared)
{
    mpfr_set_zero(out, 1);
    for (int i = 0; i < N; i++) {
        if (squared)
            mpfr_fma(out, x[i], x[i], out, MPFR_RNDN);
        else
            mpfr_add(out, out, x[i], MPFR_RNDN);
    }
}

/* Leaves x less its maximum in y, and the logarithm of the sum of their exponentials in `out`. */
static void shift(mpfr_ptr out, line y, line x)
{
    MPFR_DECL_INIT(power, BITS);
    mpfr_set(out, x[0], MPFR_RNDN);
    for (int i = 1; i < N; i++)
        mpfr_max(out, out, x[i], MPFR_RNDN);
    subtract(y, x, out);
    mpfr_set_zero(out, 1);
    for (int i = 0; i < N; i++) {
        mpfr_exp(power, y[i], MPFR_RNDN);
        mpfr_add(out, out, power, MPFR_RNDN);
    }
    mpfr_log(out, out, MPFR_RNDN);
}

static void log_softmax(line y, line x, mpfr_ptr t)
{
    shift(t, y, x);
    subtract(y, y, t);
}

static void softmax(line y, line x, mpfr_ptr t)
{
    log_softmax(y, x, t);
    for (int i = 0; i < N; i++)
        mpfr_exp(y[i], y[i], MPFR_RNDN);
}

static void logsumexp(line y, line x, mpfr_ptr t)
{
    log_softmax(y, x, t);
    mpfr_sub(y[0], x[0], y[0], MPFR_RNDN);
}

static void centre(line y, line x, mpfr_ptr t)
{
    total(t, x, false);
    mpfr_div_ui(t, t, N, MPFR_RNDN);
    subtract(y, x, t);
}

static void var(line y, line x, mpfr_ptr t)
{
    centre(y, x, t);
    total(t, y, true);
    mpfr_div_ui(y[0], t, N - 1, MPFR_RNDN);
}

static void rms_norm(line y, line x, mpfr_ptr t)
{
    total(t, x, true);
    mpfr_div_ui(t, t, N, MPFR_RNDN);
    mpfr_add_d(t, t, 1e-5, MPFR_RNDN);
    mpfr_sqrt(t, t, MPFR_RNDN);
    for (int i = 0; i < N; i++)
        mpfr_div(y[i], x[i], t, MPFR_RNDN);
}

static void layer_norm(line y, line x, mpfr_ptr t)
{
    centre(y, x, t);
    rms_norm(y, y, t);
}

/* By erfc, which does not cancel. Far out it is 0 or 2 to more bits than matter. */
static void gelu(line y, line x, mpfr_ptr t)
{
    MPFR_DECL_INIT(tail, 200);
    for (int i = 0; i < N; i++) {
        mpfr_sqrt_ui(t, 2, MPFR_RNDN);
        mpfr_div(tail, x[i], t, MPFR_RNDN);
        mpfr_neg(tail, tail, MPFR_RNDN);
        mpfr_erfc(tail, tail, MPFR_RNDN);
        mpfr_mul(y[i], x[i], tail, MPFR_RNDN);
        mpfr_div_ui(y[i], y[i], 2, MPFR_RNDN);
    }
}

static void silu(line y, line x, mpfr_ptr t)
{
    for (int i = 0; i < N; i++) {
        mpfr_neg(t, x[i], MPFR_RNDN);
        mpfr_exp(t, t, MPFR_RNDN);
        mpfr_add_ui(t, t, 1, MPFR_RNDN);
        mpfr_div(y[i], x[i], t, MPFR_RNDN);
    }
}

static void softplus(line y, line x, mpfr_ptr t)
{
    for (int i = 0; i < N; i++) {
        mpfr_exp(t, x[i], MPFR_RNDN);
        mpfr_log1p(t, t, MPFR_RNDN);
        mpfr_set(y[i], mpfr_cmp_ui(x[i], 20) > 0 ? x[i] : t, MPFR_RNDN);
    }
}

static void prod(line y, line x, mpfr_ptr t)
{
    mpfr_mul(t, x[0], x[1], MPFR_RNDN);
    mpfr_mul(t, t, x[2], MPFR_RNDN);
    mpfr_mul(y[0], t, x[3], MPFR_RNDN);
}

/* One query of 1 against the keys x, whose values are x too. */
static void attention(line y, line x, mpfr_ptr t)
{
    softmax(y, x, t);
    for (int i = 0; i < N; i++)
        mpfr_mul(y[i], y[i], x[i], MPFR_RNDN);
    total(t, y, false);
    mpfr_set(y[0], t, MPFR_RNDN);
}

/* Each row of the matrix is x, with 3 on the diagonal; the right side is x too. */
static void solve_lower(line y, line x, mpfr_ptr t)
{
    mpfr_set_zero(t, 1);
    for (int i = 0; i < N; i++) {
        mpfr_sub(y[i], x[i], t, MPFR_RNDN);
        mpfr_div_ui(y[i], y[i], 3, MPFR_RNDN);
        mpfr_fma(t, x[i], y[i], t, MPFR_RNDN);
    }
}

#define MATRIX "a = clone(expand(x, [4, 4])); a[0, 0] = 3; a[1, 1] = 3; a[2, 2] = 3; a[3, 3] = 3\n"

static const struct {
    const char *text;
    void (*formula)(line y, line x, mpfr_ptr scratch);
} formulas[] = {
    {"y = softmax(x, dim=0)", softmax},
    {"y = log_softmax(x, dim=-1)", log_softmax},
    {"y = logsumexp(x, dim=0)", logsumexp},
    {"y = var(x)", var},
    {"y = rms_norm(x, eps=1e-5)", rms_norm},
    {"y = layer_norm(x)", layer_norm},
    {"y = gelu(x)", gelu},
    {"y = silu(x)", silu},
    {"y = softplus(x)", softplus},
    {"y = prod(x)", prod},
    {"y = attention(ones([1, 1], x.dtype), x[:, None], x[:, None])", attention},
    {MATRIX "y = solve_triangular(a, x[:, None], upper=False)", solve_lower},
    {MATRIX "y = solve_triangular(a[::-1, ::-1], x[::-1, None], upper=True)[::-1]", solve_lower},
};

/* Beside the fuzzer's styles: neighbours, which cancel in a variance; and tails, where 1 + erf and
 * the logarithm of a softmax do. */
static double draw(nh_random *random, nh_dtype dtype, int kind, double previous)
{
    const nh_format *format = &nh_dtypes[dtype].format;
    if (kind == NH_STYLE_EDGES)
        return nh_round(format, previous * (1 + ldexp(nh_random_between(random, 0, 2),
                                                      1 - format->precision)))
            .value.real;
    if (kind > NH_STYLE_EDGES)
        return nh_round(format, nh_draw_value(random, dtype, NH_STYLE_ORDINARY).value.real *
                                    (kind - 5) * (kind - 5))
            .value.real;
    return nh_draw_value(random, dtype, (nh_style)kind).value.real;
}

static bool is_within_one_ulp(double got, mpfr_srcptr exact, const nh_format *format)
{
    const long double wanted = mpfr_get_ld(exact, MPFR_RNDN);
    const double rounded = nh_round_long(format, wanted).value.real;
    const long double unit =
        fmaxl(wanted == 0 ? 0 : ldexpl(1, ilogbl(wanted) - format->precision + 1),
              nh_format_min_subnormal(format));
    return got == rounded || fabsl(got - wanted) < unit;
}

START_TEST(results_are_within_one_ulp)
{
    nh_random random = {(uint64_t)_i};
    line x;
    line y;
    MPFR_DECL_INIT(scratch, BITS);
    for (int i = 0; i < N; i++)
        mpfr_inits2(BITS, x[i], y[i], (mpfr_ptr)NULL);
    for (int turn = 0; turn < 4 * LINES; turn++) {
        const nh_dtype dtype = (nh_dtype)(NH_F16 + turn / LINES);
        double values[N] = {0};
        for (int i = 0; i < N; i++) {
            values[i] = draw(&random, dtype, turn % LINES, i ? values[i - 1] : 1000);
            mpfr_set_d(x[i], values[i], MPFR_RNDN);
        }
        const nh_label input =
            nh_label_format("x = tensor([%a, %a, %a, %a], %s)", values[0], values[1], values[2],
                            values[3], nh_dtypes[dtype].name);
        char text[2 * sizeof input.text];
        snprintf(text, sizeof text, "%s\n%s", input.text, formulas[_i].text);
        const nh_tensor got = nh_test_evaluate(text, "y");
        formulas[_i].formula(y, x, scratch);
        for (int64_t i = 0; i < nh_shape_count(&got.shape); i++)
            ck_assert_msg(
                is_within_one_ulp(nh_tensor_value(&got, i), y[i], &nh_dtypes[dtype].format),
                "%s\ngives %a at %d, not %La", text, nh_tensor_value(&got, i), (int)i,
                mpfr_get_ld(y[i], MPFR_RNDN));
    }
    for (int i = 0; i < N; i++)
        mpfr_clears(x[i], y[i], (mpfr_ptr)NULL);
}
END_TEST

void nh_add_tests(TCase *tests)
{
    NH_ADD_TABLE(tests, results_are_within_one_ulp, formulas);
}
