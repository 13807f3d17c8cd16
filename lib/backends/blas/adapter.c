/* Which op calls which BLAS routine, and how strides become its arguments. An operand reaches the
 * library where it lies unless BLAS cannot describe its strides. */
#include <inttypes.h>

#include "config.h"
#include "lib/backends/blas/library.h"
#include "lib/backends/matrix.h"

static const nh_blas_routine no_routine = NH_BLAS_ROUTINE_COUNT;

static const nh_blas_library *library_of(const nh_backend *backend)
{
    return backend->state;
}

static nh_blas_routine if_exported(const nh_backend *backend, nh_blas_routine routine)
{
    return library_of(backend)->symbols[routine] ? routine : no_routine;
}

static nh_blas_routine in_dtype(const nh_backend *backend, nh_blas_routine single, nh_dtype dtype)
{
    return if_exported(backend, (nh_blas_routine)(single + (dtype == NH_F64)));
}

/* By the operands' ranks, or the next more general routine that the library has. gemv with nothing
 * to sum leaves y alone where gemm scales it, so an empty sum goes to gemm. */
static nh_blas_routine product_routine(const nh_backend *backend, const nh_step *step)
{
    const int vectors = (nh_step_shape(step->operands[0])->rank == 1) +
                        (nh_step_shape(step->operands[1])->rank == 1);
    const bool is_dot = vectors == 2 && step->op == NH_OP_MATMUL;
    if (step->operands[0]->dtype != step->dtype)
        return is_dot && step->operands[0]->dtype == NH_F32 ? if_exported(backend, NH_DSDOT)
                                                            : no_routine;
    nh_blas_routine routine = is_dot ? in_dtype(backend, NH_SDOT, step->dtype) : no_routine;
    if (routine == no_routine && vectors > 0 && step->access.terms.dims[0] > 0)
        routine = in_dtype(backend, NH_SGEMV, step->dtype);
    return routine == no_routine ? in_dtype(backend, NH_SGEMM, step->dtype) : routine;
}

/* Of a mul: the operand that scal takes as alpha. */
static int scalar_operand(const nh_step *step)
{
    return nh_step_shape(step->operands[1])->rank == 0 && step->operands[0]->op != NH_OP_LITERAL;
}

static nh_blas_routine choose_routine(const nh_backend *backend, const nh_step *step)
{
    if (step->dtype != NH_F32 && step->dtype != NH_F64)
        return no_routine;
    const nh_step *const *operands = step->operands;
    switch (step->op) {
    case NH_OP_MATMUL:
    case NH_OP_GEMM:
        return product_routine(backend, step);
    case NH_OP_ADD:
    case NH_OP_ADD_SCALED:
        if (operands[0]->dtype != step->dtype || operands[1]->dtype != step->dtype)
            return no_routine;
        return in_dtype(backend, NH_SAXPY, step->dtype);
    case NH_OP_MUL:
        if (nh_step_shape(operands[scalar_operand(step)])->rank != 0 ||
            operands[!scalar_operand(step)]->dtype != step->dtype)
            return no_routine;
        return in_dtype(backend, NH_SSCAL, step->dtype);
    default:
        return no_routine;
    }
}

static nh_blas_argument integer(int64_t value)
{
    return (nh_blas_argument){NH_BLAS_INTEGER, .integer = value};
}

static nh_blas_argument real(double value)
{
    return (nh_blas_argument){NH_BLAS_REAL, .real = value};
}

static nh_blas_argument array(void *first)
{
    return (nh_blas_argument){NH_BLAS_ARRAY, .array = first};
}

static nh_blas_argument transpose(bool transposed)
{
    return (nh_blas_argument){NH_BLAS_TRANSPOSE, .integer = transposed};
}

static nh_blas_argument order(bool column_major)
{
    return (nh_blas_argument){.kind = column_major ? NH_BLAS_COLUMN_MAJOR : NH_BLAS_ROW_MAJOR};
}

static const nh_blas_argument end = {.kind = NH_BLAS_END};

static void copy_matrix(const nh_matrix *to, const nh_matrix *from)
{
    for (int64_t i = 0; i < to->rows; i++) {
        for (int64_t j = 0; j < to->columns; j++)
            nh_element_copy(to->dtype, to->origin, i * to->row_stride + j * to->column_stride,
                            from->origin, i * from->row_stride + j * from->column_stride);
    }
}

/* A routine overwrites one of its operands, and a step must leave that alone. So the result trades
 * contents with the operand for the length of the call: the library meets the operand's strides,
 * and the gaps between its elements stay under guard. */
static void trade(const nh_matrix *result, const nh_matrix *operand)
{
    for (int64_t i = 0; i < result->rows && result->origin != operand->origin; i++) {
        for (int64_t j = 0; j < result->columns; j++) {
            const int64_t here = i * result->row_stride + j * result->column_stride;
            const int64_t there = i * operand->row_stride + j * operand->column_stride;
            double held = 0;
            nh_element_copy(result->dtype, &held, 0, result->origin, here);
            nh_element_copy(result->dtype, result->origin, here, operand->origin, there);
            nh_element_copy(result->dtype, operand->origin, there, &held, 0);
        }
    }
}

static nh_status pack(nh_matrix *matrix, nh_arena *arena, nh_error *err)
{
    const nh_matrix strided = *matrix;
    nh_array copy;
    NH_TRY(nh_array_new(&copy, matrix->dtype, &(nh_shape){2, {matrix->rows, matrix->columns}},
                        arena, err));
    *matrix = nh_matrix_dense(&strided, copy.data);
    copy_matrix(matrix, &strided);
    return NH_OK;
}

static nh_status as_matrix(nh_storage *out, nh_matrix *matrix, nh_arena *arena, nh_error *err)
{
    if (!nh_matrix_storage(out, matrix)) {
        NH_TRY(pack(matrix, arena, err));
        nh_matrix_storage(out, matrix);
    }
    return NH_OK;
}

typedef struct {
    void *lowest; /* BLAS takes the lowest address, even with a negative increment */
    int64_t increment;
} vector;

static vector vector_of(const nh_matrix *column)
{
    const int64_t increment = column->rows > 1 ? column->row_stride : 1;
    const int64_t lowest = increment < 0 ? (column->rows - 1) * increment : 0;
    return (vector){column->origin + lowest * nh_dtypes[column->dtype].size, increment};
}

/* gemv refuses an increment of 0, and the reference BLAS then exits, so that is never passed. */
static nh_status as_vector(vector *out, nh_matrix column, nh_arena *arena, nh_error *err)
{
    if (column.rows > 1 && column.row_stride == 0)
        NH_TRY(pack(&column, arena, err));
    *out = vector_of(&column);
    return NH_OK;
}

static bool is_dense(const nh_matrix *matrix)
{
    return (matrix->rows <= 1 || matrix->row_stride == matrix->columns) &&
           (matrix->columns <= 1 || matrix->column_stride == 1);
}

/* Dense factors make the call that a C programmer would write. For the others the order goes by
 * the parity of k, so that either order meets every pair of transposes and a case replays alike. */
static bool takes_column_major(const nh_product *product)
{
    return !(is_dense(&product->a) && is_dense(&product->b)) && product->a.columns % 2 == 1;
}

static nh_status call_gemm(nh_backend *backend, nh_blas_routine routine, const nh_product *product,
                           nh_error *err)
{
    const bool column_major =
        library_of(backend)->is_fortran[routine] || takes_column_major(product);
    nh_matrix left = column_major ? product->b : product->a;
    nh_matrix right = column_major ? product->a : product->b;
    nh_storage left_storage;
    nh_storage right_storage;
    nh_storage result_storage;
    nh_matrix_storage(&result_storage, &product->result);
    NH_TRY(as_matrix(&left_storage, &left, &backend->arena, err));
    NH_TRY(as_matrix(&right_storage, &right, &backend->arena, err));
    const int64_t m = product->result.rows;
    const int64_t n = product->result.columns;
    /* clang-format off */
    const nh_blas_argument arguments[] = {
        order(column_major), transpose(left_storage.transposed), transpose(right_storage.transposed),
        integer(column_major ? n : m), integer(column_major ? m : n), integer(product->a.columns),
        real(product->alpha),
        array(left.origin), integer(left_storage.leading),
        array(right.origin), integer(right_storage.leading),
        real(product->beta), array(product->result.origin), integer(result_storage.leading), end};
    /* clang-format on */
    return nh_blas_call(NULL, library_of(backend), routine, arguments, err);
}

/* A matrix stored transposed is the same memory in the other order, so cblas gets both orders. */
static nh_status call_gemv(nh_backend *backend, nh_blas_routine routine, const nh_product *product,
                           bool vector_first, nh_error *err)
{
    nh_matrix matrix = vector_first ? product->b : product->a;
    nh_storage storage;
    vector x;
    NH_TRY(as_matrix(&storage, &matrix, &backend->arena, err));
    NH_TRY(as_vector(&x, vector_first ? nh_matrix_transpose(&product->a) : product->b,
                     &backend->arena, err));
    const nh_matrix column = vector_first ? nh_matrix_transpose(&product->result) : product->result;
    const vector y = vector_of(&column);
    const bool flipped = library_of(backend)->is_fortran[routine] && !storage.transposed;
    /* clang-format off */
    const nh_blas_argument arguments[] = {
        order(storage.transposed || flipped), transpose(vector_first != flipped),
        integer(flipped ? matrix.columns : matrix.rows), integer(flipped ? matrix.rows : matrix.columns),
        real(product->alpha), array(matrix.origin), integer(storage.leading),
        array(x.lowest), integer(x.increment),
        real(product->beta), array(y.lowest), integer(y.increment), end};
    /* clang-format on */
    return nh_blas_call(NULL, library_of(backend), routine, arguments, err);
}

static nh_status call_dot(nh_backend *backend, nh_blas_routine routine, const nh_product *product,
                          nh_error *err)
{
    vector x;
    vector y;
    NH_TRY(as_vector(&x, nh_matrix_transpose(&product->a), &backend->arena, err));
    NH_TRY(as_vector(&y, product->b, &backend->arena, err));
    const nh_blas_argument arguments[] = {integer(product->b.rows), array(x.lowest),
                                          integer(x.increment),     array(y.lowest),
                                          integer(y.increment),     end};
    nh_scalar result = {0};
    NH_TRY(nh_blas_call(&result.real, library_of(backend), routine, arguments, err));
    nh_scalar_store(product->result.dtype, product->result.origin, 0, result);
    return NH_OK;
}

/* Whether an increment or an ldc describes gemm's c, with a place for each element of the result.
 */
static bool can_write_in_c(const nh_product *product, bool is_gemv)
{
    const nh_matrix *c = &product->c;
    nh_storage storage;
    if (!c->origin || c->dtype != product->result.dtype || c->rows == 0 || c->columns == 0)
        return false;
    if (is_gemv)
        return (c->rows > 1 ? c->row_stride : c->column_stride) != 0;
    return nh_matrix_storage(&storage, c) && !storage.transposed;
}

/* With beta = 0 the result keeps its poison, which the library must overwrite unread. */
static nh_status run_product(nh_backend *backend, nh_blas_routine routine, const nh_call *call,
                             int64_t batch, nh_error *err)
{
    nh_product product = nh_product_of(call, batch);
    const bool is_gemv = routine == NH_SGEMV || routine == NH_DGEMV;
    if (!is_gemv && routine != NH_SGEMM && routine != NH_DGEMM)
        return call_dot(backend, routine, &product, err);
    const nh_matrix result = product.result;
    if (product.beta != 0)
        copy_matrix(&result, &product.c);
    if (!is_dense(&product.c) && can_write_in_c(&product, is_gemv))
        product.result = product.c;
    const bool vector_first = call->operands[1].layout.shape.rank > 1;
    trade(&result, &product.result);
    const nh_status status = is_gemv ? call_gemv(backend, routine, &product, vector_first, err)
                                     : call_gemm(backend, routine, &product, err);
    trade(&result, &product.result);
    return status;
}

static nh_matrix result_column(const nh_call *call)
{
    return (nh_matrix){
        call->result.dtype, nh_array_origin(&call->result), call->walk.elements.count, 1, 1, 1};
}

/* Where axpy or scal is to write: in operand k if that is a strided vector, or else in the result.
 */
static nh_matrix output_column(const nh_call *call, int k)
{
    const nh_loop *loop = &call->walk.elements;
    nh_matrix column = result_column(call);
    if (loop->rank == 1 && loop->strides[k][0] != 0 && loop->strides[k][0] != 1) {
        column.origin = nh_array_origin(&call->operands[k]);
        column.row_stride = loop->strides[k][0];
    }
    return column;
}

/* Operand k as the result's elements take it, in a row. */
static void broadcast_into(void *to, const nh_call *call, int k)
{
    for (int64_t i = 0; i < call->walk.elements.count; i++)
        nh_element_copy(call->result.dtype, to, i, nh_array_origin(&call->operands[k]),
                        nh_loop_offset(&call->walk.elements, k, i));
}

static nh_status run_axpy(nh_backend *backend, nh_blas_routine routine, const nh_call *call,
                          nh_error *err)
{
    const nh_loop *loop = &call->walk.elements;
    nh_matrix column = {call->result.dtype,  nh_array_origin(&call->operands[1]),
                        loop->count,         1,
                        loop->strides[1][0], 1};
    if (loop->rank > 1) {
        nh_array copy;
        NH_TRY(nh_array_new(&copy, column.dtype, &call->result.layout.shape, &backend->arena, err));
        broadcast_into(copy.data, call, 1);
        column = nh_matrix_dense(&column, copy.data);
    }
    vector x;
    NH_TRY(as_vector(&x, column, &backend->arena, err));
    const nh_matrix result = result_column(call);
    const nh_matrix output = output_column(call, 0);
    const vector y = vector_of(&output);
    const double alpha = call->step->op == NH_OP_ADD ? 1 : nh_call_scalar(call, 2);
    const nh_blas_argument arguments[] = {
        integer(loop->count), real(alpha), array(x.lowest), integer(x.increment), array(y.lowest),
        integer(y.increment), end};
    broadcast_into(result.origin, call, 0);
    trade(&result, &output);
    const nh_status status = nh_blas_call(NULL, library_of(backend), routine, arguments, err);
    trade(&result, &output);
    return status;
}

/* BLAS leaves scal with a negative increment open, and its elements may go in any order. */
static nh_status run_scal(nh_backend *backend, nh_blas_routine routine, const nh_call *call,
                          nh_error *err)
{
    const int scalar = scalar_operand(call->step);
    const nh_matrix result = result_column(call);
    const nh_matrix output = output_column(call, !scalar);
    const vector x = vector_of(&output);
    const nh_blas_argument arguments[] = {integer(result.rows), real(nh_call_scalar(call, scalar)),
                                          array(x.lowest), integer(imaxabs(x.increment)), end};
    broadcast_into(result.origin, call, !scalar);
    trade(&result, &output);
    const nh_status status = nh_blas_call(NULL, library_of(backend), routine, arguments, err);
    trade(&result, &output);
    return status;
}

static nh_status run_batch(nh_backend *backend, const nh_call *call, int64_t batch, nh_error *err)
{
    const nh_blas_routine routine = choose_routine(backend, call->step);
    if (routine == NH_SSCAL || routine == NH_DSCAL)
        return run_scal(backend, routine, call, err);
    if (routine == NH_SAXPY || routine == NH_DAXPY)
        return run_axpy(backend, routine, call, err);
    return run_product(backend, routine, call, batch, err);
}

static nh_status blas_run(nh_backend *backend, const nh_call *call, nh_error *err)
{
    const nh_step *step = call->step;
    int64_t batches = step->access.terms.rank > 0 ? nh_product_batch_count(step) : 1;
    if (batches > 1 && call->walk.elements.count == 0) /* one empty call shows as much as many */
        batches = 1;
    const nh_arena_mark mark = nh_arena_here(&backend->arena);
    nh_status status = NH_OK;
    for (int64_t batch = 0; batch < batches && status == NH_OK; batch++) {
        status = run_batch(backend, call, batch, err);
        nh_arena_rewind(&backend->arena, mark);
    }
    return status;
}

static const char *blas_routine(const nh_backend *backend, const nh_step *step)
{
    const nh_blas_routine routine = choose_routine(backend, step);
    return routine == no_routine ? NULL : nh_blas_names[routine];
}

static nh_status blas_open(nh_backend *backend, nh_error *err)
{
    nh_blas_library *library = NULL;
    NH_TRY(NH_NEW(library, 1, &backend->arena, err));
    NH_TRY(nh_blas_load(library, &backend->spec, err));
    backend->state = library;
    backend->version = library->version;
    backend->contract.axpy_ignores_zero = true;
    backend->contract.extends_f64 = true;
    return NH_OK;
}

const nh_driver nh_blas_driver = {NH_VERSION, blas_open, blas_routine, blas_run, NULL};
