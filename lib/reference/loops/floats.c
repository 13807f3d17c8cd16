#include "lib/reference/loops/floats.h"

#include <math.h>
#include <string.h>

#include "lib/parallel/bits.h"

#ifdef __F16C__
#include <immintrin.h>
#endif

/* Below its sign, a float's bits count its magnitudes in order. That number is its *code*. */

/* A dtype with fewer exponent bits than f32, so that all its values are normal there. */
typedef struct {
    uint32_t sign, least_normal, largest; /* codes */
    uint32_t inf;                         /* the code after the largest, or none */
    uint32_t nan;                         /* the bits that are stored for one */
    uint32_t least_normal_bits;           /* in f32 */
    int dropped_bits;
    float subnormal_step;
} narrow_format;

static narrow_format narrow_format_of(nh_dtype dtype)
{
    const nh_format *format = &nh_dtypes[dtype].format;
    narrow_format it = {
        .sign = 1U << (nh_packed_bits(dtype) - 1),
        .least_normal = 1U << (format->precision - 1),
        .least_normal_bits = (uint32_t)(format->min_exponent + FLT_MAX_EXP - 1) << 23,
        .dropped_bits = FLT_MANT_DIG - format->precision,
    };
    it.largest = it.least_normal +
                 ((nh_f32_bits((float)format->max) - it.least_normal_bits) >> it.dropped_bits);
    it.inf = format->has_inf ? it.largest + 1 : UINT32_MAX;
    it.nan = format->lacks_nan ? UINT8_MAX : format->lacks_negative_zero ? it.sign : it.sign - 1;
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
    const bool is_nan = bits == format.nan || bits >= 2 * format.sign;
    const float magnitude = is_nan ? NAN : code > format.largest ? special : finite;
    return nh_f32_of(nh_f32_bits(magnitude) | (bits == code || is_nan ? 0 : 1U << 31));
}

/* A positive format's bits are f32's exponent. Its least value is subnormal there. */
static inline float widened_power(uint32_t bits)
{
    return bits == 0 ? FLT_MIN / 2 : bits == UINT8_MAX ? NAN : nh_f32_of(bits << 23);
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
    if (nh_dtypes[dtype].format.is_positive) {
        for (int i = 0; i < count; i++)
            room[i] = widened_power(((const uint8_t *)array)[first + i]);
        return room;
    }
    const narrow_format format = narrow_format_of(dtype);
    if (dtype == NH_F16) {
        int i = 0;
#ifdef __F16C__
        for (; i + 8 <= count; i += 8)
            _mm256_storeu_ps(room + i, _mm256_cvtph_ps(_mm_loadu_si128(
                                           (const void *)((const uint16_t *)array + first + i))));
#endif
        for (; i < count; i++)
            room[i] = widened(format, ((const uint16_t *)array)[first + i]);
    } else {
        for (int i = 0; i < count; i++)
            room[i] = widened(format, ((const uint8_t *)array)[first + i]);
    }
    return room;
}

#define CONVERT(to, from)                                                                          \
    for (int i = 0; i < count; i++)                                                                \
    (to)[i] = (from)[i]

static bool are_exact(const double *integers, int count)
{
    int is_too_large = 0;
    for (int i = 0; i < count; i++)
        is_too_large |= fabs(integers[i]) >= 0x1p53;
    return !is_too_large;
}

bool NH_THIS_BUILD(nh_load)(double *restrict out, nh_dtype dtype, const void *array, int64_t first,
                            int count)
{
    switch (dtype) {
    case NH_BOOL:
        for (int i = 0; i < count; i++)
            out[i] = ((const uint8_t *)array)[first + i] != 0;
        break;
    case NH_I8:
        CONVERT(out, (const int8_t *)array + first);
        break;
    case NH_U8:
        CONVERT(out, (const uint8_t *)array + first);
        break;
    case NH_I16:
        CONVERT(out, (const int16_t *)array + first);
        break;
    case NH_I32:
        CONVERT(out, (const int32_t *)array + first);
        break;
    case NH_U16:
        CONVERT(out, (const uint16_t *)array + first);
        break;
    case NH_U32:
        CONVERT(out, (const uint32_t *)array + first);
        break;
    case NH_I64:
        CONVERT(out, (const int64_t *)array + first);
        return are_exact(out, count);
    case NH_U64:
        CONVERT(out, (const uint64_t *)array + first);
        return are_exact(out, count);
    case NH_BF16:
        for (int i = 0; i < count; i++)
            out[i] = nh_f32_of((uint32_t)((const uint16_t *)array)[first + i] << 16);
        break;
    case NH_F32:
        CONVERT(out, (const float *)array + first);
        break;
    case NH_F64:
        CONVERT(out, (const double *)array + first);
        break;
    default:
        for (int done = 0; done < count; done += NH_LONGEST_RUN) {
            float room[NH_LONGEST_RUN];
            const int length = nh_run_length(done, count);
            NH_THIS_BUILD(nh_widen)(room, dtype, array, first + done, length);
            for (int i = 0; i < length; i++)
                out[done + i] = room[i];
        }
    }
    return true;
}

void NH_THIS_BUILD(nh_fill)(double *out, double value, int count)
{
    for (int i = 0; i < count; i++)
        out[i] = value;
}

static inline uint32_t narrowed(narrow_format format, float value)
{
    const uint32_t bits = nh_f32_bits(fabsf(value));
    const uint32_t normal =
        format.least_normal + ((bits - format.least_normal_bits) >> format.dropped_bits);
    const uint32_t subnormal =
        nh_f32_bits(fabsf(value) * (1 / format.subnormal_step) + 0x1p23F) & 0xFFFF;
    const uint32_t code = bits < format.least_normal_bits ? subnormal
                          : isinf(value)                  ? format.inf
                                                          : normal;
    const uint32_t signed_code = code | (signbit(value) ? format.sign : 0);
    return isnan(value) ? format.nan : signed_code == format.nan ? 0 : signed_code;
}

static void store_narrow(void *restrict array, nh_dtype dtype, int64_t first, const double *values,
                         int count)
{
    if (nh_dtypes[dtype].format.is_positive) {
        for (int i = 0; i < count; i++)
            ((uint8_t *)array)[first + i] = (uint8_t)(nh_f32_bits((float)values[i]) >> 23);
        return;
    }
    const narrow_format format = narrow_format_of(dtype);
    for (int i = 0; dtype == NH_F16 && i < count; i++)
        ((uint16_t *)array)[first + i] = (uint16_t)narrowed(format, (float)values[i]);
    for (int i = 0; dtype != NH_F16 && i < count; i++)
        ((uint8_t *)array)[first + i] = (uint8_t)narrowed(format, (float)values[i]);
}

void NH_THIS_BUILD(nh_store)(void *restrict array, nh_dtype dtype, int64_t first,
                             const double *values, int count)
{
    switch (dtype) {
    case NH_BOOL:
    case NH_U8:
        CONVERT((uint8_t *)array + first, values);
        break;
    case NH_I8:
        CONVERT((int8_t *)array + first, values);
        break;
    case NH_I16:
        CONVERT((int16_t *)array + first, values);
        break;
    case NH_I32:
        CONVERT((int32_t *)array + first, values);
        break;
    case NH_I64:
        CONVERT((int64_t *)array + first, values);
        break;
    case NH_U16:
        CONVERT((uint16_t *)array + first, values);
        break;
    case NH_U32:
        CONVERT((uint32_t *)array + first, values);
        break;
    case NH_U64:
        CONVERT((uint64_t *)array + first, values);
        break;
    case NH_F32:
        CONVERT((float *)array + first, values);
        break;
    case NH_F64:
        CONVERT((double *)array + first, values);
        break;
    case NH_BF16:
        for (int i = 0; i < count; i++)
            ((uint16_t *)array)[first + i] =
                isnan(values[i]) ? INT16_MAX : nh_f32_bits((float)values[i]) >> 16;
        break;
    default:
        store_narrow(array, dtype, first, values, count);
    }
}

/* Rounding is monotonic, so equal roundings of both ends settle everything between. The error is
 * widened to cover the rounding of the ends themselves. Ends of two signs leave open whether the
 * value is zero, and its sign. */
static inline uint64_t flags_of(nh_rounding to, bool has_inf, double estimate, double error)
{
    const double size = fabs(estimate);
    const double reach = error != 0 && size < INFINITY ? error + size * DBL_EPSILON : 0;
    const double low = nh_round_quickly(to, size - reach);
    const bool is_decided = low == nh_round_quickly(to, size + reach) &&
                            (size > reach || reach == 0) && (has_inf || low < INFINITY);
    const uint64_t flags = (low == 0 && size > 0 ? NH_UNDERFLOWED : 0) |
                           (low == INFINITY && size < INFINITY ? NH_OVERFLOWED : 0);
    return is_decided ? flags : NH_UNDECIDED;
}

/* Whether every element is decided and has no flag, by a test that most runs pass. The estimate
 * must be so near its rounded value that no error can bring it halfway to a neighbour. */
static inline bool round_ordinary(double *restrict out, nh_rounding to, const double *estimates,
                                  const double *errors, double relative, int count)
{
    int64_t is_unusual = 0;
    for (int i = 0; i < count; i++) {
        const double size = fabs(estimates[i]);
        const double rounded = out[i] = nh_round_quickly(to, estimates[i]);
        const double half_place =
            nh_f64_of(nh_f64_bits(size) & nh_f64_bits(INFINITY)) * (to.shift * 0x1p-53);
        const double error = size * relative + (errors ? errors[i] : 0);
        const bool is_clear = error == 0 || fabs(estimates[i] - rounded) + 2 * error < half_place;
        is_unusual |= !(is_clear && size <= to.max && (rounded != 0 || size == 0));
    }
    return !is_unusual;
}

/* Only a cast gives a format that clamps, so these estimates have no error. A NaN stays one. */
static const double *clamped(double *restrict room, const nh_format *format, const double *values,
                             int count)
{
    const double lowest = nh_format_lowest(format);
    const double highest = format->lacks_nan ? format->max : INFINITY;
    const bool is_positive = format->is_positive;
    for (int i = 0; i < count; i++) {
        const double value = is_positive ? fabs(values[i]) : values[i];
        room[i] = value < lowest ? lowest : value > highest ? highest : value;
    }
    return room;
}

bool NH_THIS_BUILD(nh_settle)(double *restrict out, uint8_t *restrict flags, nh_dtype dtype,
                              const double *estimates, const double *errors, double relative,
                              int count)
{
    const nh_format *format = &nh_dtypes[dtype].format;
    const nh_rounding to = nh_rounding_of(format);
    const bool has_inf = format->has_inf;
    bool has_flags = false;
    for (int first = 0; first < count; first += NH_LONGEST_RUN) {
        double room[NH_LONGEST_RUN];
        const int length = nh_run_length(first, count);
        const double *run = nh_format_clamps(format)
                                ? clamped(room, format, estimates + first, length)
                                : estimates + first;
        if (errors ? round_ordinary(out + first, to, run, errors + first, relative, length)
                   : round_ordinary(out + first, to, run, NULL, relative, length))
            continue;
        if (!has_flags)
            memset(flags, 0, (size_t)count);
        has_flags = true;
        for (int i = 0; i < length; i++)
            flags[first + i] = (uint8_t)flags_of(to, has_inf, run[i],
                                                 (run[i] == 0 ? 0 : fabs(run[i]) * relative) +
                                                     (errors ? errors[first + i] : 0));
    }
    for (int i = 0; format->lacks_negative_zero && i < count; i++)
        out[i] += 0.0;
    return has_flags;
}
