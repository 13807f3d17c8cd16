/* Special functions: the reference against mpmath, and the loops against the reference. */
#include <math.h>

#include "lib/base/random.h"
#include "lib/reference/reference.h"
#include "tests/support/support.h"

typedef struct {
    nh_op op;
    double x[2], y;
} known;

/* clang-format off */
static const known values[] = {
    /* From mpmath at 500 bits or more: near zeros and poles, and on each side of a change of series. */
    {NH_OP_ERFC, {0.5}, 0x1.eb02147ce245cp-2},
    {NH_OP_ERFC, {-3}, 0x1.fffe8d6209afdp+0},
    {NH_OP_ERFC, {27}, 0x0.0000000019e0fp-1022},
    {NH_OP_ERFINV, {1e-300}, 0x1.2fdf36bf69b9fp-997},
    {NH_OP_ERFINV, {0.3}, 0x1.1700774485ed2p-2},
    {NH_OP_ERFINV, {-0.5}, -0x1.e861fbb24c00ap-2},
    {NH_OP_ERFINV, {0.999}, 0x1.29d311405cdb4p+1},
    {NH_OP_ERFINV, {0.9999999999999999}, 0x1.7744f8f74e94ap+2},
    {NH_OP_LGAMMA, {1.0000000000000002}, -0x1.2788cfc6fb617p-53},
    {NH_OP_LGAMMA, {-2.4570247382208006}, 0x1.0323b6d1fe86dp-54},
    {NH_OP_LGAMMA, {1e+300}, 0x1.017f38e7a1ab5p+1006},
    {NH_OP_DIGAMMA, {1.4616321449683622}, -0x1.aa2d9b3ce29e0p-54},
    {NH_OP_DIGAMMA, {-0.5}, 0x1.2aed059bd608ap-5},
    {NH_OP_DIGAMMA, {1e-300}, -0x1.7e43c8800759bp+996},
    {NH_OP_DIGAMMA, {1e+300}, 0x1.5963447f87fb5p+9},
    {NH_OP_I0, {1e-300}, 0x1.0000000000000p+0},
    {NH_OP_I0, {1}, 0x1.441ce4b386c2dp+0},
    {NH_OP_I0, {-20}, 0x1.4c52c5479f734p+25},
    {NH_OP_I0, {103}, 0x1.e7de7d9f1b5adp+143},
    {NH_OP_I0, {105}, 0x1.be49f7967a265p+146},
    {NH_OP_I0, {711.5}, 0x1.553ee84ef53ebp+1020},
    {NH_OP_I1, {-1e-05}, -0x1.4f8b588e4892cp-18},
    {NH_OP_I1, {2.5}, 0x1.4223c20769d70p+1},
    {NH_OP_I1, {700}, 0x1.c87a5f5ceb9dfp+1003},
    {NH_OP_ZETA, {2, 1}, 0x1.a51a6625307d3p+0},
    {NH_OP_ZETA, {1.0000000000000002, 0.5}, 0x1.0000000000002p+52},
    {NH_OP_ZETA, {2.5, 1e-100}, 0x1.658e3ab795204p+830},
    {NH_OP_ZETA, {30.5, 7.25}, 0x1.d0b874b09480dp-88},
    {NH_OP_ZETA, {2, 1e+300}, 0x1.56e1fc2f8f359p-997},
    {NH_OP_ZETA, {1000000.0, 1.0001}, 0x1.aae2f516e7c8cp-145},
    {NH_OP_ZETA, {2, -2.5}, 0x1.3141822e1697ap+3},
    {NH_OP_ZETA, {3, -2.5}, 0x1.bb342bf188dd7p-5},
    {NH_OP_ZETA, {3, -0.4999999999999999}, 0x1.a85808a40aae1p-2},
    {NH_OP_ZETA, {41, -100.5}, 0x1.4406a9d0a2b47p-272},
    {NH_OP_ZETA, {4, -1e-30}, 0x1.8c8dac6a03428p+398},
    {NH_OP_POLYGAMMA, {0.5, 1}, 0x1.3bd3cc9be45dep+2},
    {NH_OP_POLYGAMMA, {-2.5, 2}, -0x1.bb342bf188dd7p-4},
    {NH_OP_POLYGAMMA, {3, 7}, 0x1.b9893f451560cp-1},
    {NH_OP_POLYGAMMA, {10000.0, 100}, -0x1.47e616860d306p-811},
    {NH_OP_POLYGAMMA, {-0.25, 22}, 0x1.e775261588c9bp+115},

    /* Poles, limits and the ends of domains. */
    {NH_OP_ERFINV, {-1}, -INFINITY}, {NH_OP_ERFINV, {1.5}, NAN}, {NH_OP_ERFINV, {-0.0}, -0.0},
    {NH_OP_LGAMMA, {-3}, INFINITY}, {NH_OP_DIGAMMA, {-3}, NAN}, {NH_OP_DIGAMMA, {-0.0}, INFINITY},
    {NH_OP_I0, {-INFINITY}, INFINITY}, {NH_OP_I0, {714}, INFINITY}, {NH_OP_I1, {-1e308}, -INFINITY},
    {NH_OP_ZETA, {1, 2}, INFINITY}, {NH_OP_ZETA, {0.5, 2}, NAN}, {NH_OP_ZETA, {2, -3}, INFINITY},
    {NH_OP_ZETA, {2.5, -0.5}, NAN}, {NH_OP_ZETA, {2, INFINITY}, 0}, {NH_OP_ZETA, {INFINITY, 1}, 1},
    {NH_OP_POLYGAMMA, {-1, 1}, INFINITY}, {NH_OP_POLYGAMMA, {0, 2}, -INFINITY},

    /* A first term that is a tie, and results beyond MPFR's range. */
    {NH_OP_I1, {0x5p-1074}, 0x3p-1074}, {NH_OP_ZETA, {1e308, 1}, 1}, {NH_OP_ZETA, {1e308, 1e308}, 0},
    {NH_OP_ZETA, {1e308, 0.5}, INFINITY}, {NH_OP_ZETA, {1e15 + 1, -7.25}, -INFINITY},
    {NH_OP_ZETA, {1e15 + 1, -7.75}, INFINITY}, {NH_OP_ZETA, {1e15 + 1, -1e15 - 0.5}, 0},
};
/* clang-format on */

static nh_flagged exactly(nh_op op, const double *x)
{
    return nh_reference_exactly(nh_ops[op].map, x, 2, &nh_dtypes[NH_F64].format);
}

START_TEST(each_is_correctly_rounded)
{
    const known *it = &values[_i];
    const double y = exactly(it->op, it->x).value.real;
    ck_assert_msg(isnan(it->y) ? isnan(y) : y == it->y && !signbit(y) == !signbit(it->y),
                  "%s(%g, %g) is %a, not %a", nh_ops[it->op].name, it->x[0], it->x[1], it->y, y);
}
END_TEST

/* The ideal run works at this precision, with operands that no dtype holds. */
START_TEST(each_ends_on_any_operand_of_the_ideal_run)
{
    static const long exponents[] = {-1000000000, -1, 0, 1, 12, 1000000000};
    const nh_map *map = nh_ops[_i].map;
    if (!map || !(map->is_slow || map == &nh_map_tan))
        return;
    MPFR_DECL_INIT(x, 2304);
    MPFR_DECL_INIT(y, 2304);
    MPFR_DECL_INIT(three, 2304);
    mpfr_set_ui(three, 3, MPFR_RNDN);
    for (int i = 0; i < 2 * NH_COUNT(exponents); i++) {
        mpfr_sqrt(x, three, MPFR_RNDN);
        mpfr_mul_2si(x, x, exponents[i / 2], MPFR_RNDN);
        mpfr_setsign(x, x, i % 2, MPFR_RNDN);
        map->exact(y, (mpfr_srcptr[]){x, three}, MPFR_RNDA);
        if (map == &nh_map_zeta)
            map->exact(y, (mpfr_srcptr[]){three, x}, MPFR_RNDA);
    }
}
END_TEST

START_TEST(an_overflow_is_no_pole)
{
    ck_assert(exactly(NH_OP_I0, (const double[]){1e300, 0}).flags & NH_OVERFLOWED);
    ck_assert(exactly(NH_OP_ZETA, (const double[]){1e300, 2}).flags & NH_UNDERFLOWED);
    ck_assert(!exactly(NH_OP_ZETA, (const double[]){2, 0}).flags);
}
END_TEST

/* Of any size, ordinary, or just short of 1 or of a whole number. */
static double draw_operand(nh_random *random)
{
    const double fraction = 2 * nh_random_fraction(random) - 1;
    switch (nh_random_between(random, 0, 4)) {
    case 0:
        return ldexp(fraction, nh_random_between(random, -126, 127));
    case 1:
        return ldexp(fraction, nh_random_between(random, -50, -1)) +
               nh_random_between(random, -3, 2);
    default:
        return ldexp(fraction, nh_random_between(random, 0, 7));
    }
}

START_TEST(each_loop_is_within_its_bound)
{
    enum { DRAWS = 2000 };
    const nh_op_info *op = &nh_ops[_i];
    if (!op->map || !op->map->is_slow)
        return;
    nh_random random = {1};
    int answers = 0;
    for (int draw = 0; draw < DRAWS; draw++) {
        double x[] = {draw_operand(&random), draw_operand(&random)};
        x[1] = nh_op_takes(op, NH_TAKES_SCALE) ? draw % 5 * (draw % 25) : x[1];
        double estimate = 0;
        const double relative =
            op->map->loops[nh_vectors_supported()](&estimate, (const double *[]){&x[0], &x[1]}, 1);
        if (!(fabs(estimate) > NH_LEAST_ACCURATE && fabs(estimate) < 1 / NH_LEAST_ACCURATE))
            continue;
        const double y = exactly((nh_op)_i, x).value.real;
        if (!(fabs(estimate - y) <= relative * fabs(y)))
            ck_abort_msg("%s(%a, %a) is %a, not %a", op->name, x[0], x[1], y, estimate);
        answers++;
    }
    ck_assert_int_gt(answers, DRAWS / 10);
}
END_TEST

void nh_add_tests(TCase *tests)
{
    NH_ADD_TABLE(tests, each_is_correctly_rounded, values);
    tcase_add_loop_test(tests, each_ends_on_any_operand_of_the_ideal_run, 0, NH_OP_COUNT);
    tcase_add_test(tests, an_overflow_is_no_pole);
    tcase_add_loop_test(tests, each_loop_is_within_its_bound, 0, NH_OP_COUNT);
}
