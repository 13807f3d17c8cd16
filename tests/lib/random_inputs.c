/* rand and randn. Stored cases hold only a seed, so their bits must never change. */
#include <math.h>

#include "tests/support/support.h"

static nh_tensor evaluate(const char *expression)
{
    return nh_test_evaluate(nh_label_format("y = %s", expression).text, "y");
}

static const struct {
    const char *expression;
    double first[3];
} pins[] = {
    {"rand(3, f64, seed=0)", {0x1.1c13ade1c7e5cp-3, 0x1.2924d85d00396p-1, 0x1.fd1ea3fc0737p-4}},
    {"rand(3, f32, seed=0)", {0x1.1c13a8p-3, 0x1.2924d8p-1, 0x1.fd1eap-4}},
    {"rand(3, f16, seed=7)", {0x1.38p-1, 0x1.f78p-1, 0x1.7f8p-2}},
    {"rand(3, bf16, seed=7)", {0x1.38p-1, 0x1.f6p-1, 0x1.7cp-2}},
    {"randn(3, f64, seed=0)", {-0x1.1e58c9686da3dp-2, 0x1.2263955d9a828p-2, -0x1.de1dfc08cf03p-1}},
    {"randn(3, f32, seed=0)", {-0x1.1e58cap-2, 0x1.226396p-2, -0x1.de1dfcp-1}},
    {"randn(3, f16, seed=7)", {0x1.b9cp0, 0x1.cbp-1, -0x1.48cp-4}},
    {"randn(3, f64, seed=9223372036854775807)",
     {-0x1.1d08e62f2726dp-2, 0x1.ffa39fdd02749p-3, -0x1.61e3e0208b4bcp0}},
};

START_TEST(the_bits_are_pinned)
{
    const nh_tensor y = evaluate(pins[_i].expression);
    for (int i = 0; i < NH_COUNT(pins[_i].first); i++)
        ck_assert_msg(nh_tensor_value(&y, i) == pins[_i].first[i], "%s[%d] is %a",
                      pins[_i].expression, i, nh_tensor_value(&y, i));
}
END_TEST

enum { DRAWS = 40000 };

/* Each statistic is a mean of independent terms, with their own mean and variance. */
static const struct {
    const char *term;
    double mean, variance;
} statistics[] = {
    {"u", 0.5, 1.0 / 12},
    {"u * u", 1.0 / 3, 4.0 / 45},
    {"z", 0, 1},
    {"z * z", 1, 2},
    {"z * z * z", 0, 15},
    {"z * z * z * z", 3, 96},
    {"(abs(z) > 3).double()", 0.0027, 0.0027},
    {"z[1:] * z[:-1]", 0, 1},
    {"z * other", 0, 1},
    {"z[1:] * other[:-1]", 0, 1}, /* the next seed is not this one shifted */
};

START_TEST(moments_lie_within_four_standard_errors)
{
    const nh_tensor y =
        nh_test_evaluate(nh_label_format("n = %d; u = rand(n, f64); z = randn(n, f64); "
                                         "other = randn(n, f64, seed=1); y = mean(%s)",
                                         DRAWS, statistics[_i].term)
                             .text,
                         "y");
    ck_assert_double_eq_tol(nh_tensor_value(&y, 0), statistics[_i].mean,
                            4 * sqrt(statistics[_i].variance / DRAWS));
}
END_TEST

/* Rounding a wider draw would give 1 now and then. */
START_TEST(rand_stays_below_one_in_every_dtype)
{
    const nh_tensor y = evaluate(nh_label_format("rand(%d, %s)", DRAWS, nh_dtypes[_i].name).text);
    double lowest = 1;
    double highest = 0;
    for (int i = 0; i < DRAWS; i++) {
        lowest = fmin(lowest, nh_tensor_value(&y, i));
        highest = fmax(highest, nh_tensor_value(&y, i));
    }
    ck_assert(lowest >= 0 && highest >= 0.875 && highest < 1);
}
END_TEST

void nh_add_tests(TCase *tests)
{
    NH_ADD_TABLE(tests, the_bits_are_pinned, pins);
    NH_ADD_TABLE(tests, moments_lie_within_four_standard_errors, statistics);
    tcase_add_loop_test(tests, rand_stays_below_one_in_every_dtype, NH_E4M3, NH_F64 + 1);
}
