/* One block of a matrix product, in f64. The factors fit f32, so every term is exact, and no sum of
 * terms or of squares can overflow or underflow. */
#ifndef NH_REFERENCE_BULK_LOOPS_BLOCK_H
#define NH_REFERENCE_BULK_LOOPS_BLOCK_H

#include "lib/reference/bulk/loops/floats.h"

enum {
    NH_TILE_ROWS = 6,      /* that are summed in registers together */
    NH_STRIP_COLUMNS = 16, /* a multiple of every build's columns of a tile */
    NH_BLOCK_ROWS = 44 * NH_TILE_ROWS,
    NH_BLOCK_COLUMNS = NH_LONGEST_RUN,
    NH_SLAB_TERMS = NH_LONGEST_RUN,    /* that are widened at a time */
    NH_SLAB_PITCH = NH_SLAB_TERMS + 8, /* keeps a tile's rows in different sets of a cache */
};

/* Rows that follow one another at a distance of `pitch` elements. */
typedef struct {
    nh_dtype dtype;
    const void *data;
    int64_t first, pitch;
} nh_rows;

/* Each array by element has rows of `pitch` numbers, a whole number of strips, and room for a whole
 * number of tiles. What lies beyond the block's own rows and columns means nothing. */
typedef struct {
    nh_rows left, right;
    int rows, columns, pitch;
    int64_t terms;

    double *sums;                     /* by element */
    double *row_norms, *column_norms; /* of the factors */
    double *lost, *lost_sizes;        /* by element; see nh_block_refine */
    bool *is_doubtful;                /* by strip, in the same order */
    double *left_slab, *right_slab;   /* for the loops alone */
} nh_block;

/* What stands for each factor. */
typedef enum { NH_VALUES, NH_MAGNITUDES, NH_ONES_FOR_NONZERO } nh_factors;

/* Sets the sums and the norms. A term meets at most nh_block_roundings roundings. */
typedef void nh_multiplying_loop(const nh_block *block, nh_factors factors);
NH_DECLARE_LOOP(nh_multiplying_loop, nh_block_multiply);

static inline int64_t nh_block_roundings(const nh_block *block)
{
    return block->terms < NH_SLAB_TERMS ? block->terms
                                        : NH_SLAB_TERMS + block->terms / NH_SLAB_TERMS;
}

/* Sums each doubtful strip again, and takes note of just what each addition loses to rounding.
 * `lost` is the rounded sum of those losses, and `lost_sizes` that of their magnitudes. The norms
 * are spoilt. */
typedef void nh_refining_loop(const nh_block *block);
NH_DECLARE_LOOP(nh_refining_loop, nh_block_refine);

#endif
