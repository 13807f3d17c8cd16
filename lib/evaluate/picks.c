#include "lib/evaluate/picks.h"

#include "lib/evaluate/totals.h"
#include "lib/reference/kernels.h"

typedef struct {
    double *of_chunk, *of_all; /* ranks */
} workspace;

static double first_of_rank(const nh_walker *walker, const nh_node *node, const nh_chunk *chunk,
                            int element, int64_t rank)
{
    const nh_pick *pick = nh_step_op(node->step)->pick;
    const nh_chunk_size size = chunk->size;
    const double *terms = chunk->right->value +
                          (ptrdiff_t)(element / size.columns) * size.terms * size.columns +
                          element % size.columns;
    ptrdiff_t term = 0;
    while (nh_rank_of(terms[term * size.columns], pick->sign, pick->absolute) != rank)
        term++;
    return (double)nh_chunk_term(walker, node, (int)term);
}

nh_picked nh_pick_best(double *out, double *positions, nh_walker *walker, const nh_node *node,
                       bool of_second)
{
    const nh_pick *pick = nh_step_op(node->step)->pick;
    const int count = nh_reduction_count(walker, node);
    workspace *it = nh_walker_state(walker, node, sizeof *it);
    nh_picked terms = {.are_exact = true};
    if (!it || !nh_element_room(&it->of_chunk, walker, node) ||
        !nh_element_room(&it->of_all, walker, node))
        return terms;
    int64_t *ranks = (int64_t *)it->of_chunk;
    int64_t *best = (int64_t *)it->of_all;
    for (nh_chunk chunk = {0}; nh_chunk_next(&chunk, walker, node);) {
        const nh_tile *tile = chunk.right;
        terms.are_exact &= tile->is_exact;
        terms.flags |= nh_tile_all_flags(tile);
        NH_LOOP(nh_rank_terms)
        (ranks, of_second && !tile->is_exact ? tile->error : tile->value, chunk.size, pick->sign,
         pick->absolute);
        for (int i = 0; positions && i < count; i++) {
            const bool is_better = chunk.number == 1 || ranks[i] > best[i];
            if (is_better || ranks[i] == best[i])
                positions[i] = fmin(first_of_rank(walker, node, &chunk, i, ranks[i]),
                                    is_better ? INFINITY : positions[i]);
        }
        NH_LOOP(nh_keep_best)(out, best, ranks, chunk.number == 1, count);
    }
    return terms;
}
