/* The four families of trouble that a campaign counts. A program is counted for what happened in
 * it, not for what the generator meant, so it may be in several families or in none. */
#ifndef NH_FUZZ_PROGRAMS_FAMILIES_H
#define NH_FUZZ_PROGRAMS_FAMILIES_H

#include "lib/evaluate/trace.h"

typedef enum {
    NH_FUZZ_FAMILY_DTYPES,        /* an op met tensors of two dtypes, or converted one */
    NH_FUZZ_FAMILY_BROADCASTING,  /* an op stretched a tensor */
    NH_FUZZ_FAMILY_RANGE,         /* an op overflowed, wrapped or underflowed to zero */
    NH_FUZZ_FAMILY_ZERO_DIVISORS, /* an op divided by zero, or met another pole */
    NH_FUZZ_FAMILY_COUNT
} nh_fuzz_family;

extern const char *const nh_fuzz_family_names[NH_FUZZ_FAMILY_COUNT];

/* One bit for each family, from the steps that the backend ran. */
unsigned nh_trace_families(const nh_trace *trace);

#endif
