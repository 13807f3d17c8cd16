#include "lib/evaluate/tile.h"

enum { DOUBLES_IN_A_LINE = 8 };

nh_status nh_doubles_new(double **out, int64_t count, nh_arena *arena, nh_error *err)
{
    *out = nh_arena_reserve(arena, count + DOUBLES_IN_A_LINE, sizeof **out, err);
    if (!*out)
        return NH_NO_MEMORY;
    *out += -((uintptr_t)*out / sizeof **out) % DOUBLES_IN_A_LINE;
    return NH_OK;
}

nh_status nh_tile_new(nh_tile *out, int64_t count, nh_arena *arena, nh_error *err)
{
    *out = (nh_tile){.is_exact = true};
    NH_TRY(nh_doubles_new(&out->value, count, arena, err));
    NH_TRY(nh_doubles_new(&out->error, count, arena, err));
    out->flags = nh_arena_reserve(arena, count, 1, err);
    return out->flags ? NH_OK : NH_NO_MEMORY;
}

void nh_tile_copy(nh_tile *out, const nh_tile *tile)
{
    const size_t count = (size_t)tile->count;
    out->count = tile->count;
    out->is_exact = tile->is_exact;
    out->has_flags = tile->has_flags;
    memcpy(out->value, tile->value, count * sizeof *out->value);
    if (!tile->is_exact)
        memcpy(out->error, tile->error, count * sizeof *out->error);
    if (tile->has_flags)
        memcpy(out->flags, tile->flags, count);
}

int nh_tile_next(const nh_tile *tile, unsigned bits, int first)
{
    if (!tile->has_flags)
        return tile->count;
    for (uint64_t eight = 0; first + 8 <= tile->count; first += 8) {
        memcpy(&eight, tile->flags + first, sizeof eight);
        if (eight & UINT64_MAX / UINT8_MAX * bits)
            break;
    }
    while (first < tile->count && !(tile->flags[first] & bits))
        first++;
    return first;
}

unsigned nh_tile_all_flags(const nh_tile *tile)
{
    uint8_t all = 0;
    for (int i = 0; tile->has_flags && i < tile->count; i++)
        all |= tile->flags[i];
    return all;
}
