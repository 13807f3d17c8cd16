/* Runs of elements on their way from a narrow float dtype into f64 arithmetic, and back. */
#ifndef NH_REFERENCE_BULK_LOOPS_FLOATS_H
#define NH_REFERENCE_BULK_LOOPS_FLOATS_H

#include "lib/parallel/vectors.h"
#include "lib/tensor/scalar.h"

/* Whether every value of the dtype is an f32. */
static inline bool nh_fits_f32(nh_dtype dtype)
{
    return nh_is_float(dtype) && dtype != NH_F64;
}

/* `count` elements from `first` on, of a dtype that fits f32. They are left where they are if they
 * are f32 already, and otherwise put in `room`. */
typedef const float *nh_widening_loop(float *room, nh_dtype dtype, const void *array, int64_t first,
                                      int count);
NH_DECLARE_LOOP(nh_widening_loop, nh_widen);

enum {
    NH_LONGEST_RUN = 256,
    NH_UNDECIDED = UINT16_MAX, /* in place of an element's flags */
};

/* Of the run that starts at `first`, among elements that stop at `end`. */
static inline int nh_run_length(int64_t first, int64_t end)
{
    return end - first < NH_LONGEST_RUN ? (int)(end - first) : NH_LONGEST_RUN;
}

/* A result of f16, bf16 or f32, as nh_settle needs to know it. */
typedef struct {
    void *data;
    uint16_t *flags;
    int size, precision;
    double min_normal;
    double overflow; /* the power of two after the largest finite value */
    uint32_t nan;    /* the bits that the slow path stores for one */
} nh_destination;

/* Rounds the true value of each of at most NH_LONGEST_RUN elements, from `first` on, given that it
 * lies within its error of its estimate. An estimate that is not finite must be the true value.
 * Where that does not tell, the element is marked NH_UNDECIDED; the result says if any is. */
typedef bool nh_settling_loop(const nh_destination *out, int64_t first, const double *estimates,
                              const double *errors, int count);
NH_DECLARE_LOOP(nh_settling_loop, nh_settle);

#endif
