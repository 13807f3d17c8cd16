/* A stored tensor as a series of small blocks of widened values, so that one loop serves every
 * float dtype, another every integer one, and memory does not grow with the tensor. */
#ifndef NH_SURVEY_BLOCKS_H
#define NH_SURVEY_BLOCKS_H

#include "lib/files/tensor_file.h"

/* Two blocks of f32 fit the nearest cache. */
enum { NH_BLOCK_ELEMENTS = 1 << 12 };

typedef struct {
    nh_dtype dtype;
    int64_t start, count; /* the block's row-major indices; the count is 0 past the last block */
    const void *bytes;    /* the block as stored */
    nh_scalar *values;    /* the block, after nh_blocks_widen */
    int64_t total;
    nh_tensor_stream *stream;
    void *room;    /* for `bytes` */
    float *floats; /* for nh_blocks_floats */
} nh_blocks;

/* The buffers, which serve for one tensor after another. */
nh_status nh_blocks_init(nh_blocks *blocks, nh_arena *arena, nh_error *err);

/* Fails with the tensor's problem, if it has one. Its stream lives in `arena`. */
nh_status nh_blocks_open(nh_blocks *blocks, const nh_stored_tensor *stored, nh_arena *arena,
                         nh_error *err);

/* Blocks hold the same number of elements whatever the dtype. They can be trusted once the empty
 * one after the last has come without an error. */
nh_status nh_blocks_next(nh_blocks *blocks, nh_error *err);

void nh_blocks_widen(nh_blocks *blocks);

/* The block as f32 for the vector loops, or NULL if its dtype is not for them. */
const float *nh_blocks_floats(const nh_blocks *blocks);

#endif
