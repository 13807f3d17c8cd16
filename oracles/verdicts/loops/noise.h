/* The errors that a replica gives its values. Each is a sawtooth function of the value, as a true
 * rounding error is, so equal values move alike, and so do values closer than a last place. */
#ifndef NH_ORACLES_VERDICTS_LOOPS_NOISE_H
#define NH_ORACLES_VERDICTS_LOOPS_NOISE_H

#include "lib/evaluate/loops/sums.h"
#include "lib/reference/loops/floats.h"

/* Drawn once for each step of a replica. */
typedef struct {
    double gain;         /* of every error; 0 in the ideal run */
    double scale, phase; /* of the sawtooth: from 2/3 to 4/3, and from 0 to 1 */
    double lean,
        offset;  /* about 1 or -1: of the errors that go by a value's sign, and of the rest */
    bool is_odd; /* a value and its negative move in opposite ways */
    /* In last places of a narrow format: a move of all values, and the width of one that goes by
     * their position. */
    double shift, scatter;
} nh_noise;

/* Makes each finite range one value, in it or near it. Returns whether any other is left. */
typedef bool nh_picking_loop(double *restrict low, double *restrict high, const nh_noise *noise,
                             int count);
NH_DECLARE_LOOP(nh_picking_loop, nh_pick_in_ranges);

/* Moves each range as its centre would be rounded to the format, were that format's values shifted
 * by the phase. If `is_scaled` they are stretched too. If not, a range that holds one of them
 * stays.
 */
typedef void nh_shifting_loop(double *restrict low, double *restrict high, const nh_noise *noise,
                              const nh_format *format, bool is_scaled, int count);
NH_DECLARE_LOOP(nh_shifting_loop, nh_round_shifted);

/* Widens each range that is not around zero by that share of the magnitudes in `a` and `b`. */
typedef void nh_sharing_loop(double *restrict low, double *restrict high, const double *a,
                             const double *b, double share, int count);
NH_DECLARE_LOOP(nh_sharing_loop, nh_widen_by_addends);

/* Moves each range's centre to within `gain` times the smaller addend of a + sign * b. */
typedef void nh_nearing_loop(double *restrict low, double *restrict high, const double *a,
                             const double *b, double sign, double gain, int count);
NH_DECLARE_LOOP(nh_nearing_loop, nh_keep_near_sums);

/* A chunk of a sum's terms: the products of two factors, or with no left one, the right one's
 * elements or their squares. */
typedef struct {
    const double *left, *right;
    nh_chunk_size size;
    bool are_squares;
} nh_term_chunk;

/* By element, of its terms so far in their own order. */
typedef struct {
    double *total;
    double *size; /* the sum of their magnitudes */
    double *peak; /* the largest magnitude of a partial sum */
} nh_partial_sums;

typedef void nh_following_loop(const nh_partial_sums *sums, const nh_term_chunk *chunk);
NH_DECLARE_LOOP(nh_following_loop, nh_follow_terms);

/* Adds to each element what its terms gain by being rounded, or truncated, to multiples of its
 * place, which is above 0. */
typedef void nh_gaining_loop(double *restrict gains, const double *places, bool truncates,
                             const nh_term_chunk *chunk);
NH_DECLARE_LOOP(nh_gaining_loop, nh_round_terms);

#endif
