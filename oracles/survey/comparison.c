#include "oracles/survey/comparison.h"

#include <math.h>

#include "lib/tensor/ulps.h"

const uint64_t nh_ulp_buckets[NH_ULP_BUCKETS] = {NH_ULP_BUCKET_STARTS};

static nh_dtype unit_of(nh_dtype a, nh_dtype b)
{
    if (nh_is_float(a) && nh_is_float(b))
        return nh_dtypes[a].format.precision <= nh_dtypes[b].format.precision ? a : b;
    if (nh_is_float(a) || nh_is_float(b))
        return nh_is_float(a) ? a : b;
    return nh_dtypes[a].max <= nh_dtypes[b].max ? a : b;
}

nh_comparison nh_comparison_start(nh_dtype a, nh_dtype b)
{
    return (nh_comparison){a, b, .unit = unit_of(a, b)};
}

static void count_in(nh_differences *differences, nh_element_pair pair)
{
    if (differences->count++ == 0)
        differences->first = pair;
}

static inline void add_finite(nh_comparison *comparison, nh_element_pair pair, bool has_zero,
                              uint64_t ulps, long double gap)
{
    count_in(&comparison->all, pair);
    if (has_zero)
        count_in(&comparison->zero, pair);
    if (gap > comparison->max_gap)
        comparison->max_gap = gap;
    if (ulps > comparison->max_ulps) {
        comparison->max_ulps = ulps;
        comparison->worst = pair;
    }
    int bucket = 0;
    for (int i = 1; i < NH_ULP_BUCKETS; i++)
        bucket += ulps >= nh_ulp_buckets[i];
    comparison->histogram[bucket] += ulps > 0;
}

/* `a` and `b` are the pair's values, which are unequal, and not both finite. */
static void add_non_finite(nh_comparison *comparison, nh_element_pair pair, double a, double b)
{
    if (isnan(a) && isnan(b))
        return;
    count_in(&comparison->all, pair);
    count_in(isnan(a) || isnan(b) ? &comparison->nan : &comparison->inf, pair);
}

static void compare_floats(nh_comparison *comparison, const nh_blocks *left, const nh_blocks *right)
{
    const nh_ulp_scale scale = nh_ulp_scale_of(&nh_dtypes[comparison->unit].format);
    for (int64_t i = 0; i < left->count; i++) {
        const nh_element_pair pair = {left->start + i, left->values[i], right->values[i]};
        const double a = pair.a.real;
        const double b = pair.b.real;
        if (pair.a.integer == pair.b.integer) /* the same bits */
            continue;
        if (a == b) {
            count_in(&comparison->all, pair);
            count_in(&comparison->zero_sign, pair);
        } else if (!isfinite(a) || !isfinite(b)) {
            add_non_finite(comparison, pair, a, b);
        } else {
            const uint64_t ulps =
                nh_ulp_distance(nh_ulp_ordinal(&scale, a), nh_ulp_ordinal(&scale, b));
            const bool has_zero = a == 0 || b == 0;
            if (ulps > 0 || has_zero)
                add_finite(comparison, pair, has_zero, ulps, fabsl((long double)a - b));
            else
                comparison->rounded++;
        }
    }
}

static void compare_integers(nh_comparison *comparison, const nh_blocks *left,
                             const nh_blocks *right)
{
    for (int64_t i = 0; i < left->count; i++) {
        const nh_element_pair pair = {left->start + i, left->values[i], right->values[i]};
        if (pair.a.integer == pair.b.integer && pair.a.integer >= 0)
            continue;
        const long double a = nh_scalar_exact(comparison->a, pair.a);
        const long double b = nh_scalar_exact(comparison->b, pair.b);
        if (a != b)
            add_finite(comparison, pair, a == 0 || b == 0, nh_ulps_between(comparison->unit, a, b),
                       fabsl(a - b));
    }
}

/* Integers are indices and counts, so a float agrees with one only if it is exactly equal. */
static void compare_mixed(nh_comparison *comparison, const nh_blocks *left, const nh_blocks *right)
{
    nh_format unbounded = nh_dtypes[comparison->unit].format;
    unbounded.max = DBL_MAX;
    const nh_ulp_scale scale = nh_ulp_scale_of(&unbounded);
    for (int64_t i = 0; i < left->count; i++) {
        const nh_element_pair pair = {left->start + i, left->values[i], right->values[i]};
        const long double a = nh_scalar_exact(comparison->a, pair.a);
        const long double b = nh_scalar_exact(comparison->b, pair.b);
        if (a == b)
            continue;
        if (!isfinite(a) || !isfinite(b)) {
            add_non_finite(comparison, pair, (double)a, (double)b);
            continue;
        }
        const uint64_t ulps =
            nh_ulp_distance(nh_ulp_ordinal(&scale, nh_round_long(&unbounded, a).value.real),
                            nh_ulp_ordinal(&scale, nh_round_long(&unbounded, b).value.real));
        add_finite(comparison, pair, a == 0 || b == 0, ulps ? ulps : 1, fabsl(a - b));
    }
}

/* Whether a block has the first difference of some class, or may have the largest so far. */
static bool has_news(const nh_comparison *comparison, const nh_disparity *block)
{
    return (block->all > 0 && comparison->all.count == 0) ||
           (block->nan > 0 && comparison->nan.count == 0) ||
           (block->inf > 0 && comparison->inf.count == 0) ||
           (block->zero > 0 && comparison->zero.count == 0) ||
           (block->zero_sign > 0 && comparison->zero_sign.count == 0) ||
           block->max_ulps > comparison->max_ulps || !(block->gap_bound <= comparison->max_gap);
}

/* Nearly every block only adds to the counts, which a vector loop can take. False for any other,
 * and for a unit whose normal values f32 has as subnormals. */
static bool add_counts(nh_comparison *comparison, const nh_blocks *a, const nh_blocks *b)
{
    const float *left = nh_blocks_floats(a);
    const float *right = nh_blocks_floats(b);
    if (!left || !right || nh_dtypes[comparison->unit].format.min_exponent < FLT_MIN_EXP - 1)
        return false;
    const nh_disparity block =
        NH_LOOP(nh_disparity_of)(left, right, (int)a->count, &nh_dtypes[comparison->unit].format);
    if (has_news(comparison, &block))
        return false;
    comparison->all.count += block.all;
    comparison->nan.count += block.nan;
    comparison->inf.count += block.inf;
    comparison->zero.count += block.zero;
    comparison->zero_sign.count += block.zero_sign;
    comparison->rounded += block.rounded;
    for (int i = 0; i < NH_ULP_BUCKETS; i++)
        comparison->histogram[i] +=
            block.at_least[i] - (i + 1 < NH_ULP_BUCKETS ? block.at_least[i + 1] : 0);
    return true;
}

static void add_differences(nh_comparison *comparison, nh_blocks *a, nh_blocks *b)
{
    if (a->dtype == b->dtype &&
        memcmp(a->bytes, b->bytes, (size_t)(a->count * nh_dtypes[a->dtype].size)) == 0)
        return;
    if (add_counts(comparison, a, b))
        return;
    nh_blocks_widen(a);
    nh_blocks_widen(b);
    if (nh_is_float(a->dtype) != nh_is_float(b->dtype))
        compare_mixed(comparison, a, b);
    else if (nh_is_float(a->dtype))
        compare_floats(comparison, a, b);
    else
        compare_integers(comparison, a, b);
}

static void add_squares(nh_comparison *comparison, nh_blocks *wider, nh_blocks *narrower)
{
    long double gaps = 0;
    long double sizes = 0;
    nh_blocks_widen(wider);
    nh_blocks_widen(narrower);
    for (int64_t i = 0; i < wider->count; i++) {
        const long double value = wider->values[i].real;
        const long double gap = value - narrower->values[i].real;
        if (isfinite(gap)) {
            gaps += gap * gap;
            sizes += value * value;
        }
    }
    comparison->gap_squares += gaps;
    comparison->wider_squares += sizes;
}

void nh_comparison_add(nh_comparison *comparison, nh_blocks *a, nh_blocks *b)
{
    add_differences(comparison, a, b);
    if (a->dtype != b->dtype && nh_is_float(a->dtype) && nh_is_float(b->dtype))
        add_squares(comparison, a->dtype == comparison->unit ? b : a,
                    a->dtype == comparison->unit ? a : b);
}

double nh_comparison_relative_error(const nh_comparison *comparison)
{
    return comparison->wider_squares > 0
               ? (double)sqrtl(comparison->gap_squares / comparison->wider_squares)
               : NAN;
}
