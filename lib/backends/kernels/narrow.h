/* Between double and the bits of a float narrower than f32: by NVIDIA's own conversions in CUDA,
 * and in software for the C compilers that lack these types. */
#ifndef NH_BACKENDS_KERNELS_NARROW_H
#define NH_BACKENDS_KERNELS_NARROW_H

#include <float.h>
#include <math.h>
#include <string.h>

#include "lib/backends/kernels/kernel.h"
#include "lib/tensor/dtype_traits.h"

NH_PORTABLE double largest_finite(nh_dtype dtype)
{
    switch (dtype) {
    case NH_E4M3:
        return 448;
    case NH_E5M2:
        return 57344;
    case NH_F16:
        return 65504;
    case NH_BF16:
        return 0x1.FEp127;
    case NH_F32:
        return 0x1.FFFFFEp127;
    default:
        return 0x1.FFFFFFFFFFFFFp1023;
    }
}

#ifdef __CUDACC__

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

NH_PORTABLE __nv_fp8_interpretation_t fp8_kind(nh_dtype dtype)
{
    return dtype == NH_E4M3 ? __NV_E4M3 : __NV_E5M2;
}

NH_PORTABLE uint16_t narrow_bits(nh_dtype dtype, double value)
{
    if (dtype == NH_F16)
        return __half_raw(__double2half(value)).x;
    if (dtype == NH_BF16)
        return __nv_bfloat16_raw(__double2bfloat16(value)).x;
    return __nv_cvt_double_to_fp8(value, __NV_NOSAT, fp8_kind(dtype));
}

NH_PORTABLE double narrow_value(nh_dtype dtype, uint16_t bits)
{
    if (dtype == NH_F16)
        return __half2float(__half(__half_raw{bits}));
    if (dtype == NH_BF16)
        return __bfloat162float(__nv_bfloat16(__nv_bfloat16_raw{bits}));
    return __half2float(__half(__nv_cvt_fp8_to_halfraw((__nv_fp8_storage_t)bits, fp8_kind(dtype))));
}

#else

typedef struct {
    int fraction_bits, bias;
    unsigned sign, largest; /* the sign bit, and the bits of the largest finite value */
} narrow_format;

static inline narrow_format narrow_format_of(nh_dtype dtype)
{
    static const narrow_format formats[NH_DTYPE_COUNT] = {[NH_E4M3] = {3, 7, 0x80, 0x7E},
                                                          [NH_E5M2] = {2, 15, 0x80, 0x7B},
                                                          [NH_F16] = {10, 15, 0x8000, 0x7BFF},
                                                          [NH_BF16] = {7, 127, 0x8000, 0x7F7F}};
    return formats[dtype];
}

/* A normal value is rounded in the double's own bits, where a carry runs on into the exponent. The
 * code after the largest is Inf, or e4m3's NaN. */
static inline uint16_t narrow_bits(nh_dtype dtype, double value)
{
    const narrow_format format = narrow_format_of(dtype);
    const double magnitude = fabs(value);
    if (isnan(value))
        return (uint16_t)(format.sign - 1);
    uint64_t code = 0;
    if (magnitude < ldexp(1, 1 - format.bias)) {
        code = (uint64_t)rint(ldexp(magnitude, format.bias - 1 + format.fraction_bits));
    } else {
        const int dropped = 52 - format.fraction_bits;
        memcpy(&code, &magnitude, sizeof code);
        code = (code + (1ULL << (dropped - 1)) - 1 + (code >> dropped & 1)) >> dropped;
        code -= (uint64_t)(1023 - format.bias) << format.fraction_bits;
    }
    return (uint16_t)((code > format.largest ? format.largest + 1 : code) |
                      (signbit(value) ? format.sign : 0));
}

static inline double narrow_value(nh_dtype dtype, uint16_t bits)
{
    const narrow_format format = narrow_format_of(dtype);
    const unsigned code = bits & (format.sign - 1);
    double magnitude = 0;
    if (code > format.largest) {
        magnitude = code == format.largest + 1 && dtype != NH_E4M3 ? INFINITY : NAN;
    } else if (code >> format.fraction_bits == 0) {
        magnitude = ldexp(code, 1 - format.bias - format.fraction_bits);
    } else {
        const uint64_t wide = ((uint64_t)code << (52 - format.fraction_bits)) +
                              ((uint64_t)(1023 - format.bias) << 52);
        memcpy(&magnitude, &wide, sizeof magnitude);
    }
    return copysign(magnitude, 0.5 - (bits & format.sign)); /* a branch would be guessed wrongly */
}

#endif
#endif
