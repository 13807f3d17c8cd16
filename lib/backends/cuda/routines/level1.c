/* cuBLAS's routines on vectors. They take the steps that are one loop over their operands, and
 * leave the rest to our kernels. */
#include "lib/backends/cuda/routines/operands.h"
#include "lib/backends/cuda/routines/routines.h"
#include "lib/backends/matrix.h"

static nh_dtype working_dtype(const nh_job *job)
{
    return nh_working_dtype(job->call->operands[0].dtype);
}

/* axpy and scal work in place, on a copy of operand k. */
static void start_from(nh_job *job, int k)
{
    job->m = 1;
    job->n = (int)job->call->walk.elements.count;
    nh_preload(job, &job->result, k);
}

static nh_status prepare_axpy(nh_job *job, nh_error *err)
{
    start_from(job, 0);
    return nh_place_vector(&job->a, job, 1, job->n, job->call->walk.elements.strides[1][0], err);
}

static nh_status launch_axpy(nh_job *job, nh_error *err)
{
    const nh_dtype working = working_dtype(job);
    const nh_cublas_scalar alpha = nh_job_scalar(job, 2, working);
    const cudaDataType type = nh_cuda_type(job->result.dtype);
    nh_job_describe(job, "n=%d, alpha=%s, incx=%d, incy=1", job->n,
                    nh_cublas_scalar_label(working, &alpha).text, job->a.leading);
    NH_TRY(nh_job_point_at(job, CUBLAS_POINTER_MODE_HOST, err));
    return nh_cublas_check(cublasAxpyEx(job->device->cublas, job->n, &alpha, nh_cuda_type(working),
                                        nh_job_address(job, &job->a, 0), type, job->a.leading,
                                        nh_job_address(job, &job->result, 0), type, 1,
                                        nh_cuda_type(working)),
                           job->routine->name, err);
}

static nh_status prepare_scal(nh_job *job, nh_error *err)
{
    (void)err;
    start_from(job, !nh_scalar_factor(job->call->step));
    return NH_OK;
}

static nh_status launch_scal(nh_job *job, nh_error *err)
{
    const nh_dtype working = nh_working_dtype(job->result.dtype);
    const nh_cublas_scalar alpha = nh_job_scalar(job, nh_scalar_factor(job->call->step), working);
    nh_job_describe(job, "n=%d, alpha=%s, incx=1", job->n,
                    nh_cublas_scalar_label(working, &alpha).text);
    NH_TRY(nh_job_point_at(job, CUBLAS_POINTER_MODE_HOST, err));
    return nh_cublas_check(cublasScalEx(job->device->cublas, job->n, &alpha, nh_cuda_type(working),
                                        nh_job_address(job, &job->result, 0),
                                        nh_cuda_type(job->result.dtype), 1, nh_cuda_type(working)),
                           job->routine->name, err);
}

static nh_status place_terms(nh_placed *out, nh_job *job, int k, nh_error *err)
{
    const nh_loop *terms = &job->call->walk.terms;
    job->k = (int)terms->count;
    return nh_place_vector(out, job, k, terms->count, terms->strides[k][0], err);
}

static nh_status prepare_sum(nh_job *job, nh_error *err)
{
    return place_terms(&job->a, job, 0, err);
}

static nh_status prepare_dot(nh_job *job, nh_error *err)
{
    NH_TRY(prepare_sum(job, err));
    return place_terms(&job->b, job, 1, err);
}

static nh_status launch_dot(nh_job *job, nh_error *err)
{
    const cudaDataType type = nh_cuda_type(job->result.dtype);
    nh_job_describe(job, "n=%d, incx=%d, incy=%d", job->k, job->a.leading, job->b.leading);
    NH_TRY(nh_job_point_at(job, CUBLAS_POINTER_MODE_DEVICE, err));
    return nh_cublas_check(cublasDotEx(job->device->cublas, job->k, nh_job_address(job, &job->a, 0),
                                       type, job->a.leading, nh_job_address(job, &job->b, 0), type,
                                       job->b.leading, nh_job_address(job, &job->result, 0), type,
                                       nh_cuda_type(working_dtype(job))),
                           job->routine->name, err);
}

/* What nrm2, asum and iamax share. */
static nh_status begin_reduction(nh_job *job, nh_error *err)
{
    nh_job_describe(job, "n=%d, incx=%d", job->k, job->a.leading);
    return nh_job_point_at(job, CUBLAS_POINTER_MODE_DEVICE, err);
}

static nh_status launch_nrm2(nh_job *job, nh_error *err)
{
    const cudaDataType type = nh_cuda_type(job->result.dtype);
    NH_TRY(begin_reduction(job, err));
    return nh_cublas_check(cublasNrm2Ex(job->device->cublas, job->k,
                                        nh_job_address(job, &job->a, 0), type, job->a.leading,
                                        nh_job_address(job, &job->result, 0), type,
                                        nh_cuda_type(working_dtype(job))),
                           job->routine->name, err);
}

static nh_status launch_asum(nh_job *job, nh_error *err)
{
    const void *x = nh_job_address(job, &job->a, 0);
    void *result = nh_job_address(job, &job->result, 0);
    NH_TRY(begin_reduction(job, err));
    return nh_cublas_check(
        job->a.dtype == NH_F32
            ? cublasSasum(job->device->cublas, job->k, x, job->a.leading, result)
            : cublasDasum(job->device->cublas, job->k, x, job->a.leading, result),
        job->routine->name, err);
}

static nh_status prepare_iamax(nh_job *job, nh_error *err)
{
    NH_TRY(place_terms(&job->a, job, 0, err));
    return nh_job_scratch_result(job, NH_I32, 1, 1, err);
}

static nh_status launch_iamax(nh_job *job, nh_error *err)
{
    const void *x = nh_job_address(job, &job->a, 0);
    int *result = nh_job_address(job, &job->result, 0);
    NH_TRY(begin_reduction(job, err));
    return nh_cublas_check(
        job->a.dtype == NH_F32
            ? cublasIsamax(job->device->cublas, job->k, x, job->a.leading, result)
            : cublasIdamax(job->device->cublas, job->k, x, job->a.leading, result),
        job->routine->name, err);
}

/* cuBLAS counts from 1. If the slot still holds its poison, the call's result keeps its own. */
static void collect_iamax(const nh_job *job, const char *image)
{
    const int64_t position = nh_scalar_load(NH_I32, image + job->result.offset, 0).integer;
    if (memcmp(image + job->result.offset, nh_job_image(job, &job->result), sizeof(int32_t)) != 0)
        nh_scalar_store(NH_I64, nh_array_origin(&job->call->result), 0,
                        (nh_scalar){.integer = position - 1});
}

static const nh_cuda_routine axpy = {"cublasAxpyEx", prepare_axpy, launch_axpy, NULL};
static const nh_cuda_routine scal = {"cublasScalEx", prepare_scal, launch_scal, NULL};
static const nh_cuda_routine dot = {"cublasDotEx", prepare_dot, launch_dot, NULL};
static const nh_cuda_routine nrm2 = {"cublasNrm2Ex", prepare_sum, launch_nrm2, NULL};
static const nh_cuda_routine asum[] = {{"cublasSasum", prepare_sum, launch_asum, NULL},
                                       {"cublasDasum", prepare_sum, launch_asum, NULL}};
static const nh_cuda_routine iamax[] = {
    {"cublasIsamax", prepare_iamax, launch_iamax, collect_iamax},
    {"cublasIdamax", prepare_iamax, launch_iamax, collect_iamax}};

static const nh_cuda_routine *by_op(const nh_spec *spec, const nh_step *step)
{
    const nh_dtype stored = step->operands[0]->dtype;
    const bool is_scalar = nh_step_element_count(step) == 1;
    const bool is_uniform = nh_is_float_from(stored, 2) && stored == step->dtype;
    switch (step->op) {
    case NH_OP_ADD_SCALED:
        return is_uniform && nh_step_is_uniform(step, 2) ? &axpy : NULL;
    case NH_OP_MUL:
        return nh_is_float_from(step->dtype, 2) &&
                       nh_step_shape(step->operands[nh_scalar_factor(step)])->rank == 0 &&
                       step->operands[!nh_scalar_factor(step)]->dtype == step->dtype
                   ? &scal
                   : NULL;
    case NH_OP_MATMUL:
        return is_uniform && nh_step_shape(step)->rank == 0 && !nh_spec_chooses_compute(spec)
                   ? &dot
                   : NULL;
    case NH_OP_NORM:
        return is_scalar && is_uniform ? &nrm2 : NULL;
    case NH_OP_ASUM:
        return is_scalar && is_uniform && nh_is_float_from(stored, 4) ? &asum[stored == NH_F64]
                                                                      : NULL;
    case NH_OP_IAMAX:
        return is_scalar && nh_is_float_from(stored, 4) ? &iamax[stored == NH_F64] : NULL;
    default:
        return NULL;
    }
}

static bool is_one_loop(const nh_step *step)
{
    nh_layout layouts[NH_MAX_OPERANDS];
    nh_walk walk;
    for (int k = 0; k < step->operand_count; k++)
        layouts[k] = step->operands[k]->layout;
    nh_step_walk(&walk, step, layouts);
    return walk.elements.rank <= 1 && walk.terms.rank <= 1;
}

/* cuBLAS has no mode that flushes, so ftz and fastmath get the kernels that were built for them. */
const nh_cuda_routine *nh_level1_routine(const nh_spec *spec, const nh_step *step)
{
    const nh_cuda_routine *routine = spec->contract.flushes ? NULL : by_op(spec, step);
    return routine && is_one_loop(step) ? routine : NULL;
}
