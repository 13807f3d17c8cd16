/* A matrix times a vector through gemv, and an outer product through ger. */
#include "lib/backends/cuda/routines/operands.h"
#include "lib/backends/cuda/routines/routines.h"

/* Either way round, it is the m by k matrix `a` times the vector `b`. */
static nh_status prepare_gemv(nh_job *job, nh_error *err)
{
    nh_stack a;
    nh_stack b;
    NH_TRY(nh_check_emulation(job->result.dtype, err));
    nh_stacks_of(&a, &b, job);
    if (nh_scales_of(job, job->result.dtype).reads_c)
        nh_preload(job, &job->result, 2);
    const bool vector_first = job->call->operands[0].layout.shape.rank == 1;
    const nh_stack matrix = vector_first ? nh_stack_transposed(&b) : a;
    job->m = vector_first ? job->n : job->m;
    NH_TRY(nh_place_stack(&job->a, job, &matrix, err));
    return nh_place_operand(&job->b, job, !vector_first, err);
}

/* gemv's m and n describe the matrix as it is stored, before the operation. */
static nh_status launch_gemv(nh_job *job, nh_error *err)
{
    const nh_dtype dtype = job->result.dtype;
    const nh_scales scales = nh_scales_of(job, dtype);
    const cublasOperation_t trans = nh_operation(!job->a.transposed);
    const int m = job->a.transposed ? job->m : job->k;
    const int n = job->a.transposed ? job->k : job->m;
    const void *a = nh_job_address(job, &job->a, 0);
    const void *x = nh_job_address(job, &job->b, 0);
    void *y = nh_job_address(job, &job->result, 0);
    nh_job_describe(job, "trans=%c, m=%d, n=%d, alpha=%s, lda=%d, incx=%d, beta=%s, incy=1",
                    nh_operation_letter(trans), m, n,
                    nh_cublas_scalar_label(dtype, &scales.alpha).text, job->a.leading,
                    job->b.leading, nh_cublas_scalar_label(dtype, &scales.beta).text);
    NH_TRY(nh_job_point_at(job, CUBLAS_POINTER_MODE_HOST, err));
    const cublasStatus_t status =
        dtype == NH_F32 ? cublasSgemv(job->device->cublas, trans, m, n, &scales.alpha.f32, a,
                                      job->a.leading, x, job->b.leading, &scales.beta.f32, y, 1)
                        : cublasDgemv(job->device->cublas, trans, m, n, &scales.alpha.f64, a,
                                      job->a.leading, x, job->b.leading, &scales.beta.f64, y, 1);
    return nh_cublas_check(status, job->routine->name, err);
}

/* ger adds to its matrix, and -0 is the one addend that changes no product, not even a zero. */
static nh_status prepare_ger(nh_job *job, nh_error *err)
{
    const nh_shape *shape = &job->call->result.layout.shape;
    job->m = (int)shape->dims[0];
    job->n = (int)shape->dims[1];
    for (int64_t i = 0; i < nh_shape_count(shape); i++)
        nh_scalar_store(job->result.dtype, nh_job_image(job, &job->result), i, (nh_scalar){-0.0});
    NH_TRY(nh_place_operand(&job->a, job, 0, err));
    return nh_place_operand(&job->b, job, 1, err);
}

static nh_status launch_ger(nh_job *job, nh_error *err)
{
    const void *x = nh_job_address(job, &job->b, 0);
    const void *y = nh_job_address(job, &job->a, 0);
    void *a = nh_job_address(job, &job->result, 0);
    nh_job_describe(job, "m=%d, n=%d, alpha=1, incx=%d, incy=%d, lda=%d", job->n, job->m,
                    job->b.leading, job->a.leading, job->n);
    NH_TRY(nh_job_point_at(job, CUBLAS_POINTER_MODE_HOST, err));
    const cublasStatus_t status =
        job->result.dtype == NH_F32 ? cublasSger(job->device->cublas, job->n, job->m, &(float){1},
                                                 x, job->b.leading, y, job->a.leading, a, job->n)
                                    : cublasDger(job->device->cublas, job->n, job->m, &(double){1},
                                                 x, job->b.leading, y, job->a.leading, a, job->n);
    return nh_cublas_check(status, job->routine->name, err);
}

const nh_cuda_routine *nh_level2_routine(const nh_spec *spec, const nh_step *step)
{
    static const nh_cuda_routine gemv[] = {{"cublasSgemv", prepare_gemv, launch_gemv, NULL},
                                           {"cublasDgemv", prepare_gemv, launch_gemv, NULL}};
    static const nh_cuda_routine ger[] = {{"cublasSger", prepare_ger, launch_ger, NULL},
                                          {"cublasDger", prepare_ger, launch_ger, NULL}};
    const bool is_gemv = nh_step_multiplies_matrices(step) && nh_step_shape(step)->rank == 1 &&
                         !nh_spec_chooses_compute(spec);
    const bool is_ger = step->op == NH_OP_OUTER && !spec->contract.flushes;
    if (!(is_gemv || is_ger) || !nh_is_float_from(step->dtype, 4) || !nh_step_is_uniform(step, 2))
        return NULL;
    return &(is_gemv ? gemv : ger)[step->dtype == NH_F64];
}
