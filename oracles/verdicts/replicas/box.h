/* Replicas cost many times what an envelope does, so those of a large result are of some rows and
 * columns, around the element that strays most. An error that is everywhere shows there too. */
#ifndef NH_ORACLES_VERDICTS_REPLICAS_BOX_H
#define NH_ORACLES_VERDICTS_REPLICAS_BOX_H

#include "oracles/verdicts/replicas/replica.h"

typedef struct {
    nh_layout layout;
    int rows, columns;
    bool is_costly; /* beside the step itself, as where one element is made of all its operands' */
} nh_box;

/* A larger one is for a result that the first leaves in doubt. */
nh_status nh_box_choose(nh_box *out, const nh_replica *replica, const nh_step *step, int64_t index,
                        bool is_larger, nh_error *err);

#endif
