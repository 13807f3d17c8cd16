/* Which operand elements feed each result element. Every computing op is two nested loops: one
 * over the result's elements and, inside it, one over that element's terms. */
#ifndef NH_PROGRAM_ACCESS_H
#define NH_PROGRAM_ACCESS_H

#include <stdbool.h>

#include "lib/base/portable.h"
#include "lib/program/op_id.h"
#include "nanhound.h"

/* What an operand's axis follows: a result axis from 0, a term axis from NH_TERM_AXIS, or
 * nothing. An axis of size 1 is stretched, whatever it follows. */
enum { NH_TERM_AXIS = NH_MAX_RANK, NH_NO_AXIS = 2 * NH_MAX_RANK };

/* How a gather's operands lie in its result. The first ones are its *sources*: the first
 * begins at `starts`, which may lie outside, and each other one where the one
 * before ends along `axis`. One more operand may come after them, and that follows the result. It
 * is the value of every element that no source covers, or else it has the first one's positions
 * along `axis`. */
typedef struct {
    int64_t starts[NH_MAX_RANK];
    int sources, axis;
    bool has_indices;
    bool is_sorted; /* its indices are the order of its source */
} nh_window;

typedef struct {
    nh_window window; /* with no sources, unless the step is a gather */
    nh_shape terms;   /* of rank 0 for one term */
    uint8_t follows[NH_MAX_OPERANDS][NH_MAX_RANK];
    /* Not 0 for a running total: an element takes the terms up to its own position along them,
     * and this is the distance between such neighbours in the result. */
    int64_t running_stride;
    /* Each element takes a run of the terms, from the one that its second operand names up to the
     * one that its third does. */
    bool has_segments;
} nh_access;

/* One loop, with each operand's stride along each of its axes. */
typedef struct {
    int rank;
    int64_t count;
    int64_t dims[NH_MAX_RANK];
    int64_t strides[NH_MAX_OPERANDS][NH_MAX_RANK];
} nh_loop;

typedef struct {
    nh_loop elements, terms;
    int64_t running_stride;
} nh_walk;

/* How far the operand has moved after `turn` turns of the loop. */
NH_PORTABLE int64_t nh_loop_offset(const nh_loop *loop, int operand, int64_t turn)
{
    int64_t offset = 0;
    for (int axis = loop->rank - 1; axis > 0; axis--) {
        offset += turn % loop->dims[axis] * loop->strides[operand][axis];
        turn /= loop->dims[axis];
    }
    return offset + turn * loop->strides[operand][0];
}

NH_PORTABLE int64_t nh_walk_term_count(const nh_walk *walk, int64_t element)
{
    if (walk->running_stride == 0)
        return walk->terms.count;
    return element / walk->running_stride % walk->terms.count + 1;
}

/* The element to visit at each turn, so that a running total's neighbours are consecutive. */
NH_PORTABLE int64_t nh_walk_element(const nh_walk *walk, int64_t turn)
{
    const int64_t stride = walk->running_stride;
    if (stride <= 1)
        return turn;
    const int64_t line = turn / walk->terms.count;
    return (line / stride * walk->terms.count + turn % walk->terms.count) * stride + line % stride;
}

#endif
