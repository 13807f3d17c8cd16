/* Matrix products through cublasGemmEx and its strided batched form. cuBLAS is column-major, so it
 * computes the transposed result from the swapped factors. */
#include "lib/backends/cuda/routines/operands.h"
#include "lib/backends/cuda/routines/routines.h"

static nh_compute compute_of(const nh_job *job)
{
    const nh_step *step = job->call->step;
    return nh_compute_for(job->device->spec, step->operands[0]->dtype, step->dtype);
}

static nh_status check_types(const nh_job *job, nh_error *err)
{
    const nh_dtype factors = job->call->operands[0].dtype;
    const nh_dtype result = job->call->result.dtype;
    if (factors != result && factors != NH_I8 && !(nh_is_half(factors) && result == NH_F32))
        return nh_fail(err, NH_UNSUPPORTED, "cuBLAS has no product of %s into %s",
                       nh_dtypes[factors].name, nh_dtypes[result].name);
    NH_TRY(nh_check_emulation(factors, err));
    return nh_check_accumulator(job->device->spec, result, err);
}

/* With beta = 0 the result keeps its poison, which cuBLAS must overwrite unread. */
static nh_status prepare(nh_job *job, nh_error *err)
{
    nh_stack a;
    nh_stack b;
    NH_TRY(check_types(job, err));
    nh_stacks_of(&a, &b, job);
    if (a.array.dtype == NH_I8) {
        NH_TRY(nh_place_padded(job, &a, &b, err));
    } else {
        NH_TRY(nh_place_stack(&job->a, job, &a, err));
        NH_TRY(nh_place_stack(&job->b, job, &b, err));
    }
    if (nh_scales_of(job, compute_of(job).scalars).reads_c)
        nh_preload(job, &job->result, 2);
    return NH_OK;
}

static int size_in_call(const nh_job *job, int size)
{
    return job->a.dtype == NH_I8 ? nh_padded(size) : size;
}

static nh_status launch(nh_job *job, nh_error *err)
{
    const nh_compute compute = compute_of(job);
    const nh_scales scales = nh_scales_of(job, compute.scalars);
    const nh_placed *a = &job->b;
    const nh_placed *b = &job->a;
    const nh_placed *c = &job->result;
    const cublasOperation_t transa = nh_operation(a->transposed);
    const cublasOperation_t transb = nh_operation(b->transposed);
    const int m = size_in_call(job, job->n);
    const int n = size_in_call(job, job->m);
    const int k = size_in_call(job, job->k);
    const cudaDataType factors = nh_cuda_type(a->dtype);
    nh_job_describe(job,
                    "transa=%c, transb=%c, m=%d, n=%d, k=%d, alpha=%s, lda=%d, ldb=%d, beta=%s, "
                    "ldc=%d, batches=%d, %s",
                    nh_operation_letter(transa), nh_operation_letter(transb), m, n, k,
                    nh_cublas_scalar_label(compute.scalars, &scales.alpha).text, a->leading,
                    b->leading, nh_cublas_scalar_label(compute.scalars, &scales.beta).text,
                    c->leading, job->batches, compute.name);
    NH_TRY(nh_job_point_at(job, CUBLAS_POINTER_MODE_HOST, err));
    /* clang-format off */
    if (job->batches > 1) {
        const cublasStatus_t status = cublasGemmStridedBatchedEx(
            job->device->cublas, transa, transb, m, n, k, &scales.alpha,
            nh_job_address(job, a, 0), factors, a->leading, a->stride,
            nh_job_address(job, b, 0), factors, b->leading, b->stride, &scales.beta,
            nh_job_address(job, c, 0), nh_cuda_type(c->dtype), c->leading, c->stride,
            job->batches, compute.type, CUBLAS_GEMM_DEFAULT);
        /* Until CUDA 13.1, cuBLAS may refuse a batch of int8 whose matrices it takes singly. */
        if (status != CUBLAS_STATUS_NOT_SUPPORTED || a->dtype != NH_I8)
            return nh_cublas_check(status, job->routine->name, err);
        NH_TRY(nh_job_check_loop(job, err));
        nh_label_append(&job->reply->arguments, "; refused, so each matrix went to cublasGemmEx");
    }
    for (int batch = 0; batch < job->batches; batch++) {
        const cublasStatus_t status = cublasGemmEx(
            job->device->cublas, transa, transb, m, n, k, &scales.alpha,
            nh_job_address(job, a, batch), factors, a->leading,
            nh_job_address(job, b, batch), factors, b->leading, &scales.beta,
            nh_job_address(job, c, batch), nh_cuda_type(c->dtype), c->leading,
            compute.type, CUBLAS_GEMM_DEFAULT);
        NH_TRY(nh_cublas_check(status, "cublasGemmEx", err));
    }
    /* clang-format on */
    return NH_OK;
}

static void collect(const nh_job *job, const char *image)
{
    if (job->a.dtype == NH_I8)
        nh_collect_padded(job, image);
}

/* cuBLASLt, on which GemmEx is built, documents integer scalars of 0 and 1 only. */
static bool has_plain_scales(const nh_step *step)
{
    for (int k = 3; k < step->operand_count; k++) {
        const int64_t scale = step->operands[k]->args.number.value.integer;
        if (scale != 0 && scale != 1)
            return false;
    }
    return true;
}

static bool is_batched(const nh_step *step)
{
    nh_shape batch = *nh_step_shape(step);
    for (int k = 0; k < 2; k++)
        batch.rank -= nh_step_shape(step->operands[k])->rank > 1;
    return nh_shape_count(&batch) > 1;
}

const nh_cuda_routine *nh_gemm_routine(const nh_spec *spec, const nh_step *step)
{
    static const nh_cuda_routine forms[] = {
        {"cublasGemmEx", prepare, launch, collect},
        {"cublasGemmStridedBatchedEx", prepare, launch, collect},
    };
    (void)spec;
    if (!nh_step_multiplies_matrices(step))
        return NULL;
    const nh_dtype factors = step->operands[0]->dtype;
    const bool is_int8 = factors == NH_I8 && (step->dtype == NH_F32 ||
                                              (step->dtype == NH_I32 && has_plain_scales(step)));
    return nh_is_float_from(factors, 2) || is_int8 ? &forms[is_batched(step)] : NULL;
}
