#include <math.h>

#include "lib/base/random.h"
#include "lib/parallel/bits.h"
#include "lib/reference/reference.h"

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

static inline nh_scalar rounded_for(const nh_step *step, double value)
{
    return nh_round(&nh_dtypes[step->dtype].format, value).value;
}

nh_number nh_typed_uniform(const nh_step *step, int64_t index)
{
    nh_random random = element_stream(step, index);
    const nh_format *format = &nh_dtypes[step->dtype].format;
    const int precision = format->precision - (format->min_exponent == 0); /* 1/2 is subnormal */
    return (nh_number){step->dtype, rounded_for(step, draw_fraction(&random, precision))};
}

/* Halves, so that the widest range of f64 does not overflow. Rounding cannot leave the range,
 * whose ends the dtype holds. */
static inline nh_number draw_between(const nh_step *step, int64_t index)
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
    const double value = 2 * half < low.real    ? low.real
                         : 2 * half > high.real ? high.real
                                                : 2 * half;
    return (nh_number){step->dtype, rounded_for(step, value)};
}

nh_number nh_typed_between(const nh_step *step, int64_t index)
{
    return draw_between(step, index);
}

/* Of a normal number below 1. log(m) = 2 atanh((m - 1) / (m + 1)). With m in [1/2, 1) the ratio is
 * at most 1/3, so the terms left out are below 2^-53 of the sum. */
static inline double portable_log(double x)
{
    enum { FRACTION_BITS = DBL_MANT_DIG - 1, FIELD_OF_HALF = DBL_MAX_EXP - 2 };
    const uint64_t bits = nh_f64_bits(x);
    const int exponent = (int)(bits >> FRACTION_BITS) - FIELD_OF_HALF;
    const double m = nh_f64_of(bits - ((uint64_t)exponent << FRACTION_BITS));
    const double ratio = (m - 1) / (m + 1);
    double series = 0;
#pragma GCC unroll 17
    for (int odd = 33; odd >= 1; odd -= 2)
        series = series * (ratio * ratio) + 1.0 / odd;
    return 2 * ratio * series + exponent * 0x1.62E42FEFA39EFp-1;
}

/* Marsaglia's polar method: a point in the unit disc, and then the normal number that it gives. */
typedef struct {
    double u, square;
} disc_point;

static inline disc_point draw_point(const nh_step *step, int64_t index)
{
    nh_random random = element_stream(step, index);
    for (;;) {
        const double u = 2 * draw_fraction(&random, DBL_MANT_DIG) - 1;
        const double v = 2 * draw_fraction(&random, DBL_MANT_DIG) - 1;
        const double square = u * u + v * v;
        if (square > 0 && square < 1)
            return (disc_point){u, square};
    }
}

static inline double normal_at(disc_point point)
{
    return point.u * sqrt(-2 * portable_log(point.square) / point.square);
}

nh_number nh_typed_normal(const nh_step *step, int64_t index)
{
    return (nh_number){step->dtype, rounded_for(step, normal_at(draw_point(step, index)))};
}

/* With the draws apart from the long series, many of those are under way at once. */
static void fill_normal(void *values, const nh_step *step)
{
    enum { BATCH = 64 };
    const int64_t count = nh_step_element_count(step);
    for (int64_t first = 0; first < count; first += BATCH) {
        const int length = count - first < BATCH ? (int)(count - first) : BATCH;
        disc_point points[BATCH];
        double normals[BATCH];
        for (int i = 0; i < length; i++)
            points[i] = draw_point(step, first + i);
        for (int i = 0; i < length; i++)
            normals[i] = normal_at(points[i]);
        for (int i = 0; i < length; i++)
            nh_scalar_store(step->dtype, values, first + i, rounded_for(step, normals[i]));
    }
}

static void fill_between(void *restrict values, const nh_step *restrict step)
{
    for (int64_t i = 0; i < nh_step_element_count(step); i++)
        nh_scalar_store(step->dtype, values, i, draw_between(step, i).value);
}

static void repeat(void *values, uint16_t *flags, nh_dtype dtype, int64_t count, nh_number number)
{
    const nh_flagged element = nh_convert(dtype, number);
    for (int64_t i = 0; i < count; i++)
        nh_scalar_store(dtype, values, i, element.value);
    for (int64_t i = 0; element.flags && i < count; i++)
        flags[i] = (uint16_t)element.flags;
}

void nh_reference_input(void *values, uint16_t *flags, const nh_step *step)
{
    nh_typed *const typed = nh_step_op(step)->typed;
    const nh_dtype dtype = step->dtype;
    const int64_t count = nh_step_element_count(step);
    if (nh_step_has(step, NH_CONSTANT)) {
        repeat(values, flags, dtype, count, step->args.number);
    } else if (nh_step_has_range(step)) {
        fill_between(values, step);
    } else if (typed == nh_typed_normal) {
        fill_normal(values, step);
    } else {
        for (int64_t i = 0; i < count; i++) {
            const nh_flagged element = nh_convert(dtype, typed(step, i));
            nh_scalar_store(dtype, values, i, element.value);
            flags[i] = (uint16_t)element.flags;
        }
    }
}

bool nh_reference_write(void *values, uint16_t *flags, const nh_step *write,
                        const nh_tensor *source)
{
    const nh_dtype dtype = write->dtype;
    const int64_t count = nh_step_element_count(write);
    const int64_t given = nh_shape_count(&source->shape);
    if (given == 1)
        repeat(values, flags, dtype, count, nh_tensor_number(source, 0));
    for (int64_t i = 0; given > 1 && given == count && i < count; i++) {
        const nh_flagged element = nh_convert(dtype, nh_tensor_number(source, i));
        nh_scalar_store(dtype, values, i, element.value);
        flags[i] = (uint16_t)element.flags;
    }
    return given == 1 || given == count;
}
