/* Ops on bits, truth values and signs, against what PyTorch and Python give. */
#include "tests/support/support.h"

/* clang-format off */
static const char prelude[] = "s = tensor([-128, -5, 0, 5, 127], i8); u = tensor([0, 5, 171, 255], u8)\n"
                              "m = tensor([True, True, False, False]); n = tensor([True, False, True, False])\n"
                              "f = tensor([nan, -0.0, 0.5, -inf])\n";

static const struct { const char *why, *text, *want; } rows[] = {
    {"unpacking",             "y = (u >> 4) & 15",                     "[0, 0, 10, 15], u8"},
    {"a sign is extended",    "y = (u.to(i8) << 4) >> 4",              "[0, 5, -5, -1], i8"},
    {"not, signed",           "y = ~s",                                "[127, 4, -1, -6, -128], i8"},
    {"not, unsigned",         "y = ~u",                                "[255, 250, 84, 0], u8"},
    {"a mask that wraps",     "y = u & ~15",                           "[0, 0, 160, 240], u8"},
    {"masks",                 "y = cat([~m, m & n, m | n, m ^ n])",    "[0, 0, 1, 1, 1, 0, 0, 0, 1, 1, 1, 0, 0, 1, 1, 0], bool"},
    {"promotion",             "y = m | u",                             "[1, 5, 171, 255], u8"},
    {"counts out of range",   "y = s[1] << tensor([-1, 7, 8, 64], i8)", "[0, -128, 0, 0], i8"},
    {"the same, rightward",   "y = s[1] >> tensor([-1, 1, 8, 64], i8)", "[-1, -3, -1, -1], i8"},
    {"beyond a double",       "y = (tensor([1, 3]) << 62) + 1 ^ 2",    "[0x4000000000000003, -0x3FFFFFFFFFFFFFFD], i64"},
    {"precedence",            "y = 1 | u ^ 6 & 3 << 1 + 0",            "[7, 3, 173, 249], u8"},
    {"below a comparison",    "y = u & 1 == 1",                        "[0, 1, 1, 1], bool"},
    {"in place",              "y = u; y <<= 1; y >>= 2; y |= 64; y &= 99; y ^= 1", "[65, 67, 64, 98], u8"},
    {"numbers",               "y = tensor([1 << 62, -7 >> 1, 1 >> 99, ~5, ~True, 6 & 3 | 8 ^ 1])", "[0x4000000000000000, -4, 0, -6, -2, 11], i64"},
    {"two bools",             "y = tensor([True & False, True ^ False])", "[0, 1], bool"},
    {"a NaN is true",         "y = cat([logical_not(f), logical_and(f, m), logical_or(f, n), logical_xor(f, m)])",
                              "[0, 1, 0, 0, 1, 0, 0, 0, 1, 0, 1, 1, 0, 1, 1, 1], bool"},
    {"a NaN is passed over",  "y = cat([fmax(f, 0.25), fmin(-1, f)])", "[0.25, 0.25, 0.5, 0.25, -1, -1, -1, -inf], f32"},
    {"the sign of a zero",    "y = copysign(3, f[1:])",                "[-3, 3, -3], f32"},
    {"the sign of a NaN",     "y = copysign(2, tensor([nan, -nan]))",  "[2, -2], f32"},
    {"integers are cut",      "y = div(s, -2, rounding_mode='trunc')", "[64, 2, 0, -2, -63], i8"},
    {"floats are rounded first", "y = div(tensor([2.0, -7]), 0.2, rounding_mode='trunc')", "[10, -35], f32"},
    {"other spellings",       "y = np.left_shift(np.invert(u), 1).right_shift_(1)", "[127, 122, 84, 0], u8"},
    {"math gives integers",   "y = tensor([math.ceil(2.5), math.trunc(-2.5), math.ceil(math.log2(9))])", "[3, -2, 4], i64"},
    {"math gives floats",     "y = tensor([math.hypot(3, 4), math.log10(1000), math.copysign(2, -0.0)])", "[5, 3, -2], f32"},
};

static const struct { const char *text; nh_status status; const char *cause; } refusals[] = {
    {"y = f & 1",            NH_BAD_DTYPE,  "needs brackets"},
    {"y = ~f",               NH_BAD_DTYPE,  "cast it to an integer"},
    {"y = m << n",           NH_BAD_DTYPE,  "does not take bool"},
    {"y = 2.0 ^ 3",          NH_BAD_DTYPE,  "a power is written **"},
    {"y = 1 << 63",          NH_BAD_SYNTAX, "does not fit i64"},
    {"y = 1 << -1",          NH_BAD_VALUE,  "negative count"},
    {"m |= u",               NH_BAD_DTYPE,  "cannot be written in place"},
    {"y = frac(u)",          NH_BAD_DTYPE,  "cast it to a float"},
    {"y = hypot(u, u)",      NH_BAD_DTYPE,  "cast it to a float"},
    {"y = ceil(m)",          NH_BAD_DTYPE,  "does not take bool"},
    {"y = round(f, decimals=2)", NH_BAD_SYNTAX, "only at its default"},
    {"y = polygamma(-1, f)", NH_BAD_VALUE,  "0 or more"},
    {"y = polygamma(u, f)",  NH_BAD_SYNTAX, "number"},
    {"y = f.polygamma(101)", NH_TOO_LARGE,  "limit of 100"},
};
/* clang-format on */

static const char *after_prelude(const char *text)
{
    static char whole[1024];
    snprintf(whole, sizeof whole, "%s%s", prelude, text);
    return whole;
}

START_TEST(each_has_its_value)
{
    const nh_tensor got = nh_test_evaluate(after_prelude(rows[_i].text), "y");
    const nh_tensor want =
        nh_test_evaluate(nh_label_format("y = tensor(%s)", rows[_i].want).text, "y");
    const int64_t count = nh_shape_count(&want.shape);
    ck_assert_msg(got.dtype == want.dtype && nh_shape_equal(&got.shape, &want.shape) &&
                      memcmp(got.data, want.data, (size_t)count * nh_dtypes[want.dtype].size) == 0,
                  "%s", rows[_i].why);
}
END_TEST

START_TEST(each_refusal_names_its_cause)
{
    nh_evaluation *evaluation = NULL;
    const nh_status status =
        nh_evaluate(&evaluation, after_prelude(refusals[_i].text), NULL, 0, &nh_test_error);
    ck_assert_msg(status == refusals[_i].status &&
                      strstr(nh_test_error.message, refusals[_i].cause),
                  "%s: status %d, %s", refusals[_i].text, status, nh_test_error.message);
}
END_TEST

void nh_add_tests(TCase *tests)
{
    NH_ADD_TABLE(tests, each_has_its_value, rows);
    NH_ADD_TABLE(tests, each_refusal_names_its_cause, refusals);
}
