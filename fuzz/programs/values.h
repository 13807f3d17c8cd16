/* Values that find things. Ordinary random ones almost never do. */
#ifndef NH_FUZZ_PROGRAMS_VALUES_H
#define NH_FUZZ_PROGRAMS_VALUES_H

#include "lib/base/random.h"
#include "lib/tensor/scalar.h"

/* The elements of one tensor share a style. */
typedef enum {
    NH_STYLE_ORDINARY, /* near 1, with every bit in use */
    NH_STYLE_WHOLE,    /* small integers, zeros among them: their sums are exact in any order */
    NH_STYLE_SPARSE,   /* mostly zeros, so that a few wide values still sum exactly */
    NH_STYLE_HUGE,     /* a sum or a product of two overflows */
    NH_STYLE_TINY,     /* a product of two underflows, or they are subnormal already */
    NH_STYLE_SPREAD,   /* any exponent */
    NH_STYLE_EDGES,    /* zeros, infinities, NaN and the ends of the range */
    NH_STYLE_COUNT
} nh_style;

nh_style nh_draw_style(nh_random *random);

/* A value that `dtype` holds. */
nh_number nh_draw_value(nh_random *random, nh_dtype dtype, nh_style style);

/* A typed number to go beside a tensor of `dtype`; often one that libraries treat specially. */
nh_number nh_draw_literal(nh_random *random, nh_dtype dtype);

/* Mostly small, and otherwise on either side of a vector's or a block's edge. */
int64_t nh_draw_size(nh_random *random, int largest);

/* A kernel's main loop runs only when all of a product's sizes fill its tile, which sizes drawn one
 * by one hardly ever do. A class is the least size that they share: 0 if it would pass `largest`.
 */
int nh_draw_size_class(nh_random *random, int largest);

/* The class itself, or with a remainder for the kernel's edges. */
int64_t nh_draw_size_in_class(nh_random *random, int size_class, int largest);

#endif
