/* A matrix product as BLAS and cuBLAS want it: batches of plain matrices. */
#ifndef NH_BACKENDS_MATRIX_H
#define NH_BACKENDS_MATRIX_H

#include "lib/backends/backend.h"

typedef struct {
    nh_dtype dtype;
    char *origin;
    int64_t rows, columns;
    int64_t row_stride, column_stride;
} nh_matrix;

/* One batch of result = alpha * a @ b + beta * c. A vector is one row of a or one column of b. */
typedef struct {
    nh_matrix a, b, c, result; /* c only if beta is not zero */
    double alpha, beta;
} nh_product;

int64_t nh_product_batch_count(const nh_step *step);
nh_product nh_product_of(const nh_call *call, int64_t batch);

/* Of a mul: the operand that scal takes as alpha. */
int nh_scalar_factor(const nh_step *step);

/* The value of a 0-d operand, in the dtype in which the step takes it. */
double nh_call_scalar(const nh_call *call, int k);

/* How a row-major library would be told of a matrix. A column-major one sees the same memory as
 * the transpose, so it computes result.T = b.T @ a.T from the same descriptions. */
typedef struct {
    bool transposed;
    int64_t leading; /* at least 1, and at least the length of a stored row */
} nh_storage;

/* False if no leading dimension describes the strides, and the matrix must be copied. */
bool nh_matrix_storage(nh_storage *out, const nh_matrix *matrix);

/* A row-major matrix like `model`, at `origin`. */
nh_matrix nh_matrix_dense(const nh_matrix *model, void *origin);

/* A matrix like `model` and at its origin, with the strides that `storage` describes. */
nh_matrix nh_matrix_stored(const nh_matrix *model, nh_storage storage);

nh_matrix nh_matrix_transpose(const nh_matrix *matrix);

/* Its places count from the origin. */
nh_layout nh_matrix_layout(const nh_matrix *matrix);

/* The lowest address of any element. */
char *nh_matrix_lowest(const nh_matrix *matrix);

/* Copies the bits of each element, in host memory. */
void nh_matrix_copy(const nh_matrix *to, const nh_matrix *from);

#endif
