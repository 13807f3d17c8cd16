/* Statistics of a row of floats, and the ops that normalise a row by them; tasks.h explains NUMBER
 * and NAME. A row is read again for each pass, so it may have any length. */

NH_PORTABLE NUMBER NAME(summand_of)(nh_op op, NUMBER d)
{
    switch (op) {
#define NH_ROW_KERNEL(id, its_centre, summand, ...)                                                \
    case NH_OP_##id:                                                                               \
        return summand;
#include "lib/backends/kernels/rows.def"
    default: /* is never bound to this task */
        return NAN;
    }
}

NH_PORTABLE NUMBER NAME(row_sum)(const nh_row *x, const nh_team *team, nh_op op, NUMBER centre)
{
    EACH_LANE(lane, team) {
        NUMBER total = 0;
        for (int64_t term = lane; term < x->length; term += team->lanes)
            total += NAME(summand_of)(op, NAME(term_of)(x, term) - centre);
        team->cells[lane].NAME(value) = total;
    }
    return NAME(fold)(team, NH_JOIN_SUM);
}

NH_PORTABLE NUMBER NAME(row_maximum)(const nh_row *x, const nh_team *team)
{
    EACH_LANE(lane, team) {
        NUMBER largest = -INFINITY;
        for (int64_t term = lane; term < x->length; term += team->lanes)
            largest = NAME(larger_of)(largest, NAME(term_of)(x, term));
        team->cells[lane].NAME(value) = largest;
    }
    return NAME(fold)(team, NH_JOIN_MAXIMUM);
}

/* An infinite shift would make NaN of an infinite logsumexp. */
NH_PORTABLE NUMBER NAME(finite_maximum)(const nh_row *x, const nh_team *team)
{
    const NUMBER largest = NAME(row_maximum)(x, team);
    return isinf(largest) ? 0 : largest;
}

NH_PORTABLE NUMBER NAME(row_mean)(const nh_row *x, const nh_team *team)
{
    return NAME(row_sum)(x, team, NH_OP_MEAN, 0) / (NUMBER)x->length;
}

NH_PORTABLE NUMBER NAME(centre_of)(const nh_row *x, const nh_team *team)
{
    switch (x->kernel->op) {
#define NH_ROW_KERNEL(id, its_centre, ...)                                                         \
    case NH_OP_##id:                                                                               \
        return its_centre;
#include "lib/backends/kernels/rows.def"
    default: /* is never bound to this task */
        return NAN;
    }
}

NH_PORTABLE NUMBER NAME(statistic_of)(const nh_row *x, NUMBER centre, NUMBER total)
{
    const NUMBER n = (NUMBER)x->length;
    const NUMBER setting = (NUMBER)x->kernel->setting;
    switch (x->kernel->op) {
#define NH_ROW_KERNEL(id, its_centre, summand, its_statistic, element)                             \
    case NH_OP_##id:                                                                               \
        return its_statistic;
#include "lib/backends/kernels/rows.def"
    default: /* is never bound to this task */
        return NAN;
    }
}

NH_PORTABLE NUMBER NAME(normalised)(nh_op op, NUMBER d, NUMBER statistic)
{
    switch (op) {
#define NH_ROW_KERNEL(id, its_centre, summand, its_statistic, element)                             \
    case NH_OP_##id:                                                                               \
        return element;
#include "lib/backends/kernels/rows.def"
    default: /* is never bound to this task */
        return NAN;
    }
}

NH_PORTABLE void NAME(run_row)(const nh_kernel *kernel, const nh_team *team, int64_t task)
{
    const nh_row x = row_of(kernel, 0, task);
    const NUMBER centre = NAME(centre_of)(&x, team);
    const NUMBER total = NAME(row_sum)(&x, team, kernel->op, centre);
    const NUMBER statistic = NAME(statistic_of)(&x, centre, total);
    if (!kernel->fills_row) {
        if (leads(team))
            NAME(store)(kernel, task, statistic);
        return;
    }
    const nh_row result = row_of(kernel, NH_RESULT_ROW, task);
    EACH_LANE(lane, team) {
        for (int64_t term = lane; term < x.length; term += team->lanes) {
            const NUMBER difference = NAME(term_of)(&x, term) - centre;
            NAME(store)
            (kernel, place_in(&result, term), NAME(normalised)(kernel->op, difference, statistic));
        }
    }
}
