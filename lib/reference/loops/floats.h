/* Runs of elements on their way from their dtype into f64 arithmetic, and back. */
#ifndef NH_REFERENCE_LOOPS_FLOATS_H
#define NH_REFERENCE_LOOPS_FLOATS_H

#include "lib/parallel/bits.h"
#include "lib/parallel/vectors.h"
#include "lib/tensor/scalar.h"

/* Of a run that fits the nearest cache several times over. */
enum { NH_LONGEST_RUN = 256 };

/* Of the run that starts at `first`, among elements that stop at `end`. */
static inline int nh_run_length(int64_t first, int64_t end)
{
    return end - first < NH_LONGEST_RUN ? (int)(end - first) : NH_LONGEST_RUN;
}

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

/* The same of any dtype, as doubles. False if one is an integer that a double may not hold. */
typedef bool nh_loading_loop(double *restrict out, nh_dtype dtype, const void *array, int64_t first,
                             int count);
NH_DECLARE_LOOP(nh_loading_loop, nh_load);

typedef void nh_filling_loop(double *out, double value, int count);
NH_DECLARE_LOOP(nh_filling_loop, nh_fill);

/* Each value is one that the dtype holds. */
typedef void nh_storing_loop(void *restrict array, nh_dtype dtype, int64_t first,
                             const double *values, int count);
NH_DECLARE_LOOP(nh_storing_loop, nh_store);

/* A format of at most f32's precision, as nh_round_quickly takes it. */
typedef struct {
    double min_normal, max;
    double shift; /* 2 to the number of bits that f64 has more */
} nh_rounding;

static inline nh_rounding nh_rounding_of(const nh_format *format)
{
    return (nh_rounding){nh_format_min_normal(format), format->max,
                         nh_scaled(1, DBL_MANT_DIG - format->precision)};
}

/* nh_round without a branch, where any overflow gives Inf. Adding a power of two whose last place
 * is the format's rounds to the format. */
static inline double nh_round_quickly(nh_rounding to, double value)
{
    const double size = fabs(value) > 0x1p200 ? 0x1p200 : fabs(value);
    const double binade = nh_f64_of(nh_f64_bits(size) & nh_f64_bits(INFINITY));
    const double shifter = (binade > to.min_normal ? binade : to.min_normal) * to.shift;
    const double rounded = size + shifter - shifter;
    return copysign(rounded > to.max ? INFINITY : rounded, value);
}

/* Among an element's flags: its estimate does not tell how it rounds. */
enum { NH_UNDECIDED = 1 << 7 };

/* Rounds true values to a dtype of floats, given that each lies within `relative` of its estimate
 * and its own error more. `errors` may be NULL. An infinite estimate must be the true value, and a
 * NaN is undecided. Returns whether any element has a flag; if not, `flags` are left as they were.
 */
typedef bool nh_settling_loop(double *restrict out, uint8_t *restrict flags, nh_dtype dtype,
                              const double *estimates, const double *errors, double relative,
                              int count);
NH_DECLARE_LOOP(nh_settling_loop, nh_settle);

#endif
