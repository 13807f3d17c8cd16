/* What the normalisations share with their gradients. */
#ifndef NH_OPS_NORMS_H
#define NH_OPS_NORMS_H

#include <float.h>

#include "lib/ops/builder.h"

/* A result that has f32 if any operand has, beside a half type. */
value nh_as_statistic(nh_body *body, value x);

/* The last dimensions of `x`, which normalized_shape names. Each weight is NULL or has that shape.
 */
nh_shape nh_normalised_dims(nh_body *body, value x, const value *weights, int count);

/* A vector, which may be NULL, along the channels of `x`. */
value nh_by_channel(nh_body *body, value vector, value x);

/* [N, C, ...] as [N, groups, C / groups, the rest]. */
value nh_in_groups(nh_body *body, value x, int64_t groups);

/* `x`, if the attributes N, C and HxW are its sizes. */
value nh_check_group_sizes(nh_body *body, value x);

#endif
