/* The reference's result for a composite: the ideal value of its definition, within 1 ULP. */
#ifndef NH_RUN_COMPOSITE_H
#define NH_RUN_COMPOSITE_H

#include "lib/run/trace.h"

/* The trace has run the inner steps. Sets each element's flags too. */
nh_status nh_composite_compute(nh_array *result, nh_trace *trace, const nh_step *step,
                               nh_error *err);

#endif
