#include "fuzz/harness/footprint.h"

#include <malloc.h>

#include "fuzz/harness/resident.h"

enum {
    LEAST_ALLOWED_GROWTH = 80 << 20,
    LEAST_ROOM_AFTER_TRIM = 16 << 20, /* or the next programs would take it all back */
    LOOKS_TO_BE_SURE = 3,             /* a large call's arrays stay until a smaller one follows */
    MOST_RAISES = 2,
    LOOKS_OF_YOUTH = 2000 /* 20 s, however long the first calls take besides */
};

static const double seconds_between_looks = 0.01;

/* A large framework loads its parts as needed and is slow to start, so it may grow more. */
static int64_t limit_above(int64_t bytes)
{
    return bytes + (bytes / 2 > LEAST_ALLOWED_GROWTH ? bytes / 2 : LEAST_ALLOWED_GROWTH);
}

static bool stays_over_limit(nh_footprint *footprint)
{
    if (nh_resident_bytes() <= footprint->limit)
        footprint->looks_over_limit = 0;
    else
        footprint->looks_over_limit++;
    return footprint->looks_over_limit >= LOOKS_TO_BE_SURE;
}

/* What a young process takes is likely a library's work buffer, which the next would take again at
 * once. A leak soon uses up the raises. */
static bool try_raise(nh_footprint *footprint, int64_t bytes)
{
    if (footprint->looks > LOOKS_OF_YOUTH || footprint->raises == MOST_RAISES)
        return false;
    footprint->raises++;
    footprint->limit = limit_above(bytes);
    return true;
}

bool nh_footprint_tend(nh_footprint *footprint, double now)
{
    if (footprint->limit == 0)
        footprint->limit = limit_above(nh_resident_bytes());
    if (now - footprint->last_look < seconds_between_looks)
        return false;
    footprint->last_look = now;
    footprint->looks++;
    if (!stays_over_limit(footprint))
        return false;
    footprint->looks_over_limit = 0;
    malloc_trim(0);
    const int64_t bytes = nh_resident_bytes();
    return bytes > footprint->limit - LEAST_ROOM_AFTER_TRIM && !try_raise(footprint, bytes);
}
