/* Sums of terms against MPFR and GMP. Random terms are decided in f64, so most rows here are built
 * to be ones that f64 gets wrong. */
#include "lib/reference/accumulator.h"
#include "tests/lib/exact.h"

enum { ROWS = 480, TERMS = 8, WIDE = 6600 /* bits that span every product of three doubles */ };

typedef struct {
    double terms[TERMS];
} row;

/* Nothing, or a term of either sign that only an exact sum notices. */
static double nudge(nh_random *random, nh_dtype dtype)
{
    return nh_random_between(random, -1, 1) * gap_above(dtype, 0);
}

static row ordinary(nh_random *random, nh_dtype dtype)
{
    row made;
    for (int k = 0; k < TERMS; k++)
        made.terms[k] = draw_value(random, dtype, -3, 2);
    return made;
}

static row of_every_size(nh_random *random, nh_dtype dtype)
{
    row made;
    for (int k = 0; k < TERMS; k++)
        made.terms[k] = draw_any(random, dtype);
    return made;
}

static row near_a_tie(nh_random *random, nh_dtype dtype)
{
    const double value = fabs(draw_any(random, dtype));
    return (row){{value, gap_above(dtype, value) / 2, nudge(random, dtype)}};
}

/* The large pair leaves f64 an error of any size, down to a small part of the result's gap. */
static row near_a_tie_after_cancelling(nh_random *random, nh_dtype dtype)
{
    const double value = draw_value(random, dtype, -2, 2);
    const double large = draw_value(random, dtype, 0, 60);
    const double half = gap_above(dtype, fabs(value)) / 2;
    const double little = half * draw_value(random, dtype, -24, -1);
    return (row){{value, half, large, -large, little, little, -1.5 * little}};
}

static row cancelling(nh_random *random, nh_dtype dtype)
{
    const double a = draw_any(random, dtype);
    const double b = draw_any(random, dtype);
    return (row){{a, -a, b, -b, nudge(random, dtype) * nh_random_between(random, 0, 12)}};
}

static row near_the_overflow(nh_random *random, nh_dtype dtype)
{
    const double max = nh_random_one_in(random, 2) ? formats[dtype].max : -formats[dtype].max;
    const double half = copysign(gap_above(dtype, fabs(max)) / 2, max);
    return (row){{max, max, max, -max, -max, half, nudge(random, dtype)}};
}

/* The squares add up to (2^p + 1)^2, the square of a tie. */
static row near_a_tied_root(nh_random *random, nh_dtype dtype)
{
    const int p = formats[dtype].precision;
    const double scale = ldexp(1, nh_random_between(random, -3, 3));
    const double side = ldexp(scale, (p + 1) / 2);
    return (row){{ldexp(scale, p), side, p % 2 ? 0 : side, scale, nudge(random, dtype)}};
}

static row not_finite(nh_random *random, nh_dtype dtype)
{
    static const double specials[] = {INFINITY, INFINITY, -INFINITY, NAN, 0};
    row made = of_every_size(random, dtype);
    made.terms[0] = NH_RANDOM_PICK(random, specials);
    made.terms[1] = NH_RANDOM_PICK(random, specials);
    return made;
}

static row (*const makers[])(nh_random *, nh_dtype) = {
    ordinary,   of_every_size,     near_a_tie,       near_a_tie_after_cancelling,
    cancelling, near_the_overflow, near_a_tied_root, not_finite,
};

static nh_array hard_rows(nh_random *random, nh_dtype dtype)
{
    nh_array a = new_array(dtype, (nh_shape){2, {ROWS, TERMS}});
    for (int64_t i = 0; i < ROWS; i++) {
        row made = makers[i % NH_COUNT(makers)](random, dtype);
        for (int left = TERMS; left > 0; left--) {
            double *term = &made.terms[nh_random_between(random, 0, left - 1)];
            put(&a, i * TERMS + left - 1, *term);
            *term = made.terms[left - 1];
        }
    }
    return a;
}

/* A row of one power of two keeps the other operand's ties and cancellations. */
static nh_array cofactors(nh_random *random, nh_dtype dtype)
{
    nh_array b = new_array(dtype, (nh_shape){2, {ROWS, TERMS}});
    for (int64_t i = 0; i < ROWS; i++) {
        const int kind = nh_random_between(random, 0, 5);
        const row drawn = kind == 0 ? ordinary(random, dtype) : of_every_size(random, dtype);
        for (int k = 0; k < TERMS; k++)
            put(&b, i * TERMS + k, kind < 2 ? drawn.terms[k] : kind == 2 ? 0.5 : 1);
    }
    return b;
}

typedef enum { PLAIN, MEAN, ABSOLUTE, NORM, RUNNING, PRODUCTS } form;

typedef struct {
    const char *expression;
    form form;
    int terms;
    double alpha, beta; /* both exact in f32 */
} sum_op;

#define A_AND_B "a[:, None, :], b[:, :, None]"

static const sum_op sum_ops[] = {
    {"sum(a, dim=1)", PLAIN, TERMS, 1, 0},
    {"sum(a.T.clone().reshape(2, 4, -1), dim=[0, 1])", PLAIN, TERMS, 1, 0},
    {"mean(a, dim=1)", MEAN, TERMS, 1, 0},
    {"mean(a[:, :7], dim=1)", MEAN, 7, 1, 0},
    {"asum(a, dim=1)", ABSOLUTE, TERMS, 1, 0},
    {"norm(a, dim=1)", NORM, TERMS, 1, 0},
    {"cumsum(a, 1)", RUNNING, TERMS, 1, 0},
    {"matmul(" A_AND_B ")", PRODUCTS, TERMS, 1, 0},
    {"gemm(" A_AND_B ", c)", PRODUCTS, TERMS, 1, 1},
    {"gemm(" A_AND_B ", c, alpha=-0x1p40, beta=0)", PRODUCTS, TERMS, -0x1p40, 0},
    {"gemm(" A_AND_B ", c, alpha=0x1.000002p-3, beta=-3)", PRODUCTS, TERMS, 0x1.000002p-3, -3},
};

static void add_product(mpfr_ptr total, long double a, long double b)
{
    MPFR_DECL_INIT(product, 128);
    mpfr_set_ld(product, a, MPFR_RNDN);
    mpfr_mul_d(product, product, (double)b, MPFR_RNDN);
    mpfr_add(total, total, product, MPFR_RNDN);
}

static nh_flagged exact_sum(nh_dtype dtype, const sum_op *op, const nh_array *operands, int64_t i)
{
    const int64_t first = (op->form == RUNNING ? i / TERMS : i) * TERMS;
    const int64_t end = op->form == RUNNING ? i + 1 : first + op->terms;
    MPFR_DECL_INIT(total, WIDE);
    mpfr_set_zero(total, 1);
    for (int64_t k = first; k < end; k++) {
        const long double a = get(&operands[0], k);
        const long double b = op->form == PRODUCTS ? get(&operands[1], k) : 1;
        add_product(total, op->form == ABSOLUTE ? fabsl(a) : a, op->form == NORM ? a : b);
    }
    mpfr_mul_d(total, total, op->alpha, MPFR_RNDN);
    add_product(total, op->beta != 0 ? get(&operands[2], i) : 0, op->beta);
    if (op->form != MEAN)
        return exact_apply(dtype, op->form == NORM ? mpfr_sqrt : mpfr_set, total);
    EXACT_RESULT(mean, dtype);
    return exact_finish(dtype, mean, mpfr_div_si(mean, total, op->terms, MPFR_RNDN));
}

static void check_sum(const sum_op *op, nh_dtype from, nh_dtype to)
{
    nh_random random = {(uint64_t)from * NH_DTYPE_COUNT + to};
    nh_array operands[3] = {hard_rows(&random, from)};
    operands[1] = cofactors(&random, from);
    operands[2] = new_array(to, (nh_shape){3, {ROWS, 1, 1}});
    for (int64_t i = 0; i < ROWS; i++)
        put(&operands[2], i,
            nh_random_one_in(&random, 3) ? draw_any(&random, to) : nudge(&random, to));
    const computed y = compute(op->expression, operands, 3);
    ck_assert_int_eq(y.tensor.dtype, to);
    ck_assert_int_eq(nh_shape_count(&y.tensor.shape), op->form == RUNNING ? ROWS * TERMS : ROWS);
    for (int64_t i = 0; i < nh_shape_count(&y.tensor.shape); i++)
        require(&y, i, exact_sum(to, op, operands, i), 0, 0);
}

START_TEST(hard_sums_are_correctly_rounded)
{
    for (nh_dtype dtype = NH_F16; dtype <= NH_F64; dtype++)
        check_sum(&sum_ops[_i], dtype, dtype);
}
END_TEST

START_TEST(products_round_once_into_any_other_float)
{
    const nh_dtype from = (nh_dtype)_i;
    for (nh_dtype to = NH_E4M3; to <= NH_F64; to++) {
        const nh_label product = nh_label_format("matmul(" A_AND_B ", out=%s)", nh_dtypes[to].name);
        check_sum(&(sum_op){product.text, PRODUCTS, TERMS, 1, 0}, from, to);
        check_sum(&sum_ops[NH_COUNT(sum_ops) - 1], from, to);
    }
}
END_TEST

/* Without this, the tests above could pass with no exact path at all. */
START_TEST(the_rows_include_many_that_f64_gets_wrong)
{
    nh_random random = {1};
    const nh_array a = hard_rows(&random, (nh_dtype)_i);
    int wrong = 0;
    for (int64_t i = 0; i < ROWS; i++) {
        double total = 0;
        for (int k = 0; k < TERMS; k++)
            total += (double)get(&a, i * TERMS + k);
        const double right = exact_sum(a.dtype, &sum_ops[0], &a, i).value.real;
        wrong += !isnan(right) && exact_round(a.dtype, total).value.real != right;
    }
    ck_assert_int_ge(wrong, ROWS / 10);
}
END_TEST

static const double alphas[] = {1, -0.5, 0x1.000002p0, 0x1.FFFFFEp-1, 3, 0x1p-30, 0};

START_TEST(add_with_alpha_is_one_fused_rounding)
{
    for (nh_dtype dtype = NH_F16; dtype <= NH_F64; dtype++) {
        nh_random random = {dtype};
        const nh_array a = hard_rows(&random, dtype);
        const computed y = compute(
            nh_label_format("add(a[:, :, None], a[:, None, :], alpha=%a)", alphas[_i]).text, &a, 1);
        MPFR_DECL_INIT(total, WIDE);
        for (int64_t i = 0; i < count_of(&a) * TERMS; i++) {
            const long double left = get(&a, i / TERMS);
            const long double right = get(&a, i / TERMS / TERMS * TERMS + i % TERMS);
            mpfr_set_ld(total, left, MPFR_RNDN);
            add_product(total, right, alphas[_i]);
            require(&y, i, exact_apply(dtype, mpfr_set, total), left, right);
        }
    }
}
END_TEST

static const struct {
    const char *why, *expression;
    double want;
} singles[] = {
    {"f16 alone would stop at 2048", "sum(ones(5000, f16))", 5000},
    {"a million carries", "sum(full([1000000], 0x1.FFFFFFFFFFFFFp0, f64))", 2e6 - 0x1p-32},
    {"f64 drifts over a tie, one small term at a time",
     "full([4099], 0x1p-54, f32); y[:3] = [1, 0x1p-24, -0x1p-43]; y = sum(y)", 0x1.000002p0},
    {"the sum of the terms would overflow", "mean(full([3], 1.5e308, f64))", 1.5e308},
    {"the squares would overflow", "norm(tensor([0x3p1000, 0x4p1000], f64))", 0x5p1000},
    {"the squares would vanish", "norm(tensor([0x3p-1074, 0x4p-1074], f64))", 0x5p-1074},
    {"a sum starts from +0", "sum(tensor([-0.0, -0.0]))", 0},
    {"no terms", "sum(zeros(0))", 0},
    {"the mean of nothing", "mean(zeros(0))", NAN},
    {"no products", "zeros(0) @ zeros(0)", 0},
    {"a zero does not hide an infinity", "tensor([0.0, 1]) @ tensor([inf, 1])", NAN},
    {"alpha=0 reads no product", "gemm(full([2], nan), ones(2), tensor(3.0), alpha=0, beta=2)", 6},
    {"and leaves c as it is", "gemm(ones(2), ones(2), tensor(-0.0), alpha=0)", -0.0},
    {"beta=0 reads no c", "gemm(ones(2), ones(2), tensor(nan), alpha=2, beta=0)", 4},
    {"without products alpha is not read", "gemm(ones(0), ones(0), tensor(3.0), alpha=inf)", 3},
    {"a running total down columns", "cumsum(arange(12).reshape(2, 3, 2), 1)[1, 2, 1]", 27},
    {"integers are summed in i64", "sum(full([3], 127, i8))", 381},
};

START_TEST(single_sums_have_their_known_values)
{
    const nh_tensor y =
        nh_test_evaluate(nh_label_format("y = %s", singles[_i].expression).text, "y");
    const double got = nh_tensor_value(&y, 0);
    ck_assert_msg(is_same(got, singles[_i].want), "%s: %a", singles[_i].why, got);
}
END_TEST

static void check_integer_products(nh_dtype from, nh_dtype to)
{
    const int64_t min = nh_dtypes[from].min;
    const int64_t max = nh_dtypes[from].max;
    const int64_t edges[] = {min, min, max, max, max / 2, -1, 1, 2, 0, 0, 0, 0, 0, 0};
    const nh_shape shape = {2, {ROWS, 4}};
    const nh_array operands[] = {new_array(from, shape), new_array(from, shape)};
    nh_random random = {from};
    for (int64_t i = 0; i < 2 * nh_shape_count(&shape); i++)
        nh_scalar_store(from, operands[i % 2].data, i / 2,
                        (nh_scalar){.integer = NH_RANDOM_PICK(&random, edges)});
    const computed y = compute(
        nh_label_format("matmul(" A_AND_B ", out=%s)", nh_dtypes[to].name).text, operands, 2);
    mpz_t total;
    mpz_t term;
    mpz_inits(total, term, NULL);
    for (int64_t i = 0; i < ROWS; i++) {
        mpz_set_ui(total, 0);
        for (int64_t k = i * shape.dims[1]; k < (i + 1) * shape.dims[1]; k++) {
            mpz_set_si(term, (int64_t)get(&operands[0], k));
            mpz_mul_si(term, term, (int64_t)get(&operands[1], k));
            mpz_add(total, total, term);
        }
        require(&y, i, exact_wrap(to, total), 0, 0);
    }
    mpz_clears(total, term, NULL);
}

/* Only the total wraps: terms that overflow and then cancel raise no flag. */
START_TEST(integer_products_wrap_once)
{
    for (nh_dtype to = NH_I8; to <= NH_I64; to++)
        check_integer_products((nh_dtype)_i, to);
}
END_TEST

/* The count is set by hand, since a real sum needs 2^30 terms to get there. */
START_TEST(the_accumulator_carries_without_changing_its_total)
{
    nh_random random = {1};
    nh_accumulator accumulator = {0};
    MPFR_DECL_INIT(want, WIDE);
    MPFR_DECL_INIT(got, NH_ACCUMULATOR_BITS);
    mpfr_set_zero(want, 1);
    for (int reach = 0; reach <= 1074; reach++) {
        const double a = draw_value(&random, NH_F64, -reach, reach);
        const double b = draw_value(&random, NH_F64, -reach, reach);
        accumulator.uncarried = (1 << 30) - 1;
        nh_accumulator_add_real(&accumulator, a, b);
        add_product(want, a, b);
        nh_accumulator_read(got, &accumulator);
        ck_assert_msg(accumulator.uncarried == 0 && mpfr_equal_p(got, want), "at term %d", reach);
    }
}
END_TEST

void nh_add_tests(TCase *tests)
{
    NH_ADD_TABLE(tests, hard_sums_are_correctly_rounded, sum_ops);
    tcase_add_loop_test(tests, products_round_once_into_any_other_float, NH_E4M3, NH_F64 + 1);
    tcase_add_loop_test(tests, the_rows_include_many_that_f64_gets_wrong, NH_BF16, NH_F64 + 1);
    NH_ADD_TABLE(tests, add_with_alpha_is_one_fused_rounding, alphas);
    NH_ADD_TABLE(tests, single_sums_have_their_known_values, singles);
    tcase_add_loop_test(tests, integer_products_wrap_once, NH_I8, NH_I64 + 1);
    tcase_add_test(tests, the_accumulator_carries_without_changing_its_total);
}
