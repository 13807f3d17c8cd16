#include "lib/evaluate/plan.h"

#include <inttypes.h>

#include "lib/reference/operands.h"

/* Beyond these a step is held, which bounds a thread's stack and its tiles. */
enum { DEEPEST = 48, MOST_CUTS = 16 };

/* Each step that is under way has yet to add itself, and three nodes for each operand. */
enum { MOST_NODES = NH_MOST_NODES - DEEPEST * (2 + 3 * NH_MOST_READ) };

/* An axis that a reshape merged is planned as two. This says where: at a stride among the elements
 * of the root, if `owner` is NULL, or else among the terms of `owner`. */
typedef struct {
    const nh_step *owner;
    int64_t stride;
} cut;

typedef struct {
    nh_plan *plan;
    const nh_planner *planner;
    nh_arena *arena;
    nh_error *err;
    nh_status status;
    cut origins[NH_MOST_AXES]; /* by axis: its own stride there */
    cut cuts[MOST_CUTS];
    int cut_count, most_cuts;
    bool starts_again;
    const nh_step *to_hold;
    int depth;
} planning;

/* Each function that makes a node returns NULL once planning has stopped, for any of three causes.
 */
static bool has_stopped(const planning *it)
{
    return it->status != NH_OK || it->starts_again || it->to_hold;
}

static nh_axes axes_of(const nh_order *order)
{
    nh_axes axes = 0;
    for (int i = 0; i < order->count; i++)
        axes |= 1U << order->axes[i];
    return axes;
}

static nh_axes moving_axes(const nh_address *address)
{
    nh_axes axes = 0;
    for (int axis = 0; axis < NH_MOST_AXES; axis++)
        axes |= (nh_axes)(address->strides[axis] != 0) << axis;
    return axes;
}

/* Appends those of `order` that are among `axes`, and returns how many. */
static int append_axes(nh_order *out, const nh_order *order, nh_axes axes)
{
    const int before = out->count;
    for (int i = 0; i < order->count; i++) {
        if (axes >> order->axes[i] & 1)
            out->axes[out->count++] = order->axes[i];
    }
    return out->count - before;
}

static nh_order only(const nh_order *order, nh_axes axes)
{
    nh_order kept = {0};
    append_axes(&kept, order, axes);
    return kept;
}

static bool is_same_order(const nh_order *a, const nh_order *b)
{
    return a->count == b->count && memcmp(a->axes, b->axes, (size_t)a->count) == 0;
}

static const nh_node *find(const planning *it, const nh_node *draft)
{
    for (int i = it->plan->count - 1; i >= 0; i--) {
        const nh_node *node = it->plan->nodes[i];
        const bool is_alike = node->step == draft->step && node->kind == draft->kind &&
                              node->k == draft->k && node->source.data == draft->source.data &&
                              node->source.held == draft->source.held;
        /* A step is computed in one order, and arranged for those that want another. */
        if (is_alike &&
            (node->kind == NH_COMPUTES || (node->operands[0] == draft->operands[0] &&
                                           is_same_order(&node->order, &draft->order))) &&
            memcmp(&node->address, &draft->address, sizeof node->address) == 0)
            return node;
    }
    return NULL;
}

static const nh_node *add(planning *it, const nh_node *draft)
{
    nh_plan *plan = it->plan;
    const nh_node *known = has_stopped(it) ? NULL : find(it, draft);
    if (known || has_stopped(it))
        return known;
    nh_node *node = nh_arena_reserve(it->arena, 1, sizeof *node, it->err);
    it->status = node ? NH_GROW(plan->nodes, plan->count, it->arena, it->err) : NH_NO_MEMORY;
    if (!node || it->status != NH_OK)
        return NULL;
    *node = *draft;
    node->id = plan->count;
    plan->nodes[plan->count++] = node;
    return node;
}

static const nh_node *arranged(planning *it, const nh_node *node, const nh_order *order)
{
    if (!node || is_same_order(&node->order, order))
        return node;
    return add(it, &(nh_node){NH_ARRANGES, .step = node->step, .order = *order,
                              .moves_with = node->moves_with, .operands = {node}});
}

/* An axis of the loops around is taken again where the extent fits and `free` allows. The terms of
 * a softmax's sum are then the very nodes that it goes on to divide. */
static int take_axis(planning *it, nh_axes free, int64_t extent, cut origin)
{
    nh_plan *plan = it->plan;
    for (int axis = plan->axis_count - 1; axis >= 0; axis--) {
        if ((free >> axis & 1) && plan->axes[axis].extent == extent) {
            plan->axes[axis].is_shared = true;
            return axis;
        }
    }
    if (plan->axis_count == NH_MOST_AXES)
        return -1;
    it->origins[plan->axis_count] = origin;
    plan->axes[plan->axis_count] = (nh_axis){.extent = extent};
    return plan->axis_count++;
}

/* Appends the axes of one dimension, which is more than one if it has been cut. */
static bool add_axes(planning *it, nh_order *order, int64_t *strides, nh_axes free, int64_t extent,
                     cut origin)
{
    for (const cut *at = it->cuts; at < it->cuts + it->cut_count; at++) {
        const int64_t inner = origin.stride ? at->stride / origin.stride : 0;
        if (at->owner == origin.owner && inner != 0 && at->stride % origin.stride == 0 &&
            inner > 1 && inner < extent && extent % inner == 0)
            return add_axes(it, order, strides, free, extent / inner, *at) &&
                   add_axes(it, order, strides, free, inner, origin);
    }
    const int axis = take_axis(it, free & ~axes_of(order), extent, origin);
    if (axis < 0)
        return false;
    order->axes[order->count++] = (uint8_t)axis;
    strides[axis] = origin.stride;
    return true;
}

/* The axis runs past the end of a dimension that has room for `inner` of its steps. */
static void cut_axis(planning *it, int axis, int64_t inner)
{
    const int64_t extent = it->plan->axes[axis].extent;
    if (inner < 2 || inner >= extent || extent % inner != 0 || it->cut_count == it->most_cuts)
        return;
    it->cuts[it->cut_count++] = (cut){it->origins[axis].owner, it->origins[axis].stride * inner};
    it->starts_again = true;
}

/* `turn` addresses the turns of `loop`. Adds where those are in operand k, which is a function of
 * the axes only if each stays within one dimension of the loop. */
static bool follow(planning *it, nh_address *out, const nh_address *turn, const nh_loop *loop,
                   int k)
{
    int64_t unit = 1;
    for (int dim = loop->rank - 1; dim >= 0; unit *= loop->dims[dim--]) {
        const int64_t size = loop->dims[dim];
        int64_t ends[2] = {turn->offset / unit % size, turn->offset / unit % size};
        out->offset += ends[0] * loop->strides[k][dim];
        for (int axis = 0; axis < it->plan->axis_count; axis++) {
            const int64_t stride = turn->strides[axis];
            if (imaxabs(stride) < unit || imaxabs(stride) >= unit * size)
                continue;
            const int64_t reach = stride / unit * (it->plan->axes[axis].extent - 1);
            if (imaxabs(reach) >= size && stride > 0 && unit * size % stride == 0)
                cut_axis(it, axis, unit * size / stride);
            if (stride % unit != 0)
                return false;
            ends[stride > 0] += reach;
            out->strides[axis] += stride / unit * loop->strides[k][dim];
        }
        if (ends[0] < 0 || ends[1] >= size)
            return false;
    }
    return true;
}

static const nh_node *node_of(planning *it, const nh_step *step, const nh_address *address,
                              const nh_order *order, nh_axes around);

/* Where a step's operands are. */
typedef struct {
    nh_source sources[NH_MOST_READ];
    bool is_at_hand[NH_MOST_READ];
    nh_address addresses[NH_MOST_READ];
    nh_walk walk;
} operand_places;

static bool sorts_lines(const planning *it, const nh_step *step)
{
    return nh_step_op(step)->form == NH_ORDER ||
           (step->access.window.is_sorted && it->planner->takes_whole(it->planner->context, step));
}

/* The terms of a running total or of a sort lie where its elements do. */
static void walk_operands(operand_places *out, const planning *it, const nh_step *step)
{
    nh_layout layouts[NH_MOST_READ];
    for (int k = 0; k < step->operand_count; k++) {
        layouts[k] = step->operands[k]->layout;
        out->is_at_hand[k] =
            it->planner->finds(&out->sources[k], &layouts[k], it->planner->context, step, k);
        out->addresses[k] = (nh_address){.offset = layouts[k].offset};
    }
    if (!step->body && !step->access.running_stride && !sorts_lines(it, step)) {
        nh_step_walk(&out->walk, step, layouts);
        return;
    }
    nh_step map = *step;
    map.access = (nh_access){.follows = {{0, 1, 2, 3, 4, 5, 6, 7}}};
    nh_step_walk(&out->walk, &map, layouts);
}

/* A conversion comes before any stretching, so that a number is converted once. */
static const nh_node *operand_node(planning *it, const nh_step *step, int k,
                                   const operand_places *places, const nh_order *wanted,
                                   nh_axes around)
{
    const nh_address *address = &places->addresses[k];
    const nh_axes moves_with = moving_axes(address);
    const bool converts = it->planner->converts(it->planner->context, step, k);
    const nh_order order = converts ? only(wanted, moves_with) : *wanted;
    const nh_node *node =
        places->is_at_hand[k]
            ? add(it, &(nh_node){NH_LOADS, .source = places->sources[k], .address = *address,
                                 .order = order, .moves_with = moves_with})
            : node_of(it, step->operands[k]->storage, address, &order, around);
    if (node && converts)
        node = add(it, &(nh_node){NH_CONVERTS, .step = step, .k = k, .order = order,
                                  .moves_with = moves_with, .operands = {node}});
    return arranged(it, node, wanted);
}

static bool add_term_axes(planning *it, nh_node *node, operand_places *places, nh_axes around)
{
    const nh_loop *terms = &places->walk.terms;
    const nh_axes free = nh_step_multiplies_matrices(node->step) ? 0 : around & ~node->moves_with;
    nh_address turn = {0};
    int64_t unit = terms->count;
    for (int dim = 0; dim < terms->rank; dim++) {
        unit /= terms->dims[dim];
        if (!add_axes(it, &node->terms, turn.strides, free & ~axes_of(&node->terms),
                      terms->dims[dim], (cut){node->step, unit}))
            return false;
    }
    memcpy(node->term_strides, turn.strides, sizeof turn.strides);
    for (int k = 0; k < node->step->operand_count; k++) {
        if ((node->per_term >> k & 1) && !follow(it, &places->addresses[k], &turn, terms, k))
            return false;
    }
    return true;
}

/* Its line must be one axis, and all of it. */
static bool find_line(planning *it, nh_node *node, int64_t stride, int64_t length)
{
    node->batch_axes = node->order.count;
    for (int i = 0; i < node->order.count && length > 1; i++) {
        const int axis = node->order.axes[i];
        if (node->address.strides[axis] != stride || it->plan->axes[axis].extent != length ||
            node->address.offset / stride % length != 0)
            continue;
        it->plan->axes[axis].is_running = true;
        node->terms = (nh_order){1, {(uint8_t)axis}};
        node->term_strides[axis] = 1;
        node->batch_axes = i;
        node->column_axes = node->order.count - i - 1;
    }
    return length == 1 || node->terms.count == 1;
}

/* The orders of the left factor and of the right. */
static void order_product(nh_order *orders, nh_node *node, const operand_places *places)
{
    const nh_axes left = moving_axes(&places->addresses[0]);
    const nh_axes right = moving_axes(&places->addresses[1]);
    const nh_order asked = node->order;
    node->order = (nh_order){0};
    node->batch_axes = append_axes(&node->order, &asked, ~(left ^ right));
    orders[1] = node->order;
    node->row_axes = append_axes(&node->order, &asked, left & ~right);
    orders[0] = node->order;
    node->column_axes = append_axes(&node->order, &asked, right & ~left);
    append_axes(&orders[0], &node->terms, ~0U);
    append_axes(&orders[1], &node->terms, ~0U);
    append_axes(&orders[1], &asked, right & ~left);
}

/* The terms go outside the last axes along which the operand's elements lie closer than along
 * them, so that it is read in its own order. Those of a small window go outside all, since
 * they would not fill a vector. */
static nh_order order_terms(const nh_plan *plan, nh_node *node, const nh_address *operand)
{
    const nh_order *own = &node->order;
    enum { SHORTEST_LINE = 8, LARGEST_WINDOW = 64 };
    const int inner = node->terms.count ? node->terms.axes[node->terms.count - 1] : -1;
    const bool is_window =
        inner < 0 || (plan->axes[inner].extent < SHORTEST_LINE &&
                      nh_shape_count(&node->step->access.terms) <= LARGEST_WINDOW);
    const int64_t spacing = is_window ? INT64_MAX : imaxabs(operand->strides[inner]);
    node->batch_axes = own->count;
    while (node->batch_axes > 0 &&
           imaxabs(operand->strides[own->axes[node->batch_axes - 1]]) < spacing)
        node->batch_axes--;
    node->column_axes = own->count - node->batch_axes;
    nh_order order = *own;
    order.count = node->batch_axes;
    const nh_axes batch = axes_of(&order);
    append_axes(&order, &node->terms, ~0U);
    append_axes(&order, own, ~batch);
    return order;
}

static bool add_operands(planning *it, nh_node *node, nh_axes around)
{
    const nh_step *step = node->step;
    const bool has_terms = nh_shape_count(&step->access.terms) > 0;
    operand_places places;
    walk_operands(&places, it, step);
    node->per_term = nh_step_op(step)->form == NH_MAP || step->body ? 0 : nh_term_operands(step);
    const int count = sorts_lines(it, step) ? 1 : step->operand_count;
    for (int k = 0; k < count; k++) {
        if (!follow(it, &places.addresses[k], &node->address, &places.walk.elements, k))
            return false;
    }
    nh_order orders[2] = {node->order, node->order};
    if (sorts_lines(it, step)) {
        const int axis = step->access.window.axis;
        if (!find_line(it, node, step->layout.strides[axis], nh_step_shape(step)->dims[axis]))
            return false;
    } else if (step->access.running_stride) {
        if (!find_line(it, node, step->access.running_stride, nh_shape_count(&step->access.terms)))
            return false;
    } else if (node->per_term) {
        if (has_terms && !add_term_axes(it, node, &places, around))
            return false;
        if (nh_step_multiplies_matrices(step))
            order_product(orders, node, &places);
        else
            orders[0] = orders[1] =
                order_terms(it->plan, node, &places.addresses[__builtin_ctz(node->per_term)]);
    }
    for (int k = 0; k < count; k++) {
        if (!(node->per_term >> k & 1))
            node->operands[k] = operand_node(it, step, k, &places, &node->order, around);
        else if (has_terms)
            node->operands[k] =
                operand_node(it, step, k, &places, &orders[k], around | axes_of(&node->terms));
    }
    return true;
}

/* Finds operand k whole, also behind casts that change nothing, or has it held. */
static void require_whole(planning *it, nh_source *source, nh_layout *layout, const nh_step *step,
                          int k)
{
    const nh_planner *planner = it->planner;
    const nh_step *storage = step->operands[k]->storage;
    *layout = step->operands[k]->layout;
    if (nh_shape_count(&layout->shape) == 0 ||
        planner->finds(source, layout, planner->context, step, k))
        return;
    for (const nh_step *cast = storage;
         nh_step_has(cast, NH_CASTS) && planner->passes_on(planner->context, cast) &&
         !planner->converts(planner->context, cast, 0);
         cast = cast->operands[0]->storage) {
        nh_layout behind = cast->operands[0]->layout;
        const bool is_found = planner->finds(source, &behind, planner->context, cast, 0);
        if (!nh_layout_is_dense(&behind))
            break;
        layout->offset += behind.offset;
        if (is_found)
            return;
    }
    it->to_hold = storage;
}

/* A window is copied a run at a time, so it is held where it is read with gaps, or many times over.
 */
static bool is_read_by_runs(const planning *it, const nh_node *node)
{
    double elements = 1;
    bool has_runs = node->order.count == 0;
    for (int i = 0; i < node->order.count; i++) {
        elements *= (double)it->plan->axes[node->order.axes[i]].extent;
        for (int axis = 0; axis < nh_step_shape(node->step)->rank; axis++)
            has_runs |=
                node->address.strides[node->order.axes[i]] == node->step->layout.strides[axis];
    }
    return it->depth == 1 || (has_runs && elements <= (double)nh_step_element_count(node->step));
}

static bool add_sources(planning *it, nh_node *node, nh_axes around)
{
    const nh_step *step = node->step;
    const int count = step->access.window.sources;
    nh_gathered *sources = NULL;
    if (!is_read_by_runs(it, node))
        return false;
    it->status = NH_NEW(sources, count, it->arena, it->err);
    node->sources = sources;
    for (int k = 0; k < count && !has_stopped(it); k++)
        require_whole(it, &sources[k].source, &sources[k].layout, step, k);
    if (count == step->operand_count || has_stopped(it))
        return true;
    operand_places places;
    walk_operands(&places, it, step);
    if (!follow(it, &places.addresses[count], &node->address, &places.walk.elements, count))
        return false;
    node->operands[count] = operand_node(it, step, count, &places, &node->order, around);
    return true;
}

static bool add_indexed(planning *it, nh_node *node, nh_axes around)
{
    const nh_step *step = node->step;
    const int axis =
        step->access.has_segments ? (int)step->args.shape.dims[0] : step->access.window.axis;
    nh_indexed *first = NULL;
    nh_layout layout;
    operand_places places;
    it->status = NH_NEW(first, 1, it->arena, it->err);
    if (first)
        require_whole(it, &first->source, &layout, step, 0);
    if (!first || has_stopped(it))
        return true;
    walk_operands(&places, it, step);
    places.addresses[0].offset = layout.offset;
    for (int k = 0; k < step->operand_count; k++) {
        if (!follow(it, &places.addresses[k], &node->address, &places.walk.elements, k))
            return false;
    }
    *first = (nh_indexed){first->source, places.addresses[0], layout.strides[axis],
                          layout.shape.dims[axis]};
    node->indexed = first;
    for (int k = 1; k < step->operand_count; k++)
        node->operands[k] = operand_node(it, step, k, &places, &node->order, around);
    return true;
}

static bool add_reads(planning *it, nh_node *node, nh_axes around)
{
    const nh_access *access = &node->step->access;
    if (sorts_lines(it, node->step))
        return add_operands(it, node, around);
    if (access->has_segments || access->window.has_indices)
        return add_indexed(it, node, around);
    return (access->window.sources ? add_sources : add_operands)(it, node, around);
}

/* `around` has the axes of the loops that it is asked for in. */
static const nh_node *node_of(planning *it, const nh_step *step, const nh_address *address,
                              const nh_order *order, nh_axes around)
{
    const nh_axes moves_with = moving_axes(address);
    nh_node draft = {NH_COMPUTES, .step = step, .address = *address,
                     .order = only(order, moves_with), .moves_with = moves_with};
    nh_source source;
    if (has_stopped(it))
        return NULL;
    if (it->planner->has(&source, it->planner->context, step))
        return add(it, &(nh_node){NH_LOADS, .source = source, .address = *address, .order = *order,
                                  .moves_with = moves_with});
    const nh_node *known = find(it, &draft);
    if (known)
        return arranged(it, known, order);
    bool is_followed = it->depth < DEEPEST && it->plan->count < MOST_NODES;
    it->depth++;
    if (is_followed && step->body && !it->planner->takes_whole(it->planner->context, step))
        draft.operands[0] = node_of(it, step->body, address, &draft.order, around);
    else if (is_followed)
        is_followed = add_reads(it, &draft, around);
    it->depth--;
    if (!is_followed && !has_stopped(it))
        it->to_hold = step;
    if (!has_stopped(it) && it->planner->passes_on(it->planner->context, step))
        return arranged(it, draft.operands[0], order);
    return arranged(it, add(it, &draft), order);
}

nh_status nh_plan_make(nh_plan *out, const nh_step **to_hold, const nh_step *step,
                       const nh_layout *box, const nh_planner *planner, nh_arena *arena,
                       nh_error *err)
{
    planning it = {out, planner, arena, err, .most_cuts = MOST_CUTS, .starts_again = true};
    while (it.starts_again) {
        nh_order order = {0};
        it.starts_again = false;
        *out = (nh_plan){.address.offset = box->offset};
        for (int dim = 0; dim < box->shape.rank; dim++) {
            if (box->shape.dims[dim] > 1)
                add_axes(&it, &order, out->address.strides, 0, box->shape.dims[dim],
                         (cut){NULL, box->strides[dim]});
        }
        out->root = node_of(&it, step, &out->address, &order, axes_of(&order));
        /* A running total cannot go along a cut axis, so what wanted the cut is held. */
        if (it.to_hold == step && it.cut_count > 0)
            it =
                (planning){out, planner, arena, err, it.status, .starts_again = it.status == NH_OK};
    }
    *to_hold = has_stopped(&it) ? it.to_hold : nh_plan_tile(out, planner);
    return it.status;
}
