#include "oracles/survey/blocks.h"

#include "lib/reference/loops/floats.h"

nh_status nh_blocks_init(nh_blocks *blocks, nh_arena *arena, nh_error *err)
{
    *blocks = (nh_blocks){.room = nh_arena_alloc(arena, NH_BLOCK_ELEMENTS, sizeof(double), err)};
    if (!blocks->room)
        return NH_NO_MEMORY;
    NH_TRY(NH_NEW(blocks->floats, NH_BLOCK_ELEMENTS, arena, err));
    return NH_NEW(blocks->values, NH_BLOCK_ELEMENTS, arena, err);
}

nh_status nh_blocks_open(nh_blocks *blocks, const nh_stored_tensor *stored, nh_arena *arena,
                         nh_error *err)
{
    NH_TRY(nh_tensor_stream_open(&blocks->stream, stored, arena, err));
    blocks->dtype = stored->dtype;
    blocks->start = blocks->count = 0;
    blocks->total = nh_shape_count(&stored->shape);
    return NH_OK;
}

nh_status nh_blocks_next(nh_blocks *blocks, nh_error *err)
{
    blocks->start += blocks->count;
    const int64_t left = blocks->total - blocks->start;
    blocks->count = left < NH_BLOCK_ELEMENTS ? left : NH_BLOCK_ELEMENTS;
    return nh_tensor_stream_borrow(&blocks->bytes, blocks->room, blocks->stream, blocks->count,
                                   err);
}

const float *nh_blocks_floats(const nh_blocks *blocks)
{
    if (!nh_fits_f32(blocks->dtype) || nh_vectors_in_use() == NH_VECTORS_NONE)
        return NULL;
    return NH_LOOP(nh_widen)(blocks->floats, blocks->dtype, blocks->bytes, 0, (int)blocks->count);
}

#define WIDEN(type)                                                                                \
    for (int64_t i = 0; i < count; i++)                                                            \
    values[i].integer = ((const type *)bytes)[i]

static void widen_integers(nh_scalar *restrict values, nh_dtype dtype, const void *bytes,
                           int64_t count)
{
    switch (dtype) {
    case NH_BOOL:
    case NH_U8:
    case NH_I8:
        for (int64_t i = 0; i < count; i++)
            values[i].integer =
                dtype == NH_I8 ? ((const int8_t *)bytes)[i] : ((const uint8_t *)bytes)[i];
        break;
    case NH_U16:
        WIDEN(uint16_t);
        break;
    case NH_I16:
        WIDEN(int16_t);
        break;
    case NH_U32:
        WIDEN(uint32_t);
        break;
    case NH_I32:
        WIDEN(int32_t);
        break;
    default:
        WIDEN(int64_t);
    }
}

void nh_blocks_widen(nh_blocks *blocks)
{
    nh_scalar *restrict values = blocks->values;
    const float *floats = nh_blocks_floats(blocks);
    const int64_t count = blocks->count;
    if (floats) {
        for (int64_t i = 0; i < count; i++)
            values[i].real = floats[i];
    } else if (nh_is_float(blocks->dtype)) {
        for (int64_t i = 0; i < count; i++)
            values[i] = nh_scalar_load(blocks->dtype, blocks->bytes, i);
    } else {
        widen_integers(values, blocks->dtype, blocks->bytes, count);
    }
}
