/* Products of fp8 matrices through cublasLtMatmul. No scale is set, so each is 1. */
#include "lib/backends/cuda/routines/fp8.h"

#include <math.h>

#include "lib/backends/cuda/routines/operands.h"
#include "lib/backends/cuda/routines/routines.h"

static nh_status check_support(const nh_job *job, nh_error *err)
{
    const nh_dtype result = job->call->result.dtype;
    const nh_dtype a = job->call->operands[0].dtype;
    const nh_dtype b = job->call->operands[1].dtype;
    if (a == NH_E5M2 && b == NH_E5M2)
        return nh_fail(err, NH_UNSUPPORTED, "cuBLASLt has no product of two e5m2 matrices");
    if ((result == NH_E5M2 && a == b) || result == NH_F64)
        return nh_fail(err, NH_UNSUPPORTED, "cuBLASLt has no product of %s and %s into %s",
                       nh_dtypes[a].name, nh_dtypes[b].name, nh_dtypes[result].name);
    if (job->device->capability < NH_FP8_CAPABILITY)
        return nh_fail(err, NH_UNSUPPORTED, "fp8 products need sm_%d, and this GPU is sm_%d",
                       NH_FP8_CAPABILITY, job->device->capability);
    if (job->device->spec->contract.pedantic)
        return nh_fail(err, NH_UNSUPPORTED, "cuBLASLt has no pedantic product of fp8");
    return nh_check_accumulator(job->device->spec, result, err);
}

/* C is never fp8, and may share D's memory only if it has D's dtype, so it always has its own. */
static nh_status prepare(nh_job *job, nh_error *err)
{
    nh_stack a;
    nh_stack b;
    NH_TRY(check_support(job, err));
    nh_stacks_of(&a, &b, job);
    NH_TRY(nh_job_check_loop(job, err));
    NH_TRY(nh_place_padded(job, &a, &b, err));
    const nh_dtype addend = nh_is_fp8(job->result.dtype) ? NH_BF16 : job->result.dtype;
    NH_TRY(nh_job_scratch(&job->c, job, "operand 3", addend, nh_padded(job->m), nh_padded(job->n),
                          err));
    if (nh_scales_of(job, NH_F32).reads_c)
        nh_preload(job, &job->c, 2);
    return NH_OK;
}

/* A layout describes the matrix as it is stored, and none has a gap between its columns. */
static nh_status init_layout(cublasLtMatrixLayout_t out, const nh_placed *matrix, nh_error *err)
{
    return nh_cublas_check(
        cublasLtMatrixLayoutInit(out, nh_cuda_type(matrix->dtype), (uint64_t)matrix->leading,
                                 (uint64_t)(matrix->stride / matrix->leading), matrix->leading),
        "cublasLtMatrixLayoutInit", err);
}

/* An attribute's size must be exactly the one that cublasLt.h gives it. */
static nh_status init_operation(cublasLtMatmulDesc_t out, const nh_spec *spec, nh_error *err)
{
    const int32_t transa = CUBLAS_OP_T;
    const int8_t fast = (int8_t)spec->fast_accumulation;
    cublasStatus_t status = cublasLtMatmulDescInit(out, CUBLAS_COMPUTE_32F, CUDA_R_32F);
    if (status == CUBLAS_STATUS_SUCCESS)
        status = cublasLtMatmulDescSetAttribute(out, CUBLASLT_MATMUL_DESC_TRANSA, &transa,
                                                sizeof transa);
    if (status == CUBLAS_STATUS_SUCCESS)
        status = cublasLtMatmulDescSetAttribute(out, CUBLASLT_MATMUL_DESC_FAST_ACCUM, &fast,
                                                sizeof fast);
    return nh_cublas_check(status, "making a cublasLtMatmulDesc", err);
}

/* The option reduced allows partial sums in f16 or bf16, and never in fp8. */
static nh_status init_preference(cublasLtMatmulPreference_t out, const nh_job *job, nh_error *err)
{
    const uint64_t workspace = NH_WORKSPACE_BYTES;
    const uint32_t schemes =
        job->device->spec->contract.splits_in_output && nh_is_half(job->result.dtype)
            ? CUBLASLT_REDUCTION_SCHEME_MASK
            : CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE;
    cublasStatus_t status = cublasLtMatmulPreferenceInit(out);
    if (status == CUBLAS_STATUS_SUCCESS)
        status = cublasLtMatmulPreferenceSetAttribute(out, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
                                                      &workspace, sizeof workspace);
    if (status == CUBLAS_STATUS_SUCCESS)
        status = cublasLtMatmulPreferenceSetAttribute(
            out, CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, &schemes, sizeof schemes);
    return nh_cublas_check(status, "making a cublasLtMatmulPreference", err);
}

/* The factors are swapped, as for GemmEx. */
nh_status nh_lt_problem_init(nh_lt_problem *out, const nh_job *job, nh_error *err)
{
    NH_TRY(init_operation(&out->operation, job->device->spec, err));
    NH_TRY(init_layout(&out->a, &job->b, err));
    NH_TRY(init_layout(&out->b, &job->a, err));
    NH_TRY(init_layout(&out->c, &job->c, err));
    NH_TRY(init_layout(&out->d, &job->result, err));
    return init_preference(&out->preference, job, err);
}

static nh_status choose_algorithm(cublasLtMatmulAlgo_t *out, const nh_job *job,
                                  nh_lt_problem *problem, nh_error *err)
{
    cublasLtMatmulHeuristicResult_t best = {0};
    int found = 0;
    NH_TRY(nh_cublas_check(cublasLtMatmulAlgoGetHeuristic(
                               job->device->lt, &problem->operation, &problem->a, &problem->b,
                               &problem->c, &problem->d, &problem->preference, 1, &best, &found),
                           "cublasLtMatmulAlgoGetHeuristic", err));
    if (found == 0 || best.state != CUBLAS_STATUS_SUCCESS)
        return nh_fail(err, NH_UNSUPPORTED,
                       "cuBLASLt has no algorithm for the product on this GPU");
    *out = best.algo;
    return NH_OK;
}

static nh_status read_setting(int32_t *out, const cublasLtMatmulAlgo_t *algorithm,
                              cublasLtMatmulAlgoConfigAttributes_t setting, nh_error *err)
{
    size_t written = 0;
    return nh_cublas_check(
        cublasLtMatmulAlgoConfigGetAttribute(algorithm, setting, out, sizeof *out, &written),
        "cublasLtMatmulAlgoConfigGetAttribute", err);
}

/* NVIDIA's release notes know wrong sums by their algorithm and split count. */
static nh_status describe(const nh_job *job, const nh_scales *scales,
                          const cublasLtMatmulAlgo_t *algorithm, nh_error *err)
{
    int32_t id = 0;
    int32_t splits = 0;
    NH_TRY(read_setting(&id, algorithm, CUBLASLT_ALGO_CONFIG_ID, err));
    NH_TRY(read_setting(&splits, algorithm, CUBLASLT_ALGO_CONFIG_SPLITK_NUM, err));
    nh_job_describe(
        job, "transa=T, transb=N, m=%d, n=%d, k=%d, alpha=%s, beta=%s, algorithm=%d, splits=%d",
        nh_padded(job->n), nh_padded(job->m), nh_padded(job->k),
        nh_cublas_scalar_label(NH_F32, &scales->alpha).text,
        nh_cublas_scalar_label(NH_F32, &scales->beta).text, id, splits);
    return NH_OK;
}

/* A part of a split sum may hold nothing but our padding, and an infinite alpha makes NaN of that
 * zero. The library would not be at fault. */
static nh_status check_padding(const nh_job *job, const nh_scales *scales,
                               const cublasLtMatmulAlgo_t *algorithm, nh_error *err)
{
    int32_t splits = 0;
    if (!isinf(scales->alpha.f32) || nh_padded(job->k) == job->k)
        return NH_OK;
    NH_TRY(read_setting(&splits, algorithm, CUBLASLT_ALGO_CONFIG_SPLITK_NUM, err));
    if (splits > 1)
        return nh_fail(err, NH_UNSUPPORTED,
                       "an infinite alpha would meet the padding of a split fp8 product");
    return NH_OK;
}

static nh_status launch(nh_job *job, nh_error *err)
{
    const nh_scales scales = nh_scales_of(job, NH_F32);
    nh_lt_problem problem;
    cublasLtMatmulAlgo_t algorithm;
    NH_TRY(nh_lt_problem_init(&problem, job, err));
    NH_TRY(choose_algorithm(&algorithm, job, &problem, err));
    NH_TRY(check_padding(job, &scales, &algorithm, err));
    NH_TRY(describe(job, &scales, &algorithm, err));
    for (int batch = 0; batch < job->batches; batch++) {
        /* clang-format off */
        const cublasStatus_t status = cublasLtMatmul(job->device->lt, &problem.operation, &scales.alpha,
            nh_job_address(job, &job->b, batch), &problem.a,
            nh_job_address(job, &job->a, batch), &problem.b, &scales.beta,
            nh_job_address(job, &job->c, batch), &problem.c,
            nh_job_address(job, &job->result, batch), &problem.d,
            &algorithm, job->device->workspace.memory, NH_WORKSPACE_BYTES, NULL);
        /* clang-format on */
        NH_TRY(nh_cublas_check(status, job->routine->name, err));
    }
    return NH_OK;
}

const nh_cuda_routine *nh_fp8_routine(const nh_spec *spec, const nh_step *step)
{
    static const nh_cuda_routine matmul = {"cublasLtMatmul", prepare, launch, nh_collect_padded};
    (void)spec;
    return nh_step_multiplies_matrices(step) && nh_is_fp8(step->operands[0]->dtype) ? &matmul
                                                                                    : NULL;
}
