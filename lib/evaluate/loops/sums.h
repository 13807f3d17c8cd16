/* Reductions of a chunk of terms, which lie batch by terms by columns. */
#ifndef NH_EVALUATE_LOOPS_SUMS_H
#define NH_EVALUATE_LOOPS_SUMS_H

#include <math.h>
#include <stdint.h>

#include "lib/parallel/bits.h"
#include "lib/parallel/vectors.h"

typedef struct {
    int batch, rows, columns, terms;
} nh_chunk_size;

/* By element. `high` and what its additions lost add up to the exact total. `low` is the rounded
 * sum of those losses, and `lost` that of their magnitudes. `size` sums the terms' magnitudes. */
typedef struct {
    double *high, *low, *lost, *size;
} nh_totals;

typedef enum { NH_TERMS, NH_MAGNITUDES, NH_SQUARES } nh_summand;

/* nh_add_terms adds to the totals. nh_run_terms sets one for each term, up to that term. */
typedef void nh_summing_loop(const nh_totals *totals, const double *terms, nh_chunk_size size,
                             nh_summand summand);
NH_DECLARE_LOOP(nh_summing_loop, nh_add_terms);
NH_DECLARE_LOOP(nh_summing_loop, nh_run_terms);

/* Sets each element's highest rank of `sign` times a term, or times its magnitude. Ranks are
 * ordered as those numbers are, with both zeros alike and NaN the highest. */
typedef void nh_ranking_loop(int64_t *restrict ranks, const double *terms, nh_chunk_size size,
                             int sign, bool absolute);
NH_DECLARE_LOOP(nh_ranking_loop, nh_rank_terms);

/* Joins the ranks of one more chunk to `best`, and writes the values that those stand for. */
typedef void nh_keeping_best_loop(double *restrict out, int64_t *restrict best,
                                  const int64_t *ranks, bool is_first, int count);
NH_DECLARE_LOOP(nh_keeping_best_loop, nh_keep_best);

static inline int64_t nh_rank_of(double term, int sign, bool absolute)
{
    const int64_t size = (int64_t)nh_f64_bits(fabs(term));
    return isnan(term) ? INT64_MAX : (term < 0 && !absolute) == (sign < 0) ? size : -size;
}

static inline double nh_rank_value(int64_t rank)
{
    return rank < 0 ? -nh_f64_of((uint64_t)-rank) : nh_f64_of((uint64_t)rank);
}

/* Knuth's two-sum gives exactly what an addition lost, whichever operand is larger. */
static inline double nh_lost_in_sum(double a, double b, double sum)
{
    const double taken = sum - a;
    return (a - (sum - taken)) + (b - taken);
}

#endif
