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
    NH_STYLE_HALFWAY,  /* between two values of a narrower format, where rounding ties */
    NH_STYLE_COUNT
} nh_style;

nh_style nh_draw_style(nh_random *random);

/* A value that `dtype` holds. */
nh_number nh_draw_value(nh_random *random, nh_dtype dtype, nh_style style);

/* One to put among ordinary values: NaN, Inf, a zero, a subnormal, or one that outweighs them. */
nh_number nh_draw_special(nh_random *random, nh_dtype dtype);

/* A typed number to go beside a tensor of `dtype`; often one that libraries treat specially. */
nh_number nh_draw_literal(nh_random *random, nh_dtype dtype);

/* An exponent at which something changes: near an end of the range or its square root, in this
 * format or a narrower one. Sometimes it is any. */
int nh_draw_exponent(nh_random *random, const nh_format *format);

#endif
