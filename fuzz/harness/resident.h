/* How much memory a job holds. */
#ifndef NH_FUZZ_HARNESS_RESIDENT_H
#define NH_FUZZ_HARNESS_RESIDENT_H

#include <stdint.h>

/* Of this process and its descendants, where a Python backend lives. What the system does not tell
 * counts as 0. */
int64_t nh_resident_bytes(void);

#endif
