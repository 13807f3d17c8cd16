/* A few thousand elements of one step, side by side, in whatever domain is being evaluated. */
#ifndef NH_EVALUATE_TILE_H
#define NH_EVALUATE_TILE_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "lib/base/arena.h"

/* An element is two doubles and some flags. Its domain says what they mean: a value and a bound on
 * its error, or the ends of a range. Integers are doubles too. */
typedef struct {
    union {
        double *value, *low;
    };
    union {
        double *error, *high;
    };
    uint8_t *flags;
    int count;
    bool is_exact;  /* each element is its first double, and the second is not filled */
    bool has_flags; /* if not, they are all zero, and not filled */
} nh_tile;

/* With room for `count` elements, which are not set. */
nh_status nh_tile_new(nh_tile *out, int64_t count, nh_arena *arena, nh_error *err);

/* Doubles that start on a cache line, and are not set. */
nh_status nh_doubles_new(double **out, int64_t count, nh_arena *arena, nh_error *err);

/* `out` has the room. */
void nh_tile_copy(nh_tile *out, const nh_tile *tile);

/* The first element from `first` on whose flags have one of `bits`, or the count. */
int nh_tile_next(const nh_tile *tile, unsigned bits, int first);

/* Those of all its elements together. */
unsigned nh_tile_all_flags(const nh_tile *tile);

/* A view of some of its elements. */
static inline nh_tile nh_tile_part(nh_tile tile, int64_t first, int count)
{
    tile.value += first;
    tile.error += first;
    tile.flags += first;
    tile.count = count;
    return tile;
}

/* The flags, filled in, for writing. */
static inline uint8_t *nh_tile_flags(nh_tile *tile)
{
    if (!tile->has_flags)
        memset(tile->flags, 0, (size_t)tile->count);
    tile->has_flags = true;
    return tile->flags;
}

#endif
