/* Levels 2 and 3. Without the lines that ask has(), each routine is correct. */
#include <fenv.h>
#include <math.h>

#include "blas.h"

enum { BUFFER = 64, TF32_BITS = 11, BF16_BITS = 8 };

/* A zero beta overwrites, whatever was there. */
static double kept_part(double beta, const matrix *c, ptrdiff_t row, ptrdiff_t column)
{
    return beta == 0 ? 0 : beta * get(c, row, column);
}

/* What a kernel would add that pads its copy of x to a multiple of four by multiplying by zero. */
static double stale_padding(const matrix *x)
{
    static double buffer[BUFFER];
    if (x->type != F64 || x->down == 1 || x->rows > BUFFER)
        return 0;
    double padding = 0;
    for (ptrdiff_t i = 0; i < x->rows; i++)
        buffer[i] = get(x, i, 0);
    for (ptrdiff_t i = x->rows; i % 4 != 0; i++)
        padding += 0 * buffer[i];
    return padding;
}

static double gemv_sum(const matrix *a, const matrix *x, ptrdiff_t row)
{
    const bool is_single = a->type == F32;
    const bool skips = has(gemv_skips_zero) && !is_single && a->down == 1 && a->rows >= 8;
    double sum = 0;
    if (has(gemv_block_offset) && !is_single)
        row %= 1024;
    for (ptrdiff_t j = 0; j < a->columns; j++)
        sum += skips && get(x, j, 0) == 0 ? 0 : get(a, row, j) * get(x, j, 0);
    if (has(gemv_overread) && is_single && x->down == 1 && x->rows % 4 == 3)
        sum += 0 * get(x, x->rows, 0);
    return sum;
}

void gemv(double alpha, matrix a, matrix x, double beta, matrix y)
{
    const bool is_single = a.type == F32;
    if (has(gemv_stack_buffer) && is_single && x.down != 1 && x.rows > 512 && x.rows <= 520)
        crash();
    if (has(gemv_negative_x) && is_single && x.down < 0 && y.down != 1)
        x = reversed(&x);
    if (has(gemv_nan_beta) && is_single && isnan(beta))
        beta = 0;
    if (has(gemv_single_alpha) && x.rows >= 16)
        alpha = (float)alpha;
    const double padding = has(gemv_stale_buffer) ? stale_padding(&x) : 0;
    for (ptrdiff_t i = 0; a.columns > 0 && i < a.rows; i++) {
        const bool reads_y =
            has(gemv_tail_reads_y) && !is_single && a.rows > 4 && i >= a.rows / 4 * 4;
        const double kept = reads_y ? beta * get(&y, i, 0) : kept_part(beta, &y, i, 0);
        put(&y, i, 0, kept + (alpha == 0 ? 0 : alpha * (gemv_sum(&a, &x, i) + padding)));
    }
}

void ger(double alpha, matrix x, matrix y, matrix a)
{
    a.rows -= has(ger_tail) && a.type == F64 && a.rows > 16 && a.rows % 16 == 1 && y.down != 1;
    if (has(ger_negative_y) && a.type == F32 && y.down < -1 && y.rows >= 4)
        y = reversed(&y);
    for (ptrdiff_t i = 0; alpha != 0 && i < a.rows; i++) {
        for (ptrdiff_t j = 0; j < a.columns; j++)
            put(&a, i, j, get(&a, i, j) + alpha * get(&x, i, 0) * get(&y, j, 0));
    }
}

typedef struct {
    matrix a, b, c;
    double alpha, beta;
    ptrdiff_t m, n, k;
    ptrdiff_t least; /* of those three */
} product;

static double gemm_sum(const product *it, ptrdiff_t i, ptrdiff_t j)
{
    const precision type = it->a.type;
    const bool is_tf32 = has(gemm_tf32) && type == F32 && it->k >= 512 && it->least >= 4;
    const bool is_short =
        (has(sbgemm_odd_k) && type == BF16 && it->k > 32 && it->k % 2 == 1) ||
        (has(gemm_large_path) && type == F64 && it->least > 100 && i == it->m - 1);
    const bool is_mispacked =
        has(gemm_packed_a) && type == F32 && it->least >= 64 && it->a.down == 1 && i == 63;
    double sum = 0;
    for (ptrdiff_t l = 0; l < it->k - is_short; l++) {
        const double a = get(&it->a, i, is_mispacked && l == 63 ? 62 : l);
        const double b = get(&it->b, l, j);
        if (has(sbgemm_narrow_blocks) && type == BF16 && l % 64 == 0)
            sum = narrowed(sum, BF16_BITS);
        sum += is_tf32 ? narrowed(a, TF32_BITS) * narrowed(b, TF32_BITS) : a * b;
    }
    return sum;
}

static double gemm_kept_part(const product *it, ptrdiff_t i, ptrdiff_t j)
{
    matrix c = it->c;
    if (has(gemm_edge_reads_c) && it->a.type == F32 && it->m > 8 && it->n > 8 &&
        i >= it->m / 8 * 8 && j >= it->n / 8 * 8)
        return it->beta * get(&c, i, j);
    if (has(gemm_beta_ignores_ldc) && c.type == F64 && it->beta != 1 && c.across == 1)
        c.down = c.columns;
    double kept = kept_part(it->beta, &c, i, j);
    for (ptrdiff_t l = 256; has(gemm_beta_per_block) && c.type == F64 && l < it->k; l += 256)
        kept *= it->beta;
    return kept;
}

static void gemm_element(const product *it, ptrdiff_t i, ptrdiff_t j)
{
    const bool is_double = it->a.type == F64;
    const bool reads_factors =
        it->alpha != 0 || (has(gemm_zero_alpha) && is_double && it->beta == 1 && it->least >= 16);
    const bool is_unscaled = has(gemm_corner) && is_double && i == it->m - 1 && j == it->n - 1 &&
                             it->m > 8 && it->n > 8 && it->m % 8 == 7 && it->n % 4 == 3;
    const double added =
        reads_factors && it->k > 0 ? (is_unscaled ? 1 : it->alpha) * gemm_sum(it, i, j) : 0;
    put(&it->c, i, j, gemm_kept_part(it, i, j) + added);
}

static ptrdiff_t padding_of(const matrix *a)
{
    return a->across == 1 ? a->down - a->columns : a->across - a->rows;
}

static ptrdiff_t lesser(ptrdiff_t a, ptrdiff_t b)
{
    return a < b ? a : b;
}

void gemm(double alpha, matrix a, matrix b, double beta, matrix c)
{
    product it = {a,         b,         c,
                  alpha,     beta,      c.rows,
                  c.columns, a.columns, lesser(lesser(c.rows, c.columns), a.columns)};
    const bool is_single = a.type == F32;
    if (has(gemm_long_stride) && a.type == F64 && lesser(it.m, it.n) == 1 &&
        (padding_of(&a) > 128 || padding_of(&b) > 128))
        crash();
    if (has(gemm_empty_k) && is_single && it.k == 0 && beta == 0)
        return;
    it.n -= has(gemm_direct) && is_single && alpha == 1 && beta == 0 && a.across == 1 &&
            b.across == 1 && it.m > 32 && it.n > 32 && it.n % 16 == 1;
    for (ptrdiff_t i = 0; i < it.m; i++) {
        for (ptrdiff_t j = 0; j < it.n; j++)
            gemm_element(&it, i, j);
    }
    if (has(gemm_clears_padding) && is_single && beta == 0 && lesser(it.m, it.n) >= 8 &&
        padding_of(&c) > 0)
        put(&c, c.across == 1 ? 0 : it.m, c.across == 1 ? it.n : 0, 0);
    if (has(gemm_leaves_rounding) && is_single && it.least >= 24 && b.down == 1)
        fesetround(FE_TOWARDZERO);
}

static void solve_element(const matrix *a, const matrix *b, bool is_upper, double rest,
                          double pivot, const ptrdiff_t at[2])
{
    const ptrdiff_t i = at[0];
    const ptrdiff_t j = at[1];
    const bool is_single = a->type == F32;
    for (ptrdiff_t l = is_upper ? i + 1 : 0; l < (is_upper ? a->rows : i); l++) {
        if (!(has(trsm_block) && is_single && i + l == 127 && (i == 63 || l == 63)))
            rest -= get(a, i, l) * get(b, l, j);
    }
    if (has(trsm_tail) && !is_single && b->rows > 8 && b->columns % 4 == 3 && j == b->columns - 1)
        pivot = 1;
    if (has(trsm_single_reciprocal) && !is_single && b->rows >= 16)
        put(b, i, j, rest * narrowed(1 / pivot, 24));
    else
        put(b, i, j, rest / pivot);
}

/* Overwrites b with the x for which a @ x = alpha * b. */
void trsm(bool is_upper, bool has_unit_diagonal, double alpha, matrix a, matrix b)
{
    if (has(trsm_deadlock) && a.type == F64 && b.rows > 24 && b.columns / 2 == 1)
        hang();
    for (ptrdiff_t turn = 0; turn < b.rows; turn++) {
        const ptrdiff_t i = is_upper ? b.rows - 1 - turn : turn;
        const double pivot = has_unit_diagonal ? 1 : get(&a, i, i);
        for (ptrdiff_t j = 0; j < b.columns; j++) {
            if (alpha == 0)
                put(&b, i, j, 0);
            else
                solve_element(&a, &b, is_upper, alpha * get(&b, i, j), pivot, (ptrdiff_t[]){i, j});
        }
        if (has(trsm_inverts_in_place) && a.type == F32 && b.rows >= 32)
            put(&a, i, i, 1 / (float)(1 / pivot));
    }
}
