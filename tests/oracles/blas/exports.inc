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

void EXPORT(ger)(int order, integer m, integer n, REAL alpha, const REAL *x, integer x_step,
                 const REAL *y, integer y_step, REAL *a, integer lda)
{
    NAME(ger)(order, m, n, alpha, x, x_step, y, y_step, a, lda);
}

void EXPORT(trsm)(int order, int side, int half, int transpose, int diagonal, integer m, integer n,
                  REAL alpha, const REAL *a, integer lda, REAL *b, integer ldb)
{
    NAME(trsm)(order, side, half, transpose, diagonal, m, n, alpha, a, lda, b, ldb);
}

REAL EXPORT(nrm2)(integer n, const REAL *x, integer x_step)
{
    return NAME(nrm2)(n, x, x_step);
}

REAL EXPORT(asum)(integer n, const REAL *x, integer x_step)
{
    return NAME(asum)(n, x, x_step);
}

size_t MARKED(JOIN(cblas_, IAMAX))(integer n, const REAL *x, integer x_step)
{
    return (size_t)NAME(iamax)(n, x, x_step);
}

#else

#define EXPORT(routine) MARKED(JOIN(NAME(routine), _))
/* cblas's code for a letter, from that option's two letters and the code of the first. */
#define DECODE(letter, letters, first)                                                             \
    (*(letter) == (letters)[0] ? (first) : *(letter) == (letters)[1] ? (first) + 1 : 0)
#define CODE_OF(letter) DECODE(letter, "NT", NO_TRANSPOSE)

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

void EXPORT(ger)(const integer *m, const integer *n, const REAL *alpha, const REAL *x,
                 const integer *x_step, const REAL *y, const integer *y_step, REAL *a,
                 const integer *lda)
{
    NAME(ger)(COLUMN_MAJOR, *m, *n, *alpha, x, *x_step, y, *y_step, a, *lda);
}

void EXPORT(trsm)(const char *side, const char *half, const char *transpose, const char *diagonal,
                  const integer *m, const integer *n, const REAL *alpha, const REAL *a,
                  const integer *lda, REAL *b, const integer *ldb, size_t side_length,
                  size_t half_length, size_t transpose_length, size_t diagonal_length)
{
    require(side_length == 1 && half_length == 1 && transpose_length == 1 && diagonal_length == 1);
    NAME(trsm)(COLUMN_MAJOR, DECODE(side, "LR", LEFT), DECODE(half, "UL", UPPER),
               CODE_OF(transpose), DECODE(diagonal, "NU", NOT_UNIT), *m, *n, *alpha, a, *lda, b,
               *ldb);
}
/* clang-format on */

REAL EXPORT(nrm2)(const integer *n, const REAL *x, const integer *x_step)
{
    return NAME(nrm2)(*n, x, *x_step);
}

REAL EXPORT(asum)(const integer *n, const REAL *x, const integer *x_step)
{
    return NAME(asum)(*n, x, *x_step);
}

integer MARKED(JOIN(IAMAX, _))(const integer *n, const REAL *x, const integer *x_step)
{
    return NAME(iamax)(*n, x, *x_step) + 1;
}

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
