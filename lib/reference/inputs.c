#include <math.h>

#include "lib/base/random.h"
#include "lib/reference/kernels.h"

nh_number nh_typed_constant(const nh_step *step, int64_t index)
{
    (void)index;
    return step->args.number;
}

nh_number nh_typed_list(const nh_step *step, int64_t index)
{
    return step->args.numbers[index];
}

nh_number nh_typed_position(const nh_step *step, int64_t index)
{
    (void)step;
    return nh_integer_number(index);
}

nh_number nh_typed_stored(const nh_step *step, int64_t index)
{
    return (nh_number){step->dtype, nh_scalar_load(step->dtype, step->args.data, index)};
}

/* The random inputs below are part of the case language: stored cases rely on every bit. They use
 * only integers and IEEE 754's basic operations, so no machine or C library changes them. */

/* Each element has a stream of its own, so that it can be computed alone. */
static nh_random element_stream(const nh_step *step, int64_t index)
{
    nh_random random = {step->args.seed};
    random.state = nh_random_bits(&random) + (uint64_t)index;
    random.state = nh_random_bits(&random);
    return random;
}

/* A multiple of 2^-precision in [0, 1). */
static double draw_fraction(nh_random *random, int precision)
{
    return (double)(nh_random_bits(random) >> (64 - precision)) / (double)(1ULL << precision);
}

nh_number nh_typed_uniform(const nh_step *step, int64_t index)
{
    nh_random random = element_stream(step, index);
    const int precision = nh_dtypes[step->dtype].format.precision;
    return (nh_number){step->dtype, {.real = draw_fraction(&random, precision)}};
}

/* Halves, so that the widest range of f64 does not overflow. Rounding cannot leave the range,
 * whose ends the dtype holds. */
nh_number nh_typed_between(const nh_step *step, int64_t index)
{
    nh_random random = element_stream(step, index);
    const nh_scalar low = step->args.number.value;
    const nh_scalar high = step->args.high.value;
    if (!nh_is_float(step->dtype)) {
        const uint64_t count = (uint64_t)high.integer - (uint64_t)low.integer + 1;
        const uint64_t bits = nh_random_bits(&random);
        return (nh_number){
            step->dtype,
            {.integer = (int64_t)((uint64_t)low.integer + (count ? bits % count : bits))}};
    }
    const double half =
        low.real / 2 + draw_fraction(&random, DBL_MANT_DIG) * (high.real / 2 - low.real / 2);
    const double value = fmin(fmax(2 * half, low.real), high.real);
    return (nh_number){step->dtype, nh_round(&nh_dtypes[step->dtype].format, value).value};
}

/* log(m) = 2 atanh((m - 1) / (m + 1)). With m in [1/2, 1) the ratio is at most 1/3, so the terms
 * left out are below 2^-53 of the sum. */
static double portable_log(double x)
{
    int exponent = 0;
    const double m = frexp(x, &exponent);
    const double ratio = (m - 1) / (m + 1);
    double series = 0;
    for (int odd = 33; odd >= 1; odd -= 2)
        series = series * (ratio * ratio) + 1.0 / odd;
    return 2 * ratio * series + exponent * 0x1.62E42FEFA39EFp-1;
}

/* Marsaglia's polar method. */
nh_number nh_typed_normal(const nh_step *step, int64_t index)
{
    nh_random random = element_stream(step, index);
    for (;;) {
        const double u = 2 * draw_fraction(&random, DBL_MANT_DIG) - 1;
        const double v = 2 * draw_fraction(&random, DBL_MANT_DIG) - 1;
        const double square = u * u + v * v;
        if (square > 0 && square < 1) {
            const double value = u * sqrt(-2 * portable_log(square) / square);
            return (nh_number){step->dtype, nh_round(&nh_dtypes[step->dtype].format, value).value};
        }
    }
}
