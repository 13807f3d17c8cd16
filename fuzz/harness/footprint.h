/* Keeping a job's memory flat for days. Two things would let it creep up: a small block that lives
 * on keeps the free heap below it resident, and a library keeps whatever buffers and caches its
 * largest calls have touched, or leaks. The first can be given back. The second takes a new
 * process.
 */
#ifndef NH_FUZZ_HARNESS_FOOTPRINT_H
#define NH_FUZZ_HARNESS_FOOTPRINT_H

#include <stdbool.h>
#include <stdint.h>

/* Starts zeroed. */
typedef struct {
    int64_t limit; /* in bytes; 0 until the backend has warmed up */
    double last_look;
    int looks_over_limit; /* in a row */
} nh_footprint;

/* For between programs, when none holds any memory. Gives free heap back to the system if this
 * process and its children have grown much since their first programs, and returns whether they
 * stay that large all the same. */
bool nh_footprint_is_outgrown(nh_footprint *footprint, int64_t programs);

#endif
