/* Triangular solves. Seen column-major, a @ x = b is x.T @ a.T = b.T: the matrix stands on the
 * right, and unless it is stored transposed, its triangle is the other one. */
#include "lib/backends/cuda/routines/operands.h"
#include "lib/backends/cuda/routines/routines.h"

static nh_status prepare(nh_job *job, nh_error *err)
{
    nh_stack a;
    nh_stack b;
    const nh_dtype dtype = job->result.dtype;
    NH_TRY(nh_check_emulation(dtype, err));
    if (dtype == NH_F32 && nh_tf32_is_forced())
        return nh_fail(err, NH_UNSUPPORTED,
                       "NVIDIA_TF32_OVERRIDE is set, and no contract describes a solve in TF32");
    nh_stacks_of(&a, &b, job);
    NH_TRY(nh_job_check_loop(job, err));
    nh_preload(job, &job->result, 1);
    return nh_place_stack(&job->a, job, &a, err);
}

static nh_status launch(nh_job *job, nh_error *err)
{
    const bool is_upper = job->call->step->args.upper == job->a.transposed;
    const cublasFillMode_t uplo = is_upper ? CUBLAS_FILL_MODE_UPPER : CUBLAS_FILL_MODE_LOWER;
    const cublasOperation_t trans = nh_operation(job->a.transposed);
    nh_job_describe(job, "side=R, uplo=%c, trans=%c, diag=N, m=%d, n=%d, alpha=1, lda=%d, ldb=%d",
                    is_upper ? 'U' : 'L', nh_operation_letter(trans), job->n, job->m,
                    job->a.leading, job->n);
    NH_TRY(nh_job_point_at(job, CUBLAS_POINTER_MODE_HOST, err));
    for (int batch = 0; batch < job->batches; batch++) {
        const void *a = nh_job_address(job, &job->a, batch);
        void *b = nh_job_address(job, &job->result, batch);
        const cublasStatus_t status =
            job->result.dtype == NH_F32 ? cublasStrsm(job->device->cublas, CUBLAS_SIDE_RIGHT, uplo,
                                                      trans, CUBLAS_DIAG_NON_UNIT, job->n, job->m,
                                                      &(float){1}, a, job->a.leading, b, job->n)
                                        : cublasDtrsm(job->device->cublas, CUBLAS_SIDE_RIGHT, uplo,
                                                      trans, CUBLAS_DIAG_NON_UNIT, job->n, job->m,
                                                      &(double){1}, a, job->a.leading, b, job->n);
        NH_TRY(nh_cublas_check(status, job->routine->name, err));
    }
    return NH_OK;
}

const nh_cuda_routine *nh_trsm_routine(const nh_spec *spec, const nh_step *step)
{
    static const nh_cuda_routine trsm[] = {{"cublasStrsm", prepare, launch, NULL},
                                           {"cublasDtrsm", prepare, launch, NULL}};
    (void)spec;
    if (step->op != NH_OP_SOLVE_TRIANGULAR || !nh_is_float_from(step->dtype, 4) ||
        !nh_step_is_uniform(step, 2))
        return NULL;
    return &trsm[step->dtype == NH_F64];
}
