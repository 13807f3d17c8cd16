/* The reference's result for a large step, by tiles. */
#ifndef NH_EVALUATE_TILED_H
#define NH_EVALUATE_TILED_H

#include "lib/evaluate/block.h"
#include "lib/evaluate/trace.h"

/* Whether tiles are quicker for it than the exact code alone. */
bool nh_is_worth_tiles(const nh_step *step);

/* If not, the reference of this primitive always takes the exact code, on whole operands. */
bool nh_has_rounded_tiles(const nh_step *step);

/* By step: whether it need leave no result, since the tiles of a later one can compute it. NULL for
 * a program with a write, in which every step leaves one. */
nh_status nh_find_fused_steps(bool **out, const nh_program *program, nh_arena *arena,
                              nh_error *err);

/* Of a primitive, and of the steps behind it that have no result. Sets each element's flags too.
 * Fails with NH_UNSUPPORTED on an element that no tile holds: an undefined one, or a large i64. */
nh_status nh_tiled_compute(nh_array *result, nh_trace *trace, const nh_step *step, nh_error *err);

/* Stores a tile's values, and those of its flags that are not zero. */
void nh_store_tile(const nh_array *result, uint16_t *flags, const nh_block *block,
                   const nh_tile *tile);

#endif
