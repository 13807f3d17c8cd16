/* Prints what a GPU does where NVIDIA's documents are silent. No answer is wrong, so this fails
 * only if a question cannot be asked. */
#include <math.h>
#include <stdlib.h>

#include "lib/backends/cuda/device.h"
#include "tests/gpu/rig.h"

#define FP8(a, b, result) "y = matmul(cast(" a ", e4m3), cast(" b ", e4m3), out=" #result ")"

/* Through the backend. The answer is the first element of the last step. */
static const struct {
    const char *question, *options, *text;
} cases[] = {
    {"scal: 0 * NaN", "", "y = tensor([nan, 1]) * 0"},
    {"axpy: 1 + 0 * NaN", "", "y = add(ones([2]), tensor([nan, 1]), alpha=0)"},
    {"ger: NaN * 0", "", "y = outer(tensor([nan]), tensor([0.0]))"},
    {"ger: 0 * NaN", "", "y = outer(tensor([0.0]), tensor([nan]))"},
    {"GemmEx: 0 * NaN + 1", "", "y = gemm(full([2, 2], nan), ones([2, 2]), ones([2, 2]), alpha=0)"},
    {"nrm2 of [Inf, NaN]", "", "y = norm(tensor([inf, nan]))"},
    {"nrm2 of [NaN, Inf]", "", "y = norm(tensor([nan, inf]))"},
    {"iamax of [1, NaN, 7], from 0", "", "y = iamax(tensor([1, nan, 7]))"},
    {"iamax of [NaN, 1, 7], from 0", "", "y = iamax(tensor([nan, 1, 7]))"},
    {"iamax of [NaN, NaN], from 0", "", "y = iamax(tensor([nan, nan]))"},
    {"dot of [2^24, 1, -2^24, 1] with ones (1 in order, 2 by a strided tree)", "",
     "y = tensor([0x1p24, 1, -0x1p24, 1]) @ ones([4])"},
    {"trsm: 41 / 41 (below 1 by a reciprocal)", "",
     "y = solve_triangular(full([1, 1], 41.0), full([1, 1], 41.0), upper=True)"},
    {"int8: 2^31 - 1 plus 1 (negative if it wraps)", "",
     "y = gemm(ones([1, 1], i8), ones([1, 1], i8), full([1, 1], 2147483647, i32))"},
    {"int8 into f32: 2 * 3", "", "y = matmul(full([1, 1], 2, i8), full([1, 1], 3, i8), out=f32)"},
    {"int8, pedantic: 2 * 3", ",pedantic",
     "y = matmul(full([1, 1], 2, i8), full([1, 1], 3, i8), out=i32)"},
    {"scal: 1e-40 * 2 (0 if flushed)", "", "y = tensor([1e-40]) * 2"},
    {"axpy: 0 + 2 * 1e-40 (0 if flushed)", "", "y = add(zeros([1]), tensor([1e-40]), alpha=2)"},
    {"dot: 1e-40 * 2 (0 if flushed)", "", "y = tensor([1e-40]) @ tensor([2.0])"},
    {"asum of [1e-40] (0 if flushed)", "", "y = asum(tensor([1e-40]))"},
    {"iamax of [0, 1e-40] (0 if flushed)", "", "y = iamax(tensor([0, 1e-40]))"},
    {"ger: 1e-40 * 2 (0 if flushed)", "", "y = outer(tensor([1e-40]), tensor([2.0]))"},
    {"TF32: 64 terms of 1 + 3 * 2^-12 (64 cut, 64.0625 rounded, 64.046875 kept)", ",inputs=tf32",
     "y = full([64, 64], 0x1.003p0) @ ones([64, 64])"},
    {"f16: halves of a sum that each overflow (0 unless split in f16)", ",reduced",
     "a = full([1, 65536], 64, f16); a[0, 32768:] = -64; y = a @ ones([65536, 1], f16)"},
    {"fp8: 448 * 448 into e4m3", "", FP8("full([1, 1], 448.0)", "full([1, 1], 448.0)", e4m3)},
    {"fp8: 57344 * 448 into e5m2", "",
     "y = matmul(full([1, 1], 57344, e5m2), full([1, 1], 448, e4m3), out=e5m2)"},
    {"bf16: 2^127 + 2^127 - 2^127 into f32 (Inf or 2^127 unless clipped)", "",
     "a = zeros([64, 64], bf16); a[:, 0] = 0x1p127; a[:, 1] = 0x1p127; a[:, 63] = -0x1p127\n"
     "y = matmul(a, ones([64, 64], bf16), out=f32)"},
    {"fp8: 448 * 448 into f16", "", FP8("full([1, 1], 448.0)", "full([1, 1], 448.0)", f16)},
    {"fp8: 2^16 and 4095 ones (69631 less the ones lost before a promotion)", "",
     "a = ones([4096]); a[0] = 256; " FP8("a", "a", f32)},
    {"fp8: the same, with fastaccum", ",fastaccum",
     "a = ones([4096]); a[0] = 256; " FP8("a", "a", f32)},
};

static void print_answer(const char *question, const char *answer)
{
    printf("%s: %s\n", question, answer);
    fflush(stdout);
}

START_TEST(describe_the_gpu)
{
    const nh_backend *backend = nh_gpu_open("");
    print_answer(backend->hardware.text, backend->version.text);
}
END_TEST

START_TEST(ask_through_the_backend)
{
    const nh_record *record =
        nh_gpu_last_record(nh_gpu_examine(nh_gpu_open(cases[_i].options), cases[_i].text));
    ck_assert_msg(record->fault == NH_NO_FAULT, "%s: %s", cases[_i].question, record->fault_detail);
    print_answer(cases[_i].question,
                 record->routine ? nh_element_label(&record->result, 0).text : record->refusal);
}
END_TEST

/* Calls of cuBLAS itself. Each has a = [2, 3], b = [5, 7] and c = [11, 13]. */
typedef struct {
    cublasHandle_t cublas;
    float *a, *b, *c;
} arguments;

static const float one = 1;
static const float two = 2;

static cublasStatus_t gemm_of_size(const arguments *in, int m, int k)
{
    return cublasGemmEx(in->cublas, CUBLAS_OP_N, CUBLAS_OP_N, m, 1, k, &one, in->a, CUDA_R_32F, 1,
                        in->b, CUDA_R_32F, 1, &two, in->c, CUDA_R_32F, 1, CUBLAS_COMPUTE_32F,
                        CUBLAS_GEMM_DEFAULT);
}

static cublasStatus_t gemm_without_rows(const arguments *in)
{
    return gemm_of_size(in, 0, 1);
}

static cublasStatus_t gemm_without_terms(const arguments *in)
{
    return gemm_of_size(in, 1, 0);
}

static cublasStatus_t gemv_without_terms(const arguments *in)
{
    return cublasSgemv(in->cublas, CUBLAS_OP_N, 1, 0, &one, in->a, 1, in->b, 1, &two, in->c, 1);
}

static cublasStatus_t gemm_with_stride_zero(const arguments *in)
{
    return cublasGemmStridedBatchedEx(in->cublas, CUBLAS_OP_N, CUBLAS_OP_N, 1, 1, 1, &one, in->a,
                                      CUDA_R_32F, 1, 0, in->b, CUDA_R_32F, 1, 1, &two, in->c,
                                      CUDA_R_32F, 1, 1, 2, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
}

/* By number, since headers before CUDA 12.9 lack CUBLAS_FP32_EMULATED_BF16X9_MATH. */
static cublasStatus_t gemm_emulated(const arguments *in)
{
    const cublasStatus_t status = cublasSetMathMode(in->cublas, (cublasMath_t)4);
    return status == CUBLAS_STATUS_SUCCESS ? gemm_of_size(in, 1, 1) : status;
}

static cublasStatus_t upload(float *to, const void *from, size_t size)
{
    const cudaError_t error = cudaMemcpy(to, from, size, cudaMemcpyHostToDevice);
    return error == cudaSuccess ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_MAPPING_ERROR;
}

/* The next three are the direct calls behind cases/cuda.known. */
static cublasStatus_t gemm_with_negative_zero(const arguments *in)
{
    const cublasStatus_t status =
        upload(in->c, (const float[]){NAN, NAN, NAN, NAN}, 4 * sizeof(float));
    if (status != CUBLAS_STATUS_SUCCESS)
        return status;
    return cublasGemmEx(in->cublas, CUBLAS_OP_N, CUBLAS_OP_T, 2, 2, 2, &one, in->a, CUDA_R_32F, 2,
                        in->a, CUDA_R_32F, 2, &(float){-0.0F}, in->c, CUDA_R_32F, 2,
                        CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
}

/* In f16 `a` is [0, 2] and more. The first float of `c` is NaN just if its second half is. */
static cublasStatus_t half_gemm_with_nan(const arguments *in)
{
    const uint16_t half_one = 0x3C00;
    const uint16_t half_nan = 0x7FFF;
    return cublasGemmEx(in->cublas, CUBLAS_OP_N, CUBLAS_OP_N, 2, 1, 1, &half_one, in->a, CUDA_R_16F,
                        2, in->a, CUDA_R_16F, 1, &half_nan, in->c, CUDA_R_16F, 2,
                        CUBLAS_COMPUTE_16F, CUBLAS_GEMM_DEFAULT);
}

static cublasStatus_t norm_of_subnormal(const arguments *in)
{
    cublasStatus_t status = upload(in->a, &(float){1e-40F}, sizeof(float));
    if (status == CUBLAS_STATUS_SUCCESS)
        status = cublasSetPointerMode(in->cublas, CUBLAS_POINTER_MODE_DEVICE);
    if (status != CUBLAS_STATUS_SUCCESS)
        return status;
    return cublasNrm2Ex(in->cublas, 1, in->a, CUDA_R_32F, 1, in->c, CUDA_R_32F, CUDA_R_32F);
}

static const struct {
    const char *question;
    cublasStatus_t (*ask)(const arguments *in);
} calls[] = {
    {"GemmEx with m = 0 (11 if left alone)", gemm_without_rows},
    {"GemmEx with k = 0 and beta = 2 (22 if scaled)", gemm_without_terms},
    {"gemv with n = 0 and beta = 2 (22 if scaled)", gemv_without_terms},
    {"a batch stride of 0 (32 and 40 if broadcast)", gemm_with_stride_zero},
    {"f32 emulated in bf16 (32 if it runs or falls back)", gemm_emulated},
    {"GemmEx with beta = -0.0 and NaNs in C (29 and 41 are right)", gemm_with_negative_zero},
    {"GemmEx in f16 with beta = NaN (NaN first is right)", half_gemm_with_nan},
    {"Nrm2Ex of [1e-40] (1e-40 first is right)", norm_of_subnormal},
};

START_TEST(ask_cublas_itself)
{
    float values[] = {2, 3, 5, 7, 11, 13, 0, 0};
    arguments in = {0};
    void *memory = NULL;
    nh_gpu_start_watchdog();
    ck_assert_int_eq(cublasCreate(&in.cublas), CUBLAS_STATUS_SUCCESS);
    ck_assert_int_eq(cudaMalloc(&memory, sizeof values), cudaSuccess);
    ck_assert_int_eq(cudaMemcpy(memory, values, sizeof values, cudaMemcpyHostToDevice),
                     cudaSuccess);
    in = (arguments){in.cublas, memory, (float *)memory + 2, (float *)memory + 4};
    const cublasStatus_t status = calls[_i].ask(&in);
    ck_assert_int_eq(cudaMemcpy(values, memory, sizeof values, cudaMemcpyDeviceToHost),
                     cudaSuccess);
    print_answer(calls[_i].question, status == CUBLAS_STATUS_SUCCESS
                                         ? nh_label_format("%g, %g", values[4], values[5]).text
                                         : cublasGetStatusName(status));
    ck_assert_int_eq(cudaFree(memory), cudaSuccess);
    ck_assert_int_eq(cublasDestroy(in.cublas), CUBLAS_STATUS_SUCCESS);
}
END_TEST

void nh_add_tests(TCase *tests)
{
    tcase_add_test(tests, describe_the_gpu);
    NH_ADD_TABLE(tests, ask_through_the_backend, cases);
    NH_ADD_TABLE(tests, ask_cublas_itself, calls);
}
