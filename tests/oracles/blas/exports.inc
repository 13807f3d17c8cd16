/* The symbols under which the test BLAS exports the routines for one type. */
#ifndef FORTRAN

#define EXPORT(routine) MARKED(JOIN(cblas_, NAME(routine)))

void EXPORT(gemm)(int order, int a_transpose, int b_transpose, integer m, integer n, integer k,
                  REAL alpha, REAL *a, integer lda, const REAL *b, integer ldb, REAL beta, REAL *c,
                  integer ldc)
{
    NAME(gemm)(order, a_transpose, b_transpose, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc);
}

void EXPORT(gemv)(int order, int transpose, integer m, integer n, REAL alpha, const REAL *a,
                  integer lda, const REAL *x, integer x_step, REAL beta, REAL *y, integer y_step)
{
    NAME(gemv)(order, transpose, m, n, alpha, a, lda, x, x_step, beta, y, y_step);
}

REAL EXPORT(dot)(integer n, const REAL *x, integer x_step, const REAL *y, integer y_step)
{
    return NAME(dot)(n, x, x_step, y, y_step);
}

void EXPORT(axpy)(integer n, REAL alpha, const REAL *x, integer x_step, REAL *y, integer y_step)
{
    NAME(axpy)(n, alpha, x, x_step, y, y_step);
}

void EXPORT(scal)(integer n, REAL alpha, REAL *x, integer x_step)
{
    NAME(scal)(n, alpha, x, x_step);
}

#else

#define EXPORT(routine) MARKED(JOIN(NAME(routine), _))
#define CODE_OF(letter) (*(letter) == 'N' ? NO_TRANSPOSE : *(letter) == 'T' ? TRANSPOSE : 0)

/* clang-format off */
void EXPORT(gemm)(const char *a_transpose, const char *b_transpose, const integer *m,
                  const integer *n, const integer *k, const REAL *alpha, REAL *a,
                  const integer *lda, const REAL *b, const integer *ldb, const REAL *beta, REAL *c,
                  const integer *ldc, size_t a_length, size_t b_length)
{
    require(a_length == 1 && b_length == 1);
    NAME(gemm)(COLUMN_MAJOR, CODE_OF(a_transpose), CODE_OF(b_transpose), *m, *n, *k, *alpha, a,
               *lda, b, *ldb, *beta, c, *ldc);
}

void EXPORT(gemv)(const char *transpose, const integer *m, const integer *n, const REAL *alpha,
                  const REAL *a, const integer *lda, const REAL *x, const integer *x_step,
                  const REAL *beta, REAL *y, const integer *y_step, size_t length)
{
    require(length == 1);
    NAME(gemv)(COLUMN_MAJOR, CODE_OF(transpose), *m, *n, *alpha, a, *lda, x, *x_step, *beta, y,
               *y_step);
}
/* clang-format on */

REAL EXPORT(dot)(const integer *n, const REAL *x, const integer *x_step, const REAL *y,
                 const integer *y_step)
{
    return NAME(dot)(*n, x, *x_step, y, *y_step);
}

void EXPORT(axpy)(const integer *n, const REAL *alpha, const REAL *x, const integer *x_step,
                  REAL *y, const integer *y_step)
{
    NAME(axpy)(*n, *alpha, x, *x_step, y, *y_step);
}

void EXPORT(scal)(const integer *n, const REAL *alpha, REAL *x, const integer *x_step)
{
    NAME(scal)(*n, *alpha, x, *x_step);
}

#endif
#undef EXPORT
