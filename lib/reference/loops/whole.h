/* The bits of whole numbers that are held as doubles, with no conversion that vectors lack. */
#ifndef NH_REFERENCE_LOOPS_WHOLE_H
#define NH_REFERENCE_LOOPS_WHOLE_H

#include <float.h>
#include <math.h>

#include "lib/parallel/bits.h"

/* Adding this rounds to a whole number, which is then the difference of the two numbers' bits. */
#define NH_SHIFTER 0x1.8p52

/* From this magnitude on, an op on bits has no answer here and gives NaN. */
#define NH_BITS_LIMIT 0x1p50

static inline uint64_t nh_bits_of(double whole)
{
    return nh_f64_bits(whole + NH_SHIFTER) - nh_f64_bits(NH_SHIFTER);
}

/* The result of an op on the bits of a and b. */
static inline double nh_whole_of(uint64_t bits, double a, double b)
{
    const double whole = nh_f64_of(bits + nh_f64_bits(NH_SHIFTER)) - NH_SHIFTER;
    return fabs(a) < NH_BITS_LIMIT && fabs(b) < NH_BITS_LIMIT ? whole : NAN;
}

/* 2^n, for a whole n that leaves it normal. */
static inline double nh_power_of_two(double n)
{
    return nh_f64_of(nh_f64_bits(1) + (nh_bits_of(n) << (DBL_MANT_DIG - 1)));
}

static inline double nh_shifted_left(double a, double count)
{
    const double shifted = count >= 0 && count < 64 ? a * nh_power_of_two(count) : 0;
    return fabs(a) < NH_BITS_LIMIT ? shifted : NAN;
}

static inline double nh_shifted_right(double a, double count)
{
    const double shifted = floor(a * nh_power_of_two(count >= 0 && count < 64 ? -count : -63));
    return fabs(a) < NH_BITS_LIMIT ? shifted : NAN;
}

/* What is left of `whole` in a dtype of `span` values that ends at `most`. The span is a power of
 * two below 2^53. */
static inline double nh_low_bits(double whole, double span, double most)
{
    const double rest = whole - span * floor(whole * (1 / span));
    return rest > most ? rest - span : rest;
}

#endif
