/* Between double and the bits of a float narrower than f32: by NVIDIA's own conversions in CUDA,
 * and in software for the dtypes that it lacks and for the C compilers. */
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
    case NH_E5M2FNUZ:
        return 57344;
    case NH_E4M3FNUZ:
        return 240;
    case NH_E8M0:
        return 0x1p127;
    case NH_E2M1:
        return 6;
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

typedef struct {
    int fraction_bits, bias;
    unsigned sign, largest; /* the sign bit, and the bits of the largest finite value */
    unsigned overflow, nan; /* the bits that each gives; an overflow keeps its sign */
} narrow_format;

/* Of any but e8m0. A NaN in e2m1 is undefined. */
NH_PORTABLE narrow_format narrow_format_of(nh_dtype dtype)
{
    const narrow_format e4m3 = {3, 7, 0x80, 0x7E, 0x7F, 0x7F};
    const narrow_format e5m2 = {2, 15, 0x80, 0x7B, 0x7C, 0x7F};
    const narrow_format e4m3fnuz = {3, 8, 0x80, 0x7F, 0x80, 0x80};
    const narrow_format e5m2fnuz = {2, 16, 0x80, 0x7F, 0x80, 0x80};
    const narrow_format e2m1 = {1, 1, 0x8, 0x7, 0x7, 0xFF};
    const narrow_format f16 = {10, 15, 0x8000, 0x7BFF, 0x7C00, 0x7FFF};
    const narrow_format bf16 = {7, 127, 0x8000, 0x7F7F, 0x7F80, 0x7FFF};
    switch (dtype) {
    case NH_F16:
        return f16;
    case NH_BF16:
        return bf16;
    case NH_E4M3:
        return e4m3;
    case NH_E5M2:
        return e5m2;
    case NH_E4M3FNUZ:
        return e4m3fnuz;
    case NH_E5M2FNUZ:
        return e5m2fnuz;
    default:
        return e2m1;
    }
}

/* Adding half of the fraction's range rounds to the nearest power of two, and a tie upward. A GPU's
 * fabs may leave a NaN's sign, so that is masked. */
NH_PORTABLE uint16_t e8m0_bits(double value)
{
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    bits &= INT64_MAX;
    const int64_t code = (int64_t)((bits + (1ULL << 51)) >> 52) - (1023 - 127);
    return (uint16_t)(code < 0 ? 0 : code > 0xFF ? 0xFF : code);
}

/* A normal value is rounded in the double's own bits, where a carry runs on into the exponent. */
NH_PORTABLE uint16_t software_bits(nh_dtype dtype, double value)
{
    if (dtype == NH_E8M0)
        return e8m0_bits(value);
    const narrow_format format = narrow_format_of(dtype);
    const double magnitude = fabs(value);
    if (isnan(value))
        return (uint16_t)format.nan;
    uint64_t code = 0;
    if (magnitude < ldexp(1.0, 1 - format.bias)) {
        code = (uint64_t)rint(ldexp(magnitude, format.bias - 1 + format.fraction_bits));
    } else {
        const int dropped = 52 - format.fraction_bits;
        memcpy(&code, &magnitude, sizeof code);
        code = (code + (1ULL << (dropped - 1)) - 1 + (code >> dropped & 1)) >> dropped;
        code -= (uint64_t)(1023 - format.bias) << format.fraction_bits;
    }
    if (code == 0 && format.nan == format.sign)
        return 0;
    return (uint16_t)((code > format.largest ? format.overflow : code) |
                      (signbit(value) ? format.sign : 0));
}

NH_PORTABLE double software_value(nh_dtype dtype, uint16_t bits)
{
    if (dtype == NH_E8M0)
        return bits == 0xFF ? (double)NAN : ldexp(1.0, bits - 127);
    const narrow_format format = narrow_format_of(dtype);
    const unsigned code = bits & (format.sign - 1);
    double magnitude = 0;
    if (bits == format.nan || bits >= 2 * format.sign)
        return NAN;
    if (code > format.largest) {
        magnitude = code == format.overflow && code != format.nan ? INFINITY : NAN;
    } else if (code >> format.fraction_bits == 0) {
        magnitude = ldexp((double)code, 1 - format.bias - format.fraction_bits);
    } else {
        const uint64_t wide = ((uint64_t)code << (52 - format.fraction_bits)) +
                              ((uint64_t)(1023 - format.bias) << 52);
        memcpy(&magnitude, &wide, sizeof magnitude);
    }
    return copysign(magnitude, 0.5 - (bits & format.sign)); /* a branch would be guessed wrongly */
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
    if (dtype != NH_E4M3 && dtype != NH_E5M2)
        return software_bits(dtype, value);
    return __nv_cvt_double_to_fp8(value, __NV_NOSAT, fp8_kind(dtype));
}

NH_PORTABLE double narrow_value(nh_dtype dtype, uint16_t bits)
{
    if (dtype == NH_F16)
        return __half2float(__half(__half_raw{bits}));
    if (dtype == NH_BF16)
        return __bfloat162float(__nv_bfloat16(__nv_bfloat16_raw{bits}));
    if (dtype != NH_E4M3 && dtype != NH_E5M2)
        return software_value(dtype, bits);
    return __half2float(__half(__nv_cvt_fp8_to_halfraw((__nv_fp8_storage_t)bits, fp8_kind(dtype))));
}

#else

static inline uint16_t narrow_bits(nh_dtype dtype, double value)
{
    return software_bits(dtype, value);
}

static inline double narrow_value(nh_dtype dtype, uint16_t bits)
{
    return software_value(dtype, bits);
}

#endif
#endif
