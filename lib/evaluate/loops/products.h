/* Matrix products of a chunk's factors: the left one batch by rows by terms, and the right one
 * batch by terms by columns. Each sum takes its terms in order, a slab at a time. */
#ifndef NH_EVALUATE_LOOPS_PRODUCTS_H
#define NH_EVALUATE_LOOPS_PRODUCTS_H

#include "lib/evaluate/loops/sums.h"

enum {
    NH_SLAB_TERMS = 256,  /* that are summed apart before they join the others */
    NH_WIDEST_PANEL = 32, /* a right factor is packed with up to this many columns more */
};

/* Adds the squares along each row of a left factor, or each column of a right one; or the
 * magnitudes; or a one for each zero. */
typedef void nh_line_summing_loop(double *restrict sums, const double *factor, nh_chunk_size size,
                                  bool is_right);
NH_DECLARE_LOOP(nh_line_summing_loop, nh_add_squares);
NH_DECLARE_LOOP(nh_line_summing_loop, nh_add_sizes);
NH_DECLARE_LOOP(nh_line_summing_loop, nh_count_zeros);

/* Lays a right factor out for the two loops after it. */
typedef void nh_packing_loop(double *restrict packed, const double *right, nh_chunk_size size);
NH_DECLARE_LOOP(nh_packing_loop, nh_pack);

/* Adds the product to `sums`. */
typedef void nh_multiplying_loop(double *restrict sums, const double *left, const double *packed,
                                 nh_chunk_size size);
NH_DECLARE_LOOP(nh_multiplying_loop, nh_multiply);

/* The same to twice the precision, given the norms of this chunk's rows and columns. */
typedef void nh_splitting_loop(double *restrict high, double *restrict low, const double *left,
                               const double *packed, const double *const *norms,
                               nh_chunk_size size);
NH_DECLARE_LOOP(nh_splitting_loop, nh_multiply_closely);

/* A factor's magnitudes, or their squares, in f32. Each row or column is divided by its largest,
 * which is its scale, and then none but zero counts as less than NH_LEAST_SIZE. */
typedef struct {
    float *sizes;
    double *scales;
} nh_sizes;

#define NH_LEAST_SIZE 0x1p-60

/* The product of two such is within this much of its true value, or above it by that least size. */
#define NH_SIZES_ERROR 0x1p-15

typedef void nh_sizing_loop(const nh_sizes *out, const double *factor, nh_chunk_size size,
                            bool is_right, bool squares);
NH_DECLARE_LOOP(nh_sizing_loop, nh_take_sizes);

/* Adds that product to `sums`. */
typedef void nh_size_multiplying_loop(double *restrict sums, const nh_sizes *left,
                                      const nh_sizes *right, nh_chunk_size size);
NH_DECLARE_LOOP(nh_size_multiplying_loop, nh_multiply_sizes);

#endif
