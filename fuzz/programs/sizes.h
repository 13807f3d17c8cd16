/* Sizes on both sides of the edges of vectors, tiles and blocks. */
#ifndef NH_FUZZ_PROGRAMS_SIZES_H
#define NH_FUZZ_PROGRAMS_SIZES_H

#include "lib/base/random.h"

/* The age, in programs, at which a campaign reaches its largest sizes. */
enum { NH_FULL_AGE = 1 << 22 };

typedef struct {
    int widest;  /* the last edge that all of an op's sizes reach at once */
    int longest; /* and that one of them reaches */
    int limit;   /* which no size passes */
} nh_reach;

/* From 128 and 2,048 at first to 1,024 and 2^21. Two draws in three give the first at any age. */
nh_reach nh_draw_reach(nh_random *random, int64_t age, int limit);

/* The sizes of one op, drawn together: a kernel's main loop runs only when all of them fill its
 * tile, which sizes drawn one by one hardly ever do. They take no account of cost. */
void nh_draw_sizes(int64_t *out, int count, nh_reach reach, nh_random *random);

/* Another size for an axis that has `size`: a neighbour, about twice or half of it, or any. */
int64_t nh_draw_other_size(nh_random *random, int64_t size, nh_reach reach);

#endif
