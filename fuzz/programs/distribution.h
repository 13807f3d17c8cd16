/* What an input is filled with. Most faults need the operands of a step to suit one another, so
 * their distributions are drawn together. */
#ifndef NH_FUZZ_PROGRAMS_DISTRIBUTION_H
#define NH_FUZZ_PROGRAMS_DISTRIBUTION_H

#include "fuzz/programs/values.h"

typedef enum {
    NH_FILL_NORMAL,  /* as from randn */
    NH_FILL_BETWEEN, /* uniform from `low` to `high` */
    NH_FILL_WHOLE,   /* integers from `low` to `high` */
    NH_FILL_SPARSE,  /* zeros, and a few of `high` */
    NH_FILL_STYLED,  /* each element drawn in `style` */
} nh_fill;

/* It suits any dtype: the ends are brought within the range of the input that takes it. */
typedef struct {
    nh_fill fill;
    nh_style style;
    double low, high;
} nh_distribution;

nh_distribution nh_draw_distribution(nh_random *random, nh_dtype dtype);

/* What the operands of one step have in common. */
typedef enum {
    NH_THEME_ORDINARY,
    NH_THEME_RANGE, /* products and sums near overflow or underflow */
    NH_THEME_UNRELATED,
    NH_THEME_EXACT,      /* small integers: any order gives the same sum, so one wrong term shows */
    NH_THEME_EXACT_WIDE, /* the same, with all the bits in one factor that the sum has room for */
    NH_THEME_EXACT_SPARSE, /* one factor picks single full-width values out of the other */
} nh_theme;

static inline bool nh_theme_is_exact(nh_theme theme)
{
    return theme >= NH_THEME_EXACT;
}

nh_theme nh_draw_theme(nh_random *random, nh_dtype dtype);

/* For the operands of a step that sums `terms` products of the first two. */
void nh_draw_distributions(nh_distribution *out, int count, nh_theme theme, nh_dtype dtype,
                           int64_t terms, nh_random *random);

/* As nh_draw_literal, but it keeps an exact sum exact. */
nh_number nh_draw_themed_literal(nh_random *random, nh_dtype dtype, nh_theme theme);

#endif
