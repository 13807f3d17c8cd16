/* A right factor is cut into panels as wide as the sums that fit the registers, so that a panel
 * stays in the nearest cache while each row of the left one meets it. */
#include "lib/evaluate/loops/products.h"

#include <stddef.h>
#include <string.h>

#define INLINED inline __attribute__((always_inline))

typedef double doubles __attribute__((vector_size(NH_VECTOR_BYTES), aligned(8), may_alias));
typedef float floats __attribute__((vector_size(NH_VECTOR_BYTES), aligned(4), may_alias));

enum {
    ROWS = 6,
    VECTORS = 2,
    LANES = NH_VECTOR_BYTES / sizeof(double),
    PANEL = VECTORS * LANES,
    FLOAT_PANEL = 2 * PANEL,
    PARTS = 16, /* of a sum along a row, whatever the width of a vector */
};

/* a * b + c with one rounding, lane by lane, which compilers make one instruction. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `type` declares a parameter */
#define FUSED(name, type, scalar, function)                                                        \
    static INLINED void name(type *out, scalar a, const type *b, const type *c)                    \
    {                                                                                              \
        type sum = *c;                                                                             \
        _Pragma("GCC unroll 16") for (size_t lane = 0; lane < sizeof sum / sizeof a; lane++)       \
            sum[lane] = function(a, (*b)[lane], sum[lane]);                                        \
        *out = sum;                                                                                \
    }

/* NOLINTEND(bugprone-macro-parentheses) */

FUSED(fuse, doubles, double, fma)
FUSED(fuse_floats, floats, float, fmaf)

static INLINED int smaller(int a, int b)
{
    return a < b ? a : b;
}

static INLINED ptrdiff_t padded(int columns, int panel)
{
    return (columns + panel - 1) / panel * panel;
}

typedef enum { SQUARES, MAGNITUDES, ZEROS } measure;

static INLINED double with_size(double sum, double value, measure of)
{
    return of == SQUARES ? fma(value, value, sum) : sum + (of == ZEROS ? value == 0 : fabs(value));
}

static INLINED double sum_along(const double *row, int count, measure of)
{
    double parts[PARTS] = {0};
    const int whole = count - count % PARTS;
    for (int first = 0; first < whole; first += PARTS) {
        for (int i = 0; i < PARTS; i++)
            parts[i] = with_size(parts[i], row[first + i], of);
    }
    for (int half = PARTS / 2; half > 0; half /= 2) {
        for (int i = 0; i < half; i++)
            parts[i] += parts[i + half];
    }
    for (int i = whole; i < count; i++)
        parts[0] = with_size(parts[0], row[i], of);
    return parts[0];
}

static INLINED void sum_lines(double *restrict sums, const double *factor, nh_chunk_size size,
                              bool is_right, measure of)
{
    if (!is_right || size.columns == 1) {
        for (ptrdiff_t row = 0; row < size.batch * (is_right ? 1 : size.rows); row++)
            sums[row] += sum_along(factor + row * size.terms, size.terms, of);
        return;
    }
    for (int matrix = 0; matrix < size.batch; matrix++, sums += size.columns) {
        for (int term = 0; term < size.terms; term++, factor += size.columns) {
            for (int column = 0; column < size.columns; column++)
                sums[column] = with_size(sums[column], factor[column], of);
        }
    }
}

void NH_THIS_BUILD(nh_add_squares)(double *restrict sums, const double *factor, nh_chunk_size size,
                                   bool is_right)
{
    sum_lines(sums, factor, size, is_right, SQUARES);
}

void NH_THIS_BUILD(nh_add_sizes)(double *restrict sums, const double *factor, nh_chunk_size size,
                                 bool is_right)
{
    sum_lines(sums, factor, size, is_right, MAGNITUDES);
}

void NH_THIS_BUILD(nh_count_zeros)(double *restrict sums, const double *factor, nh_chunk_size size,
                                   bool is_right)
{
    sum_lines(sums, factor, size, is_right, ZEROS);
}

void NH_THIS_BUILD(nh_pack)(double *restrict packed, const double *right, nh_chunk_size size)
{
    for (int matrix = 0; matrix < size.batch;
         matrix++, right += (ptrdiff_t)size.terms * size.columns) {
        for (int column = 0; column < size.columns; column += PANEL) {
            const int width = smaller(PANEL, size.columns - column);
            for (ptrdiff_t term = 0; term < size.terms; term++, packed += PANEL) {
                const double *from = right + term * size.columns + column;
                if (width == PANEL) {
                    memcpy(packed, from, sizeof(double[PANEL]));
                    continue;
                }
                for (int i = 0; i < PANEL; i++)
                    packed[i] = i < width ? from[i] : 0;
            }
        }
    }
}

/* The sums that are in the registers together, over one slab of terms. */
typedef struct {
    int rows, columns, terms;
    ptrdiff_t row, column;      /* of its first sum, among all those of the batch */
    ptrdiff_t sum, left, right; /* the places of that sum and of its first factors */
} patch;

#define EACH_PATCH(it, size, panel, most_rows)                                                     \
    for (int matrix = 0; matrix < (size).batch; matrix++)                                          \
        for (int term = 0; term < (size).terms; term += NH_SLAB_TERMS)                             \
            for (int column = 0; column < (size).columns; column += (panel))                       \
                for (patch it = patch_at(size, panel, matrix, term, column);                       \
                     next_rows(&(it), size, matrix, most_rows);)

static INLINED patch patch_at(nh_chunk_size size, int panel, ptrdiff_t matrix, int term, int column)
{
    const ptrdiff_t row = matrix * size.rows;
    return (patch){0,
                   smaller(panel, size.columns - column),
                   smaller(NH_SLAB_TERMS, size.terms - term),
                   row,
                   matrix * size.columns + column,
                   row * size.columns + column,
                   row * size.terms + term,
                   (matrix * padded(size.columns, panel) + column) * size.terms +
                       (ptrdiff_t)term * panel};
}

static INLINED bool next_rows(patch *it, nh_chunk_size size, ptrdiff_t matrix, int most)
{
    it->row += it->rows;
    it->sum += (ptrdiff_t)it->rows * size.columns;
    it->left += (ptrdiff_t)it->rows * size.terms;
    it->rows = smaller(most, (int)((matrix + 1) * size.rows - it->row));
    return it->rows > 0;
}

/* A patch with too few rows takes its last one again, and drops those sums. */
#define SUM_PATCH(name, type, scalar, fuse)                                                        \
    static INLINED void name(type sums[ROWS][VECTORS], const scalar *left, const type *panel,      \
                             patch at, int pitch, int rows)                                        \
    {                                                                                              \
        const scalar *lines[ROWS];                                                                 \
        for (int row = 0; row < rows; row++)                                                       \
            lines[row] = left + at.left + (ptrdiff_t)smaller(row, at.rows - 1) * pitch;            \
        _Pragma("GCC unroll 2") for (ptrdiff_t term = 0; term < at.terms; term++)                  \
        {                                                                                          \
            for (int row = 0; row < rows; row++) {                                                 \
                for (int v = 0; v < VECTORS; v++)                                                  \
                    fuse(&sums[row][v], lines[row][term], &panel[term * VECTORS + v],              \
                         &sums[row][v]);                                                           \
            }                                                                                      \
        }                                                                                          \
    }

SUM_PATCH(sum_patch, doubles, double, fuse)
SUM_PATCH(sum_float_patch, floats, float, fuse_floats)

static INLINED void multiply_patch(double *restrict sums, const double *left, const double *packed,
                                   nh_chunk_size size, patch at, int rows)
{
    doubles patch_sums[ROWS][VECTORS] = {0};
    sum_patch(patch_sums, left, (const doubles *)(packed + at.right), at, size.terms, rows);
    if (at.rows == rows && at.columns == PANEL) {
        for (ptrdiff_t row = 0; row < rows; row++) {
            for (int v = 0; v < VECTORS; v++)
                ((doubles *)(sums + at.sum + row * size.columns))[v] += patch_sums[row][v];
        }
        return;
    }
    double spilt[ROWS][PANEL];
    for (int row = 0; row < rows; row++) {
        for (int v = 0; v < VECTORS; v++)
            ((doubles *)spilt[row])[v] = patch_sums[row][v];
    }
    for (ptrdiff_t row = 0; row < at.rows; row++) {
        for (int i = 0; i < at.columns; i++)
            sums[at.sum + row * size.columns + i] += spilt[row][i];
    }
}

void NH_THIS_BUILD(nh_multiply)(double *restrict sums, const double *left, const double *packed,
                                nh_chunk_size size)
{
    EACH_PATCH(at, size, PANEL, ROWS)
    {
        if (at.rows == 1)
            multiply_patch(sums, left, packed, size, at, 1);
        else
            multiply_patch(sums, left, packed, size, at, ROWS);
    }
}

enum { CLOSE_ROWS = NH_VECTOR_BYTES == 64 ? 4 : 2 };

/* Each sum starts from a number so much larger than its terms that it stays within one binade.
 * What an addition adds to it is then an exact difference, and a second fused product gives the
 * rest of the term. By Cauchy and Schwarz no partial sum passes the product of the two norms. */
static INLINED void multiply_patch_closely(double *restrict high, double *restrict low,
                                           const double *left, const doubles *panel,
                                           const double *const *norms, nh_chunk_size size, patch at)
{
    const double *lines[CLOSE_ROWS];
    double starts[CLOSE_ROWS][PANEL] = {0};
    doubles sums[CLOSE_ROWS][VECTORS];
    doubles rests[CLOSE_ROWS][VECTORS] = {0};
    for (int row = 0; row < CLOSE_ROWS; row++) {
        const int own = smaller(row, at.rows - 1);
        lines[row] = left + at.left + (ptrdiff_t)own * size.terms;
        for (int i = 0; i < at.columns; i++) {
            const double bound = norms[0][at.row + own] * norms[1][at.column + i];
            starts[row][i] = 12 * nh_f64_of(nh_f64_bits(bound) & nh_f64_bits(INFINITY));
        }
        for (int v = 0; v < VECTORS; v++)
            sums[row][v] = ((doubles *)starts[row])[v];
    }
    for (ptrdiff_t term = 0; term < at.terms; term++) {
        for (int row = 0; row < CLOSE_ROWS; row++) {
            for (int v = 0; v < VECTORS; v++) {
                doubles rest = sums[row][v];
                fuse(&sums[row][v], lines[row][term], &panel[term * VECTORS + v], &sums[row][v]);
                rest -= sums[row][v];
                fuse(&rest, lines[row][term], &panel[term * VECTORS + v], &rest);
                rests[row][v] += rest;
            }
        }
    }
    double spilt[2][CLOSE_ROWS][PANEL];
    for (int row = 0; row < CLOSE_ROWS; row++) {
        for (int v = 0; v < VECTORS; v++) {
            ((doubles *)spilt[0][row])[v] = sums[row][v] - ((doubles *)starts[row])[v];
            ((doubles *)spilt[1][row])[v] = rests[row][v];
        }
    }
    for (ptrdiff_t row = 0; row < at.rows; row++) {
        for (ptrdiff_t i = 0, place = at.sum + row * size.columns; i < at.columns; i++, place++) {
            const double sum = high[place] + spilt[0][row][i];
            low[place] += nh_lost_in_sum(high[place], spilt[0][row][i], sum) + spilt[1][row][i];
            high[place] = sum;
        }
    }
}

void NH_THIS_BUILD(nh_multiply_closely)(double *restrict high, double *restrict low,
                                        const double *left, const double *packed,
                                        const double *const *norms, nh_chunk_size size)
{
    EACH_PATCH(at, size, PANEL, CLOSE_ROWS)
    multiply_patch_closely(high, low, left, (const doubles *)(packed + at.right), norms, size, at);
}

/* A NaN is the largest, and so spoils its scale. */
static INLINED double larger_size(double largest, double value)
{
    const uint64_t bits = nh_f64_bits(fabs(value));
    return nh_f64_of(bits > nh_f64_bits(largest) ? bits : nh_f64_bits(largest));
}

static INLINED float size_of(double value, double inverse, bool squares)
{
    const double share = fabs(value) * inverse;
    const double size = squares ? share * share : share;
    return value == 0 ? 0 : (float)(size > NH_LEAST_SIZE ? size : NH_LEAST_SIZE);
}

static INLINED void take_left_sizes(const nh_sizes *out, const double *row, nh_chunk_size size,
                                    bool squares)
{
    float *restrict sizes = out->sizes;
    for (int i = 0; i < size.batch * size.rows; i++, row += size.terms, sizes += size.terms) {
        uint64_t bits = 0;
        for (int term = 0; term < size.terms; term++)
            bits = nh_f64_bits(fabs(row[term])) > bits ? nh_f64_bits(fabs(row[term])) : bits;
        const double largest = nh_f64_of(bits);
        for (int term = 0; term < size.terms; term++)
            sizes[term] = size_of(row[term], 1 / largest, squares);
        out->scales[i] = squares ? largest * largest : largest;
    }
}

static INLINED void take_panel_sizes(float *restrict sizes, double *restrict scales,
                                     const double *right, nh_chunk_size size, int width,
                                     bool squares)
{
    double largest[FLOAT_PANEL] = {0};
    for (ptrdiff_t term = 0; term < size.terms; term++) {
        for (int i = 0; i < width; i++)
            largest[i] = larger_size(largest[i], right[term * size.columns + i]);
    }
    for (int i = 0; i < width; i++) {
        scales[i] = squares ? largest[i] * largest[i] : largest[i];
        largest[i] = 1 / largest[i];
    }
    if (width < FLOAT_PANEL)
        memset(sizes, 0, sizeof(float[FLOAT_PANEL]) * (size_t)size.terms);
    for (ptrdiff_t term = 0; term < size.terms; term++) {
        for (int i = 0; i < width; i++)
            sizes[term * FLOAT_PANEL + i] =
                size_of(right[term * size.columns + i], largest[i], squares);
    }
}

void NH_THIS_BUILD(nh_take_sizes)(const nh_sizes *out, const double *factor, nh_chunk_size size,
                                  bool is_right, bool squares)
{
    float *sizes = out->sizes;
    if (!is_right)
        take_left_sizes(out, factor, size, squares);
    for (ptrdiff_t matrix = 0; is_right && matrix < size.batch; matrix++) {
        for (int column = 0; column < size.columns;
             column += FLOAT_PANEL, sizes += (ptrdiff_t)size.terms * FLOAT_PANEL) {
            double *scales = out->scales + matrix * size.columns + column;
            const double *right = factor + matrix * size.terms * size.columns + column;
            if (size.columns - column >= FLOAT_PANEL)
                take_panel_sizes(sizes, scales, right, size, FLOAT_PANEL, squares);
            else
                take_panel_sizes(sizes, scales, right, size, size.columns - column, squares);
        }
    }
}

void NH_THIS_BUILD(nh_multiply_sizes)(double *restrict sums, const nh_sizes *left,
                                      const nh_sizes *right, nh_chunk_size size)
{
    EACH_PATCH(at, size, FLOAT_PANEL, ROWS)
    {
        floats patch_sums[ROWS][VECTORS] = {0};
        float spilt[ROWS][FLOAT_PANEL];
        sum_float_patch(patch_sums, left->sizes, (const floats *)(right->sizes + at.right), at,
                        size.terms, ROWS);
        for (int row = 0; row < ROWS; row++) {
            for (int v = 0; v < VECTORS; v++)
                ((floats *)spilt[row])[v] = patch_sums[row][v];
        }
        for (ptrdiff_t row = 0; row < at.rows; row++) {
            double *to = sums + at.sum + row * size.columns;
            const double scale = left->scales[at.row + row];
            if (at.columns == FLOAT_PANEL) {
                for (int i = 0; i < FLOAT_PANEL; i++)
                    to[i] = fma(spilt[row][i] * scale, right->scales[at.column + i], to[i]);
                continue;
            }
            for (int i = 0; i < at.columns; i++)
                to[i] = fma(spilt[row][i] * scale, right->scales[at.column + i], to[i]);
        }
    }
}
