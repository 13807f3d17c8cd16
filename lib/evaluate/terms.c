#include "lib/evaluate/terms.h"
#include <assert.h>

/* Of each factor, so many terms are collected on one way through the chunks, or else one line's. */
enum { MOST_COLLECTED = 1 << 20 };

static int column_count(const nh_walker *walker, const nh_node *node)
{
    return nh_walker_count(walker, node->order.axes + node->order.count - node->column_axes,
                           node->column_axes);
}

bool nh_chunk_next(nh_chunk *chunk, nh_walker *walker, const nh_node *node)
{
    const nh_order *terms = &node->terms;
    const int last = 31 - __builtin_clz(node->per_term);
    if (chunk->number++ == 0) {
        for (int i = 0; i < terms->count; i++)
            chunk->before[i] = walker->at[terms->axes[i]];
        nh_walker_start(walker, terms, 0);
    }
    if (!node->operands[last] || (chunk->number > 1 && !nh_walker_advance(walker, terms)) ||
        !nh_walker_note(walker, nh_trace_poll(walker->domain->trace, &walker->error))) {
        for (int i = 0; i < terms->count; i++)
            walker->at[terms->axes[i]] = chunk->before[i];
        return false;
    }
    const nh_tile *tiles[NH_MOST_READ] = {0};
    nh_walker_operands(tiles, walker, node, node->per_term);
    chunk->left = nh_node_multiplies_matrices(node) ? tiles[0] : NULL;
    chunk->right = tiles[last];
    chunk->size.batch = nh_walker_count(walker, node->order.axes, node->batch_axes);
    chunk->size.rows = nh_walker_count(walker, node->order.axes + node->batch_axes, node->row_axes);
    chunk->size.columns = column_count(walker, node);
    chunk->size.terms = nh_walker_count(walker, terms->axes, terms->count);
    return true;
}

int64_t nh_chunk_term(const nh_walker *walker, const nh_node *node, int term)
{
    int64_t number = 0;
    for (int i = node->terms.count - 1; i >= 0; i--) {
        const nh_interval at = walker->at[node->terms.axes[i]];
        number +=
            (at.start + (i ? term % at.count : term)) * node->term_strides[node->terms.axes[i]];
        term = i ? (int)(term / at.count) : 0;
    }
    return number;
}

int nh_reduction_count(const nh_walker *walker, const nh_node *node)
{
    return nh_walker_count(walker, node->order.axes, node->batch_axes + node->row_axes) *
           column_count(walker, node);
}

int nh_reduction_place(const nh_walker *walker, const nh_node *node, int element, int64_t along)
{
    if (!node->step->access.running_stride)
        return element;
    const int columns = column_count(walker, node);
    return (int)((element / columns * nh_shape_count(&node->step->access.terms) + along) * columns +
                 element % columns);
}

bool nh_stretch_next(nh_stretch *stretch, const nh_walker *walker, const nh_node *node)
{
    const int64_t length = nh_shape_count(&node->step->access.terms);
    const int64_t start = stretch->end;
    const int64_t end = start + start / 16 + 1 < length ? start + start / 16 + 1 : length;
    const int columns = column_count(walker, node);
    *stretch = (nh_stretch){start,
                            end,
                            (int)start * columns,
                            (int)(end - start) * columns,
                            nh_reduction_count(walker, node) / columns,
                            (int)length * columns};
    return start < length;
}

static void copy_element(nh_tile *out, int64_t to, const nh_tile *tile, int64_t from,
                         bool is_of_ranges)
{
    assert(out->value);
    out->value[to] = tile->value[from];
    out->error[to] = !tile->is_exact ? tile->error[from] : is_of_ranges ? tile->value[from] : 0;
    out->flags[to] = tile->has_flags ? tile->flags[from] : 0;
}

/* A *line* is a row of a left factor, or a column of a right one or of any other terms. Each way
 * through the chunks computes all that is behind them, so it collects as many lines as it can. */
typedef struct {
    int *places; /* by line: where it is collected, counted from 1; or 0 */
    int *lines;  /* by place */
    int count, room;
    nh_tile terms;
} side;

typedef struct {
    nh_walker *walker;
    const nh_node *node;
    const uint8_t *marks;
    unsigned bits;
    int64_t terms;
    int rows, columns;
    int first_side; /* 1 if there is no left factor */
    side sides[2];
    nh_tile own[NH_MOST_READ]; /* by operand: the visitor's copy */
} collection;

static int line_of(const collection *it, int k, int element)
{
    const int row = element / it->columns;
    return k ? row / it->rows * it->columns + element % it->columns : row;
}

static bool is_marked(const collection *it, int element)
{
    if (!it->node->step->access.running_stride)
        return it->marks[element] & it->bits;
    const uint8_t *marks = it->marks + nh_reduction_place(it->walker, it->node, element, 0);
    for (int64_t along = 0; along < it->terms; along++) {
        if (marks[along * it->columns] & it->bits)
            return true;
    }
    return false;
}

/* Gives places to the lines of the marked elements from `first` on. Returns the first that has
 * none. */
static int choose_lines(collection *it, int first, int end)
{
    for (side *to = it->sides + it->first_side; to < it->sides + 2; to++) {
        while (to->count > 0)
            to->places[to->lines[--to->count]] = 0;
    }
    for (int i = first; i < end; i++) {
        for (int k = it->first_side; k < 2 && is_marked(it, i); k++) {
            side *to = &it->sides[k];
            const int line = line_of(it, k, i);
            if (!to->places[line] && to->count == to->room)
                return i;
            if (!to->places[line]) {
                to->lines[to->count++] = line;
                to->places[line] = to->count;
            }
        }
    }
    return end;
}

static void collect_chunk(collection *it, const nh_chunk *chunk, int k)
{
    side *to = &it->sides[k];
    const int64_t columns = k ? it->columns : 1;
    for (int term = 0; term < chunk->size.terms; term++) {
        const int64_t number = nh_chunk_term(it->walker, it->node, term);
        for (int place = 0; place < to->count; place++) {
            const int line = to->lines[place];
            copy_element(&to->terms, place * it->terms + number, k ? chunk->right : chunk->left,
                         (line / columns * chunk->size.terms + term) * columns + line % columns,
                         it->walker->domain->is_of_ranges);
        }
    }
}

static void visit_collected(collection *it, int first, int end, nh_element_visitor *visit,
                            void *context)
{
    const nh_node *node = it->node;
    const nh_tile *others[NH_MOST_READ] = {0};
    nh_walker_operands(others, it->walker, node, ~node->per_term);
    for (int i = first; i < end && it->walker->status == NH_OK; i++) {
        if (!is_marked(it, i))
            continue;
        for (int k = 0; k < node->step->operand_count; k++) {
            const int of_side = k > 0 || it->first_side;
            const side *from = &it->sides[of_side];
            if (!(node->per_term >> k & 1)) {
                copy_element(&it->own[k], 0, others[k], i, it->walker->domain->is_of_ranges);
                continue;
            }
            const nh_tile line =
                nh_tile_part(from->terms, (from->places[line_of(it, of_side, i)] - 1) * it->terms,
                             (int)it->terms);
            nh_tile_copy(&it->own[k], &line);
        }
        visit(context, i, it->own);
        nh_walker_note(
            it->walker,
            i % it->columns ? NH_OK : nh_trace_poll(it->walker->domain->trace, &it->walker->error));
    }
}

static nh_status new_full_tile(nh_tile *out, int64_t room, nh_arena *arena, nh_error *err)
{
    NH_TRY(nh_tile_new(out, room, arena, err));
    out->count = 1;
    out->is_exact = false;
    out->has_flags = true;
    return NH_OK;
}

static nh_status make_room(collection *it, int elements, int marked, nh_arena *arena, nh_error *err)
{
    if (it->terms > INT32_MAX)
        return nh_fail(err, NH_TOO_LARGE,
                       "%s has over %d terms that only exact arithmetic can settle",
                       nh_step_op(it->node->step)->name, INT32_MAX);
    for (int k = it->first_side; k < 2; k++) {
        side *to = &it->sides[k];
        const int lines = line_of(it, k, elements - 1) + 1;
        const int wanted = marked < lines ? marked : lines;
        to->room =
            wanted * it->terms > MOST_COLLECTED ? (int)(MOST_COLLECTED / it->terms) + 1 : wanted;
        NH_TRY(NH_NEW(to->places, lines, arena, err));
        NH_TRY(NH_NEW(to->lines, to->room, arena, err));
        NH_TRY(new_full_tile(&to->terms, to->room * it->terms, arena, err));
    }
    for (int k = 0; k < it->node->step->operand_count; k++)
        NH_TRY(new_full_tile(&it->own[k], it->node->per_term >> k & 1 ? it->terms : 1, arena, err));
    return NH_OK;
}

void nh_each_marked(nh_walker *walker, const nh_node *node, const uint8_t *marks, unsigned bits,
                    nh_element_visitor *visit, void *context)
{
    collection it = {walker,
                     node,
                     marks,
                     bits,
                     nh_shape_count(&node->step->access.terms),
                     nh_walker_count(walker, node->order.axes + node->batch_axes, node->row_axes),
                     column_count(walker, node),
                     .first_side = !nh_node_multiplies_matrices(node)};
    const int count = nh_reduction_count(walker, node);
    int marked = 0;
    for (int i = 0; i < count; i++)
        marked += is_marked(&it, i);
    if (marked == 0 || walker->status != NH_OK)
        return;
    nh_arena arena = {.cap = walker->arena.cap - walker->arena.used,
                      .has_option = walker->arena.has_option};
    nh_walker_note(walker, make_room(&it, count, marked, &arena, &walker->error));
    for (int first = 0, end = 0; first < count && walker->status == NH_OK; first = end) {
        end = choose_lines(&it, first, count);
        for (nh_chunk chunk = {0}; nh_chunk_next(&chunk, walker, node);) {
            for (int k = it.first_side; k < 2; k++)
                collect_chunk(&it, &chunk, k);
        }
        visit_collected(&it, first, end, visit, context);
    }
    nh_arena_clear(&arena);
}

void nh_operands_of_terms(nh_operands *out, const nh_step *step, const nh_tile *operands)
{
    const int64_t terms = nh_shape_count(&step->access.terms);
    const bool is_running = step->access.running_stride != 0;
    *out = (nh_operands){step,
                         .walk = {{1, is_running ? terms : 1, {is_running ? terms : 1}, {{0}}},
                                  {1, terms, {terms}, {{0}}},
                                  is_running},
                         .per_term = nh_term_operands(step)};
    for (int k = 0; k < step->operand_count; k++) {
        nh_scalar *values = (nh_scalar *)operands[k].value;
        const bool is_real = nh_is_float(step->converted[k]);
        for (int i = 0; !is_real && i < operands[k].count; i++)
            values[i].integer = (int64_t)values[i].real;
        out->cache[k] = values;
        out->tensors[k] = (nh_tensor){is_real ? NH_F64 : NH_I64, {1, {operands[k].count}}, values};
        out->walk.terms.strides[k][0] = out->per_term >> k & 1;
    }
}
