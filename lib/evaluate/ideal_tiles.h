/* The ideal run's estimates of a large step, by the engine's loops. */
#ifndef NH_EVALUATE_IDEAL_TILES_H
#define NH_EVALUATE_IDEAL_TILES_H

#include "lib/evaluate/ideal.h"

bool nh_ideal_has_tiles(const nh_ideal *ideal, const nh_step *step);

/* It leaves an infinite error in each element that needs more care. */
nh_status nh_ideal_by_tiles(nh_ideal *ideal, const nh_operands *in, nh_error *err);

#endif
