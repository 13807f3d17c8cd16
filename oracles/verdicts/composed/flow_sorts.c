/* The ranges of sorted values, and of their positions. The k-th of a line lies between the k-th of
 * its low ends and the k-th of its high ends. */
#include "lib/base/random.h"
#include "lib/reference/order.h"
#include "oracles/verdicts/composed/flow.h"

/* One line. Each element has a first and a last end, in the direction of the order. */
typedef struct {
    int length, first, pitch; /* in the tile */
    const nh_tile *values;
    const nh_flow *flow;
    nh_keyed *ends[2], *spare;
    int *places[2]; /* by element: the earliest and the latest that it can come */
    int *unset;     /* by place: one at or after it that may still have no position */
} line;

static nh_range range_at(const line *it, int64_t position)
{
    const nh_range range = nh_ranges_at(it->values, it->first + position * it->pitch);
    const nh_dtype dtype = it->flow->step->converted[0];
    return it->flow->contract->flushes && nh_is_float(dtype)
               ? nh_range_flushed(range, &nh_dtypes[dtype].format)
               : range;
}

static double end_of(const nh_range *range, bool is_high)
{
    if (!nh_range_has_numbers(range) || (is_high && range->may_be_nan))
        return NAN;
    return is_high ? range->high : range->low;
}

static void sort_ends(const line *it)
{
    const bool descends = it->flow->step->args.descending;
    for (int end = 0; end < 2; end++) {
        for (int i = 0; i < it->length; i++) {
            const nh_range range = range_at(it, i);
            const uint64_t key = nh_key_of_real(end_of(&range, end != descends));
            it->ends[end][i] = (nh_keyed){descends ? ~key : key, i};
        }
        nh_sort_by_keys(it->ends[end], it->spare, it->length);
    }
}

static void bound_values(nh_tile *out, const line *it)
{
    const bool descends = it->flow->step->args.descending;
    for (int place = 0; place < it->length; place++) {
        const nh_range below = range_at(it, it->ends[descends][place].position);
        const nh_range above = range_at(it, it->ends[!descends][place].position);
        const double high = end_of(&above, true);
        nh_ranges_set(out, it->first + place * it->pitch,
                      nh_range_has_numbers(&below)
                          ? (nh_range){below.low, isnan(high) ? INFINITY : high, isnan(high),
                                       .left_range = below.left_range || above.left_range}
                          : below);
    }
}

/* In a stable order, the earlier of two equal ends comes first. */
static bool precedes(const line *it, nh_keyed a, nh_keyed b)
{
    return a.key < b.key ||
           (a.key == b.key && !it->flow->step->args.has_open_ties && a.position < b.position);
}

/* An element comes after all that end before it starts, and before all that start after it ends. */
static void find_places(const line *it)
{
    for (int i = 0, before = 0; i < it->length; i++) {
        while (precedes(it, it->ends[1][before], it->ends[0][i]))
            before++;
        it->places[0][it->ends[0][i].position] = before;
    }
    for (int i = 0, started = 0; i < it->length; i++) {
        while (started < it->length && !precedes(it, it->ends[1][i], it->ends[0][started]))
            started++;
        it->places[1][it->ends[1][i].position] = started - 1;
    }
}

static int next_unset(const line *it, int place)
{
    while (it->unset[place] != place)
        place = it->unset[place] = it->unset[it->unset[place]];
    return place;
}

/* Gives each place the first element that can come there, counting up or down. */
static void bound_positions(double *out, const line *it, bool counts_down)
{
    for (int place = 0; place <= it->length; place++)
        it->unset[place] = place;
    for (int turn = 0; turn < it->length; turn++) {
        const int position = counts_down ? it->length - 1 - turn : turn;
        for (int place = next_unset(it, it->places[0][position]); place <= it->places[1][position];
             place = next_unset(it, place)) {
            out[it->first + place * it->pitch] = position;
            it->unset[place] = place + 1;
        }
    }
}

static void shuffle_ties(const line *it)
{
    nh_keyed *sorted = it->ends[0];
    nh_random random = {(uint64_t)it->flow->tie_order << 32 ^ sorted[0].key};
    for (int i = 1, first = 0; i < it->length; i++) {
        first = sorted[i].key == sorted[first].key ? first : i;
        nh_keyed *other = &sorted[first + nh_random_below(&random, i - first + 1)];
        const nh_keyed own = sorted[i];
        sorted[i] = *other;
        *other = own;
    }
}

static void bound_line(nh_tile *out, const line *it)
{
    const nh_step *step = it->flow->step;
    sort_ends(it);
    if (step->access.window.is_sorted) {
        bound_values(out, it);
    } else if (it->values->is_exact && (!step->args.has_open_ties || it->flow->tie_order) &&
               !it->flow->contract->flushes) {
        if (step->args.has_open_ties && it->flow->tie_order > 1)
            shuffle_ties(it);
        for (int place = 0, i = it->first; place < it->length; place++, i += it->pitch)
            out->low[i] = out->high[i] = (double)it->ends[0][place].position;
    } else {
        find_places(it);
        bound_positions(out->low, it, false);
        bound_positions(out->high, it, true);
    }
}

static nh_status make_room(line *it, nh_arena *arena, nh_error *err)
{
    for (int end = 0; end < 2; end++) {
        NH_TRY(NH_NEW(it->ends[end], it->length, arena, err));
        NH_TRY(NH_NEW(it->places[end], it->length, arena, err));
    }
    NH_TRY(NH_NEW(it->spare, it->length, arena, err));
    return NH_NEW(it->unset, it->length + 1, arena, err);
}

void nh_flow_sort(nh_tile *out, nh_walker *walker, const nh_node *node)
{
    const nh_step *step = node->step;
    line *it = nh_walker_state(walker, node, sizeof *it);
    if (!it)
        return;
    it->length = (int)nh_step_shape(step)->dims[step->access.window.axis];
    it->pitch = nh_walker_count(walker, node->order.axes + node->order.count - node->column_axes,
                                node->column_axes);
    it->flow = nh_flow_of(walker->domain, step);
    it->values = nh_walker_tile(walker, node->operands[0]);
    if (!it->unset)
        nh_walker_note(walker, make_room(it, &walker->arena, &walker->error));
    for (int i = 0; i < out->count / it->length && walker->status == NH_OK; i++) {
        it->first = i / it->pitch * it->pitch * it->length + i % it->pitch;
        bound_line(out, it);
    }
    nh_ranges_collapse(out);
}
