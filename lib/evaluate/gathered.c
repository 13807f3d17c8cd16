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

/* Some elements of the tile, `spacing` apart, that follow one another along `axis` of the step. */
typedef struct {
    int first, spacing, count;
    int axis;
} tile_line;

/* Copies the first of them and as many more as lie in one operand, and returns how many. */
static int copy_run(const gathering *it, nh_tile to, const nh_block *block, tile_line line)
{
    const nh_step *step = it->node->step;
    const nh_window *window = &step->access.window;
    const nh_shape at =
        nh_shape_coordinates(nh_step_shape(step), nh_block_place(block, line.first));
    const nh_origin origin = nh_gather_origin(step, &at, line.axis);
    to.count = origin.run < line.count ? (int)origin.run : line.count;
    assert(it->last || origin.operand < window->sources);
    if (origin.operand == window->sources) {
        copy(it, to, &(nh_source){.held = it->last},
             &(nh_block){1, line.first, {to.count}, {line.spacing}});
        return to.count;
    }
    const nh_gathered *from = &it->node->sources[origin.operand];
    const int64_t stride = line.axis < 0 ? 0 : from->layout.strides[line.axis];
    copy(it, to, &from->source,
         &(nh_block){1, place_of(&from->layout, &origin.at), {to.count}, {stride}});
    return to.count;
}

/* The same, where the tile has other elements between them. */
static int copy_spaced_run(const gathering *it, const nh_block *block, tile_line line)
{
    double values[NH_LONGEST_RUN];
    double errors[NH_LONGEST_RUN];
    uint8_t flags[NH_LONGEST_RUN] = {0};
    const nh_tile to = nh_tile_part(*it->out, line.first, line.count);
    nh_tile room = to;
    room.value = values;
    room.error = errors;
    room.flags = flags;
    const int count = copy_run(it, room, block, line);
    for (ptrdiff_t i = 0; i < count; i++)
        to.value[i * line.spacing] = values[i];
    for (ptrdiff_t i = 0; !to.is_exact && i < count; i++)
        to.error[i * line.spacing] = errors[i];
    for (ptrdiff_t i = 0; to.has_flags && i < count; i++)
        to.flags[i * line.spacing] = flags[i];
    return count;
}

/* The axis of the step along which elements are `stride` apart, or -1. */
static int axis_of(const nh_layout *layout, int64_t stride)
{
    int axis = layout->shape.rank - 1;
    while (axis >= 0 && (layout->shape.dims[axis] == 1 || layout->strides[axis] != stride))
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

static void copy_by_rows(const gathering *it, const nh_block *block)
{
    const int axis = axis_of(&it->node->step->layout, block->strides[block->rank - 1]);
    const int length = (int)block->counts[block->rank - 1];
    for (int i = 0; i < it->out->count && it->walker->status == NH_OK;) {
        const tile_line line = {i, 1, nh_run_length(i % length, length), axis};
        i += copy_run(it, nh_tile_part(*it->out, i, line.count), block, line);
    }
}

/* The step's own rows may be too short to be worth a run, as the parts of a complex number are.
 * Returns false unless they are, and the tile has many of them. */
static bool copy_by_columns(const gathering *it, const nh_block *block)
{
    enum { SHORT = 4 };
    const nh_layout *layout = &it->node->step->layout;
    const int width = layout->shape.rank > 1 ? (int)layout->shape.dims[layout->shape.rank - 1] : 0;
    const int length = (int)block->counts[block->rank - 1];
    if (width < 2 || width > SHORT || block->strides[block->rank - 1] != 1 || length % width != 0 ||
        length < 4 * SHORT * width)
        return false;
    const int axis = axis_of(layout, width);
    for (int start = 0; start < it->out->count; start += length) {
        for (int column = 0; column < width; column++) {
            for (int row = 0; row < length / width && it->walker->status == NH_OK;)
                row += copy_spaced_run(it, block,
                                       (tile_line){start + row * width + column, width,
                                                   nh_run_length(row, length / width), axis});
        }
    }
    return true;
}

void nh_gather_tile(nh_tile *out, nh_walker *walker, const nh_node *node)
{
    const int sources = node->step->access.window.sources;
    const nh_node *last = node->step->operand_count > sources ? node->operands[sources] : NULL;
    const gathering it = {out, walker, node, last ? nh_walker_tile(walker, last) : NULL};
    const nh_block block = nh_walker_block(walker, &node->order, &node->address);
    start(&it);
    if (!copy_by_columns(&it, &block))
        copy_by_rows(&it, &block);
    out->has_flags = nh_tile_all_flags(out) != 0;
}
