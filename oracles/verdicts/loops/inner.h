/* The arithmetic of sums/inner.c. */
#ifndef NH_ORACLES_VERDICTS_LOOPS_INNER_H
#define NH_ORACLES_VERDICTS_LOOPS_INNER_H

#include "lib/evaluate/loops/estimates.h"
#include "lib/reference/loops/floats.h"

/* By element, before alpha scales them. */
typedef struct {
    const double *totals, *sizes;
    const double *cuts;        /* how far cutting the factors can move the total, at least */
    const double *largest;     /* no term is larger */
    const double *nonzero;     /* no fewer terms are not zero */
    const double *lowest_bits; /* some term has one as low */
    const double *addends;     /* may be NULL */
} nh_inner_terms;

typedef struct {
    double alpha, beta;
    bool is_scaled;                      /* the totals have alpha and the addends in them already */
    double unit, most_additions, others; /* as in nh_sum_bound */
    double usual_additions;              /* as nh_usual_additions gives it; or Inf */
    double exact_below; /* times a sum's lowest bit: a smaller size may be summed exactly */
    double own_of_size, own_of_total; /* our own error */
    double least_share;               /* of the largest term: a smaller size is not known well */
    bool is_unbounded;
} nh_inner_sum;

/* A range is empty where nothing can be said. */
typedef void nh_inner_loop(double *restrict low, double *restrict high, const nh_inner_terms *terms,
                           const nh_inner_sum *sum, int count);
NH_DECLARE_LOOP(nh_inner_loop, nh_inner_ranges);

/* How far each value is from the nearest one of a format that is narrower than f64. */
typedef void nh_distance_loop(double *restrict out, const double *values, const nh_format *format,
                              int count);
NH_DECLARE_LOOP(nh_distance_loop, nh_distances_to);

/* Lowers each element of a product to its row's number times its column's. */
typedef void nh_least_outer_loop(double *restrict out, const double *rows, const double *columns,
                                 nh_chunk_size size);
NH_DECLARE_LOOP(nh_least_outer_loop, nh_keep_least_outer);

/* Sets each element of a product to `all`, less its row's number and its column's. */
typedef void nh_line_subtracting_loop(double *restrict out, double all, const double *rows,
                                      const double *columns, nh_chunk_size size);
NH_DECLARE_LOOP(nh_line_subtracting_loop, nh_subtract_lines);

#endif
