#include "lib/backends/models/tensor_core.h"

#include <math.h>

#include "lib/tensor/scalar.h"

enum {
    FP8_FRACTION_BITS = 13,
    NO_FLOOR = -1000, /* below the exponent of any product */
};

/* clang-format off */
const nh_generation nh_generations[NH_GENERATION_COUNT] = {
    /*                        f16 bf16 tf32 fp8 in f16 bits floors */
    {"v100", "V100",          4,  0,   0,   0,  false, 23,  NO_FLOOR, -19},
    {"a100", "A100",          8,  8,   4,   0,  false, 24,  -132,     -20},
    {"ada",  "Ada Lovelace",  8,  8,   4,   16, true,  24,  -132,     -20},
    {"h100", "H100",          16, 16,  8,   32, false, 25,  -133,     -21},
    {"b200", "B200",          16, 16,  8,   0,  false, 25,  -133,     -21},
};
/* clang-format on */

static bool is_format_of(const nh_format *format, nh_dtype dtype)
{
    return format == &nh_dtypes[dtype].format;
}

static int block_of(const nh_generation *generation, const nh_format *factors)
{
    if (is_format_of(factors, NH_F16))
        return generation->f16_block;
    if (is_format_of(factors, NH_BF16))
        return generation->bf16_block;
    if (is_format_of(factors, NH_E4M3) || is_format_of(factors, NH_E5M2))
        return generation->fp8_block;
    return factors == &nh_tf32 ? generation->tf32_block : 0;
}

nh_status nh_tensor_core_init(nh_tensor_core *out, const nh_generation *generation,
                              const nh_format *const both[2], const nh_format *accumulator,
                              nh_error *err)
{
    const nh_format *factors = both[0];
    const bool is_fp8 = is_format_of(factors, NH_E4M3) || is_format_of(factors, NH_E5M2);
    const bool in_f16 = is_format_of(accumulator, NH_F16);
    *out = (nh_tensor_core){
        .factors = {both[0], both[1]},
        .accumulator = accumulator,
        .block = block_of(generation, factors),
        .fraction_bits = is_fp8 ? FP8_FRACTION_BITS : generation->fraction_bits,
        .floor = in_f16 ? generation->f16_floor : generation->f32_floor,
        .kept_bits = is_fp8 ? FP8_FRACTION_BITS + 1 : accumulator->precision,
    };
    if (out->block == 0)
        return nh_fail(err, NH_UNSUPPORTED, "the %s model has no %s products", generation->product,
                       factors->name);
    if (in_f16 && !is_format_of(factors, NH_F16) && !(is_fp8 && generation->sums_fp8_in_f16))
        return nh_fail(err, NH_UNSUPPORTED, "the %s model does not sum %s products in f16",
                       generation->product, factors->name);
    return NH_OK;
}

static int larger(int a, int b)
{
    return a > b ? a : b;
}

/* Of a finite value that is not zero. A subnormal has its format's least. */
static int exponent_in(const nh_format *format, double value)
{
    return larger(ilogb(value), format->min_exponent);
}

/* The hardware does not normalise a product, so its exponent is the sum of its factors'. */
static int largest_exponent(const nh_tensor_core *core, double accumulator, const double *a,
                            const double *b, int count)
{
    int largest = core->floor;
    if (accumulator != 0)
        largest = larger(largest, exponent_in(core->accumulator, accumulator));
    for (int i = 0; i < count; i++) {
        if (a[i] != 0 && b[i] != 0)
            largest = larger(largest, exponent_in(core->factors[0], a[i]) +
                                          exponent_in(core->factors[1], b[i]));
    }
    return largest;
}

/* A sum from 2^128 on is left for the final rounding to make infinite. */
static double round_to_accumulator(const nh_tensor_core *core, double sum)
{
    const nh_format *format = core->accumulator;
    if (sum != 0 && is_format_of(format, NH_F32)) {
        const double unit = ldexp(1, exponent_in(format, sum) - (core->kept_bits - 1));
        sum = trunc(sum / unit) * unit;
    }
    return nh_round(format, sum).value.real;
}

/* Every operation here is exact in a double: a product has at most 22 bits, and the sum is of at
 * most 33 whole numbers under 2^27. */
double nh_tensor_core_add(const nh_tensor_core *core, double accumulator, const double *a,
                          const double *b, int count)
{
    double plain = accumulator;
    for (int i = 0; i < count; i++)
        plain += a[i] * b[i];
    if (!isfinite(plain))
        return plain;

    const int exponent = largest_exponent(core, accumulator, a, b, count);
    const double unit = ldexp(1, exponent - core->fraction_bits);
    double units = trunc(accumulator / unit);
    for (int i = 0; i < count; i++)
        units += trunc(a[i] * b[i] / unit);
    return round_to_accumulator(core, units * unit);
}
