/* The shapes that an op's operands may have, their sizes, and what those cost. */
#ifndef NH_FUZZ_PROGRAMS_SIGNATURE_H
#define NH_FUZZ_PROGRAMS_SIGNATURE_H

#include "fuzz/programs/sizes.h"
#include "lib/program/program.h"

/* Each letter is an axis, from 'i' on, as in einsum. */
typedef struct {
    const char *operands[NH_MAX_OPERANDS]; /* any further one broadcasts with `result` */
    const char *result;
    const char *terms;
    bool takes_batches; /* further axes ahead of these */
} nh_signature;

typedef struct {
    int64_t sizes[4]; /* by letter */
} nh_axes;

/* Chosen by the op's row. */
const nh_signature *nh_draw_signature(const nh_op_info *op, nh_random *random);

/* `first` is the shape that the first operand must have, or NULL. */
nh_axes nh_draw_axes(const nh_signature *signature, const nh_shape *first, nh_reach reach,
                     nh_random *random);

/* What a step would cost, before it is built. `is_exact` says that its result should be the
 * reference's own, for which the judge needs no envelope. */
double nh_axes_cost(const nh_axes *axes, const nh_signature *signature, const nh_op_info *op,
                    bool is_exact);

nh_shape nh_axes_shape(const nh_axes *axes, const char *letters);

/* How many tensors it takes at most; scales are not among them. */
int nh_op_tensor_count(const nh_op_info *op);

#endif
