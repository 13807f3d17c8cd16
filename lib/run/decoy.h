/* The different calls that come between a step's own call and its repeat. Their results are never
 * judged: they are there to leave something behind in a backend that keeps state. */
#ifndef NH_RUN_DECOY_H
#define NH_RUN_DECOY_H

#include "lib/backends/backend.h"

/* The first is a size larger, to fill any padding in the backend's buffers. The second has the
 * step's own shapes and addresses, to pass for it in any cache. */
enum { NH_DECOY_COUNT = 2 };

/* Points into itself, so it is not copied. */
typedef struct {
    nh_step larger;
    nh_step operands[NH_MAX_OPERANDS];
    const nh_step *steps[NH_DECOY_COUNT];
} nh_decoys;

/* They follow from the step alone, so a case replays in a fresh process. */
void nh_decoys_init(nh_decoys *out, const nh_step *step, const nh_backend *backend);

#endif
