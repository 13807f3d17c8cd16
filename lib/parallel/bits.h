/* A float's bits, for loops that must not branch. */
#ifndef NH_PARALLEL_BITS_H
#define NH_PARALLEL_BITS_H

#include <stdint.h>

typedef union {
    double value;
    uint64_t bits;
} nh_f64_view;

typedef union {
    float value;
    uint32_t bits;
} nh_f32_view;

static inline uint64_t nh_f64_bits(double value)
{
    return (nh_f64_view){.value = value}.bits;
}

static inline double nh_f64_of(uint64_t bits)
{
    return (nh_f64_view){.bits = bits}.value;
}

static inline uint32_t nh_f32_bits(float value)
{
    return (nh_f32_view){.value = value}.bits;
}

static inline float nh_f32_of(uint32_t bits)
{
    return (nh_f32_view){.bits = bits}.value;
}

#endif
