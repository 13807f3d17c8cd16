/* A *jump* is a step whose result a rounding can change by far more than itself: a comparison, a
 * position, or a conversion to a whole number or to fp8. */
#ifndef NH_ORACLES_VERDICTS_JUMPS_H
#define NH_ORACLES_VERDICTS_JUMPS_H

#include "lib/evaluate/trace.h"

/* The jumps in a composite that read a rounded value. */
typedef struct {
    bool has_exp; /* of a value that has an error. Where that is large, it acts as a jump */
    bool has_any;
    bool *is_read; /* by inner step, from the first: one of them reads it */
} nh_jumps;

/* Where subnormals may be flushed, any float counts as rounded. Memory is the trace's arena's. */
nh_status nh_find_jumps(nh_jumps *out, const nh_trace *trace, const nh_step *composite,
                        bool flushes, nh_error *err);

#endif
