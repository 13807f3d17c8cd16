/* The domain of a built-in composite's definition: each inner step's value in f64, with a bound on
 * its distance from the exact one. The composite's operands fit f32. */
#ifndef NH_EVALUATE_ESTIMATED_H
#define NH_EVALUATE_ESTIMATED_H

#include "lib/evaluate/walker.h"

nh_domain nh_estimated_domain(const nh_trace *trace, const nh_step *composite);

#endif
