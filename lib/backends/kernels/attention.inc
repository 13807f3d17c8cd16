/* Fused attention; tasks.h explains NUMBER and NAME. Scores are never stored. They are computed
 * once for their maximum, once for the softmax's divisor, and once to weigh the values. */

/* Out of line, so that all three passes get the same bits. Inlined, the scaling could fuse with the
 * subtraction of the maximum, and the largest score's exp could overflow. */
NH_OUT_OF_LINE NUMBER NAME(score_of)(const nh_kernel *kernel, int64_t batch, int64_t query,
                                     int64_t key)
{
    const nh_sheet q = sheet_of(kernel, 0, batch);
    const nh_sheet k = sheet_of(kernel, 1, batch);
    NUMBER dot = 0;
    for (int64_t i = 0; i < q.plane->columns; i++)
        dot += NAME(entry_of)(&q, query, i) * NAME(entry_of)(&k, key, i);
    const NUMBER score = dot * (NUMBER)kernel->setting;
    if (kernel->operand_count < 4)
        return score;
    const nh_sheet masks = sheet_of(kernel, 3, batch);
    const NUMBER mask = NAME(entry_of)(&masks, query, key);
    if (kernel->stored[3] == NH_BOOL)
        return mask != 0 ? score : -INFINITY;
    return score + mask;
}

NH_PORTABLE NUMBER NAME(largest_score)(const nh_kernel *kernel, const nh_team *team, int64_t batch,
                                       int64_t query)
{
    EACH_LANE(lane, team) {
        NUMBER largest = -INFINITY;
        for (int64_t key = lane; key < kernel->planes[1].rows; key += team->lanes)
            largest = NAME(larger_of)(largest, NAME(score_of)(kernel, batch, query, key));
        team->cells[lane].NAME(value) = largest;
    }
    return NAME(fold)(team, NH_JOIN_MAXIMUM);
}

NH_PORTABLE NUMBER NAME(sum_of_powers)(const nh_kernel *kernel, const nh_team *team, int64_t batch,
                                       int64_t query, NUMBER largest)
{
    EACH_LANE(lane, team) {
        NUMBER total = 0;
        for (int64_t key = lane; key < kernel->planes[1].rows; key += team->lanes)
            total += NAME(exp)(NAME(score_of)(kernel, batch, query, key) - largest);
        team->cells[lane].NAME(value) = total;
    }
    return NAME(fold)(team, NH_JOIN_SUM);
}

/* The cells hold the weights of the keys from `first_key`. Each lane adds those keys' values in one
 * column to its spare. */
NH_PORTABLE void NAME(weigh_values)(const nh_sheet *v, const nh_team *team, int64_t first_key,
                                    int64_t first_column)
{
    EACH_LANE(lane, team) {
        const int64_t column = first_column + lane;
        if (column >= v->plane->columns)
            continue;
        NUMBER total = 0;
        for (int i = 0; i < team->lanes && first_key + i < v->plane->rows; i++)
            total += team->cells[i].NAME(value) * NAME(entry_of)(v, first_key + i, column);
        team->spares[lane].NAME(value) += total;
    }
}

/* Weights are normalised before they meet the values, so no partial sum outgrows the largest. */
NH_PORTABLE void NAME(run_attention)(const nh_kernel *kernel, const nh_team *team, int64_t task)
{
    const int64_t keys = kernel->planes[2].rows;
    const int64_t columns = kernel->planes[2].columns;
    const int64_t tiles = (columns + team->lanes - 1) / team->lanes;
    const int64_t first_column = task % tiles * team->lanes;
    const int64_t row = task / tiles;
    const int64_t batch = row / kernel->planes[0].rows;
    const int64_t query = row % kernel->planes[0].rows;
    const nh_sheet v = sheet_of(kernel, 2, batch);

    const NUMBER largest = NAME(largest_score)(kernel, team, batch, query);
    const NUMBER divisor = NAME(sum_of_powers)(kernel, team, batch, query, largest);
    EACH_LANE(lane, team)
        team->spares[lane].NAME(value) = 0;
    for (int64_t first_key = 0; first_key < keys; first_key += team->lanes) {
        EACH_LANE(lane, team) {
            if (first_key + lane >= keys)
                continue;
            const NUMBER score = NAME(score_of)(kernel, batch, query, first_key + lane);
            team->cells[lane].NAME(value) = NAME(exp)(score - largest) / divisor;
        }
        NAME(weigh_values)(&v, team, first_key, first_column);
    }
    EACH_LANE(lane, team) {
        if (first_column + lane < columns)
            NAME(store)
        (kernel, row * columns + first_column + lane, team->spares[lane].NAME(value));
    }
}
