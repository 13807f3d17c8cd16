/* A backend that takes sums in a manner of the test's choosing, and leaves other ops to cpu. */
#ifndef NH_TESTS_ORACLES_SUMMER_H
#define NH_TESTS_ORACLES_SUMMER_H

#include "tests/oracles/rig.h"

typedef enum {
    NH_IN_TURN,
    NH_BACKWARD,
    NH_IN_LANES,
    NH_IN_PAIRS,
    NH_LARGEST_FIRST, /* and so all positive terms before any negative one */
    NH_ORDER_COUNT
} nh_order;

/* Zeroed, it is a plain loop. */
typedef struct {
    nh_order order;
    const nh_format *accumulator; /* as acc= */
    const nh_format *inputs;      /* as inputs= */
    bool truncates_inputs;
    bool flushes;
    bool scales_first; /* alpha or a mean's count goes into each term, and beta * c comes first */
    bool splits;       /* as `reduced`, in parts of three terms */
} nh_manner;

/* `name` gives its contract. There is one such backend at a time. */
nh_backend *nh_summer_open(const char *name, const nh_manner *chosen);

#endif
