/* The reference kernels that ops.def names. */
#ifndef NH_REFERENCE_KERNELS_H
#define NH_REFERENCE_KERNELS_H

#include <stdint.h>

#include <mpfr.h>

#include "lib/program/program.h"
#include "lib/reference/loops/maps.h"

enum { NH_MOST_BREAKS = 3 };

#define NH_BREAKS(...)                                                                             \
    .break_count = sizeof((double[]){__VA_ARGS__}) / sizeof(double), .breaks = {__VA_ARGS__}

#define NH_MAP_LOOP(name) .loops = {NH_LOOP_BUILDS(nh_loop_##name)}

/* The values from `low` to `high`; none if low > high. */
typedef struct {
    double low, high;
    bool may_be_nan;
} nh_enclosure;

static const nh_enclosure nh_empty_enclosure = {INFINITY, -INFINITY, false};
static const nh_enclosure nh_whole_enclosure = {-INFINITY, INFINITY, true};

static inline bool nh_enclosure_is_empty(nh_enclosure enclosure)
{
    return enclosure.low > enclosure.high && !enclosure.may_be_nan;
}

/* What a map can give for operands in `x`, beyond what it gives at their ends and its breaks. It is
 * empty where each operand is one number. */
typedef nh_enclosure nh_interior(const nh_enclosure *x);

/* A function of one element from each operand. */
struct nh_map {
    /* The definition, correctly rounded as MPFR's own functions are, with their ternary value. */
    int (*exact)(mpfr_ptr y, const mpfr_srcptr *x, mpfr_rnd_t rounding);

    /* The same in f64. It may come from the C library, which the cpu backend uses and nanhound
     * judges, so the reference calls it only if `is_ieee`: then it is one IEEE 754 operation. */
    double (*real)(const double *x);
    bool is_ieee;

    /* The result modulo 2^64, with NH_WRAPPED if that is not all of it. NULL for float-only ops. */
    nh_flagged (*integer)(const int64_t *x);

    /* Between these values of an operand the map is monotonic in it, unless the op's traits say
     * otherwise. So they are its poles, its turning points and the ends of its domain. */
    int break_count;
    double breaks[NH_MOST_BREAKS];

    /* May be NULL. For a map that jumps, or has more breaks than can be listed. */
    nh_interior *interior;

    /* It works on bits, so a result is the low bits of `integer` or `real`, and never a wrap. */
    bool keeps_low_bits;

    /* `exact` takes tens of microseconds, where most take one or two. */
    bool is_slow;

    /* Reads the second operand where the first is not zero, and the third where it is. */
    bool branches;

    /* May be NULL. Many elements at once, by vectors in use. */
    nh_map_loop *loops[NH_VECTORS_COUNT];
};

enum { NH_NO_OPERAND = -1 };

/* finish(scale * (the sum of factor * cofactor) + addend_scale * addend), by operand number. */
struct nh_sum {
    int factor, cofactor, scale, addend, addend_scale;
    bool absolute;           /* sum the factor's magnitude */
    bool zero_scale_ignores; /* BLAS's rule: what a zero scales is not read, NaN or not */
    enum { NH_FINISH_NONE, NH_FINISH_MEAN, NH_FINISH_ROOT } finish;
};

/* The first best term wins, and a NaN is better than any number. */
struct nh_pick {
    int sign; /* 1 for the largest, -1 for the smallest */
    bool absolute;
};

/* arithmetic.c, ordering.c, rounding.c, bitwise.c, functions.c and special/ */
#define NH_OP(...)
#define NH_MAP_OP(id, name, parameters, error_class, dtype_rule, kernel, ...)                      \
    extern const nh_map nh_map_##kernel;
#include "lib/program/ops.def"

/* reference.c: it has no function, since it works on bits and not on values. */
extern const nh_map nh_map_bits;

/* unsigned.c: a map of u64_maps.def, modulo 2^64 and with NH_WRAPPED if that is not all of it. */
nh_flagged nh_map_u64(nh_op op, const nh_scalar *x, int count);

/* functions.c */
extern const nh_map nh_estimate_gelu;

/* order.c */
extern const nh_map nh_map_second;

/* interiors.c */
nh_interior nh_interior_frac, nh_interior_copysign, nh_interior_and, nh_interior_or,
    nh_interior_xor, nh_interior_shift, nh_interior_tan, nh_interior_atan2, nh_interior_lgamma,
    nh_interior_digamma, nh_interior_polygamma, nh_interior_zeta;

/* ordering.c */
extern const nh_pick nh_pick_largest, nh_pick_smallest, nh_pick_farthest;

/* sums.c */
extern const nh_sum nh_sum_plain, nh_sum_mean, nh_sum_norm, nh_sum_absolute, nh_sum_products,
    nh_sum_gemm, nh_sum_scaled_add;

/* inputs.c: an input's element as it was typed, before it is converted to the input's dtype. */
typedef nh_number nh_typed(const nh_step *step, int64_t index);
nh_typed nh_typed_constant, nh_typed_list, nh_typed_position, nh_typed_uniform, nh_typed_normal,
    nh_typed_between, nh_typed_stored;

#endif
