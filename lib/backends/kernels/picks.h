/* The largest, smallest or farthest term, and its position. Every dtype is ranked by an unsigned
 * score, so one tree serves them all. */
#ifndef NH_BACKENDS_KERNELS_PICKS_H
#define NH_BACKENDS_KERNELS_PICKS_H

#include "lib/backends/kernels/memory.h"
#include "lib/backends/kernels/team.h"

#define TOP_BIT (1ULL << 63)

/* A NaN beats every number, and the two zeros tie. */
NH_PORTABLE uint64_t float_score(nh_best best, double value)
{
    if (isnan(value))
        return UINT64_MAX;
    const double magnitude = fabs(value);
    const bool is_low = best == NH_BEST_SMALLEST ? value > 0 : best == NH_BEST_LARGEST && value < 0;
    uint64_t bits = 0;
    memcpy(&bits, &magnitude, sizeof bits);
    return is_low ? TOP_BIT - bits : TOP_BIT + bits;
}

NH_PORTABLE uint64_t integer_score(nh_best best, nh_dtype dtype, int64_t value)
{
    if (nh_exceeds_i64(dtype))
        return best == NH_BEST_SMALLEST ? ~(uint64_t)value : (uint64_t)value;
    if (best == NH_BEST_FARTHEST)
        return value < 0 ? 0 - (uint64_t)value : (uint64_t)value;
    return best == NH_BEST_SMALLEST ? ~((uint64_t)value ^ TOP_BIT) : (uint64_t)value ^ TOP_BIT;
}

NH_PORTABLE uint64_t term_score(const nh_row *row, int64_t term)
{
    const nh_kernel *kernel = row->kernel;
    if (nh_is_float(kernel->working))
        return float_score(kernel->method.best, load_float(kernel, 0, place_in(row, term)));
    return integer_score(kernel->method.best, kernel->converted[0],
                         load_integer(kernel, 0, place_in(row, term)));
}

/* A lane's cell has its best score, and its spare that term. The earlier term wins a tie. */
NH_PORTABLE void offer_term(const nh_team *team, int lane, uint64_t score, uint64_t term)
{
    const uint64_t best = team->cells[lane].valuei;
    if (score > best || (score == best && term < team->spares[lane].valuei)) {
        team->cells[lane].valuei = score;
        team->spares[lane].valuei = term;
    }
}

NH_PORTABLE int64_t best_term(const nh_row *row, const nh_team *team)
{
    EACH_LANE(lane, team) {
        team->cells[lane].valuei = 0;
        team->spares[lane].valuei = UINT64_MAX;
        for (int64_t term = lane; term < row->length; term += team->lanes)
            offer_term(team, lane, term_score(row, term), (uint64_t)term);
    }
    for (int half = team->lanes / 2; half > 0; half /= 2) {
        EACH_LANE(lane, team) {
            if (lane < half)
                offer_term(team, lane, team->cells[lane + half].valuei,
                           team->spares[lane + half].valuei);
        }
    }
    return (int64_t)team->spares[0].valuei;
}

NH_PORTABLE void run_pick(const nh_kernel *kernel, const nh_team *team, int64_t element)
{
    const nh_row row = row_of(kernel, 0, element);
    const int64_t term = best_term(&row, team);
    if (!leads(team))
        return;
    if (kernel->method.gives_position)
        store_integer(kernel, element, term);
    else if (nh_is_float(kernel->working))
        store_float(kernel, element, load_float(kernel, 0, place_in(&row, term)));
    else
        store_integer(kernel, element, load_integer(kernel, 0, place_in(&row, term)));
}

#endif
