#include "lib/evaluate/terms.h"
#include <assert.h>

/* The terms of several elements are gathered on one way through the chunks, up to these. */
enum { MOST_GATHERED = 1 << 16, MOST_ELEMENTS = 256 };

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

typedef struct {
    nh_walker *walker;
    const nh_node *node;
    int64_t terms;
    nh_tile *gathered; /* by operand */
    int elements[MOST_ELEMENTS];
    int count;
} gathering;

static void gather_chunk(const gathering *it, const nh_chunk *chunk)
{
    const bool is_of_ranges = it->walker->domain->is_of_ranges;
    nh_tile *right = &it->gathered[31 - __builtin_clz(it->node->per_term)];
    for (int term = 0; term < chunk->size.terms; term++) {
        const int64_t number = nh_chunk_term(it->walker, it->node, term);
        for (int i = 0; i < it->count; i++) {
            const int64_t row = it->elements[i] / chunk->size.columns;
            const int64_t column = it->elements[i] - row * chunk->size.columns;
            copy_element(right, i * it->terms + number, chunk->right,
                         (row / chunk->size.rows * chunk->size.terms + term) * chunk->size.columns +
                             column,
                         is_of_ranges);
            if (chunk->left)
                copy_element(it->gathered, i * it->terms + number, chunk->left,
                             row * chunk->size.terms + term, is_of_ranges);
        }
    }
}

static void visit_gathered(gathering *it, nh_element_visitor *visit, void *context)
{
    const nh_node *node = it->node;
    const nh_tile *others[NH_MOST_READ] = {0};
    for (nh_chunk chunk = {0}; nh_chunk_next(&chunk, it->walker, node);)
        gather_chunk(it, &chunk);
    nh_walker_operands(others, it->walker, node, ~node->per_term);
    for (int i = 0; i < it->count && it->walker->status == NH_OK; i++) {
        nh_tile operands[NH_MOST_READ];
        for (int k = 0; k < node->step->operand_count; k++) {
            const int64_t count = others[k] ? 1 : it->terms;
            operands[k] = nh_tile_part(it->gathered[k], i * count, (int)count);
            if (others[k])
                copy_element(&operands[k], 0, others[k], it->elements[i],
                             it->walker->domain->is_of_ranges);
        }
        visit(context, it->elements[i], operands);
    }
    it->count = 0;
}

static nh_status make_room(gathering *it, int64_t elements, nh_arena *arena, nh_error *err)
{
    if (it->terms > INT32_MAX)
        return nh_fail(err, NH_TOO_LARGE,
                       "%s has over %d terms that only exact arithmetic can settle",
                       nh_step_op(it->node->step)->name, INT32_MAX);
    for (int k = 0; k < it->node->step->operand_count; k++) {
        NH_TRY(nh_tile_new(&it->gathered[k],
                           it->node->per_term >> k & 1 ? elements * it->terms : elements, arena,
                           err));
        it->gathered[k].is_exact = false;
        it->gathered[k].has_flags = true;
    }
    return NH_OK;
}

static inline bool is_marked(const gathering *it, const uint8_t *marks, unsigned bits, int element)
{
    if (!it->node->step->access.running_stride)
        return marks[element] & bits;
    const int columns = column_count(it->walker, it->node);
    marks += nh_reduction_place(it->walker, it->node, element, 0);
    for (int64_t along = 0; along < it->terms; along++) {
        if (marks[along * columns] & bits)
            return true;
    }
    return false;
}

void nh_each_marked(nh_walker *walker, const nh_node *node, const uint8_t *marks, unsigned bits,
                    nh_element_visitor *visit, void *context)
{
    nh_tile gathered[NH_MOST_READ] = {0};
    gathering it = {walker, node, nh_shape_count(&node->step->access.terms), gathered, .count = 0};
    const int count = nh_reduction_count(walker, node);
    int64_t most = 0;
    for (int i = 0; i < count; i++)
        most += is_marked(&it, marks, bits, i);
    if (most == 0 || walker->status != NH_OK)
        return;
    most = most * it.terms > MOST_GATHERED ? MOST_GATHERED / it.terms + 1 : most;
    most = most < MOST_ELEMENTS ? most : MOST_ELEMENTS;
    nh_arena arena = {.cap = walker->arena.cap - walker->arena.used,
                      .has_option = walker->arena.has_option};
    nh_walker_note(walker, make_room(&it, most, &arena, &walker->error));
    for (int i = 0; i < count && walker->status == NH_OK; i++) {
        if (is_marked(&it, marks, bits, i))
            it.elements[it.count++] = i;
        if (it.count == most || (it.count > 0 && i + 1 == count))
            visit_gathered(&it, visit, context);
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
