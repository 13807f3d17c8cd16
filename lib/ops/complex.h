/* What the definitions of complex ops are written with. */
#ifndef NH_OPS_COMPLEX_H
#define NH_OPS_COMPLEX_H

#include "lib/ops/builder.h"

/* Two tensors of one shape. */
typedef struct {
    value re, im;
} nh_parts;

/* complex_parts.c: operand k, which the definition has as `entry`. A real one gets zeros. */
nh_parts nh_parts_of(nh_body *body, value entry, int k);

value nh_pairs_of(nh_body *body, nh_parts z);

/* `result` itself, but with the envelope of an error that is small beside `scale`, though it may
 * not be beside the element. `scale` stretches to `result`.
 *
 * The usual error is `roundings` of the scale, and the worst is `growth` times that. A scale beyond
 * the dtype's range says that a kernel may have met an Inf, and then little is asked. One of NaN
 * says the same, but a NaN of `result` must stay one. With no roundings the result keeps the errors
 * of its own steps, and such a scale only lets it be NaN too. */
static inline value nh_normwise(nh_body *body, value result, value scale, int roundings,
                                double growth)
{
    return nh_body_add(body, (nh_step){.op = NH_OP_ALLOWANCE,
                                       .operands = {result, scale},
                                       .args.number = nh_real_number(growth),
                                       .hints.roundings = roundings});
}

/* One value for each complex element, so that it stretches over the parts. */
static inline value nh_for_both_parts(nh_body *body, value x)
{
    return nh_spliced(body, x, rank_of(x), 0, (nh_shape){1, {1}});
}

static inline double nh_largest_result(const nh_body *body)
{
    return nh_dtypes[body->composite->dtype].format.max;
}

#endif
