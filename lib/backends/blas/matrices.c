/* The routines on matrices, with one call for each matrix of a batch.
 *
 * A step leaves some arguments free, such as the order and the output's leading dimension. Dense
 * operands get the layout that a C programmer would write. For views the free arguments follow from
 * the strides and sizes alone, so that every path of a library is met and a case replays alike. */
#include <inttypes.h>
#include <math.h>

#include "lib/backends/blas/job.h"

static bool is_dense(const nh_matrix *matrix)
{
    return (matrix->rows <= 1 || matrix->row_stride == matrix->columns) &&
           (matrix->columns <= 1 || matrix->column_stride == 1);
}

/* A toss of a coin that dense operands always lose. */
static bool varies(const nh_matrix *a, const nh_matrix *b, int64_t sizes)
{
    return !(is_dense(a) && is_dense(b)) && sizes % 2 == 0;
}

static int64_t padding_of(const nh_matrix *matrix)
{
    const nh_storage storage = nh_blas_storage_like(matrix);
    const int64_t line = storage.transposed ? matrix->rows : matrix->columns;
    return line > 0 ? storage.leading - line : 0;
}

static nh_storage padded(const nh_matrix *matrix, bool is_transposed, int64_t padding)
{
    const int64_t line = is_transposed ? matrix->rows : matrix->columns;
    return (nh_storage){is_transposed, (line > 0 ? line : 1) + padding};
}

/* One empty call shows as much as many. */
static int64_t batch_count(const nh_call *call)
{
    return call->walk.elements.count > 0 ? nh_product_batch_count(call->step) : 1;
}

/* gemv and ger refuse an increment of 0, and the reference BLAS then exits. */
static nh_status unstretch(nh_matrix *vector, nh_blas_job *job, const char *name, nh_error *err)
{
    if (vector->rows > 1 && vector->row_stride == 0)
        return nh_blas_copy_vector(vector, job, name, err);
    return NH_OK;
}

/* A view as c says how the output is stored. Otherwise the factors do. */
static nh_storage gemm_output_storage(const nh_product *product)
{
    const nh_matrix *a = &product->a;
    const nh_matrix *b = &product->b;
    nh_storage storage;
    if (product->c.origin && !is_dense(&product->c) && nh_matrix_storage(&storage, &product->c))
        return nh_blas_storage_like(&product->c);
    return padded(&product->result, varies(a, b, a->rows + b->rows + b->columns), padding_of(b));
}

/* Fortran sees a row-major output as its transpose, which is b.T @ a.T. With beta = 0 the output
 * keeps its poison, which the library must overwrite unread. */
static nh_status gemm_once(nh_blas_job *job, const nh_product *product, nh_error *err)
{
    const nh_storage in_c = gemm_output_storage(product);
    const bool is_swapped = job->symbol->is_fortran && !in_c.transposed;
    nh_matrix a = is_swapped ? product->b : product->a;
    nh_matrix b = is_swapped ? product->a : product->b;
    nh_matrix c = nh_matrix_stored(product->c.origin ? &product->c : &product->result, in_c);
    nh_storage in_a;
    nh_storage in_b;
    NH_TRY(nh_blas_read_matrix(&in_a, &a, job, "a", err));
    NH_TRY(nh_blas_read_matrix(&in_b, &b, job, "b", err));
    NH_TRY(nh_blas_borrow(&c, job, "c", true, err));
    if (product->beta != 0)
        nh_matrix_copy(&c, &product->c);
    /* clang-format off */
    return nh_blas_invoke(&product->result, job, NH_BLAS_ARGUMENTS(
        nh_blas_order(in_c.transposed),
        nh_blas_transpose(in_a.transposed != in_c.transposed),
        nh_blas_transpose(in_b.transposed != in_c.transposed),
        nh_blas_integer("m", is_swapped ? c.columns : c.rows),
        nh_blas_integer("n", is_swapped ? c.rows : c.columns),
        nh_blas_integer("k", product->a.columns),
        nh_blas_real("alpha", product->alpha),
        nh_blas_input("a", &a), nh_blas_integer("lda", in_a.leading),
        nh_blas_input("b", &b), nh_blas_integer("ldb", in_b.leading),
        nh_blas_real("beta", product->beta),
        nh_blas_output("c", &c), nh_blas_integer("ldc", in_c.leading)), err);
    /* clang-format on */
}

nh_status nh_blas_gemm(nh_blas_job *job, nh_error *err)
{
    for (int64_t batch = 0; batch < batch_count(job->call); batch++) {
        const nh_product product = nh_product_of(job->call, batch);
        NH_TRY(gemm_once(job, &product, err));
    }
    return NH_OK;
}

/* The product is a matrix times a vector. One memory is that matrix in one order and its transpose
 * in the other, and cblas gets both. y takes its increment from c, or else from x. */
static nh_status gemv_once(nh_blas_job *job, const nh_product *product, bool prefers_transpose,
                           nh_error *err)
{
    nh_matrix a = product->a;
    nh_matrix x = product->b;
    nh_matrix y = product->c.origin ? product->c : product->result;
    if (!product->c.origin && varies(&x, &x, a.rows + a.columns))
        y.row_stride = x.row_stride;
    y = nh_blas_vector_like(&y);
    nh_storage in_a;
    NH_TRY(nh_blas_read_matrix(&in_a, &a, job, "a", err));
    NH_TRY(unstretch(&x, job, "x", err));
    NH_TRY(nh_blas_borrow(&y, job, "y", true, err));
    if (product->beta != 0)
        nh_matrix_copy(&y, &product->c);
    const bool is_transposed = job->symbol->is_fortran ? !in_a.transposed : prefers_transpose;
    /* clang-format off */
    return nh_blas_invoke(&product->result, job, NH_BLAS_ARGUMENTS(
        nh_blas_order(in_a.transposed != is_transposed), nh_blas_transpose(is_transposed),
        nh_blas_integer("m", is_transposed ? a.columns : a.rows),
        nh_blas_integer("n", is_transposed ? a.rows : a.columns),
        nh_blas_real("alpha", product->alpha),
        nh_blas_input("a", &a), nh_blas_integer("lda", in_a.leading),
        nh_blas_input("x", &x), nh_blas_increment("incx", &x),
        nh_blas_real("beta", product->beta),
        nh_blas_output("y", &y), nh_blas_increment("incy", &y)), err);
    /* clang-format on */
}

static nh_product transposed(const nh_product *product)
{
    nh_product flipped = *product;
    flipped.a = nh_matrix_transpose(&product->b);
    flipped.b = nh_matrix_transpose(&product->a);
    flipped.c = nh_matrix_transpose(&product->c);
    flipped.result = nh_matrix_transpose(&product->result);
    return flipped;
}

nh_status nh_blas_gemv(nh_blas_job *job, nh_error *err)
{
    const bool is_vector_first = job->call->operands[1].layout.shape.rank > 1;
    for (int64_t batch = 0; batch < batch_count(job->call); batch++) {
        nh_product product = nh_product_of(job->call, batch);
        if (is_vector_first)
            product = transposed(&product);
        NH_TRY(gemv_once(job, &product, is_vector_first, err));
    }
    return NH_OK;
}

static nh_matrix vector_of(const nh_array *array)
{
    return (nh_matrix){array->dtype,
                       nh_array_origin(array),
                       array->layout.shape.dims[0],
                       1,
                       array->layout.strides[0],
                       1};
}

static double entry(const nh_matrix *matrix, int64_t row, int64_t column)
{
    return nh_scalar_load(matrix->dtype, matrix->origin,
                          row * matrix->row_stride + column * matrix->column_stride)
        .real;
}

static void set_entry(const nh_matrix *matrix, int64_t row, int64_t column, double value)
{
    nh_scalar_store(matrix->dtype, matrix->origin,
                    row * matrix->row_stride + column * matrix->column_stride, (nh_scalar){value});
}

/* Whether each element has half its dtype's bits at most, and is far from the ends of the range.
 * Then any product of two is exact, and so is twice that. */
static bool multiplies_exactly(const nh_matrix *vector)
{
    const int bits = nh_dtypes[vector->dtype].format.precision / 2;
    for (int64_t i = 0; i < vector->rows; i++) {
        const double value = entry(vector, i, 0);
        int exponent = 0;
        const double digits = ldexp(frexp(value, &exponent), bits);
        if (!isfinite(value) || digits != trunc(digits) || imaxabs(exponent) > 32)
            return false;
    }
    return true;
}

/* ger adds to its matrix, and an outer product has neither an alpha nor an addend. Where no step of
 * it can round, the product p is asked for as 2 p - p. Otherwise the matrix starts as -0, the one
 * value whose sum with any other is the other. Returns alpha. */
static double start_ger(const nh_matrix *a, const nh_matrix *x, const nh_matrix *y)
{
    const bool is_exact = multiplies_exactly(x) && multiplies_exactly(y);
    for (int64_t i = 0; i < a->rows; i++) {
        for (int64_t j = 0; j < a->columns; j++) {
            const double product = is_exact ? entry(x, i, 0) * entry(y, j, 0) : 0;
            set_entry(a, i, j, product != 0 ? -product : -0.0);
        }
    }
    return is_exact ? 2 : 1;
}

/* The gaps in y become the matrix's padding. */
nh_status nh_blas_ger(nh_blas_job *job, nh_error *err)
{
    const nh_call *call = job->call;
    const nh_matrix rows = vector_of(&call->operands[0]);
    const nh_matrix columns = vector_of(&call->operands[1]);
    const nh_matrix result = {call->result.dtype, nh_array_origin(&call->result),
                              rows.rows,          columns.rows,
                              columns.rows,       1};
    const nh_storage in_a = padded(&result, varies(&rows, &columns, rows.rows + columns.rows),
                                   imaxabs(nh_blas_vector_like(&columns).row_stride) - 1);
    const bool is_swapped = job->symbol->is_fortran && !in_a.transposed;
    nh_matrix x = is_swapped ? columns : rows;
    nh_matrix y = is_swapped ? rows : columns;
    nh_matrix a = nh_matrix_stored(&result, in_a);
    NH_TRY(unstretch(&x, job, "x", err));
    NH_TRY(unstretch(&y, job, "y", err));
    NH_TRY(nh_blas_borrow(&a, job, "a", true, err));
    const double alpha = start_ger(&a, &rows, &columns);
    /* clang-format off */
    return nh_blas_invoke(&result, job, NH_BLAS_ARGUMENTS(
        nh_blas_order(in_a.transposed),
        nh_blas_integer("m", x.rows), nh_blas_integer("n", y.rows), nh_blas_real("alpha", alpha),
        nh_blas_input("x", &x), nh_blas_increment("incx", &x),
        nh_blas_input("y", &y), nh_blas_increment("incy", &y),
        nh_blas_output("a", &a), nh_blas_integer("lda", in_a.leading)), err);
    /* clang-format on */
}

/* The last two axes of `array`, at a place in the batch to which its other axes broadcast. */
static nh_matrix matrix_in_batch(const nh_array *array, const nh_shape *at)
{
    const nh_layout *layout = &array->layout;
    const int rank = layout->shape.rank - 2;
    nh_matrix matrix = {array->dtype,
                        nh_array_origin(array),
                        layout->shape.dims[rank],
                        layout->shape.dims[rank + 1],
                        layout->strides[rank],
                        layout->strides[rank + 1]};
    for (int axis = 0; axis < rank; axis++) {
        if (layout->shape.dims[axis] > 1)
            matrix.origin += at->dims[at->rank - rank + axis] * layout->strides[axis] *
                             nh_dtypes[array->dtype].size;
    }
    return matrix;
}

static bool has_unit_diagonal(const nh_matrix *a)
{
    for (int64_t i = 0; i < a->rows; i++) {
        if (entry(a, i, i) != 1)
            return false;
    }
    return true;
}

/* What trsm must not read keeps its poison. */
static void copy_triangle(const nh_matrix *to, const nh_matrix *from, bool is_upper, bool is_unit)
{
    for (int64_t i = 0; i < to->rows; i++) {
        const int64_t end = is_upper ? to->columns : i + !is_unit;
        for (int64_t j = is_upper ? i + is_unit : 0; j < end; j++)
            nh_element_copy(to->dtype, to->origin, i * to->row_stride + j * to->column_stride,
                            from->origin, i * from->row_stride + j * from->column_stride);
    }
}

static void negate(const nh_matrix *matrix)
{
    for (int64_t i = 0; i < matrix->rows; i++) {
        for (int64_t j = 0; j < matrix->columns; j++)
            set_entry(matrix, i, j, -entry(matrix, i, j));
    }
}

/* In the order that is not its own, the output's memory is x.T, and x.T @ a.T = b.T is solved from
 * the right. alpha may be -1 on a negated b, the one other scale that changes no rounding and no
 * overflow wherever the library applies it. */
static nh_status trsm_once(nh_blas_job *job, const nh_matrix *result, const nh_matrix *triangle,
                           const nh_matrix *sides, nh_error *err)
{
    const bool is_upper = job->call->step->args.upper;
    const bool is_unit = sides->columns % 2 == 0 && has_unit_diagonal(triangle);
    const nh_storage in_a = nh_blas_storage_like(triangle);
    const nh_storage in_b = nh_blas_storage_like(sides);
    const bool is_right = job->symbol->is_fortran
                              ? !in_b.transposed
                              : varies(triangle, sides, sides->rows + sides->columns);
    const bool is_column_major = in_b.transposed != is_right;
    const bool sees_transpose = in_a.transposed != is_column_major;
    nh_matrix a = nh_matrix_stored(triangle, in_a);
    nh_matrix b = nh_matrix_stored(sides, in_b);
    NH_TRY(nh_blas_borrow(&a, job, "a", false, err));
    NH_TRY(nh_blas_borrow(&b, job, "b", true, err));
    copy_triangle(&a, triangle, is_upper, is_unit);
    nh_matrix_copy(&b, sides);
    const bool is_negated = sides->columns % 3 == 0 || sides->rows % 3 == 0;
    if (is_negated)
        negate(&b);
    /* clang-format off */
    return nh_blas_invoke(result, job, NH_BLAS_ARGUMENTS(
        nh_blas_order(is_column_major), nh_blas_side(is_right),
        nh_blas_triangle(is_upper != sees_transpose), nh_blas_transpose(is_right != sees_transpose),
        nh_blas_diagonal(is_unit),
        nh_blas_integer("m", is_right ? b.columns : b.rows),
        nh_blas_integer("n", is_right ? b.rows : b.columns),
        nh_blas_real("alpha", is_negated ? -1 : 1),
        nh_blas_input("a", &a), nh_blas_integer("lda", in_a.leading),
        nh_blas_output("b", &b), nh_blas_integer("ldb", in_b.leading)), err);
    /* clang-format on */
}

nh_status nh_blas_trsm(nh_blas_job *job, nh_error *err)
{
    const nh_call *call = job->call;
    nh_shape batches = call->result.layout.shape;
    batches.rank -= 2;
    for (int64_t batch = 0; batch < batch_count(call); batch++) {
        const nh_shape at = nh_shape_coordinates(&batches, batch);
        const nh_matrix result = matrix_in_batch(&call->result, &at);
        const nh_matrix triangle = matrix_in_batch(&call->operands[0], &at);
        const nh_matrix sides = matrix_in_batch(&call->operands[1], &at);
        NH_TRY(trsm_once(job, &result, &triangle, &sides, err));
    }
    return NH_OK;
}
