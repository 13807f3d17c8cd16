/* The double's gemv, ger and trsm. */
#include "tests/cuda/double/internal.h"

static bool read_scalar(double *out, cublasHandle_t handle, const void *address, nh_dtype dtype)
{
    nh_sheet scalar;
    const bool is_legal = nh_sheet_init_scalar(&scalar, address, dtype, handle->pointer_mode);
    *out = is_legal ? nh_sheet_get(&scalar, 0, 0) : 0;
    return is_legal;
}

/* m and n describe the matrix before the operation. With nothing to sum, y may be left alone. */
static cublasStatus_t gemv(nh_dtype dtype, cublasHandle_t handle, cublasOperation_t trans, int m,
                           int n, const void *alpha, const void *a, int lda, const void *x,
                           int incx, const void *beta, void *y, int incy)
{
    ENTER(dtype == NH_F32 ? "cublasSgemv" : "cublasDgemv");
    const int rows = trans == CUBLAS_OP_N ? m : n;
    const int terms = trans == CUBLAS_OP_N ? n : m;
    nh_double_product product = {.m = rows, .n = 1, .k = terms, .accumulator = dtype};
    if (!read_scalar(&product.alpha, handle, alpha, dtype) ||
        !read_scalar(&product.beta, handle, beta, dtype) ||
        !nh_sheet_init(&product.a, a, dtype, rows, terms, lda, trans) ||
        !nh_sheet_init_vector(&product.b, x, dtype, terms, incx) ||
        !nh_sheet_init_vector(&product.c, y, dtype, rows, incy))
        return CUBLAS_STATUS_INVALID_VALUE;
    product.b.transposed = product.c.transposed = true;
    product.d = product.c;
    return terms > 0 || nh_double.is_contrary ? nh_double_multiply(&product)
                                              : CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSgemv(cublasHandle_t handle, cublasOperation_t trans, int m, int n,
                           const float *alpha, const float *A, int lda, const float *x, int incx,
                           const float *beta, float *y, int incy)
{
    return gemv(NH_F32, handle, trans, m, n, alpha, A, lda, x, incx, beta, y, incy);
}

cublasStatus_t cublasDgemv(cublasHandle_t handle, cublasOperation_t trans, int m, int n,
                           const double *alpha, const double *A, int lda, const double *x, int incx,
                           const double *beta, double *y, int incy)
{
    return gemv(NH_F64, handle, trans, m, n, alpha, A, lda, x, incx, beta, y, incy);
}

static cublasStatus_t ger(nh_dtype dtype, cublasHandle_t handle, int m, int n, const void *alpha,
                          const void *x, int incx, const void *y, int incy, void *a, int lda)
{
    ENTER(dtype == NH_F32 ? "cublasSger" : "cublasDger");
    double scale = 0;
    nh_sheet column;
    nh_sheet row;
    nh_sheet matrix;
    if (!read_scalar(&scale, handle, alpha, dtype) ||
        !nh_sheet_init_vector(&column, x, dtype, m, incx) ||
        !nh_sheet_init_vector(&row, y, dtype, n, incy) ||
        !nh_sheet_init(&matrix, a, dtype, m, n, lda, CUBLAS_OP_N))
        return CUBLAS_STATUS_INVALID_VALUE;
    for (int j = 0; j < n; j++) {
        const double scaled = nh_double_fma(dtype, scale, nh_sheet_get(&row, 0, j), -0.0);
        for (int i = 0; i < m; i++)
            nh_sheet_set(&matrix, i, j,
                         nh_double_fma(dtype, nh_sheet_get(&column, 0, i), scaled,
                                       nh_sheet_get(&matrix, i, j)));
    }
    return nh_double_leave(&column, &matrix);
}

cublasStatus_t cublasSger(cublasHandle_t handle, int m, int n, const float *alpha, const float *x,
                          int incx, const float *y, int incy, float *A, int lda)
{
    return ger(NH_F32, handle, m, n, alpha, x, incx, y, incy, A, lda);
}

cublasStatus_t cublasDger(cublasHandle_t handle, int m, int n, const double *alpha, const double *x,
                          int incx, const double *y, int incy, double *A, int lda)
{
    return ger(NH_F64, handle, m, n, alpha, x, incx, y, incy, A, lda);
}

/* Solves a @ x = alpha * b for one column, in place. Whether it divides is open. */
static void substitute(const nh_sheet *a, const nh_sheet *b, int column, bool is_upper,
                       cublasDiagType_t diag, double alpha)
{
    const nh_dtype dtype = a->dtype;
    for (int64_t turn = 0; turn < a->rows; turn++) {
        const int64_t row = is_upper ? a->rows - 1 - turn : turn;
        double rest = nh_double_fma(dtype, alpha, nh_sheet_get(b, row, column), -0.0);
        for (int64_t known = is_upper ? row + 1 : 0; known < (is_upper ? a->rows : row); known++)
            rest = nh_double_fma(dtype, -nh_sheet_get(a, row, known),
                                 nh_sheet_get(b, known, column), rest);
        const double pivot = diag == CUBLAS_DIAG_UNIT ? 1 : nh_sheet_get(a, row, row);
        nh_sheet_set(b, row, column,
                     nh_double.is_contrary ? rest * nh_double_fma(dtype, 1, 1 / pivot, -0.0)
                                           : rest / pivot);
    }
}

/* With the matrix on the right, both sides of the equation are transposed. */
static cublasStatus_t trsm(nh_dtype dtype, cublasHandle_t handle, cublasSideMode_t side,
                           cublasFillMode_t uplo, cublasOperation_t trans, cublasDiagType_t diag,
                           int m, int n, const void *alpha, const void *a, int lda, void *b,
                           int ldb)
{
    ENTER(dtype == NH_F32 ? "cublasStrsm" : "cublasDtrsm");
    REQUIRE(uplo != CUBLAS_FILL_MODE_FULL, "a triangle is upper or lower");
    const bool is_right = side == CUBLAS_SIDE_RIGHT;
    const int order = is_right ? n : m;
    double scale = 0;
    nh_sheet triangle;
    nh_sheet sides;
    if (!read_scalar(&scale, handle, alpha, dtype) ||
        !nh_sheet_init(&triangle, a, dtype, order, order, lda, trans) ||
        !nh_sheet_init(&sides, b, dtype, m, n, ldb, CUBLAS_OP_N))
        return CUBLAS_STATUS_INVALID_VALUE;
    triangle.transposed ^= is_right;
    sides.transposed = is_right;
    for (int column = 0; column < (is_right ? m : n); column++)
        substitute(&triangle, &sides, column,
                   (uplo == CUBLAS_FILL_MODE_UPPER) != triangle.transposed, diag, scale);
    return nh_double_leave(&triangle, &sides);
}

cublasStatus_t cublasStrsm(cublasHandle_t handle, cublasSideMode_t side, cublasFillMode_t uplo,
                           cublasOperation_t trans, cublasDiagType_t diag, int m, int n,
                           const float *alpha, const float *A, int lda, float *B, int ldb)
{
    return trsm(NH_F32, handle, side, uplo, trans, diag, m, n, alpha, A, lda, B, ldb);
}

cublasStatus_t cublasDtrsm(cublasHandle_t handle, cublasSideMode_t side, cublasFillMode_t uplo,
                           cublasOperation_t trans, cublasDiagType_t diag, int m, int n,
                           const double *alpha, const double *A, int lda, double *B, int ldb)
{
    return trsm(NH_F64, handle, side, uplo, trans, diag, m, n, alpha, A, lda, B, ldb);
}
