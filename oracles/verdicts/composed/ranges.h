/* Tiles of ranges. Loops do the common cases, and range.h does any other element. */
#ifndef NH_ORACLES_VERDICTS_COMPOSED_RANGES_H
#define NH_ORACLES_VERDICTS_COMPOSED_RANGES_H

#include "lib/evaluate/tile.h"
#include "oracles/verdicts/composed/range.h"

/* A tile's flags. The last marks an element that is yet to be done by itself. */
enum { NH_MAY_BE_NAN = 1, NH_IS_MASKED = 2, NH_LEFT_RANGE = 4, NH_IS_UNUSUAL = 1 << 7 };

static inline const double *nh_ranges_high(const nh_tile *tile)
{
    return tile->is_exact ? tile->low : tile->high;
}

static inline nh_range nh_ranges_at(const nh_tile *tile, int64_t i)
{
    const unsigned flags = tile->has_flags ? tile->flags[i] : 0;
    if (isnan(tile->low[i]))
        return nh_range_of(NAN);
    return (nh_range){tile->low[i], nh_ranges_high(tile)[i], flags & NH_MAY_BE_NAN,
                      flags & NH_IS_MASKED, flags & NH_LEFT_RANGE};
}

/* The tile is not exact. */
void nh_ranges_set(nh_tile *tile, int i, nh_range range);

/* Makes a tile not exact, with the same ranges; or exact, if each is one value. */
void nh_ranges_spread(nh_tile *tile);
void nh_ranges_collapse(nh_tile *tile);

void nh_ranges_keep(nh_tile *tile, nh_keeping how);

void nh_ranges_take_magnitudes(nh_tile *tile);

/* Makes the ranges hold their ends as rounded too, directly and perhaps by way of f32. */
void nh_ranges_cover_rounded(nh_tile *tile, const nh_format *format, bool by_f32);

/* An elementwise op, and what nh_range_map takes beside its operands. */
typedef struct {
    nh_op op;
    const nh_contract *contract;
    nh_dtype working;
    bool has_loops;
    bool doubts_infinities; /* any that the op gives */
} nh_ranges_op;

/* What nh_range_map gives, but for the elements that it marks NH_IS_UNUSUAL. `x` ends with NULL. */
void nh_ranges_map(nh_tile *out, const nh_ranges_op *op, const nh_tile *const *x);

void nh_ranges_doubt_all(nh_tile *tile);

#endif
