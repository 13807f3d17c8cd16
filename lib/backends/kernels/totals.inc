/* Sums, products and running totals, for each working type; tasks.h explains NUMBER and NAME. */

/* Only a NaN fails both comparisons, and the sum passes it on. */
NH_PORTABLE NUMBER NAME(combine)(nh_join how, NUMBER a, NUMBER b)
{
    if (how == NH_JOIN_MAXIMUM && (a >= b || b > a))
        return a >= b ? a : b;
    return how == NH_JOIN_PRODUCT ? a * b : a + b;
}

/* Combines the team's cells in a tree, whose upper half joins its lower half at each level. */
NH_PORTABLE NUMBER NAME(fold)(const nh_team *team, nh_join how)
{
    nh_cell *cells = team->cells;
    for (int half = team->lanes / 2; half > 0; half /= 2) {
        EACH_LANE(lane, team) {
            if (lane < half)
                cells[lane].NAME(value) =
                    NAME(combine)(how, cells[lane].NAME(value), cells[lane + half].NAME(value));
        }
    }
    return cells[0].NAME(value);
}

/* Neighbouring lanes take neighbouring terms, so their loads coalesce. */
NH_PORTABLE NUMBER NAME(total_of)(const nh_kernel *kernel, const nh_team *team, int64_t element)
{
    const nh_row a = row_of(kernel, 0, element);
    const nh_row b = row_of(kernel, 1, element);
    const bool multiplies = kernel->method.join == NH_JOIN_PRODUCT;
    EACH_LANE(lane, team) {
        NUMBER total = multiplies ? 1 : 0;
        for (int64_t term = lane; term < a.length; term += team->lanes) {
            const NUMBER x = NAME(term_of)(&a, term);
            if (kernel->operand_count > 1)
                total += x * NAME(term_of)(&b, term);
            else
                total = multiplies ? total * x : total + x;
        }
        team->cells[lane].NAME(value) = total;
    }
    return NAME(fold)(team, kernel->method.join);
}

/* What a zero scalar scales is not read, as in BLAS. */
NH_PORTABLE void NAME(run_total)(const nh_kernel *kernel, const nh_team *team, int64_t element)
{
    const bool is_gemm = kernel->operand_count > 2;
    const NUMBER alpha = is_gemm ? NAME(load)(kernel, 3, 0) : 1;
    const NUMBER beta = is_gemm ? NAME(load)(kernel, 4, 0) : 0;
    NUMBER total = 0;
    if (!is_gemm || (alpha != 0 && kernel->walk.terms.count > 0))
        total = alpha * NAME(total_of)(kernel, team, element);
    if (beta != 0)
        total += beta * NAME(operand_of)(kernel, 2, element);
    if (leads(team))
        NAME(store)(kernel, element, total);
}

/* Makes each cell the total of those up to it. At each level the upper half of every group takes
 * the last cell of its lower half, which no lane is then writing. */
NH_PORTABLE void NAME(scan_cells)(const nh_team *team, nh_join how)
{
    nh_cell *cells = team->cells;
    for (int half = 1; half < team->lanes; half *= 2) {
        EACH_LANE(lane, team) {
            if (lane & half)
                cells[lane].NAME(value) = NAME(combine)(how, cells[lane].NAME(value),
                                                        cells[lane - lane % half - 1].NAME(value));
        }
    }
}

/* Each lane sums a run of the row, and then goes over it again from the total of the earlier runs.
 * No total is found by subtraction, which would let a later Inf spoil an earlier element. */
NH_PORTABLE void NAME(run_scan)(const nh_kernel *kernel, const nh_team *team, int64_t task)
{
    const nh_row x = row_of(kernel, 0, task);
    const nh_row result = row_of(kernel, NH_RESULT_ROW, task);
    const int64_t run = (x.length + team->lanes - 1) / team->lanes;
    const nh_join how = kernel->method.join;
    const NUMBER start = how == NH_JOIN_PRODUCT ? 1 : 0;
    EACH_LANE(lane, team) {
        NUMBER total = start;
        for (int64_t term = lane * run; term < (lane + 1) * run && term < x.length; term++)
            total = NAME(combine)(how, total, NAME(term_of)(&x, term));
        team->cells[lane].NAME(value) = total;
    }
    NAME(scan_cells)(team, how);
    EACH_LANE(lane, team) {
        NUMBER total = lane > 0 ? team->cells[lane - 1].NAME(value) : start;
        for (int64_t term = lane * run; term < (lane + 1) * run && term < x.length; term++) {
            total = NAME(combine)(how, total, NAME(term_of)(&x, term));
            NAME(store)(kernel, place_in(&result, term), total);
        }
    }
}
