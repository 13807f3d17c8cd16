/* Keeping a job's memory flat for days. Two things would let it creep up. A small block that lives
 * on keeps the free heap below it resident, and that can be given back. A library keeps whatever
 * its largest calls have touched, or leaks, and that takes a renewal: a new process. */
#ifndef NH_FUZZ_HARNESS_FOOTPRINT_H
#define NH_FUZZ_HARNESS_FOOTPRINT_H

#include <stdbool.h>
#include <stdint.h>

/* Starts zeroed. */
typedef struct {
    int64_t limit; /* in bytes; 0 until the first look */
    int raises;    /* of the limit */
    double last_look;
    int64_t looks;
    int looks_over_limit; /* in a row */
} nh_footprint;

/* Called before each program. Gives free heap back if the process has grown much since the first,
 * and returns whether it is due for renewal all the same. `now` is in seconds. */
bool nh_footprint_tend(nh_footprint *footprint, double now);

#endif
