#include "lib/reference/bulk/loops/floats.h"

#include <math.h>
#include <string.h>

#include "lib/parallel/bits.h"

/* Below its sign, a float's bits count its magnitudes in order. That number is its *code*. */

/* A dtype with fewer exponent bits than f32, so that all its values are normal there. */
typedef struct {
    uint32_t sign, least_normal, largest; /* codes */
    uint32_t inf;                         /* the code after the largest, or none */
    uint32_t least_normal_bits;           /* in f32 */
    int dropped_bits;
    float subnormal_step;
} narrow_format;

static narrow_format narrow_format_of(const nh_dtype_info *info)
{
    const nh_format *format = &info->format;
    narrow_format it = {
        .sign = 1U << (8 * info->size - 1),
        .least_normal = 1U << (format->precision - 1),
        .least_normal_bits = (uint32_t)(format->min_exponent + FLT_MAX_EXP - 1) << 23,
        .dropped_bits = FLT_MANT_DIG - format->precision,
    };
    it.largest = it.least_normal +
                 ((nh_f32_bits((float)format->max) - it.least_normal_bits) >> it.dropped_bits);
    it.inf = format->has_inf ? it.largest + 1 : UINT32_MAX;
    it.subnormal_step = nh_f32_of(it.least_normal_bits) / (float)it.least_normal;
    return it;
}

static inline float widened(narrow_format format, uint32_t bits)
{
    const uint32_t code = bits & (format.sign - 1);
    const float normal =
        nh_f32_of(format.least_normal_bits + ((code - format.least_normal) << format.dropped_bits));
    const float subnormal = (float)(int32_t)code * format.subnormal_step;
    const float finite = code < format.least_normal ? subnormal : normal;
    const float special = code == format.inf ? INFINITY : NAN;
    const float magnitude = code > format.largest ? special : finite;
    return nh_f32_of(nh_f32_bits(magnitude) | (bits == code ? 0 : 1U << 31));
}

const float *NH_THIS_BUILD(nh_widen)(float *room, nh_dtype dtype, const void *array, int64_t first,
                                     int count)
{
    if (dtype == NH_F32)
        return (const float *)array + first;
    if (dtype == NH_BF16) {
        for (int i = 0; i < count; i++)
            room[i] = nh_f32_of((uint32_t)((const uint16_t *)array)[first + i] << 16);
        return room;
    }
    const narrow_format format = narrow_format_of(&nh_dtypes[dtype]);
    if (dtype == NH_F16) {
        for (int i = 0; i < count; i++)
            room[i] = widened(format, ((const uint16_t *)array)[first + i]);
    } else {
        for (int i = 0; i < count; i++)
            room[i] = widened(format, ((const uint8_t *)array)[first + i]);
    }
    return room;
}

static inline double at_most(double value, double limit)
{
    return value < limit ? value : limit;
}

/* An element's bits are the lower half of the result, and its flags the upper.
 *
 * Rounding is monotonic, so equal roundings of both ends settle everything between; the error is
 * widened to cover the rounding of the ends themselves. Adding a power of two whose last place is
 * the format's rounds to the format, and leaves the significand in the lowest bits. The low end's
 * last place serves for both: if the ends agree across a power of two, it is on that power. */
static inline uint64_t settled(nh_destination out, double estimate, double error)
{
    const int dropped_bits = DBL_MANT_DIG - out.precision;
    const double magnitude = fabs(estimate);
    const double reach = error > 0 && magnitude < INFINITY ? error + magnitude * DBL_EPSILON : 0;
    const double low = at_most(magnitude - reach, out.overflow);
    const double high = at_most(magnitude + reach, out.overflow);

    const uint64_t binade =
        nh_f64_bits(low > out.min_normal ? low : out.min_normal) & nh_f64_bits(INFINITY);
    const double shifter = nh_f64_of(binade + ((uint64_t)dropped_bits << (DBL_MANT_DIG - 1)));
    const double shifted = low + shifter;
    const uint64_t code = nh_f64_bits(shifted) - nh_f64_bits(shifter) +
                          ((binade - nh_f64_bits(out.min_normal)) >> dropped_bits);
    const uint64_t sign = nh_f64_bits(estimate) >> 63 << (8 * out.size - 1);

    const double rounded = shifted - shifter;
    const bool is_decided = shifted == high + shifter && (low > 0 || reach == 0);
    const uint64_t flags = (rounded == 0 && magnitude > 0 ? NH_UNDERFLOWED : 0) |
                           (rounded == out.overflow && magnitude < INFINITY ? NH_OVERFLOWED : 0) |
                           (is_decided ? 0 : NH_UNDECIDED);
    return flags << 32 | (isnan(estimate) ? out.nan : sign | code);
}

/* The same by the processor's own conversion, which is several times as quick. False unless every
 * element is decided, finite and not zero. */
static bool settle_ordinary_f32(float *out, const double *estimates, const double *errors,
                                int count)
{
    int unusual = 0;
    for (int i = 0; i < count; i++) {
        const double reach = errors[i] + fabs(estimates[i]) * DBL_EPSILON;
        const float low = (float)(estimates[i] - reach);
        const float high = (float)(estimates[i] + reach);
        unusual |= (high - low != 0) | (low == 0); /* Inf - Inf is NaN */
        out[i] = low;
    }
    return !unusual;
}

bool NH_THIS_BUILD(nh_settle)(const nh_destination *out, int64_t first, const double *estimates,
                              const double *errors, int count)
{
    const nh_destination to = *out;
    const bool is_f32 = to.size == sizeof(float);
    if (is_f32 && settle_ordinary_f32((float *)to.data + first, estimates, errors, count)) {
        memset(to.flags + first, 0, (size_t)count * sizeof *to.flags);
        return false;
    }
    uint64_t elements[NH_LONGEST_RUN];
    for (int i = 0; i < count; i++)
        elements[i] = settled(to, estimates[i], errors[i]);
    if (is_f32) {
        for (int i = 0; i < count; i++)
            ((float *)to.data)[first + i] = nh_f32_of((uint32_t)elements[i]);
    } else {
        for (int i = 0; i < count; i++)
            ((uint16_t *)to.data)[first + i] = (uint16_t)elements[i];
    }
    uint16_t all = 0;
    for (int i = 0; i < count; i++)
        all |= to.flags[first + i] = (uint16_t)(elements[i] >> 32);
    return all == NH_UNDECIDED;
}
