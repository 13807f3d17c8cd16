/* Bits in memory and casts: every narrow value, and the ties on which two roundings would differ
 * from one. */
#include <stdlib.h>

#include "tests/lib/exact.h"

static const nh_dtype narrow[] = {NH_E4M3, NH_E5M2, NH_F16, NH_BF16};

/* From the formats' definitions: sign, biased exponent and fraction. */
static double decode(nh_dtype dtype, int code)
{
    const int width = 8 * nh_dtypes[dtype].size;
    const int fraction_bits = formats[dtype].precision - 1;
    const int all_ones = (1 << (width - 1 - fraction_bits)) - 1;
    const int exponent = (code >> fraction_bits) & all_ones;
    const double fraction = ldexp(code % (1 << fraction_bits), -fraction_bits);
    const double sign = code >> (width - 1) ? -1 : 1;
    if (exponent == all_ones && dtype != NH_E4M3)
        return fraction == 0 ? sign * INFINITY : NAN;
    if (exponent == all_ones && fraction == 0.875)
        return NAN;
    return sign * (exponent ? ldexp(1 + fraction, exponent - all_ones / 2)
                            : ldexp(fraction, 1 - all_ones / 2));
}

START_TEST(every_code_loads_stores_and_prints_as_its_value)
{
    const nh_dtype dtype = narrow[_i];
    const nh_array all = every_value(dtype);
    const nh_array stored = new_array(dtype, all.layout.shape);
    const int size = nh_dtypes[dtype].size;
    for (int64_t code = 0; code < count_of(&all); code++) {
        const double value = decode(dtype, (int)code);
        nh_scalar_store(dtype, stored.data, code, (nh_scalar){value});
        bool right = isnan(get(&all, code)) && isnan(get(&stored, code));
        if (!isnan(value)) {
            const double printed = strtod(nh_scalar_label(dtype, (nh_scalar){value}).text, NULL);
            right = is_same(get(&all, code), value) &&
                    is_same(exact_round(dtype, printed).value.real, value) &&
                    !memcmp((char *)all.data + code * size, (char *)stored.data + code * size,
                            (size_t)size);
        }
        if (!right)
            ck_abort_msg("%s code %#x is %a", nh_dtypes[dtype].name, (unsigned)code, value);
    }
}
END_TEST

static nh_flagged exact_truncate(nh_dtype to, long double value)
{
    const long double span = ldexpl(1, 8 * nh_dtypes[to].size);
    const long double first = nh_dtypes[to].name[0] == 'u' ? 0 : -span / 2;
    const long double whole = truncl(value);
    if (!(whole >= first && whole < first + span))
        return (nh_flagged){.flags = NH_OUT_OF_RANGE};
    return (nh_flagged){{.integer = whole < 0 ? (int64_t)whole : (int64_t)(uint64_t)whole},
                        value != 0 && whole == 0 ? NH_TRUNCATED : 0};
}

static nh_flagged exact_cast(nh_dtype to, nh_dtype from, long double value)
{
    if (to == NH_BOOL)
        return (nh_flagged){{.integer = value != 0}, 0};
    if (nh_is_float(to))
        return exact_round(to, value);
    if (nh_is_float(from))
        return exact_truncate(to, value);
    mpz_t whole;
    mpz_init_set_ui(whole, (uint64_t)fabsl(value));
    mpz_mul_si(whole, whole, value < 0 ? -1 : 1);
    const nh_flagged wrapped = exact_wrap(to, whole);
    mpz_clear(whole);
    return wrapped;
}

static void check_cast(const nh_array *source, nh_dtype to)
{
    const char *name = nh_dtypes[to].name;
    const computed plain = compute(nh_label_format("cast(a, %s)", name).text, source, 1);
    computed saturated = {0};
    if (nh_is_float(to))
        saturated = compute(nh_label_format("cast(a, %s, saturate=True)", name).text, source, 1);
    for (int64_t i = 0; i < count_of(source); i++) {
        const long double value = get(source, i);
        nh_flagged want = exact_cast(to, source->dtype, value);
        require(&plain, i, want, value, 0);
        if (!saturated.flags)
            continue;
        if (fabsl(value) > formats[to].max)
            want =
                (nh_flagged){{value < 0 && to != NH_E8M0 ? -formats[to].max : formats[to].max}, 0};
        require(&saturated, i, want, value, 0);
    }
}

static void check_every_cast(const nh_array *source)
{
    for (int to = 0; to < NH_DTYPE_COUNT; to++)
        check_cast(source, (nh_dtype)to);
}

static const nh_dtype small[] = {NH_I8,       NH_U8,       NH_I16,  NH_U16, NH_E4M3, NH_E5M2,
                                 NH_E4M3FNUZ, NH_E5M2FNUZ, NH_E8M0, NH_F16, NH_BF16};

START_TEST(every_value_goes_through_every_cast)
{
    const nh_array all = every_value(small[_i]);
    check_every_cast(&all);
}
END_TEST

enum { TIES = 2000, AROUND_A_TIE = 6 };

/* The edges first: half the smallest value, the last subnormal's and the largest value's. */
static long double draw_tie(nh_random *random, nh_dtype dtype, int turn)
{
    const double edges[] = {0, gap_above(dtype, 0),
                            ldexp(1, formats[dtype].lowest) - gap_above(dtype, 0),
                            formats[dtype].max};
    const double below = turn < NH_COUNT(edges) ? edges[turn] : fabs(draw_any(random, dtype));
    return below + gap_above(dtype, below) / 2.0L;
}

static const nh_dtype from_to[][2] = {
    {NH_F64, NH_E4M3}, {NH_F64, NH_E5M2},     {NH_F64, NH_F16},      {NH_F64, NH_BF16},
    {NH_F64, NH_F32},  {NH_F32, NH_E4M3},     {NH_F32, NH_E5M2},     {NH_F32, NH_F16},
    {NH_F32, NH_BF16}, {NH_F64, NH_E4M3FNUZ}, {NH_F64, NH_E5M2FNUZ}, {NH_F64, NH_E8M0},
    {NH_F64, NH_E2M1},
};

/* A tie's neighbours become the tie itself in any format between the two. */
START_TEST(floats_beside_a_tie_round_once)
{
    const nh_dtype from = from_to[_i][0];
    nh_random random = {(uint64_t)_i};
    nh_array source = new_array(from, (nh_shape){1, {(int64_t)TIES * AROUND_A_TIE}});
    for (int turn = 0; turn < TIES; turn++) {
        const double tie = (double)draw_tie(&random, from_to[_i][1], turn);
        for (int k = 0; k < AROUND_A_TIE; k++)
            put(&source, turn * AROUND_A_TIE + k,
                (k % 2 ? -1 : 1) * (tie + (k % 3 - 1) * gap_above(from, tie)));
    }
    check_cast(&source, from_to[_i][1]);
}
END_TEST

/* The oracles round long doubles, whose 64 bits reach past a tie of f64 too. */
START_TEST(long_doubles_beside_a_tie_round_once)
{
    const nh_dtype to = (nh_dtype)_i;
    nh_random random = {to};
    for (int turn = 0; turn < TIES; turn++) {
        const long double tie = draw_tie(&random, to, turn);
        const long double around[] = {nextafterl(tie, 0), tie, -nextafterl(tie, INFINITY)};
        for (int k = 0; k < NH_COUNT(around); k++) {
            const nh_flagged got = nh_round_long(&nh_dtypes[to].format, around[k]);
            const nh_flagged want = exact_round(to, around[k]);
            if (!is_same(got.value.real, want.value.real) || got.flags != want.flags)
                ck_abort_msg("%La in %s is %a", around[k], nh_dtypes[to].name, got.value.real);
        }
    }
}
END_TEST

static const nh_dtype wide_integers[] = {NH_I32, NH_U32, NH_I64, NH_U64};

/* 2^top + 2^low is a tie in the format of top - low bits, so each format meets its own. */
START_TEST(integers_beside_a_tie_round_once)
{
    const nh_dtype from = wide_integers[_i];
    const int64_t bits = 8 * (int64_t)nh_dtypes[from].size;
    const nh_array source = new_array(from, (nh_shape){1, {bits * bits * 2 * AROUND_A_TIE}});
    for (int64_t i = 0; i < count_of(&source); i++) {
        const uint64_t top = (uint64_t)1 << (i % bits);
        const uint64_t low = (uint64_t)(i / bits / bits % 2 ? 3 : 1) << (i / bits % bits);
        const int64_t k = i / bits / bits / 2;
        const uint64_t value = top + low + (uint64_t)(k % 3 - 1);
        nh_scalar_store(from, source.data, i,
                        (nh_scalar){.integer = (int64_t)(k % 2 ? -value : value)});
    }
    check_every_cast(&source);
}
END_TEST

static const nh_dtype wide_floats[] = {NH_F32, NH_F64};

START_TEST(floats_at_the_ends_of_each_range_are_cut_or_undefined)
{
    static const double ends[] = {0,      1,      0x1p7,  0x1p8,     0x1p15,  0x1p16,   0x1p31,
                                  0x1p32, 0x1p63, 0x1p64, 0x1p-1074, DBL_MAX, INFINITY, NAN};
    const nh_dtype from = wide_floats[_i];
    nh_array source = new_array(from, (nh_shape){1, {(int64_t)NH_COUNT(ends) * 14}});
    int64_t count = 0;
    for (const double *end = ends; end < ends + NH_COUNT(ends); end++) {
        const double gap = isfinite(*end) ? gap_above(from, *end) : 0;
        const double steps[] = {-1, -0.5, -gap / 2, 0, gap, 0.5, 1};
        for (int k = 0; k < 2 * NH_COUNT(steps); k++)
            put(&source, count++, (k % 2 ? -1 : 1) * (*end + steps[k / 2]));
    }
    check_every_cast(&source);
}
END_TEST

static const struct {
    const char *why, *text;
    double want;
} typed[] = {
    {"just above an f16 tie", "y = tensor(0x1.0020000000001p0, f16)", 0x1.004p0},
    {"just above a bf16 tie", "y = full([], 0x1.0100000000001p0, bf16)", 0x1.02p0},
    {"2^60 + 2^36 + 1 is a tie in f64", "y = tensor(1152921573326323713, f32)", 0x1.000002p60},
    {"just under the overflow", "y = tensor(65519.999999, f16)", 65504},
    {"a write is a cast", "y = zeros([], f16); y[...] = 0x1.0020000000001p0", 0x1.004p0},
    {"so is promotion", "y = zeros(1, bf16) + tensor([1157425104234217473], i64)", 0x1.02p60},
};

START_TEST(typed_numbers_round_once)
{
    const nh_tensor y = nh_test_evaluate(typed[_i].text, "y");
    ck_assert_msg(nh_tensor_value(&y, 0) == typed[_i].want, "%s: %a", typed[_i].why,
                  nh_tensor_value(&y, 0));
}
END_TEST

void nh_add_tests(TCase *tests)
{
    NH_ADD_TABLE(tests, every_code_loads_stores_and_prints_as_its_value, narrow);
    NH_ADD_TABLE(tests, every_value_goes_through_every_cast, small);
    NH_ADD_TABLE(tests, floats_beside_a_tie_round_once, from_to);
    tcase_add_loop_test(tests, long_doubles_beside_a_tie_round_once, NH_E4M3, NH_F64 + 1);
    NH_ADD_TABLE(tests, integers_beside_a_tie_round_once, wide_integers);
    NH_ADD_TABLE(tests, floats_at_the_ends_of_each_range_are_cut_or_undefined, wide_floats);
    NH_ADD_TABLE(tests, typed_numbers_round_once, typed);
}
