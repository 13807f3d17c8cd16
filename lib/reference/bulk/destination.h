/* Where the filters put what they decide. */
#ifndef NH_REFERENCE_BULK_DESTINATION_H
#define NH_REFERENCE_BULK_DESTINATION_H

#include "lib/reference/bulk/loops/floats.h"

static inline bool nh_can_settle(nh_dtype dtype)
{
    return (dtype == NH_F32 || nh_is_half(dtype)) && nh_vectors_in_use() != NH_VECTORS_NONE;
}

nh_destination nh_destination_of(nh_dtype dtype, void *data, uint16_t *flags);

/* Makes it quicker to write these elements for the first time. */
void nh_destination_prepare(const nh_destination *out, int64_t first, int64_t count);

/* The first element from `first` on that is marked NH_UNDECIDED, or `end`. */
int64_t nh_next_undecided(const uint16_t *flags, int64_t first, int64_t end);

#endif
