/* The reference's result for a built-in composite: the ideal value of its definition, within 1 ULP.
 */
#ifndef NH_EVALUATE_COMPOSITE_H
#define NH_EVALUATE_COMPOSITE_H

#include "lib/evaluate/trace.h"

/* The trace has the composite's operands and the inputs among its inner steps. Sets each element's
 * flags too. */
nh_status nh_composite_compute(nh_array *result, nh_trace *trace, const nh_step *step,
                               nh_error *err);

#endif
