/* A double's magnitude as an integer. These integers are ordered as the magnitudes are, with Inf
 * after every finite one and the NaNs last, and neighbours differ by 1. */
#ifndef NH_TENSOR_MAGNITUDE_H
#define NH_TENSOR_MAGNITUDE_H

#include <float.h>
#include <stdint.h>
#include <string.h>

enum { NH_FRACTION_BITS = DBL_MANT_DIG - 1 };

#define NH_INF_BITS ((uint64_t)0x7FF << NH_FRACTION_BITS)

static inline uint64_t nh_magnitude_bits(double value)
{
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return bits & (UINT64_MAX >> 1);
}

static inline double nh_magnitude_from_bits(uint64_t bits)
{
    double value = 0;
    memcpy(&value, &bits, sizeof value);
    return value;
}

#endif
