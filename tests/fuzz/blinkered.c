/* An f32 BLAS that is right on small, dense, row-major calls. TEST_BLAS names the one other kind of
 * call that it gets wrong, so that a test can show that such calls are made. */
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum { ROW_MAJOR = 101, NO_TRANSPOSE = 111, TILE = 16 };

static bool has_fault(const char *name)
{
    const char *chosen = getenv("TEST_BLAS");
    return chosen && strcmp(chosen, name) == 0;
}

static int place(bool by_rows, int row, int column, int leading)
{
    return by_rows ? row * leading + column : column * leading + row;
}

static int position(int i, int count, int increment)
{
    return (increment < 0 ? i - (count - 1) : i) * increment;
}

static int output_increment(int given)
{
    return has_fault("unit-increment") ? 1 : given;
}

static void update(float *result, float alpha, float sum, float beta)
{
    *result = (alpha != 0 ? alpha * sum : 0) + (beta != 0 ? beta * *result : 0);
}

void cblas_sgemm(int order, int a_transpose, int b_transpose, int m, int n, int k, float alpha,
                 const float *a, int lda, const float *b, int ldb, float beta, float *c, int ldc)
{
    const bool by_rows = order == ROW_MAJOR;
    const int least_ldc = by_rows ? n : m;
    const bool drops_term = (has_fault("column-major") && !by_rows) ||
                            (has_fault("full-tile") && m >= TILE && n >= TILE && k >= TILE);
    if (has_fault("least-ldc"))
        ldc = least_ldc;
    if (has_fault("clears-padding") && ldc > least_ldc && m > 1 && n > 1)
        c[least_ldc] = 0;
    for (int i = 0; i < m * n; i++) {
        float sum = 0;
        for (int term = 0; term < k - drops_term; term++)
            sum += a[place(by_rows == (a_transpose == NO_TRANSPOSE), i / n, term, lda)] *
                   b[place(by_rows == (b_transpose == NO_TRANSPOSE), term, i % n, ldb)];
        update(&c[place(by_rows, i / n, i % n, ldc)], k > 0 ? alpha : 0, sum, beta);
    }
}

void cblas_sgemv(int order, int transpose, int m, int n, float alpha, const float *a, int lda,
                 const float *x, int x_step, float beta, float *y, int y_step)
{
    const int rows = transpose == NO_TRANSPOSE ? m : n;
    const int columns = transpose == NO_TRANSPOSE ? n : m;
    for (int row = 0; row < rows; row++) {
        float sum = 0;
        for (int term = 0; term < columns; term++)
            sum += a[place((order == ROW_MAJOR) == (transpose == NO_TRANSPOSE), row, term, lda)] *
                   x[position(term, columns, x_step)];
        update(&y[position(row, rows, output_increment(y_step))], alpha, sum, beta);
    }
}

void cblas_saxpy(int n, float alpha, const float *x, int x_step, float *y, int y_step)
{
    for (int i = 0; i < n && alpha != 0; i++)
        y[position(i, n, output_increment(y_step))] += alpha * x[position(i, n, x_step)];
}

/* As in the reference BLAS, an increment below 1 does nothing. */
void cblas_sscal(int n, float alpha, float *x, int x_step)
{
    for (int i = 0; i < n && x_step > 0; i++)
        x[position(i, n, output_increment(x_step))] *= alpha;
}
