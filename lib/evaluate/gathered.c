/* The tile of a gather by a window. Copying is the same in every domain. */
#include <assert.h>
#include <string.h>

#include "lib/evaluate/walker.h"
#include "lib/program/gather.h"
#include "lib/reference/loops/floats.h"

typedef struct {
    nh_tile *out;
    nh_walker *walker;
    const nh_node *node;
    const nh_tile *last; /* the operand after the sources, or NULL */
} gathering;

/* The second doubles of exact elements, in a tile that has others. */
static void spread(const gathering *it, const nh_tile *part)
{
    if (it->walker->domain->is_of_ranges)
        memcpy(part->high, part->low, (size_t)part->count * sizeof *part->low);
    else
        memset(part->error, 0, (size_t)part->count * sizeof *part->error);
}

static void copy(const gathering *it, nh_tile part, const nh_source *from, const nh_block *block)
{
    const nh_tile *held = from->held;
    if (!nh_block_load(part.value, block, held ? NH_F64 : from->dtype,
                       held ? held->value : from->data) &&
        it->walker->domain->takes_results)
        nh_walker_note(it->walker, NH_UNSUPPORTED);
    if (held && !held->is_exact)
        nh_block_load(part.error, block, NH_F64, held->error);
    else if (!part.is_exact)
        spread(it, &part);
    if (part.has_flags && held && held->has_flags)
        nh_block_load_bytes(part.flags, block, held->flags);
}

static int64_t place_of(const nh_layout *layout, const nh_shape *at)
{
    int64_t place = layout->offset;
    for (int axis = 0; axis < at->rank; axis++)
        place += at->dims[axis] * layout->strides[axis];
    return place;
}

/* Copies at most `most` elements that follow one another along `axis`, and returns how many. */
static int copy_run(const gathering *it, int first, int64_t element, int axis, int most)
{
    const nh_step *step = it->node->step;
    const nh_window *window = &step->access.window;
    const nh_shape at = nh_shape_coordinates(nh_step_shape(step), element);
    const nh_origin origin = nh_gather_origin(step, &at, axis);
    const int count = origin.run < most ? (int)origin.run : most;
    const nh_tile part = nh_tile_part(*it->out, first, count);
    assert(it->last || origin.operand < window->sources);
    if (origin.operand == window->sources) {
        copy(it, part, &(nh_source){.held = it->last}, &(nh_block){1, first, {count}, {1}});
        return count;
    }
    const nh_gathered *from = &it->node->sources[origin.operand];
    const int64_t stride = axis < 0 ? 0 : from->layout.strides[axis];
    copy(it, part, &from->source,
         &(nh_block){1, place_of(&from->layout, &origin.at), {count}, {stride}});
    return count;
}

/* The axis of the step along which a block's innermost elements follow one another, or -1. */
static int axis_of(const nh_layout *layout, const nh_block *block)
{
    int axis = layout->shape.rank - 1;
    while (axis >= 0 && (layout->shape.dims[axis] == 1 ||
                         layout->strides[axis] != block->strides[block->rank - 1]))
        axis--;
    return axis;
}

/* The reference's flags tell how an element was made, so only a range's go with its copy. */
static void start(const gathering *it)
{
    nh_tile *out = it->out;
    out->is_exact = !it->last || it->last->is_exact;
    for (int k = 0; k < it->node->step->access.window.sources; k++) {
        const nh_tile *held = it->node->sources[k].source.held;
        out->is_exact &= !held || held->is_exact;
    }
    if (it->walker->domain->is_of_ranges)
        nh_tile_flags(out);
}

void nh_gather_tile(nh_tile *out, nh_walker *walker, const nh_node *node)
{
    const int sources = node->step->access.window.sources;
    const nh_node *last = node->step->operand_count > sources ? node->operands[sources] : NULL;
    const gathering it = {out, walker, node, last ? nh_walker_tile(walker, last) : NULL};
    const nh_block block = nh_walker_block(walker, &node->order, &node->address);
    const int axis = axis_of(&node->step->layout, &block);
    const int line = (int)block.counts[block.rank - 1];
    start(&it);
    for (int i = 0; i < out->count && walker->status == NH_OK;)
        i += copy_run(&it, i, nh_block_place(&block, i), axis, nh_run_length(i % line, line));
    out->has_flags = nh_tile_all_flags(out) != 0;
}
