/* The range of each elementwise op holds its value at every point of its operands' ranges. So a map
 * that leaves one of its breaks unstated fails here. */
#include "lib/base/random.h"
#include "lib/reference/reference.h"
#include "oracles/verdicts/composed/range.h"
#include "tests/support/support.h"

/* They lie on both sides of tan's pole, and of turning points of lgamma and zeta. */
static const double points[] = {-INFINITY, -3,    -1.5, -1,   -0.75,    -0.504, -0.5,
                                -0.496,    -0.25, 0,    0.25, 0.75,     1,      1.5,
                                2,         2.5,   3,    6,    INFINITY, NAN};

enum { POINTS = NH_COUNT(points), MOST_OPERANDS = 3, DRAWS = 20000 };

/* A range between two of the points, and one of the points in it. NaN is a range by itself. */
static nh_range draw_range(double *inside, nh_random *random)
{
    const int low = nh_random_between(random, 0, POINTS - 1);
    const int high = isnan(points[low]) ? low : nh_random_between(random, low, POINTS - 2);
    nh_range range = nh_range_of(points[low]);
    nh_range_add(&range, points[high]);
    *inside = points[nh_random_between(random, low, high)];
    return range;
}

static void make_whole(nh_range *range, double *inside)
{
    const bool is_nan = isnan(*inside);
    *range = (nh_range){.low = is_nan ? 0 : rint(fmin(fmax(4 * range->low, -99), 99)),
                        .high = is_nan ? 0 : rint(fmin(fmax(4 * range->high, -99), 99))};
    *inside = is_nan ? 0 : rint(fmin(fmax(4 * *inside, -99), 99));
}

static void hold_range_to_values(nh_op op)
{
    const nh_op_info *info = &nh_ops[op];
    const nh_contract exact = {0};
    nh_random random = {op};
    for (int draw = 0; draw < (info->map->is_slow ? DRAWS / 20 : DRAWS); draw++) {
        nh_range ranges[MOST_OPERANDS] = {0};
        const nh_range *operands[NH_MAX_OPERANDS] = {0};
        double x[MOST_OPERANDS] = {0};
        int count = 0;
        for (; info->parameters[count].name && nh_parameter_is_operand(&info->parameters[count]);
             count++) {
            ranges[count] = draw_range(&x[count], &random);
            if (nh_parameter_is_literal(&info->parameters[count]))
                ranges[count] = nh_range_of(x[count] = draw % 4);
            if (info->map->keeps_low_bits)
                make_whole(&ranges[count], &x[count]);
            operands[count] = &ranges[count];
        }
        const nh_range range = nh_range_map(op, operands, &exact, NH_F64);
        const double y =
            info->map->exact
                ? nh_reference_exactly(info->map, x, count, &nh_dtypes[NH_F64].format).value.real
                : info->map->real(x);
        if (isnan(y) ? !range.may_be_nan : y < range.low || y > range.high)
            ck_abort_msg("%s(%g, %g, %g) = %g is not in [%g, %g], for a first operand in [%g, %g]",
                         info->name, x[0], x[1], x[2], y, range.low, range.high, ranges[0].low,
                         ranges[0].high);
    }
}

START_TEST(a_range_holds_every_value)
{
    if (nh_ops[_i].form == NH_MAP && nh_op_has_kernels(&nh_ops[_i]) &&
        !(nh_ops[_i].traits & NH_REINTERPRETS))
        hold_range_to_values((nh_op)_i);
}
END_TEST

void nh_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_range_holds_every_value, 0, NH_OP_COUNT);
}
