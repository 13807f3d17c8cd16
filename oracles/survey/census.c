#include "oracles/survey/census.h"

#include <math.h>
#include <stdlib.h>

#include "lib/parallel/bits.h"
#include "lib/tensor/magnitude.h"
#include "oracles/survey/loops/counts.h"

const nh_dtype nh_cast_dtypes[NH_CAST_COUNT] = {NH_F16, NH_BF16, NH_E4M3, NH_E5M2};

_Static_assert(3 * NH_CAST_COUNT + NH_DTYPE_COUNT + 2 <= NH_MOST_BANDS, "every end has a place");

/* The least magnitude that rounds to `bound` or more. It is found by asking nh_round, so that the
 * census and the reference's casts cannot disagree about a tie. */
static uint64_t least_reaching(const nh_format *format, double bound)
{
    uint64_t below = 0;
    uint64_t reaching = NH_INF_BITS;
    while (reaching - below > 1) {
        const uint64_t middle = below + (reaching - below) / 2;
        if (nh_round(format, nh_magnitude_from_bits(middle)).value.real < bound)
            below = middle;
        else /* also for NaN, which is how e4m3 overflows */
            reaching = middle;
    }
    return reaching;
}

static uint64_t least_normal(nh_dtype dtype)
{
    return nh_magnitude_bits(nh_format_min_normal(&nh_dtypes[dtype].format));
}

static int by_value(const void *a, const void *b)
{
    const uint64_t x = *(const uint64_t *)a;
    const uint64_t y = *(const uint64_t *)b;
    return (x > y) - (x < y);
}

void nh_bands_init(nh_bands *bands)
{
    *bands = (nh_bands){.ends = {1, NH_INF_BITS}};
    size_t count = 2;
    for (int i = 0; i < NH_CAST_COUNT; i++) {
        const nh_format *format = &nh_dtypes[nh_cast_dtypes[i]].format;
        bands->casts[i].nonzero = least_reaching(format, nh_format_min_subnormal(format));
        bands->casts[i].normal = least_reaching(format, nh_format_min_normal(format));
        bands->casts[i].overflow = least_reaching(format, INFINITY);
        bands->ends[count++] = bands->casts[i].nonzero;
        bands->ends[count++] = bands->casts[i].normal;
        bands->ends[count++] = bands->casts[i].overflow;
    }
    for (int dtype = 0; dtype < NH_DTYPE_COUNT; dtype++) {
        if (nh_is_float((nh_dtype)dtype))
            bands->ends[count++] = least_normal((nh_dtype)dtype);
    }
    qsort(bands->ends, count, sizeof bands->ends[0], by_value);
    for (bands->count = 0; bands->count < (int)count; bands->count++) {
        const double end = nh_magnitude_from_bits(bands->ends[bands->count]);
        bands->f32_ends[bands->count] = nh_f32_bits((float)end) + ((float)end < end);
    }
    uint8_t band = 0;
    for (uint64_t binade = 0; binade << NH_FRACTION_BITS < NH_INF_BITS; binade++) {
        while (binade << NH_FRACTION_BITS >= bands->ends[band])
            band++;
        bands->first[binade] = band;
    }
}

nh_census nh_census_start(const nh_bands *bands, nh_dtype dtype)
{
    nh_census census = {bands, dtype, .min.integer = INT64_MAX, .max.integer = INT64_MIN,
                        .least_magnitude = UINT64_MAX};
    if (nh_is_float(dtype)) {
        census.min.real = INFINITY;
        census.max.real = -INFINITY;
    } else if (nh_exceeds_i64(dtype)) {
        census.min.integer = (int64_t)UINT64_MAX;
        census.max.integer = 0;
    }
    return census;
}

/* Less 1, a zero wraps to the top, where it is never the least. */
static uint64_t least_above_zero(uint64_t least, uint64_t magnitude)
{
    return magnitude - 1 < least - 1 ? magnitude : least;
}

static void add_non_finite(nh_census *census, double value, int64_t index)
{
    if (isnan(value)) {
        if (census->nan++ == 0)
            census->first_nan = index;
        return;
    }
    if (census->positive_inf + census->negative_inf == 0) {
        census->first_inf = index;
        census->is_first_inf_negative = value < 0;
    }
    census->positive_inf += value > 0;
    census->negative_inf += value < 0;
}

static void add_floats(nh_census *census, const nh_scalar *values, int64_t start, int64_t count)
{
    const nh_bands *bands = census->bands;
    double min = census->min.real;
    double max = census->max.real;
    uint64_t least = census->least_magnitude;
    for (int64_t i = 0; i < count; i++) {
        const double value = values[i].real;
        const uint64_t magnitude = nh_magnitude_bits(value);
        if (magnitude >= NH_INF_BITS) {
            add_non_finite(census, value, start + i);
            continue;
        }
        size_t band = bands->first[magnitude >> NH_FRACTION_BITS];
        band +=
            magnitude >= bands->ends[band]; /* spares the loop a branch that data would decide */
        while (magnitude >= bands->ends[band])
            band++;
        census->in_band[band]++;
        min = value < min ? value : min;
        max = value > max ? value : max;
        least = least_above_zero(least, magnitude);
    }
    census->min.real = min;
    census->max.real = max;
    census->least_magnitude = least;
    census->zeros = census->in_band[0];
}

/* Where in a block that has one the first value lies whose magnitude's bits are within a range. */
static int first_between(const float *values, uint32_t low, uint32_t high)
{
    int i = 0;
    while ((nh_f32_bits(values[i]) & INT32_MAX) - low > high - low)
        i++;
    return i;
}

static void add_non_finite_f32s(nh_census *census, const nh_spread *spread, const float *values,
                                int64_t start)
{
    if (spread->nan > 0 && census->nan == 0)
        census->first_nan = start + first_between(values, NH_F32_INF_BITS + 1, INT32_MAX);
    if (spread->positive_inf + spread->negative_inf > 0 &&
        census->positive_inf + census->negative_inf == 0) {
        const int64_t first = first_between(values, NH_F32_INF_BITS, NH_F32_INF_BITS);
        census->first_inf = start + first;
        census->is_first_inf_negative = values[first] < 0;
    }
    census->nan += spread->nan;
    census->positive_inf += spread->positive_inf;
    census->negative_inf += spread->negative_inf;
}

/* Zeros are equal, so as an end of the range the first one stands, whatever its sign. */
static void add_range_of_f32s(nh_census *census, const nh_spread *spread, const float *values)
{
    if (spread->min < census->min.real)
        census->min.real = spread->min != 0 ? spread->min : values[first_between(values, 0, 0)];
    if (spread->max > census->max.real)
        census->max.real = spread->max != 0 ? spread->max : values[first_between(values, 0, 0)];
    if (spread->least < NH_F32_INF_BITS)
        census->least_magnitude =
            least_above_zero(census->least_magnitude, nh_magnitude_bits(nh_f32_of(spread->least)));
}

/* Only the zeros, and the ends within the block's own range, need counting: mostly a few. */
static void add_bands_of_f32s(nh_census *census, const nh_spread *spread, const float *values,
                              int count, int finite)
{
    const uint32_t *ends = census->bands->f32_ends;
    const uint32_t most = nh_f32_bits(fmaxf(fabsf(spread->min), fabsf(spread->max)));
    int bands[NH_MOST_BANDS] = {0};
    uint32_t limits[NH_MOST_BANDS] = {ends[0]};
    int limit_count = 1;
    int last = 0; /* the band of the largest magnitude */
    for (; ends[last] <= most; last++) {
        if (ends[last] > spread->least) {
            bands[limit_count] = last;
            limits[limit_count++] = ends[last];
        }
    }
    int below[NH_MOST_BANDS];
    for (int k = 0; k < limit_count; k += NH_LIMITS_AT_ONCE)
        NH_LOOP(nh_count_below)(below + k, values, count, limits + k);
    for (int k = 0; k < limit_count; k++)
        census->in_band[bands[k]] += below[k] - (k > 0 ? below[k - 1] : 0);
    census->in_band[last] += finite - below[limit_count - 1];
    census->zeros = census->in_band[0];
}

/* As add_floats, in vector loops. */
static void add_f32s(nh_census *census, const float *values, int64_t start, int count)
{
    const nh_spread spread = NH_LOOP(nh_spread_of)(values, count);
    const int finite = count - spread.nan - spread.positive_inf - spread.negative_inf;
    add_non_finite_f32s(census, &spread, values, start);
    if (finite == 0)
        return;
    add_range_of_f32s(census, &spread, values);
    add_bands_of_f32s(census, &spread, values, count, finite);
}

/* With its top bit flipped, a u64 is ordered as an i64 is. */
static void add_integers(nh_census *census, const nh_scalar *values, int64_t count)
{
    const int64_t flip = nh_exceeds_i64(census->dtype) ? INT64_MIN : 0;
    int64_t min = census->min.integer ^ flip;
    int64_t max = census->max.integer ^ flip;
    uint64_t least = census->least_magnitude;
    int64_t zeros = 0;
    for (int64_t i = 0; i < count; i++) {
        const int64_t value = values[i].integer;
        min = (value ^ flip) < min ? value ^ flip : min;
        max = (value ^ flip) > max ? value ^ flip : max;
        least = least_above_zero(least, value < 0 && !flip ? -(uint64_t)value : (uint64_t)value);
        zeros += value == 0;
    }
    census->min.integer = min ^ flip;
    census->max.integer = max ^ flip;
    census->least_magnitude = least;
    census->zeros += zeros;
}

void nh_census_add(nh_census *census, nh_blocks *block)
{
    const float *floats = nh_blocks_floats(block);
    if (!floats)
        nh_blocks_widen(block);
    if (floats)
        add_f32s(census, floats, block->start, (int)block->count);
    else if (nh_is_float(census->dtype))
        add_floats(census, block->values, block->start, block->count);
    else
        add_integers(census, block->values, block->count);
    census->finite =
        block->start + block->count - census->nan - census->positive_inf - census->negative_inf;
}

/* Of the magnitudes from `low` to just below `high`; both must be the end of a band. */
static int64_t count_between(const nh_census *census, uint64_t low, uint64_t high)
{
    int64_t count = 0;
    for (int band = 0; band < NH_MOST_BANDS; band++) {
        if (census->bands->ends[band] > low && census->bands->ends[band] <= high)
            count += census->in_band[band];
    }
    return count;
}

int64_t nh_census_subnormals(const nh_census *census)
{
    return nh_is_float(census->dtype) ? count_between(census, 1, least_normal(census->dtype)) : 0;
}

long double nh_census_smallest(const nh_census *census)
{
    return nh_is_float(census->dtype) ? nh_magnitude_from_bits(census->least_magnitude)
                                      : (long double)census->least_magnitude;
}

nh_cast_loss nh_census_loss(const nh_census *census, int cast)
{
    const uint64_t nonzero = census->bands->casts[cast].nonzero;
    return (nh_cast_loss){
        .overflow = count_between(census, census->bands->casts[cast].overflow, NH_INF_BITS),
        .underflow = count_between(census, 1, nonzero),
        .subnormal = count_between(census, nonzero, census->bands->casts[cast].normal),
    };
}
