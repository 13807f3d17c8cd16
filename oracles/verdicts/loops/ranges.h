/* The common cases of range.h, for runs of at most NH_LONGEST_RUN ranges. */
#ifndef NH_ORACLES_VERDICTS_LOOPS_RANGES_H
#define NH_ORACLES_VERDICTS_LOOPS_RANGES_H

#include "lib/reference/loops/floats.h"
#include "oracles/verdicts/accuracy.h"
#include "oracles/verdicts/composed/range.h"

/* A mark is not zero for an element that the loop has something to say of. Each loop that sets
 * marks returns whether there is one. */

/* nh_range_kept. It marks the ranges that leave the format's range. */
typedef bool nh_keeping_loop(double *restrict low, double *restrict high, int64_t *restrict marks,
                             const nh_keeping *keeping, int count);
NH_DECLARE_LOOP(nh_keeping_loop, nh_keep_ranges);

/* Makes the ranges hold `values` too, or only those. A NaN stays in the low end. */
typedef void nh_covering_loop(double *restrict low, double *restrict high, const double *values,
                              bool only, int count);
NH_DECLARE_LOOP(nh_covering_loop, nh_cover);

/* The least and the largest of the four products of two ranges' ends, or of their quotients. A NaN
 * among those is the low end. */
typedef void nh_cornering_loop(double *restrict low, double *restrict high, const double *const *a,
                               const double *const *b, bool divides, int count);
NH_DECLARE_LOOP(nh_cornering_loop, nh_cover_products);

/* The nearest value to `at` in each range. Returns whether that is strictly inside any. */
typedef bool nh_nearest_loop(double *restrict out, const double *low, const double *high, double at,
                             int count);
NH_DECLARE_LOOP(nh_nearest_loop, nh_nearest_inside);

/* Moves the ends of a map's results out by its reach, given the ends of its first operand. It marks
 * each result with a NaN, and each with an Inf, unless `allows_inf` and that operand has one too
 * and the result has one sign. With `at_high` both ends move as far as the high one. */
typedef struct {
    nh_reach reach;
    bool allows_inf, allows_any_inf, at_high;
} nh_reaching;

typedef bool nh_reaching_loop(double *restrict low, double *restrict high, int64_t *restrict marks,
                              const double *const *operand, const nh_reaching *how, int count);
NH_DECLARE_LOOP(nh_reaching_loop, nh_reach_out);

/* What nh_range_sum_add would add for some products of ranges, by their low and high ends, with the
 * totals and the largest of the factors' magnitudes. */
typedef struct {
    double ends[2], sizes[2], extents[2], factors[2], largest;
} nh_run_sum;

/* False, and `out` means nothing, if an end is not a number well within f64's range. */
typedef bool nh_run_summing_loop(nh_run_sum *out, const double *const *a, const double *const *b,
                                 int count);
NH_DECLARE_LOOP(nh_run_summing_loop, nh_add_up_ranges);

/* Makes the ranges hold their ends as rounded to a format too, and perhaps by way of f32. The
 * format has an Inf, and fewer bits than f64. This and the rest take any number of ranges. */
typedef void nh_casting_loop(double *restrict low, double *restrict high, const nh_format *format,
                             bool by_f32, int count);
NH_DECLARE_LOOP(nh_casting_loop, nh_cover_rounded);

typedef void nh_centring_loop(double *restrict centres, double *restrict radii,
                              double *restrict sizes, const double *low, const double *high,
                              int count);
NH_DECLARE_LOOP(nh_centring_loop, nh_centre_ranges);

/* A sum's range, from its total at each end and its sum of magnitudes. */
typedef struct {
    double spread;   /* the share of the terms' own ranges that counts */
    double rounding; /* as a share of the sum of magnitudes */
    double underflow;
    double least_size,
        most_size; /* a sum of magnitudes beyond these, but 0, gets a NaN for its ends */
} nh_summing;

static inline double nh_binade_of(double size)
{
    return nh_f64_of(nh_f64_bits(size) & nh_f64_bits(INFINITY));
}

typedef void nh_sum_widening_loop(double *restrict low, double *restrict high, const double *sizes,
                                  const nh_summing *how, int count);
NH_DECLARE_LOOP(nh_sum_widening_loop, nh_widen_sums);

typedef void nh_adding_loop(double *restrict out, const double *values, double addend, int count);
NH_DECLARE_LOOP(nh_adding_loop, nh_add_to_each);

/* Moves each end out by `scale` times its amount. */
typedef void nh_moving_loop(double *restrict low, double *restrict high, const double *amounts,
                            double scale, int count);
NH_DECLARE_LOOP(nh_moving_loop, nh_move_ends);

#endif
