/* A first look at a large matmul or gemm, which finds the elements that are plainly right at the
 * speed of a matrix product. It only ever spares an element its envelope, so it changes no verdict
 * and no nearness. */
#ifndef NH_VERDICTS_SUMS_SCREEN_H
#define NH_VERDICTS_SUMS_SCREEN_H

#include "oracles/verdicts/elements.h"

/* By element: a number that its nearness does not exceed if it is certainly `ok`, and otherwise
 * Inf. NULL for a step that cannot be screened. The subject's operands must be cached. */
nh_status nh_screen_product(const float **out, const nh_subject *subject, nh_error *err);

#endif
