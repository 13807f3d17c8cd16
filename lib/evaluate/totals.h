/* The totals of a sum's tile in f64, before its scales and its addend, to within a bound. */
#ifndef NH_EVALUATE_TOTALS_H
#define NH_EVALUATE_TOTALS_H

#include "lib/evaluate/loops/products.h"
#include "lib/evaluate/terms.h"

/* By element of the tile: the total is `high` plus `low`, to within `error`. */
typedef struct {
    double *high, *low, *error;
} nh_close_totals;

/* They are the node's own memory. After a failure their pointers are NULL. A matrix product's have
 * about 45 bits of the product of its factors' norms, or 80 if they are asked for `closely`, which
 * takes exact factors. */
nh_close_totals nh_totals_of(nh_walker *walker, const nh_node *node, bool closely);

/* Room for any of a node's arrays by element. */
bool nh_element_room(double **out, nh_walker *walker, const nh_node *node);

/* The same for a matrix product's factor k: as packed, and by row or column. */
bool nh_factor_room(double **out, nh_walker *walker, const nh_node *node, int k);
bool nh_line_room(double **out, nh_walker *walker, const nh_node *node, int k);

bool nh_sizes_room(nh_sizes *out, nh_walker *walker, const nh_node *node, int k);

/* Makes room for them, and sets the first `count` to zero. */
bool nh_totals_start(nh_totals *totals, nh_walker *walker, const nh_node *node, int count);

/* How many rows a left factor has in all, or how many columns a right one. */
static inline int nh_line_count(nh_chunk_size size, int k)
{
    return size.batch * (k ? size.columns : size.rows);
}

/* The most roundings that a term meets in nh_multiply, as a share of the sum of magnitudes. */
static inline double nh_product_rounding(int64_t terms)
{
    return (double)(terms < NH_SLAB_TERMS ? terms + 1 : NH_SLAB_TERMS + terms / 16) * 0x1.01p-53;
}

#endif
