#include "lib/evaluate/indexed.h"

#include <math.h>

#include "lib/evaluate/loops/estimates.h"
#include "lib/reference/loops/floats.h"

/* An index that may be any of more than these leaves its element open. */
enum { MOST_JOINED = 4096 };

/* Fills each part of `out` that it has. */
static void load_places(nh_tile out, nh_walker *walker, const nh_source *from,
                        const int64_t *places)
{
    const nh_tile *held = from->held;
    if (!nh_load_places(out.value, places, out.count, held ? NH_F64 : from->dtype,
                        held ? held->value : from->data) &&
        walker->domain->takes_results)
        nh_walker_note(walker, NH_UNSUPPORTED);
    for (int i = 0; !out.is_exact && i < out.count; i++)
        out.error[i] = held && !held->is_exact        ? held->error[places[i]]
                       : walker->domain->is_of_ranges ? out.value[i]
                                                      : 0;
    for (int i = 0; out.has_flags && i < out.count; i++)
        out.flags[i] = held && held->has_flags ? held->flags[places[i]] : 0;
}

/* An index may be a range, as near a tie of argmax, and then the element may be any of several. A
 * bad one makes it undefined, which a run follows without tiles. */
static void copy_one(nh_tile *out, int i, nh_walker *walker, const nh_indexed *from, int64_t origin,
                     const nh_tile *indices)
{
    const double first = fmax(indices->low[i], 0);
    const double last =
        fmin(indices->is_exact ? indices->low[i] : indices->high[i], (double)from->end - 1);
    if (first > last) {
        out->value[i] = NAN;
        out->error[i] = walker->domain->is_of_ranges ? NAN : 0;
        nh_walker_note(walker, walker->domain->takes_results ? NH_UNSUPPORTED : NH_OK);
        return;
    }
    int64_t place = origin + (int64_t)first * from->stride;
    load_places(nh_tile_part(*out, i, 1), walker, &from->source, &place);
    if (last - first > MOST_JOINED)
        walker->domain->join(out, i, NULL);
    for (int more = last - first > MOST_JOINED ? 0 : (int)(last - first); more > 0; more--) {
        const nh_tile other = {
            {(double[1]){0}}, {(double[1]){0}}, (uint8_t[1]){0}, 1, .has_flags = true};
        place += from->stride;
        load_places(other, walker, &from->source, &place);
        walker->domain->join(out, i, &other);
    }
}

/* The reference's flags tell how an element was made, so only a range's go with its copy. */
static void copy_by(nh_tile *out, nh_walker *walker, const nh_node *node, const nh_tile *indices)
{
    const nh_indexed *from = node->indexed;
    const nh_tile *held = from->source.held;
    const nh_block block = nh_walker_block(walker, &node->order, &from->address);
    out->is_exact &= indices->is_exact && (!held || held->is_exact);
    if (walker->domain->is_of_ranges && (!out->is_exact || (held && held->has_flags)))
        nh_tile_flags(out);
    for (int first = 0; first < out->count && walker->status == NH_OK; first += NH_LONGEST_RUN) {
        const int count = nh_run_length(first, out->count);
        const bool is_plain =
            indices->is_exact &&
            NH_LOOP(nh_are_within)(indices->value + first, 0, (double)from->end - 1, false, count);
        int64_t places[NH_LONGEST_RUN];
        nh_block_places(places, &block, first, count);
        for (int i = 0; !is_plain && i < count; i++)
            copy_one(out, first + i, walker, from, places[i], indices);
        for (int i = 0; is_plain && i < count; i++)
            places[i] += (int64_t)indices->value[first + i] * from->stride;
        if (is_plain)
            load_places(nh_tile_part(*out, first, count), walker, &from->source, places);
    }
}

void nh_index_tile(nh_tile *out, nh_walker *walker, const nh_node *node)
{
    out->is_exact = true;
    copy_by(out, walker, node, nh_walker_tile(walker, node->operands[1]));
    out->has_flags = nh_tile_all_flags(out) != 0;
}

static void collect(nh_tile *terms, nh_walker *walker, const nh_indexed *from, int64_t place)
{
    for (int first = 0; first < terms->count; first += NH_LONGEST_RUN) {
        int64_t places[NH_LONGEST_RUN];
        const int count = nh_run_length(first, terms->count);
        for (int i = 0; i < count; i++)
            places[i] = place + (first + i) * from->stride;
        load_places(nh_tile_part(*terms, first, count), walker, &from->source, places);
    }
}

static bool is_certain(const nh_tile *bounds, int i)
{
    return bounds->is_exact || bounds->low[i] == bounds->high[i];
}

void nh_each_segment(nh_tile *out, nh_walker *walker, const nh_node *node,
                     nh_element_visitor *visit, void *context)
{
    const nh_indexed *from = node->indexed;
    const nh_block block = nh_walker_block(walker, &node->order, &from->address);
    const nh_tile *bounds[NH_MOST_READ] = {0};
    nh_tile *terms = nh_walker_state(walker, node, sizeof *terms);
    nh_walker_operands(bounds, walker, node, ~0U);
    if (terms && !terms->value)
        nh_walker_note(walker, from->end > INT32_MAX
                                   ? nh_fail(&walker->error, NH_TOO_LARGE,
                                             "a scatter has over %d elements in a line", INT32_MAX)
                                   : nh_tile_new(terms, from->end, &walker->arena, &walker->error));
    if (!terms || walker->status != NH_OK)
        return;
    nh_tile starts = *bounds[1];
    starts.is_exact = true;
    copy_by(out, walker, node, &starts);
    for (int i = 0; i < out->count && walker->status == NH_OK; i++) {
        *terms = (nh_tile){{terms->value},
                           {terms->error},
                           terms->flags,
                           (int)(bounds[2]->value[i] - starts.value[i]),
                           .has_flags = true};
        if (!is_certain(bounds[1], i) || !is_certain(bounds[2], i)) {
            walker->domain->join(out, i, NULL);
        } else if (terms->count > 1) {
            collect(terms, walker, from,
                    nh_block_place(&block, i) + (int64_t)starts.value[i] * from->stride);
            visit(context, i, terms);
        }
    }
}
