/* Two-operand ops against MPFR and GMP, on every pair of values chosen to tie, cancel, overflow,
 * underflow and wrap. */
#include "tests/lib/exact.h"

typedef int exact_binary(mpfr_ptr, mpfr_srcptr, mpfr_srcptr, mpfr_rnd_t);

enum { WIDE = 4400 }; /* bits that hold a quotient of two doubles times a third */

/* floor(a / b) in rationals, with Python's answers for zeros and infinities. */
static int floor_divide(mpfr_ptr y, mpfr_srcptr a, mpfr_srcptr b, mpfr_rnd_t rounding)
{
    if (mpfr_inf_p(a) && !mpfr_zero_p(b))
        return mpfr_set_d(y, NAN, rounding);
    if (mpfr_regular_p(a) && mpfr_inf_p(b) && !mpfr_signbit(a) != !mpfr_signbit(b))
        return mpfr_set_si(y, -1, rounding);
    if (!mpfr_regular_p(a) || !mpfr_regular_p(b))
        return mpfr_div(y, a, b, rounding);
    mpq_t quotient;
    mpq_t divisor;
    mpq_inits(quotient, divisor, NULL);
    mpfr_get_q(quotient, a);
    mpfr_get_q(divisor, b);
    mpq_div(quotient, quotient, divisor);
    mpz_fdiv_q(mpq_numref(quotient), mpq_numref(quotient), mpq_denref(quotient));
    const int ternary = mpfr_set_z(y, mpq_numref(quotient), rounding);
    mpq_clears(quotient, divisor, NULL);
    return ternary;
}

/* a - b * floor(a / b), where a zero has a's sign. */
static int python_remainder(mpfr_ptr y, mpfr_srcptr a, mpfr_srcptr b, mpfr_rnd_t rounding)
{
    MPFR_DECL_INIT(multiple, WIDE);
    floor_divide(multiple, a, b, MPFR_RNDN);
    if (mpfr_zero_p(multiple))
        return mpfr_set(y, a, rounding);
    mpfr_mul(multiple, multiple, b, MPFR_RNDN);
    const int ternary = mpfr_sub(y, a, multiple, rounding);
    if (mpfr_zero_p(y))
        mpfr_copysign(y, y, a, rounding);
    return ternary;
}

static const struct {
    const char *name;
    exact_binary *function;
    bool keeps_scalars_wide;
} float_ops[] = {
    {"add", mpfr_add, true},
    {"sub", mpfr_sub, true},
    {"mul", mpfr_mul, true},
    {"div", mpfr_div, true},
    {"floor_divide", floor_divide, false},
    {"remainder", python_remainder, false},
    {"fmod", mpfr_fmod, false},
    {"pow", mpfr_pow, false},
};

static nh_flagged exact_pair(nh_dtype dtype, exact_binary *function, double a, double b)
{
    MPFR_DECL_INIT(left, DBL_MANT_DIG);
    MPFR_DECL_INIT(right, DBL_MANT_DIG);
    EXACT_RESULT(y, dtype);
    mpfr_set_d(left, a, MPFR_RNDN);
    mpfr_set_d(right, b, MPFR_RNDN);
    return exact_finish(dtype, y, function(y, left, right, MPFR_RNDN));
}

enum { DRAWS = 16 };

static nh_array float_edges(nh_dtype dtype)
{
    const double max = formats[dtype].max;
    const double top_gap = gap_above(dtype, max);
    const double smallest = gap_above(dtype, 0);
    const double normal = ldexp(1, formats[dtype].lowest);
    const double unit = gap_above(dtype, 1);
    /* clang-format off */
    const double edges[] = {
        0, INFINITY, NAN, 1, 2, 3, 0.1,
        /* With 1 and its neighbours, these add and multiply to a tie, or just beside one. */
        1 + unit, 1 + 3 * unit, 1 - unit / 2, 1.5, unit / 2, unit / 2 * (1 + unit), unit / 4 * (1 + unit),
        /* The same at the overflow, */
        max, top_gap / 2, top_gap / 2 * (1 - unit / 2), sqrt(max), formats[dtype].highest + 1,
        /* and among the subnormals, where a first rounding to full precision would make a tie. */
        smallest, 3 * smallest, normal, normal - smallest, 0.5, 0.5 + unit / 2, 0.5 - unit / 4,
        normal + smallest, ilogb(smallest) - 1,
    };
    /* clang-format on */
    nh_random random = {dtype};
    nh_array a = new_array(dtype, (nh_shape){1, {2 * (int64_t)(NH_COUNT(edges) + DRAWS)}});
    for (int64_t i = 0; i < count_of(&a) / 2; i++) {
        const bool is_edge = i < NH_COUNT(edges);
        put(&a, 2 * i, is_edge ? edges[i] : draw_any(&random, dtype));
        put(&a, 2 * i + 1, is_edge ? -edges[i] : draw_value(&random, dtype, -3, 3));
    }
    return a;
}

START_TEST(every_pair_of_float_edges_is_correctly_rounded)
{
    for (nh_dtype dtype = NH_F16; dtype <= NH_F64; dtype++) {
        const nh_array a = float_edges(dtype);
        const computed y =
            compute(nh_label_format("%s(a[:, None], a)", float_ops[_i].name).text, &a, 1);
        for (int64_t i = 0; i < count_of(&a) * count_of(&a); i++) {
            const double left = (double)get(&a, i / count_of(&a));
            const double right = (double)get(&a, i % count_of(&a));
            require(&y, i, exact_pair(dtype, float_ops[_i].function, left, right), left, right);
        }
    }
}
END_TEST

static void check_scalar(int op, const nh_array *a, double scalar)
{
    nh_array operands[] = {*a, new_array(NH_F64, (nh_shape){0})};
    put(&operands[1], 0, scalar);
    const char *name = float_ops[op].name;
    const computed after = compute(nh_label_format("%s(a, %a)", name, scalar).text, operands, 2);
    const computed before = compute(nh_label_format("%s(b, a)", name).text, operands, 2);
    const double s =
        exact_round(float_ops[op].keeps_scalars_wide ? NH_F32 : a->dtype, scalar).value.real;
    for (int64_t i = 0; i < count_of(a); i++) {
        const double x = (double)get(a, i);
        require(&after, i, exact_pair(a->dtype, float_ops[op].function, x, s), x, scalar);
        require(&before, i, exact_pair(a->dtype, float_ops[op].function, s, x), scalar, x);
    }
}

/* A scalar that is itself a tie lets the smallest operand decide, far below f64's precision. */
START_TEST(a_scalar_beside_half_precision_is_converted_as_specified)
{
    for (nh_dtype dtype = NH_F16; dtype <= NH_BF16; dtype++) {
        const nh_array a = float_edges(dtype);
        const double half = gap_above(dtype, 1) / 2;
        /* clang-format off */
        const double scalars[] = {
            1 + half, 1 + 3 * half, 1 + half + 0x1p-23, 1 + half + 0x1p-40, half + half * 0x1p-23,
            (1 + half) / 3, 3 * (1 + half), 1e-8, 70000, 1e-46, 1e39,
        };
        /* clang-format on */
        for (int k = 0; k < NH_COUNT(scalars); k++)
            check_scalar(_i, &a, scalars[k]);
    }
}
END_TEST

static void negate(mpz_ptr y, mpz_srcptr a, mpz_srcptr b)
{
    (void)b;
    mpz_neg(y, a);
}

static void magnitude(mpz_ptr y, mpz_srcptr a, mpz_srcptr b)
{
    (void)b;
    mpz_abs(y, a);
}

static void small_power(mpz_ptr y, mpz_srcptr a, mpz_srcptr b)
{
    mpz_pow_ui(y, a, mpz_fdiv_ui(b, 67));
}

static void plus_seven_times(mpz_ptr y, mpz_srcptr a, mpz_srcptr b)
{
    mpz_set(y, a);
    mpz_addmul_ui(y, b, 7);
}

static const struct {
    const char *expression;
    void (*function)(mpz_ptr, mpz_srcptr, mpz_srcptr);
    bool divides;
} integer_ops[] = {
    {"a + b", mpz_add, false},
    {"a - b", mpz_sub, false},
    {"a * b", mpz_mul, false},
    {"a // b", mpz_fdiv_q, true},
    {"a % b", mpz_fdiv_r, true},
    {"fmod(a, b)", mpz_tdiv_r, true},
    {"-a", negate, false},
    {"abs(a)", magnitude, false},
    {"a ** (b % 67)", small_power, false},
    {"add(a, b, alpha=7)", plus_seven_times, false},
};

static void check_integer_op(int op, nh_dtype dtype)
{
    const int64_t min = nh_dtypes[dtype].min;
    const int64_t max = nh_dtypes[dtype].max;
    const int64_t root = (int64_t)sqrt((double)max);
    const int64_t edges[] = {min,  min + 1,  min / 2, -root - 1,   -7,      -2, -1, 0,
                             1,    2,        3,       7,           15,      31, 63, 64,
                             root, root + 1, max / 7, max / 2 + 1, max - 1, max};
    const int64_t count = NH_COUNT(edges);
    const nh_shape shape = {1, {count * count}};
    const nh_array operands[] = {new_array(dtype, shape), new_array(dtype, shape)};
    for (int64_t i = 0; i < count * count; i++) {
        nh_scalar_store(dtype, operands[0].data, i, (nh_scalar){.integer = edges[i / count]});
        nh_scalar_store(dtype, operands[1].data, i, (nh_scalar){.integer = edges[i % count]});
    }
    const computed y = compute(integer_ops[op].expression, operands, 2);
    mpz_t a;
    mpz_t b;
    mpz_inits(a, b, NULL);
    for (int64_t i = 0; i < count * count; i++) {
        nh_flagged want = {.flags = NH_DIVIDED_BY_ZERO};
        mpz_set_si(a, (int64_t)get(&operands[0], i));
        mpz_set_si(b, (int64_t)get(&operands[1], i));
        if (!integer_ops[op].divides || get(&operands[1], i) != 0) {
            integer_ops[op].function(a, a, b);
            want = exact_wrap(dtype, a);
        }
        require(&y, i, want, get(&operands[0], i), get(&operands[1], i));
    }
    mpz_clears(a, b, NULL);
}

START_TEST(integers_wrap_and_say_so)
{
    for (nh_dtype dtype = NH_I8; dtype <= NH_I64; dtype++)
        check_integer_op(_i, dtype);
}
END_TEST

/* The scalar is an f32 that lies midway between two values of bf16. In f64 the sum would be just
 * that tie, so it cannot be rounded by way of f64. */
START_TEST(an_addend_too_small_for_f64_still_breaks_a_tie)
{
    nh_array a = new_array(NH_BF16, (nh_shape){1, {2}});
    put(&a, 0, 0x1p-100);
    put(&a, 1, -0x1p-100);
    const computed above_even = compute("a + 0x1.01p0", &a, 1);
    const computed below_even = compute("a + 0x1.03p0", &a, 1);
    require(&above_even, 0, (nh_flagged){{0x1.02p0}, 0}, get(&a, 0), 0x1.01p0);
    require(&below_even, 1, (nh_flagged){{0x1.02p0}, 0}, get(&a, 1), 0x1.03p0);
}
END_TEST

void nh_add_tests(TCase *tests)
{
    tcase_add_test(tests, an_addend_too_small_for_f64_still_breaks_a_tie);
    NH_ADD_TABLE(tests, every_pair_of_float_edges_is_correctly_rounded, float_ops);
    NH_ADD_TABLE(tests, a_scalar_beside_half_precision_is_converted_as_specified, float_ops);
    NH_ADD_TABLE(tests, integers_wrap_and_say_so, integer_ops);
}
