/* The routines on vectors alone. A step of any rank takes one call for each line of elements. */
#include <inttypes.h>

#include "lib/backends/blas/job.h"

static char *element_at(const nh_array *array, int64_t offset)
{
    return (char *)nh_array_origin(array) + offset * nh_dtypes[array->dtype].size;
}

/* The result's elements from `first` on. */
static nh_matrix result_line(const nh_call *call, int64_t first, int64_t length)
{
    return (nh_matrix){call->result.dtype, element_at(&call->result, first), length, 1, 1, 1};
}

static int last_axis(const nh_loop *loop)
{
    return loop->rank > 0 ? loop->rank - 1 : 0;
}

/* An empty step is one empty line. */
static int64_t line_length(const nh_loop *loop)
{
    return loop->rank > 0 && loop->count > 0 ? loop->dims[last_axis(loop)] : loop->count;
}

/* What operand k gives to the result's line that starts at `first`. */
static nh_matrix operand_line(const nh_call *call, int k, int64_t first)
{
    const nh_loop *loop = &call->walk.elements;
    const nh_array *operand = &call->operands[k];
    return (nh_matrix){operand->dtype,
                       element_at(operand, first > 0 ? nh_loop_offset(loop, k, first) : 0),
                       line_length(loop),
                       1,
                       loop->strides[k][last_axis(loop)],
                       1};
}

static nh_status for_each_line(nh_blas_job *job,
                               nh_status (*run)(nh_blas_job *, const nh_matrix *result,
                                                int64_t first, nh_error *),
                               nh_error *err)
{
    const nh_loop *loop = &job->call->walk.elements;
    int64_t first = 0;
    do {
        const nh_matrix result = result_line(job->call, first, line_length(loop));
        NH_TRY(run(job, &result, first, err));
        first += result.rows;
    } while (first < loop->count);
    return NH_OK;
}

static nh_status axpy_line(nh_blas_job *job, const nh_matrix *result, int64_t first, nh_error *err)
{
    const nh_call *call = job->call;
    const nh_matrix x = operand_line(call, 1, first);
    const nh_matrix addend = operand_line(call, 0, first);
    nh_matrix y = nh_blas_vector_like(&addend);
    NH_TRY(nh_blas_borrow(&y, job, "y", true, err));
    nh_matrix_copy(&y, &addend);
    const double alpha = call->step->operand_count > 2 ? nh_call_scalar(call, 2) : 1;
    return nh_blas_invoke(result, job,
                          NH_BLAS_ARGUMENTS(nh_blas_integer("n", y.rows),
                                            nh_blas_real("alpha", alpha), nh_blas_input("x", &x),
                                            nh_blas_increment("incx", &x), nh_blas_output("y", &y),
                                            nh_blas_increment("incy", &y)),
                          err);
}

nh_status nh_blas_axpy(nh_blas_job *job, nh_error *err)
{
    return for_each_line(job, axpy_line, err);
}

/* BLAS leaves scal open unless the increment is positive. */
static nh_status scal_line(nh_blas_job *job, const nh_matrix *result, int64_t first, nh_error *err)
{
    const int scalar = nh_scalar_factor(job->call->step);
    const nh_matrix factor = operand_line(job->call, !scalar, first);
    nh_matrix x = nh_blas_vector_like(&factor);
    x.row_stride = imaxabs(x.row_stride);
    NH_TRY(nh_blas_borrow(&x, job, "x", true, err));
    nh_matrix_copy(&x, &factor);
    return nh_blas_invoke(
        result, job,
        NH_BLAS_ARGUMENTS(nh_blas_integer("n", x.rows),
                          nh_blas_real("alpha", nh_call_scalar(job->call, scalar)),
                          nh_blas_output("x", &x), nh_blas_increment("incx", &x)),
        err);
}

nh_status nh_blas_scal(nh_blas_job *job, nh_error *err)
{
    return for_each_line(job, scal_line, err);
}

/* The terms that operand k gives to one element of the result. Those that no one increment
 * describes are copied. */
static nh_status terms_of(nh_matrix *out, nh_blas_job *job, int k, int64_t element, nh_error *err)
{
    const nh_array *operand = &job->call->operands[k];
    const nh_loop *terms = &job->call->walk.terms;
    const int64_t offset =
        terms->count > 0 ? nh_loop_offset(&job->call->walk.elements, k, element) : 0;
    char *origin = element_at(operand, offset);
    const bool is_vector = terms->rank <= 1 || terms->count == 0;
    *out = (nh_matrix){
        operand->dtype, origin, terms->count, 1, is_vector ? terms->strides[k][0] : 1, 1};
    if (is_vector)
        return NH_OK;
    NH_TRY(nh_blas_borrow(out, job, "x", false, err));
    for (int64_t term = 0; term < terms->count; term++)
        nh_element_copy(out->dtype, out->origin, term, origin, nh_loop_offset(terms, k, term));
    return NH_OK;
}

nh_status nh_blas_dot(nh_blas_job *job, nh_error *err)
{
    for (int64_t element = 0; element < job->call->walk.elements.count; element++) {
        const nh_matrix result = result_line(job->call, element, 1);
        nh_matrix x;
        nh_matrix y;
        NH_TRY(terms_of(&x, job, 0, element, err));
        NH_TRY(terms_of(&y, job, 1, element, err));
        NH_TRY(
            nh_blas_invoke(&result, job,
                           NH_BLAS_ARGUMENTS(nh_blas_integer("n", x.rows), nh_blas_input("x", &x),
                                             nh_blas_increment("incx", &x), nh_blas_input("y", &y),
                                             nh_blas_increment("incy", &y)),
                           err));
    }
    return NH_OK;
}

/* nrm2 takes any increment. BLAS leaves asum and iamax open unless it is positive. */
nh_status nh_blas_reduce(nh_blas_job *job, nh_error *err)
{
    for (int64_t element = 0; element < job->call->walk.elements.count; element++) {
        const nh_matrix result = result_line(job->call, element, 1);
        nh_matrix x;
        NH_TRY(terms_of(&x, job, 0, element, err));
        if (x.rows > 1 && x.row_stride <= 0 && job->symbol->routine->kind != NH_BLAS_NRM2)
            NH_TRY(nh_blas_copy_vector(&x, job, "x", err));
        NH_TRY(
            nh_blas_invoke(&result, job,
                           NH_BLAS_ARGUMENTS(nh_blas_integer("n", x.rows), nh_blas_input("x", &x),
                                             nh_blas_increment("incx", &x)),
                           err));
    }
    return NH_OK;
}
