/* Whether a saved tensor is a right answer for a formula. */
#ifndef NH_ORACLES_CHECK_H
#define NH_ORACLES_CHECK_H

#include "oracles/gate.h"

typedef struct {
    const char *formula;
    const char *const *files;
    int file_count;
    const char *const
        *bindings; /* each NAME=TENSOR, for a tensor whose name a formula cannot use */
    int binding_count;
    const char *got;
    const char *contract; /* its options; may be NULL */
    size_t memory_cap;
    bool wants_evidence;
} nh_check_request;

/* A record like that of `nanhound run`, with one case. What could not be checked has an `error`
 * there. */
json_t *nh_check(const nh_check_request *request, nh_gate *gate);

#endif
