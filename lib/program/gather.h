/* Which element a gather copies; nh_window says how its operands lie. */
#ifndef NH_PROGRAM_GATHER_H
#define NH_PROGRAM_GATHER_H

#include "lib/program/program.h"

/* Where source k begins in the result, as coordinates. */
nh_shape nh_source_start(const nh_step *gather, int k);

typedef struct {
    int operand;
    nh_shape at; /* in a source */
    int64_t
        run; /* of elements along the axis asked for that have the same operand, from this one on */
} nh_origin;

/* Of the result's element at the coordinates `at`, in a gather without indices. `axis` may be -1.
 */
nh_origin nh_gather_origin(const nh_step *gather, const nh_shape *at, int axis);

/* Indices are valid from 0 up to this. */
static inline int64_t nh_gather_index_end(const nh_step *gather)
{
    return nh_step_shape(gather->operands[0])->dims[gather->access.window.axis];
}

#endif
