/* A triangular solve by substitution; tasks.h explains NUMBER and NAME. */

/* The team keeps the unknowns unrounded, as many as shared memory holds. It reads the rest back
 * from the result, which the barrier makes visible to the whole block. */
NH_PORTABLE NUMBER NAME(solved)(const nh_kernel *kernel, const nh_team *team, int64_t row,
                                int64_t place)
{
    if (row < kernel->grid.kept)
        return team->kept[row].NAME(value);
    return (NUMBER)read_float(kernel->dtype, kernel->result, place);
}

NH_PORTABLE void NAME(run_solve)(const nh_kernel *kernel, const nh_team *team, int64_t task)
{
    const int64_t n = kernel->planes[1].rows;
    const int64_t columns = kernel->planes[1].columns;
    const int64_t batch = task / columns;
    const int64_t column = task % columns;
    const int64_t top = batch * n * columns + column; /* of the column, in the result */
    const nh_sheet a = sheet_of(kernel, 0, batch);
    const nh_sheet b = sheet_of(kernel, 1, batch);
    for (int64_t turn = 0; turn < n; turn++) {
        const int64_t row = kernel->upper ? n - 1 - turn : turn;
        const int64_t first_known = kernel->upper ? row + 1 : 0;
        EACH_LANE(lane, team) {
            NUMBER total = 0;
            for (int64_t i = first_known + lane; i < first_known + turn; i += team->lanes)
                total +=
                    NAME(entry_of)(&a, row, i) * NAME(solved)(kernel, team, i, top + i * columns);
            team->cells[lane].NAME(value) = total;
        }
        const NUMBER taken = NAME(fold)(team, NH_JOIN_SUM);
        if (!leads(team))
            continue;
        const NUMBER x = (NAME(entry_of)(&b, row, column) - taken) / NAME(entry_of)(&a, row, row);
        if (row < kernel->grid.kept)
            team->kept[row].NAME(value) = x;
        NAME(store)(kernel, top + row * columns, x);
    }
}
