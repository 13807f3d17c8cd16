/* One-operand ops against MPFR: every narrow value, and the hard places of f32 and f64. */
#include "lib/reference/kernels.h"
#include "tests/lib/exact.h"

static int reciprocal(mpfr_ptr y, mpfr_srcptr x, mpfr_rnd_t rounding)
{
    return mpfr_si_div(y, 1, x, rounding);
}

static int relu(mpfr_ptr y, mpfr_srcptr x, mpfr_rnd_t rounding)
{
    const bool negative = mpfr_signbit(x) && !mpfr_zero_p(x) && !mpfr_nan_p(x);
    return negative ? mpfr_set_si(y, 0, rounding) : mpfr_set(y, x, rounding);
}

/* IEEE 754 keeps the sign of a zero, and MPFR does not. */
static int rsqrt(mpfr_ptr y, mpfr_srcptr x, mpfr_rnd_t rounding)
{
    return mpfr_zero_p(x) ? reciprocal(y, x, rounding) : mpfr_rec_sqrt(y, x, rounding);
}

/* The nearest that it comes to a tie is at 1/2 + x/4 - x^3/48, three precisions down. */
static int sigmoid(mpfr_ptr y, mpfr_srcptr x, mpfr_rnd_t rounding)
{
    mpfr_t wide;
    mpfr_init2(wide, 5 * mpfr_get_prec(y) + 20);
    mpfr_neg(wide, x, MPFR_RNDN);
    mpfr_exp(wide, wide, MPFR_RNDZ); /* which never overflows to Inf */
    mpfr_add_ui(wide, wide, 1, MPFR_RNDZ);
    mpfr_ui_div(wide, 1, wide, MPFR_RNDN);
    const int ternary = mpfr_set(y, wide, rounding);
    mpfr_clear(wide);
    return ternary;
}

static int frac(mpfr_ptr y, mpfr_srcptr x, mpfr_rnd_t rounding)
{
    MPFR_DECL_INIT(whole, DBL_MANT_DIG);
    mpfr_trunc(whole, x);
    return mpfr_sub(y, x, whole, rounding);
}

static int sign(mpfr_ptr y, mpfr_srcptr x, mpfr_rnd_t rounding)
{
    return mpfr_set_si(y, mpfr_regular_p(x) || mpfr_inf_p(x) ? 1 - 2 * !!mpfr_signbit(x) : 0,
                       rounding);
}

static const struct {
    const char *name;
    exact_unary *function;
} ops[] = {
    {"clone", mpfr_set},
    {"neg", mpfr_neg},
    {"abs", mpfr_abs},
    {"floor", mpfr_rint_floor},
    {"relu", relu},
    {"sqrt", mpfr_sqrt},
    {"reciprocal", reciprocal},
    {"rsqrt", rsqrt},
    {"exp", mpfr_exp},
    {"expm1", mpfr_expm1},
    {"log", mpfr_log},
    {"log1p", mpfr_log1p},
    {"sin", mpfr_sin},
    {"cos", mpfr_cos},
    {"tanh", mpfr_tanh},
    {"erf", mpfr_erf},
    {"sigmoid", sigmoid},
    {"ceil", mpfr_rint_ceil},
    {"trunc", mpfr_rint_trunc},
    {"round", mpfr_rint_roundeven},
    {"frac", frac},
    {"sign", sign},
    {"exp2", mpfr_exp2},
    {"log2", mpfr_log2},
    {"log10", mpfr_log10},
    {"tan", mpfr_tan},
    {"asin", mpfr_asin},
    {"acos", mpfr_acos},
    {"atan", mpfr_atan},
    {"sinh", mpfr_sinh},
    {"cosh", mpfr_cosh},
    {"asinh", mpfr_asinh},
    {"acosh", mpfr_acosh},
    {"atanh", mpfr_atanh},
};

/* bits.c and special.c have those on bits, and those that MPFR lacks or is slow at. */
START_TEST(the_table_above_has_every_one_operand_map)
{
    int missing = 0;
    for (const nh_op_info *op = nh_ops; op < nh_ops + NH_OP_COUNT; op++) {
        if (op->form != NH_MAP || !nh_op_is_called(op) || op->parameters[1].name ||
            !op->map->exact || op->map->is_slow)
            continue;
        missing++;
        for (int i = 0; i < NH_COUNT(ops); i++)
            missing -= strcmp(op->name, ops[i].name) == 0;
        ck_assert_msg(missing == 0, "%s is not tested", op->name);
    }
}
END_TEST

static void check_op(int op, const nh_array *a)
{
    const computed y = compute(nh_label_format("%s(a)", ops[op].name).text, a, 1);
    MPFR_DECL_INIT(x, DBL_MANT_DIG);
    ck_assert_int_eq(y.tensor.dtype, a->dtype);
    for (int64_t i = 0; i < count_of(a); i++) {
        mpfr_set_d(x, (double)get(a, i), MPFR_RNDN);
        require(&y, i, exact_apply(a->dtype, ops[op].function, x), get(a, i), 0);
    }
}

/* fp8 is only cast, and each of its values is an f16 and a bf16. */
START_TEST(every_half_precision_value_is_correctly_rounded)
{
    const nh_array halves[] = {every_value(NH_F16), every_value(NH_BF16)};
    check_op(_i, &halves[0]);
    check_op(_i, &halves[1]);
}
END_TEST

enum { NEIGHBOURS = 8, DRAWS = 1000 };

/* Where a result overflows, turns subnormal, vanishes, saturates or cancels; and small powers of
 * two, where a series' first term is a tie that only its later terms decide. */
static nh_array hard_places(nh_dtype dtype)
{
    const double max = formats[dtype].max;
    const double smallest = gap_above(dtype, 0);
    const double normal = ldexp(1, formats[dtype].lowest);
    const double unit = gap_above(dtype, 1);
    /* clang-format off */
    const double places[] = {
        0, normal, max, 1 / max, 1 / normal, INFINITY, NAN, 1, 2, 4, 1e9, 1e22, M_PI, M_PI_2,
        log(max), log(normal), log(smallest), log(smallest) - M_LN2, log(unit / 4), log(unit / 8) / 2,
        unit / 4, unit / 2, unit, 2 * unit, 3 * unit, 6 * unit, sqrt(unit / 2), sqrt(unit),
        0x1.6AC5B262CA1FFp849, /* the f64 nearest to a multiple of pi/2 */
    };
    /* clang-format on */
    const int64_t width = 2 * NEIGHBOURS + 1;
    nh_random random = {dtype};
    nh_array a = new_array(dtype, (nh_shape){1, {2 * (NH_COUNT(places) * width + DRAWS)}});
    int64_t count = 0;
    for (const double *place = places; place < places + NH_COUNT(places); place++) {
        const double gap = isfinite(*place) ? gap_above(dtype, fabs(*place)) : 0;
        for (int step = -NEIGHBOURS; step <= NEIGHBOURS; step++) {
            put(&a, count++, *place + step * gap);
            put(&a, count++, -(*place + step * gap));
        }
    }
    while (count < count_of(&a)) {
        put(&a, count++, draw_any(&random, dtype));
        put(&a, count++, draw_value(&random, dtype, -6, 6));
    }
    return a;
}

START_TEST(wide_floats_are_correctly_rounded_in_hard_places)
{
    const nh_array wide[] = {hard_places(NH_F32), hard_places(NH_F64)};
    check_op(_i, &wide[0]);
    check_op(_i, &wide[1]);
}
END_TEST

void nh_add_tests(TCase *tests)
{
    tcase_add_test(tests, the_table_above_has_every_one_operand_map);
    NH_ADD_TABLE(tests, every_half_precision_value_is_correctly_rounded, ops);
    NH_ADD_TABLE(tests, wide_floats_are_correctly_rounded_in_hard_places, ops);
}
