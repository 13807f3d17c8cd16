/* What reading by several indices shares with writing by them. */
#ifndef NH_OPS_INDEXING_H
#define NH_OPS_INDEXING_H

#include "lib/ops/builder.h"

enum { NH_MOST_INDICES = 5 };

#define NH_INDICES                                                                                 \
    NEEDS(INDICES, index), MAY(INDICES, index1), MAY(INDICES, index2), MAY(INDICES, index3),       \
        MAY(INDICES, index4)

/* `indices` broadcast, are for the dimensions of `*x` from `axis` on, and may count from the end.
 * Merges those dimensions, and returns the index into them. */
value nh_joint_index(nh_body *body, value *x, const value *indices, int axis);

#endif
