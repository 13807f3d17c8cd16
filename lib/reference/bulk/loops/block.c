/* The terms are taken a slab at a time. The left factor's slab keeps its rows, and the right one's
 * is cut into panels as wide as a tile, so that a panel stays in the nearest cache. */
#include "lib/reference/bulk/loops/block.h"

#include <math.h>
#include <string.h>

typedef double lanes __attribute__((vector_size(NH_VECTOR_BYTES), aligned(8), may_alias));
typedef int64_t lane_bits __attribute__((vector_size(NH_VECTOR_BYTES)));

enum { LANES = NH_VECTOR_BYTES / sizeof(double), TILE_VECTORS = 2, PANEL = TILE_VECTORS * LANES };

_Static_assert(NH_STRIP_COLUMNS % PANEL == 0, "a strip is a whole number of panels");

typedef struct {
    int64_t first;
    int count;
} slab;

static slab slab_from(const nh_block *block, int64_t first)
{
    return (slab){first, nh_run_length(first, block->terms)};
}

/* Zeros follow, up to a whole number of panels. */
static void widen_row(double *out, const nh_rows *rows, int64_t offset, int count,
                      nh_factors factors)
{
    float room[NH_LONGEST_RUN];
    const float *values =
        NH_THIS_BUILD(nh_widen)(room, rows->dtype, rows->data, rows->first + offset, count);
    for (int i = 0; i < count; i++) {
        const float stand_in =
            factors == NH_MAGNITUDES ? fabsf(values[i]) : (float)(values[i] != 0);
        out[i] = factors == NH_VALUES ? values[i] : stand_in;
    }
    for (int i = count; i % PANEL != 0; i++)
        out[i] = 0;
}

static double sum_of_squares(const double *row, int count)
{
    lanes squares[TILE_VECTORS] = {0};
    for (int i = 0; i < count; i += PANEL) {
        for (int v = 0; v < TILE_VECTORS; v++)
            squares[v] += ((const lanes *)(row + i))[v] * ((const lanes *)(row + i))[v];
    }
    double sum = 0;
    for (int lane = 0; lane < LANES; lane++)
        sum += squares[0][lane] + squares[1][lane];
    return sum;
}

static double *left_row(const nh_block *block, int row)
{
    return block->left_slab + (ptrdiff_t)row * NH_SLAB_PITCH;
}

static void load_left_row(const nh_block *block, slab terms, int row, nh_factors factors)
{
    widen_row(left_row(block, row), &block->left, row * block->left.pitch + terms.first,
              terms.count, factors);
}

/* The odd pitch keeps the panels' rows in different sets of a cache while they are written. */
static lanes *panel_at(const nh_block *block, slab terms, int column)
{
    return (lanes *)(block->right_slab + (ptrdiff_t)column * (terms.count | 1));
}

/* The columns' squares are added to their norms. */
static void load_right(const nh_block *block, slab terms, nh_factors factors)
{
    const int columns = block->columns;
    lanes *squares = (lanes *)block->column_norms;
    for (int term = 0; term < terms.count; term++) {
        lanes row[NH_BLOCK_COLUMNS / LANES];
        widen_row((double *)row, &block->right, (terms.first + term) * block->right.pitch, columns,
                  factors);
        for (int column = 0; column < columns; column += PANEL) {
            lanes *to = panel_at(block, terms, column) + (ptrdiff_t)term * TILE_VECTORS;
            for (int v = 0; v < TILE_VECTORS; v++) {
                const lanes values = row[column / LANES + v];
                to[v] = values;
                squares[column / LANES + v] += values * values;
            }
        }
    }
}

static void multiply_tile(double *sums, int pitch, const double *left, const lanes *panel,
                          slab terms)
{
    lanes tile[NH_TILE_ROWS][TILE_VECTORS] = {0};
#pragma GCC unroll 4
    for (ptrdiff_t term = 0; term < terms.count; term++) {
        for (ptrdiff_t row = 0; row < NH_TILE_ROWS; row++) {
            for (int v = 0; v < TILE_VECTORS; v++)
                tile[row][v] += left[row * NH_SLAB_PITCH + term] * panel[term * TILE_VECTORS + v];
        }
    }
    for (ptrdiff_t row = 0; row < NH_TILE_ROWS; row++) {
        lanes *out = (lanes *)(sums + row * pitch);
        for (int v = 0; v < TILE_VECTORS; v++) {
            if (terms.first > 0)
                tile[row][v] += out[v];
            out[v] = tile[row][v];
        }
    }
}

static void multiply_slab(const nh_block *block, slab terms, nh_factors factors)
{
    load_right(block, terms, factors);
    for (int row = 0; row < block->rows; row++) {
        load_left_row(block, terms, row, factors);
        block->row_norms[row] += sum_of_squares(left_row(block, row), terms.count);
    }
    for (int column = 0; column < block->columns; column += PANEL) {
        for (int row = 0; row < block->rows; row += NH_TILE_ROWS)
            multiply_tile(block->sums + (ptrdiff_t)row * block->pitch + column, block->pitch,
                          left_row(block, row), panel_at(block, terms, column), terms);
    }
}

void NH_THIS_BUILD(nh_block_multiply)(const nh_block *block, nh_factors factors)
{
    memset(block->row_norms, 0, (size_t)block->rows * sizeof(double));
    memset(block->column_norms, 0, (size_t)block->pitch * sizeof(double));
    for (int64_t first = 0; first < block->terms; first += NH_SLAB_TERMS)
        multiply_slab(block, slab_from(block, first), factors);
    for (int row = 0; row < block->rows; row++)
        block->row_norms[row] = sqrt(block->row_norms[row]);
    for (int column = 0; column < block->columns; column++)
        block->column_norms[column] = sqrt(block->column_norms[column]);
}

/* Knuth's two-sum gives exactly what an addition loses, whichever operand is larger. */
static void refine_panel(const nh_block *block, slab terms, int row, int column)
{
    const ptrdiff_t element = (ptrdiff_t)row * block->pitch + column;
    const double *left = left_row(block, row);
    const lanes *panel = panel_at(block, terms, column);
    lanes sum[TILE_VECTORS] = {0};
    lanes lost[TILE_VECTORS] = {0};
    lanes lost_size[TILE_VECTORS] = {0};
    for (int v = 0; v < TILE_VECTORS && terms.first > 0; v++) {
        sum[v] = ((lanes *)(block->sums + element))[v];
        lost[v] = ((lanes *)(block->lost + element))[v];
        lost_size[v] = ((lanes *)(block->lost_sizes + element))[v];
    }
    for (ptrdiff_t term = 0; term < terms.count; term++) {
        for (int v = 0; v < TILE_VECTORS; v++) {
            const lanes product = left[term] * panel[term * TILE_VECTORS + v];
            const lanes rounded = sum[v] + product;
            const lanes taken = rounded - sum[v];
            const lanes loss = (sum[v] - (rounded - taken)) + (product - taken);
            sum[v] = rounded;
            lost[v] += loss;
            lost_size[v] += (lanes)((lane_bits)loss & INT64_MAX);
        }
    }
    for (int v = 0; v < TILE_VECTORS; v++) {
        ((lanes *)(block->sums + element))[v] = sum[v];
        ((lanes *)(block->lost + element))[v] = lost[v];
        ((lanes *)(block->lost_sizes + element))[v] = lost_size[v];
    }
}

static void refine_slab(const nh_block *block, slab terms)
{
    const int strips = block->pitch / NH_STRIP_COLUMNS;
    load_right(block, terms, NH_VALUES);
    for (int row = 0; row < block->rows; row++) {
        const bool *is_doubtful = block->is_doubtful + (ptrdiff_t)row * strips;
        if (!memchr(is_doubtful, true, (size_t)strips))
            continue;
        load_left_row(block, terms, row, NH_VALUES);
        for (int column = 0; column < block->columns; column += PANEL) {
            if (is_doubtful[column / NH_STRIP_COLUMNS])
                refine_panel(block, terms, row, column);
        }
    }
}

void NH_THIS_BUILD(nh_block_refine)(const nh_block *block)
{
    for (int64_t first = 0; first < block->terms; first += NH_SLAB_TERMS)
        refine_slab(block, slab_from(block, first));
}
