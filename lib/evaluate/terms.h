/* The terms of a reduction's tile: a chunk at a time for vector loops, or one element's at a time
 * for the exact code. */
#ifndef NH_EVALUATE_TERMS_H
#define NH_EVALUATE_TERMS_H

#include "lib/evaluate/loops/sums.h"
#include "lib/evaluate/walker.h"

/* Starts zeroed:
 *     for (nh_chunk chunk = {0}; nh_chunk_next(&chunk, walker, node);)
 * The loop must run to its end. An element's number in the node's tile, or a running total's
 * line's, counts batch, rows and columns. */
typedef struct {
    nh_chunk_size size;
    const nh_tile *left;  /* batch by rows by terms; NULL but in a matrix product */
    const nh_tile *right; /* batch by terms by columns */
    int64_t number;       /* from 1 */
    nh_interval before[NH_MOST_AXES];
} nh_chunk;

bool nh_chunk_next(nh_chunk *chunk, nh_walker *walker, const nh_node *node);

/* Which of an element's terms that one of the chunk's is. */
int64_t nh_chunk_term(const nh_walker *walker, const nh_node *node, int term);

/* The elements of the node's tile, or its lines. */
int nh_reduction_count(const nh_walker *walker, const nh_node *node);

/* The place in the node's tile of an element, or of one along a running total's line. */
int nh_reduction_place(const nh_walker *walker, const nh_node *node, int element, int64_t along);

/* A stretch of all a running total's lines, whose last elements have at most a sixteenth more terms
 * than its first. In the node's tile it is `lines` runs of `count` elements. It starts zeroed. */
typedef struct {
    int64_t start, end; /* along a line */
    int first, count, lines, pitch;
} nh_stretch;

bool nh_stretch_next(nh_stretch *stretch, const nh_walker *walker, const nh_node *node);

/* `operands` has all its terms, or the one element that any other operand gives it. */
typedef void nh_element_visitor(void *context, int element, const nh_tile *operands);

/* Visits each element whose mark has one of `bits`, or each line with such an element. */
void nh_each_marked(nh_walker *walker, const nh_node *node, const uint8_t *marks, unsigned bits,
                    nh_element_visitor *visit, void *context);

/* Such operands as the exact code takes them: a step of one element, or of one line. They must be
 * exact, and integers are changed in place. */
void nh_operands_of_terms(nh_operands *out, const nh_step *step, const nh_tile *operands);

#endif
