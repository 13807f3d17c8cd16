/* SplitMix64. Its sequence is part of the case language, through rand and randn. */
#ifndef NH_BASE_RANDOM_H
#define NH_BASE_RANDOM_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint64_t state; /* any seed will do */
} nh_random;

static inline uint64_t nh_random_bits(nh_random *random)
{
    uint64_t z = random->state += 0x9E3779B97F4A7C15U;
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9U;
    z = (z ^ (z >> 27)) * 0x94D049BB133111EBU;
    return z ^ (z >> 31);
}

/* From `low` to `high`, both included. */
static inline int nh_random_between(nh_random *random, int low, int high)
{
    return low + (int)(nh_random_bits(random) % (uint64_t)(high - low + 1));
}

/* From 0 up to `count`, which is not 0. */
static inline int64_t nh_random_below(nh_random *random, int64_t count)
{
    return (int64_t)(nh_random_bits(random) % (uint64_t)count);
}

/* In [0, 1). */
static inline double nh_random_fraction(nh_random *random)
{
    return (double)(nh_random_bits(random) >> 11) * 0x1p-53;
}

static inline bool nh_random_one_in(nh_random *random, int odds)
{
    return nh_random_between(random, 1, odds) == 1;
}

#define NH_RANDOM_PICK(random, array)                                                              \
    ((array)[nh_random_bits(random) % (sizeof(array) / sizeof((array)[0]))])

#endif
