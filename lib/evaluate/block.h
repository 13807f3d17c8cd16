/* Moves elements between a tile and the array in which they lie with strides. */
#ifndef NH_EVALUATE_BLOCK_H
#define NH_EVALUATE_BLOCK_H

#include "lib/evaluate/plan.h"

/* The elements of a tile, as they lie in an array. */
typedef struct {
    int rank; /* at least 1 */
    int64_t first;
    int64_t counts[NH_MOST_AXES], strides[NH_MOST_AXES];
} nh_block;

/* The place in the array of a tile's element. */
int64_t nh_block_place(const nh_block *block, int64_t element);

/* Those of a run of its elements. */
void nh_block_places(int64_t *out, const nh_block *block, int first, int count);

/* False if an element is an integer that a double may not hold. */
bool nh_block_load(double *out, const nh_block *block, nh_dtype dtype, const void *array);

/* The same of a run of elements that lie anywhere. */
bool nh_load_places(double *out, const int64_t *places, int count, nh_dtype dtype,
                    const void *array);

/* Each value is one that the dtype holds. */
void nh_block_store(void *array, nh_dtype dtype, const nh_block *block, const double *values);

/* Bytes, into an array or out of one. */
void nh_block_store_bytes(uint8_t *array, const nh_block *block, const uint8_t *bytes);
void nh_block_load_bytes(uint8_t *out, const nh_block *block, const uint8_t *array);

/* Adds an inner dimension, or joins it to the last if the elements are evenly spaced over both. A
 * block starts as nh_block_at gives it. */
void nh_block_push(nh_block *block, int64_t count, int64_t stride);

static inline nh_block nh_block_at(int64_t first)
{
    return (nh_block){1, first, {1}, {1}};
}

#endif
