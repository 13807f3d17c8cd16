/* A *jump* is a step whose result a rounding can change by far more than itself: a comparison, a
 * position, or a conversion to a whole number or to fp8. */
#ifndef NH_ORACLES_VERDICTS_JUMPS_H
#define NH_ORACLES_VERDICTS_JUMPS_H

#include "lib/evaluate/trace.h"

/* Whether one of the composite's inner steps is a jump that reads a rounded value. */
nh_status nh_find_jumps(bool *out, const nh_trace *trace, const nh_step *composite, nh_error *err);

#endif
