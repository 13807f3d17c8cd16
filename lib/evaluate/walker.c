#include "lib/evaluate/walker.h"

/* Of a tile, with its share of what reductions and visitors keep beside it. */
enum { BYTES_PER_ELEMENT = 48 };

struct nh_slot_of_node {
    nh_tile tile;
    uint64_t version;  /* 0 until the tile is first filled */
    nh_interval *when; /* where its axes stood then, in its order */
    void *state;
};

nh_status nh_walker_init(nh_walker *out, const nh_plan *plan, const nh_domain *domain,
                         size_t memory_cap, nh_error *err)
{
    *out = (nh_walker){
        plan, domain, .arena = {.cap = memory_cap, .has_option = domain->trace->arena->has_option}};
    int64_t elements = 0;
    for (int i = 0; i < plan->count; i++)
        elements += nh_plan_tile_size(plan, &plan->nodes[i]->order);
    nh_arena_expect(&out->arena, (size_t)elements * BYTES_PER_ELEMENT);
    NH_TRY(NH_NEW(out->slots, plan->count, &out->arena, err));
    for (int i = 0; i < plan->count; i++) {
        const nh_order *order = &plan->nodes[i]->order;
        const int64_t size = nh_plan_tile_size(plan, order);
        if (size > INT32_MAX / 2)
            return nh_fail(err, NH_TOO_LARGE, "a running total or a sort has over %d terms",
                           INT32_MAX / 2);
        NH_TRY(nh_tile_new(&out->slots[i].tile, size, &out->arena, err));
        NH_TRY(NH_NEW(out->slots[i].when, order->count, &out->arena, err));
    }
    return NH_OK;
}

int nh_walker_count(const nh_walker *walker, const uint8_t *axes, int count)
{
    int64_t elements = 1;
    for (int i = 0; i < count; i++)
        elements *= walker->at[axes[i]].count;
    return (int)elements;
}

static nh_interval tile_from(const nh_axis *axis, int64_t start)
{
    return (nh_interval){start,
                         axis->extent - start < axis->tile ? axis->extent - start : axis->tile};
}

void nh_walker_start(nh_walker *walker, const nh_order *order, int64_t turn)
{
    for (int i = order->count - 1; i >= 0; i--) {
        const nh_axis *axis = &walker->plan->axes[order->axes[i]];
        const int64_t turns = turn ? nh_axis_turns(axis) : 1;
        walker->at[order->axes[i]] = tile_from(axis, turn % turns * axis->tile);
        turn /= turns;
    }
}

bool nh_walker_advance(nh_walker *walker, const nh_order *order)
{
    for (int i = order->count - 1; i >= 0; i--) {
        const nh_axis *axis = &walker->plan->axes[order->axes[i]];
        nh_interval *at = &walker->at[order->axes[i]];
        const bool has_more = at->start + at->count < axis->extent;
        *at = tile_from(axis, has_more ? at->start + at->count : 0);
        if (has_more)
            return true;
    }
    return false;
}

nh_block nh_walker_block(const nh_walker *walker, const nh_order *order, const nh_address *address)
{
    nh_block block = nh_block_at(address->offset);
    for (int i = 0; i < order->count; i++) {
        const int axis = order->axes[i];
        block.first += walker->at[axis].start * address->strides[axis];
        nh_block_push(&block, walker->at[axis].count, address->strides[axis]);
    }
    return block;
}

static void load_from_tile(nh_tile *out, const nh_block *block, const nh_tile *from)
{
    out->is_exact = from->is_exact;
    out->has_flags = from->has_flags;
    nh_block_load(out->value, block, NH_F64, from->value);
    if (!from->is_exact)
        nh_block_load(out->error, block, NH_F64, from->error);
    if (from->has_flags)
        nh_block_load_bytes(out->flags, block, from->flags);
}

static void load(nh_tile *out, nh_walker *walker, const nh_node *node)
{
    const nh_block block = nh_walker_block(walker, &node->order, &node->address);
    out->is_exact = true;
    if (node->source.held)
        load_from_tile(out, &block, node->source.held);
    else if (!nh_block_load(out->value, &block, node->source.dtype, node->source.data) &&
             walker->domain->takes_results)
        nh_walker_note(walker, NH_UNSUPPORTED);
}

static void arrange(nh_tile *out, nh_walker *walker, const nh_node *node)
{
    const nh_order *from = &node->operands[0]->order;
    const nh_tile *tile = nh_walker_tile(walker, node->operands[0]);
    int64_t strides[NH_MOST_AXES] = {0};
    int64_t stride = 1;
    for (int i = from->count - 1; i >= 0; stride *= walker->at[from->axes[i--]].count)
        strides[from->axes[i]] = stride;
    nh_block block = nh_block_at(0);
    for (int i = 0; i < node->order.count; i++)
        nh_block_push(&block, walker->at[node->order.axes[i]].count, strides[node->order.axes[i]]);
    load_from_tile(out, &block, tile);
}

/* Notes where the node's axes stand, and returns whether its tile is still the one for that. */
static bool is_current(nh_slot_of_node *slot, const nh_walker *walker, const nh_node *node)
{
    bool is_same = slot->version > 0;
    for (int i = 0; i < node->order.count; i++) {
        nh_interval now = walker->at[node->order.axes[i]];
        now.start = node->moves_with >> node->order.axes[i] & 1 ? now.start : 0;
        is_same &= now.start == slot->when[i].start && now.count == slot->when[i].count;
        slot->when[i] = now;
    }
    return is_same;
}

const nh_tile *nh_walker_tile(nh_walker *walker, const nh_node *node)
{
    nh_slot_of_node *slot = &walker->slots[node->id];
    nh_tile *tile = &slot->tile;
    if (is_current(slot, walker, node))
        return tile;
    slot->version++;
    tile->count = nh_walker_count(walker, node->order.axes, node->order.count);
    tile->is_exact = tile->has_flags = false;
    if (node->kind == NH_LOADS)
        load(tile, walker, node);
    else if (node->kind == NH_ARRANGES)
        arrange(tile, walker, node);
    else if (node->sources)
        nh_gather_tile(tile, walker, node);
    else if (node->indexed && !node->step->access.has_segments)
        nh_index_tile(tile, walker, node);
    else
        walker->domain->evaluate(tile, walker, node);
    if (walker->status != NH_OK) {
        memset(tile->value, 0, (size_t)tile->count * sizeof *tile->value);
        tile->is_exact = true;
    }
    return tile;
}

/* A reduction leaves the nodes behind it at its last terms, so those are asked for after it. */
void nh_walker_operands(const nh_tile **out, nh_walker *walker, const nh_node *node,
                        unsigned wanted)
{
    for (int k = 0; k < NH_MOST_READ; k++)
        wanted &= node->operands[k] ? ~0U : ~(1U << k);
    for (wanted &= (1U << NH_MOST_READ) - 1; wanted;) {
        int latest = __builtin_ctz(wanted);
        for (int k = latest + 1; k < NH_MOST_READ; k++)
            latest = (wanted >> k & 1) && node->operands[k]->id > node->operands[latest]->id
                         ? k
                         : latest;
        out[latest] = nh_walker_tile(walker, node->operands[latest]);
        wanted &= ~(1U << latest);
    }
}

uint64_t nh_walker_version(const nh_walker *walker, const nh_node *node)
{
    return walker->slots[node->id].version;
}

void *nh_walker_state(nh_walker *walker, const nh_node *node, size_t size)
{
    void **state = &walker->slots[node->id].state;
    if (!*state && walker->status == NH_OK) {
        *state = nh_arena_alloc(&walker->arena, 1, size, &walker->error);
        nh_walker_note(walker, *state ? NH_OK : NH_NO_MEMORY);
    }
    return walker->status == NH_OK ? *state : NULL;
}
