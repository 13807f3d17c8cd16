#include "oracles/survey/blocks.h"

#include <string.h>

enum { BLOCK_ELEMENTS = 1 << 14, LARGEST_TABULATED_SIZE = 2 };

static nh_status tabulate(nh_scalar **out, nh_dtype dtype, nh_arena *arena, nh_error *err)
{
    const int size = nh_dtypes[dtype].size;
    const int patterns = 1 << (8 * size);
    NH_TRY(NH_NEW(*out, patterns, arena, err));
    for (int bits = 0; bits < patterns; bits++) {
        const uint8_t byte = (uint8_t)bits;
        const uint16_t pair = (uint16_t)bits;
        (*out)[bits] =
            size == 1 ? nh_scalar_load(dtype, &byte, 0) : nh_scalar_load(dtype, &pair, 0);
    }
    return NH_OK;
}

nh_status nh_blocks_init(nh_blocks *blocks, nh_arena *arena, nh_error *err)
{
    *blocks = (nh_blocks){.bytes = nh_arena_alloc(arena, BLOCK_ELEMENTS, sizeof(double), err)};
    if (!blocks->bytes)
        return NH_NO_MEMORY;
    for (int dtype = 0; dtype < NH_DTYPE_COUNT; dtype++) {
        if (nh_dtypes[dtype].size <= LARGEST_TABULATED_SIZE)
            NH_TRY(tabulate(&blocks->decoded[dtype], (nh_dtype)dtype, arena, err));
    }
    return NH_NEW(blocks->values, BLOCK_ELEMENTS, arena, err);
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
    blocks->count = left < BLOCK_ELEMENTS ? left : BLOCK_ELEMENTS;
    return left ? nh_tensor_stream_read(blocks->bytes, blocks->stream, blocks->count, err) : NH_OK;
}

void nh_blocks_widen(nh_blocks *blocks)
{
    nh_scalar *restrict values = blocks->values;
    const void *bytes = blocks->bytes;
    const nh_scalar *decoded = blocks->decoded[blocks->dtype];
    const int64_t count = blocks->count;
    const int size = nh_dtypes[blocks->dtype].size;
    if (size == 1) {
        for (int64_t i = 0; i < count; i++)
            values[i] = decoded[((const uint8_t *)bytes)[i]];
    } else if (size == 2) {
        for (int64_t i = 0; i < count; i++)
            values[i] = decoded[((const uint16_t *)bytes)[i]];
    } else if (blocks->dtype == NH_F32) {
        for (int64_t i = 0; i < count; i++)
            values[i].real = ((const float *)bytes)[i];
    } else if (blocks->dtype == NH_I32) {
        for (int64_t i = 0; i < count; i++)
            values[i].integer = ((const int32_t *)bytes)[i];
    } else {
        memcpy(values, bytes, (size_t)count * sizeof *values);
    }
}
