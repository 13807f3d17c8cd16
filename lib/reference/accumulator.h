/* A sum of products with no rounding at all: one fixed-point number that spans every product of
 * two doubles. */
#ifndef NH_REFERENCE_ACCUMULATOR_H
#define NH_REFERENCE_ACCUMULATOR_H

#include <stdbool.h>
#include <stdint.h>

#include <mpfr.h>

enum {
    NH_ACCUMULATOR_DIGITS = 138,
    NH_ACCUMULATOR_BITS = 32 * NH_ACCUMULATOR_DIGITS, /* the precision that holds any total */
};

/* Starts zeroed. */
typedef struct {
    int64_t digits[NH_ACCUMULATOR_DIGITS]; /* base 2^32, with room above for delayed carries */
    int first, end;                        /* the digits in use */
    int32_t uncarried;                     /* additions since the last carry */
    double special;                        /* the sum of the infinite and NaN products */
} nh_accumulator;

void nh_accumulator_reset(nh_accumulator *total);
void nh_accumulator_add_real(nh_accumulator *total, double a, double b);
void nh_accumulator_add_integer(nh_accumulator *total, int64_t a, int64_t b);
void nh_accumulator_add_unsigned(nh_accumulator *total, uint64_t a, uint64_t b);

/* `out` has at least NH_ACCUMULATOR_BITS of precision. A zero total is +0. */
void nh_accumulator_read(mpfr_ptr out, const nh_accumulator *total);

#endif
