/* The size of a plan's tiles, and what its loops then cost. Neither depends on the machine, since
 * the order of a sum follows from them. */
#include <inttypes.h>
#include <math.h>

#include "lib/evaluate/plan.h"

enum {
    ELEMENTS = 2048,   /* of a tile, so that those of a dozen nodes stay in the second cache */
    SHORTEST_RUN = 16, /* along which elements are next to each other */
    LONGEST_WHOLE = 8192,
    /* A matrix product reads each factor once for each tile of its result. */
    PRODUCT_ROWS = 384,
    PRODUCT_COLUMNS = 256,
    PRODUCT_TERMS = 256,
    /* Where its rows are whole, as attention's scores are, it has fewer. */
    LONGEST_WHOLE_IN_PRODUCT = 32768,
    ELEMENTS_IN_WHOLE_ROWS = 24576,
    FEWEST_ROWS = 24,
};

int64_t nh_plan_tile_size(const nh_plan *plan, const nh_order *order)
{
    int64_t size = 1;
    for (int i = 0; i < order->count; i++)
        size *= plan->axes[order->axes[i]].tile;
    return size;
}

/* Makes a tile of these axes at least `wanted` elements, from the innermost outward. */
static void want(nh_plan *plan, const uint8_t *axes, int count, int64_t wanted)
{
    for (int i = count - 1; i >= 0 && wanted > 1; i--) {
        nh_axis *axis = &plan->axes[axes[i]];
        if (axis->tile < wanted)
            axis->tile = wanted < axis->extent ? wanted : axis->extent;
        wanted /= axis->tile;
    }
}

static int64_t longest_whole(const nh_plan *plan)
{
    for (int i = 0; i < plan->count; i++) {
        if (nh_node_multiplies_matrices(plan->nodes[i]))
            return LONGEST_WHOLE_IN_PRODUCT;
    }
    return LONGEST_WHOLE;
}

/* Whole columns would be read a few bytes to a line of the cache. Two passes by rows cost less. */
static bool is_summed_across(const nh_plan *plan, int axis)
{
    for (int i = 0; i < plan->count; i++) {
        const nh_node *node = plan->nodes[i];
        if (node->column_axes > 0 && !nh_node_multiplies_matrices(node) &&
            plan->axes[node->order.axes[node->order.count - 1]].extent > 4 * SHORTEST_RUN &&
            memchr(node->terms.axes, axis, (size_t)node->terms.count))
            return plan->axes[axis].extent > 4 * SHORTEST_RUN;
    }
    return false;
}

/* Returns the elements of the longest such row. */
static int64_t keep_rows_whole(nh_plan *plan)
{
    const int64_t limit = longest_whole(plan);
    int64_t elements = 1;
    for (nh_axis *axis = plan->axes + plan->axis_count - 1; axis >= plan->axes; axis--) {
        const bool is_whole =
            axis->is_running || (axis->is_shared && axis->extent <= limit / elements &&
                                 !is_summed_across(plan, (int)(axis - plan->axes)));
        axis->tile = is_whole ? axis->extent : 1;
        elements *= axis->tile;
    }
    return elements;
}

static void want_for_product(nh_plan *plan, const nh_node *node, int64_t whole_row)
{
    const uint8_t *rows = node->order.axes + node->batch_axes;
    const int64_t beside_whole = ELEMENTS_IN_WHOLE_ROWS / whole_row / FEWEST_ROWS * FEWEST_ROWS;
    want(plan, node->terms.axes, node->terms.count, PRODUCT_TERMS);
    want(plan, rows + node->row_axes, node->column_axes, PRODUCT_COLUMNS);
    want(plan, rows, node->row_axes,
         beside_whole > PRODUCT_ROWS  ? PRODUCT_ROWS
         : beside_whole < FEWEST_ROWS ? FEWEST_ROWS
                                      : beside_whole);
}

static void want_runs(nh_plan *plan, const nh_node *node)
{
    for (int i = 0; i < node->order.count; i++) {
        const int axis = node->order.axes[i];
        if (node->kind == NH_LOADS && imaxabs(node->address.strides[axis]) == 1)
            want(plan, &node->order.axes[i], 1, SHORTEST_RUN);
    }
    want(plan, node->order.axes, node->order.count, SHORTEST_RUN);
}

/* As far as every node that has the axis stays within ELEMENTS. */
static void grow(nh_plan *plan, uint8_t number)
{
    nh_axis *axis = &plan->axes[number];
    int64_t largest = 1;
    for (int i = 0; i < plan->count && axis->tile < axis->extent; i++) {
        const nh_order *order = &plan->nodes[i]->order;
        const int64_t size = nh_plan_tile_size(plan, order);
        if (size > largest && memchr(order->axes, number, (size_t)order->count))
            largest = size;
    }
    want(plan, &number, 1, ELEMENTS / largest * axis->tile);
}

static void choose_tiles(nh_plan *plan)
{
    const int64_t whole_row = keep_rows_whole(plan);
    for (int i = 0; i < plan->count; i++) {
        if (nh_node_multiplies_matrices(plan->nodes[i]))
            want_for_product(plan, plan->nodes[i], whole_row);
        want_runs(plan, plan->nodes[i]);
    }
    for (int i = 0; i < plan->count; i++) {
        const nh_order *order = &plan->nodes[i]->order;
        for (int place = order->count - 1; place >= 0; place--)
            grow(plan, order->axes[place]);
    }
}

/* The loops of more than one turn that a node is asked for in, outermost first. */
typedef struct {
    int count;
    uint8_t axes[2 * NH_MOST_AXES];
    const nh_node *owners[2 * NH_MOST_AXES]; /* the reduction that has each; NULL for the root's */
} nest;

typedef struct {
    const nh_plan *plan;
    double of_term; /* of a matrix product */
    const nh_node
        *owners[NH_MOST_NODES]; /* by node: of its innermost loop, when it was last counted */
    bool is_counted[NH_MOST_NODES];
    double costs[NH_MOST_NODES]; /* by node: in all, with all that it reads */
    double turns[NH_MOST_NODES]; /* by node: how many times over its elements are computed */
} costing;

static double weight_of(const costing *it, const nh_node *node)
{
    if (node->kind != NH_COMPUTES)
        return 1;
    if (nh_node_multiplies_matrices(node))
        return 1 + it->of_term * (double)nh_shape_count(&node->step->access.terms);
    return nh_step_op(node->step)->error_class == NH_LIBRARY ? 4 : 1;
}

static void enter(nest *loops, const nh_plan *plan, const nh_order *order, const nh_node *owner)
{
    for (int i = 0; i < order->count && loops->count < NH_COUNT(loops->axes); i++) {
        if (nh_axis_turns(&plan->axes[order->axes[i]]) == 1)
            continue;
        loops->axes[loops->count] = order->axes[i];
        loops->owners[loops->count++] = owner;
    }
}

/* A node outlasts the loops inside the last one that moves it. Any other loop that does not move it
 * has it computed again. */
static double count_cost(costing *it, const nh_node *node, nest loops)
{
    while (loops.count > 0 && !(node->moves_with >> loops.axes[loops.count - 1] & 1))
        loops.count--;
    const nh_node *owner = loops.count ? loops.owners[loops.count - 1] : NULL;
    if (it->is_counted[node->id] && it->owners[node->id] == owner)
        return 0;
    it->is_counted[node->id] = true;
    it->owners[node->id] = owner;
    double turns = 1;
    nh_axes moved = 0;
    for (int i = loops.count - 1; i >= 0; moved |= 1U << loops.axes[i--])
        turns *= (node->moves_with & ~moved) >> loops.axes[i] & 1
                     ? 1
                     : (double)nh_axis_turns(&it->plan->axes[loops.axes[i]]);
    double cost = turns * weight_of(it, node);
    for (int i = 0; i < node->order.count; i++) {
        const nh_axis *axis = &it->plan->axes[node->order.axes[i]];
        cost *= (double)(node->moves_with >> node->order.axes[i] & 1 ? axis->extent : axis->tile);
    }
    nest inner = loops;
    enter(&inner, it->plan, &node->terms, node);
    for (int k = 0; k < NH_MOST_READ; k++)
        cost += node->operands[k]
                    ? count_cost(it, node->operands[k], node->per_term >> k & 1 ? inner : loops)
                    : 0;
    it->turns[node->id] += turns;
    it->costs[node->id] += cost;
    return cost;
}

/* Holding an element costs about as much as this many passes over it. */
enum { COST_OF_HOLDING = 24 };

/* The exact code takes about this many times as long as loops. */
enum { SLOWNESS = 200 };

const nh_step *nh_plan_tile(nh_plan *plan, const nh_planner *planner)
{
    choose_tiles(plan);
    costing it;
    nest loops = {0};
    it.plan = plan;
    it.of_term = planner->follows_terms ? 2 : 0.1;
    memset(it.is_counted, 0, (size_t)plan->count * sizeof *it.is_counted);
    memset(it.costs, 0, (size_t)plan->count * sizeof *it.costs);
    memset(it.turns, 0, (size_t)plan->count * sizeof *it.turns);
    enter(&loops, plan, &plan->root->order, NULL);
    const double scale = planner->is_slow ? SLOWNESS : 1;
    plan->cost = scale * count_cost(&it, plan->root, loops);
    const nh_step *best = NULL;
    double most_saved = plan->cost / 4;
    for (int i = 0; i < plan->count; i++) {
        const nh_node *node = plan->nodes[i];
        if (node->kind != NH_COMPUTES || it.turns[i] <= 1)
            continue;
        double share = 1 / (double)nh_step_element_count(node->step);
        for (int place = 0; place < node->order.count; place++)
            share *= (double)plan->axes[node->order.axes[place]].extent;
        const double saved = scale * it.costs[i] * (1 - 1 / it.turns[i] / share) -
                             COST_OF_HOLDING * (double)nh_step_element_count(node->step);
        best = saved > most_saved ? node->step : best;
        most_saved = fmax(saved, most_saved);
    }
    return best;
}
