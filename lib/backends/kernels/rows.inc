/* Statistics of a row of floats, and the ops that normalise a row by them; tasks.h explains NUMBER
 * and NAME. A row is read again for each pass, so it may have any length. */

/* What a pass makes of x - centre, given as the op that does so: abs, exp, mul for the square, or
 * clone for the difference itself. */
NH_PORTABLE NUMBER NAME(reshaped)(nh_op shape, NUMBER difference)
{
    if (shape == NH_OP_ABS)
        return NAME(fabs)(difference);
    if (shape == NH_OP_EXP)
        return NAME(exp)(difference);
    return shape == NH_OP_MUL ? difference * difference : difference;
}

NH_PORTABLE NUMBER NAME(row_sum)(const nh_row *x, const nh_team *team, nh_op shape, NUMBER centre)
{
    EACH_LANE(lane, team) {
        NUMBER total = 0;
        for (int64_t term = lane; term < x->length; term += team->lanes)
            total += NAME(reshaped)(shape, NAME(term_of)(x, term) - centre);
        team->cells[lane].NAME(value) = total;
    }
    return NAME(fold)(team, NH_OP_ADD);
}

NH_PORTABLE NUMBER NAME(row_maximum)(const nh_row *x, const nh_team *team)
{
    EACH_LANE(lane, team) {
        NUMBER largest = -INFINITY;
        for (int64_t term = lane; term < x->length; term += team->lanes)
            largest = NAME(larger_of)(largest, NAME(term_of)(x, term));
        team->cells[lane].NAME(value) = largest;
    }
    return NAME(fold)(team, NH_OP_MAXIMUM);
}

/* The first pass. Subtracting the maximum keeps exp in range, and subtracting the mean keeps a
 * variance from cancelling. An infinite shift would make NaN of an infinite logsumexp. */
NH_PORTABLE NUMBER NAME(centre_of)(const nh_row *x, const nh_team *team)
{
    const nh_op op = x->kernel->op;
    if (op == NH_OP_VAR || op == NH_OP_LAYER_NORM)
        return NAME(row_sum)(x, team, NH_OP_CLONE, 0) / (NUMBER)x->length;
    if (summand_shape(op) != NH_OP_EXP)
        return 0;
    const NUMBER largest = NAME(row_maximum)(x, team);
    return op == NH_OP_LOGSUMEXP && isinf(largest) ? 0 : largest;
}

/* What the second pass's sum comes to: the result, or what normalises the row. */
/* clang-format off */
NH_PORTABLE NUMBER NAME(statistic_of)(const nh_row *x, NUMBER centre, NUMBER total)
{
    const NUMBER setting = (NUMBER)x->kernel->setting;
    switch (x->kernel->op) {
    case NH_OP_MEAN:        return total / (NUMBER)x->length;
    case NH_OP_NORM:        return NAME(sqrt)(total);
    case NH_OP_VAR:         return total / setting;
    case NH_OP_LOGSUMEXP:   return NAME(log)(total) + centre;
    case NH_OP_LOG_SOFTMAX: return NAME(log)(total);
    case NH_OP_LAYER_NORM:
    case NH_OP_RMS_NORM:    return NAME(inverse_root)(total / (NUMBER)x->length + setting);
    default:                return total;
    }
}
/* clang-format on */

NH_PORTABLE NUMBER NAME(normalised)(nh_op op, NUMBER difference, NUMBER statistic)
{
    if (op == NH_OP_SOFTMAX)
        return NAME(exp)(difference) / statistic;
    return op == NH_OP_LOG_SOFTMAX ? difference - statistic : difference * statistic;
}

NH_PORTABLE void NAME(run_row)(const nh_kernel *kernel, const nh_team *team, int64_t task)
{
    const nh_row x = row_of(kernel, 0, task);
    const NUMBER centre = NAME(centre_of)(&x, team);
    const NUMBER total = NAME(row_sum)(&x, team, summand_shape(kernel->op), centre);
    const NUMBER statistic = NAME(statistic_of)(&x, centre, total);
    if (!fills_row(kernel->op)) {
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
