/* The double refuses what NVIDIA's manuals forbid. Each row breaks one rule of a legal call. */
#include <signal.h>

#include "tests/cuda/double/double.h"
#include "tests/support/support.h"

static char on_host[4096];

static char *device_memory(void)
{
    void *memory = NULL;
    ck_assert_int_eq(cudaMalloc(&memory, sizeof on_host), cudaSuccess);
    return memory;
}

static void assert_refused(int status, const char *rule)
{
    ck_assert_int_eq(status != 0, rule != NULL);
    if (rule)
        ck_assert_msg(strstr(nh_double.refusal, rule), "refused since %s", nh_double.refusal);
}

#define F32 CUDA_R_32F, CUDA_R_32F, CUBLAS_COMPUTE_32F
#define I8 CUDA_R_8I, CUDA_R_32I, CUBLAS_COMPUTE_32I

enum { ON_HOST = -1 };

/* Of 4 by 4 matrices, in a batch of two. */
static const struct {
    const char *rule;
    cudaDataType factors, result;
    cublasComputeType_t compute;
    cublasOperation_t transa;
    int lda, stride, offset;
    bool has_alpha_on_device;
} gemms[] = {
    {NULL, F32, CUBLAS_OP_N, 4, 16, 0, false},
    {NULL, I8, CUBLAS_OP_T, 4, 16, 0, false},
    {"leading dimension", F32, CUBLAS_OP_N, 3, 16, 0, false},
    {"batch stride", F32, CUBLAS_OP_N, 4, 0, 0, false},
    {"aligned", F32, CUBLAS_OP_N, 4, 16, 2, false},
    {"lies on the device", F32, CUBLAS_OP_N, 4, 16, ON_HOST, false},
    {"lies on the device", F32, CUBLAS_OP_N, 4, 16, 4096 - 32, false},
    {"lies on the host", F32, CUBLAS_OP_N, 4, 16, 0, true},
    {"int8", I8, CUBLAS_OP_N, 4, 16, 0, false},
    {"int8", I8, CUBLAS_OP_T, 5, 32, 0, false},
    {"int8", I8, CUBLAS_OP_T, 4, 16, 1, false},
    {"table", CUDA_R_16BF, CUDA_R_16BF, CUBLAS_COMPUTE_16F, CUBLAS_OP_N, 4, 16, 0, false},
    {"table", CUDA_R_16F, CUDA_R_16F, CUBLAS_COMPUTE_32F_FAST_TF32, CUBLAS_OP_N, 4, 16, 0, false},
    {"table", CUDA_R_32F, CUDA_R_16F, CUBLAS_COMPUTE_32F, CUBLAS_OP_N, 4, 16, 0, false},
    {"table", CUDA_R_8F_E4M3, CUDA_R_32F, CUBLAS_COMPUTE_32F, CUBLAS_OP_T, 4, 16, 0, false},
};

START_TEST(gemm_keeps_the_manuals_rules)
{
    const float zero = 0;
    cublasHandle_t handle = NULL;
    char *memory = device_memory();
    ck_assert_int_eq(cublasCreate(&handle), CUBLAS_STATUS_SUCCESS);
    assert_refused(cublasGemmStridedBatchedEx(
                       handle, gemms[_i].transa, CUBLAS_OP_N, 4, 4, 4,
                       gemms[_i].has_alpha_on_device ? (void *)memory : &zero,
                       gemms[_i].offset == ON_HOST ? on_host : memory + gemms[_i].offset,
                       gemms[_i].factors, gemms[_i].lda, gemms[_i].stride, memory + 1024,
                       gemms[_i].factors, 4, 16, &zero, memory + 2048, gemms[_i].result, 4, 16, 2,
                       gemms[_i].compute, CUBLAS_GEMM_DEFAULT),
                   gemms[_i].rule);
}
END_TEST

static const struct {
    const char *rule;
    cudaDataType a, b, c, d;
    int32_t transa;
    int k;
} fp8_products[] = {
    {NULL, CUDA_R_8F_E4M3, CUDA_R_8F_E5M2, CUDA_R_16F, CUDA_R_8F_E5M2, CUBLAS_OP_T, 16},
    {"transposed", CUDA_R_8F_E4M3, CUDA_R_8F_E4M3, CUDA_R_32F, CUDA_R_32F, CUBLAS_OP_N, 16},
    {"16 bytes", CUDA_R_8F_E4M3, CUDA_R_8F_E4M3, CUDA_R_32F, CUDA_R_32F, CUBLAS_OP_T, 8},
    {"table", CUDA_R_8F_E5M2, CUDA_R_8F_E5M2, CUDA_R_32F, CUDA_R_32F, CUBLAS_OP_T, 16},
    {"table", CUDA_R_8F_E4M3, CUDA_R_8F_E4M3, CUDA_R_8F_E4M3, CUDA_R_8F_E4M3, CUBLAS_OP_T, 16},
    {"table", CUDA_R_8F_E4M3, CUDA_R_8F_E4M3, CUDA_R_16F, CUDA_R_8F_E5M2, CUBLAS_OP_T, 16},
};

START_TEST(fp8_keeps_the_manuals_rules)
{
    const cudaDataType types[] = {fp8_products[_i].a, fp8_products[_i].b, fp8_products[_i].c,
                                  fp8_products[_i].d};
    cublasLtHandle_t handle = NULL;
    cublasLtMatmulDescOpaque_t operation;
    cublasLtMatrixLayoutOpaque_t layouts[4];
    cublasLtMatmulPreferenceOpaque_t preference;
    cublasLtMatmulHeuristicResult_t best;
    int found = 0;
    cublasLtCreate(&handle);
    cublasLtMatmulDescInit(&operation, CUBLAS_COMPUTE_32F, CUDA_R_32F);
    cublasLtMatmulDescSetAttribute(&operation, CUBLASLT_MATMUL_DESC_TRANSA,
                                   &fp8_products[_i].transa, sizeof(int32_t));
    cublasLtMatmulPreferenceInit(&preference);
    for (int i = 0; i < 4; i++) {
        const int rows = i < 2 ? fp8_products[_i].k : 16;
        cublasLtMatrixLayoutInit(&layouts[i], types[i], (uint64_t)rows, 16, rows);
    }
    assert_refused(cublasLtMatmulAlgoGetHeuristic(handle, &operation, &layouts[0], &layouts[1],
                                                  &layouts[2], &layouts[3], &preference, 1, &best,
                                                  &found),
                   fp8_products[_i].rule);
    assert_refused(cublasLtMatmulDescSetAttribute(&operation, CUBLASLT_MATMUL_DESC_FAST_ACCUM,
                                                  &found, sizeof found),
                   "exact size");
}
END_TEST

START_TEST(vectors_and_copies_keep_the_manuals_rules)
{
    const float one = 1;
    float result = 0;
    cublasHandle_t handle = NULL;
    void *x = device_memory();
    ck_assert_int_eq(cublasCreate(&handle), CUBLAS_STATUS_SUCCESS);
    assert_refused(cublasScalEx(handle, 1, &one, CUDA_R_16F, x, CUDA_R_16F, 1, CUDA_R_32F),
                   "scalar");
    assert_refused(cublasScalEx(handle, 1, &one, CUDA_R_16F, x, CUDA_R_16F, 1, CUDA_R_16F),
                   "table");
    assert_refused(cublasSgemv(handle, CUBLAS_OP_N, 1, 1, &one, x, 1, x, 0, &one, x, 1),
                   "increment");
    assert_refused(cublasSasum(handle, 1, x, 1, x), "lies on the host");
    assert_refused(cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_DEVICE), NULL);
    assert_refused(cublasSasum(handle, 1, x, 1, &result), "lies on the device");
    assert_refused(cudaMemcpy(on_host, x, 4, cudaMemcpyHostToDevice), "where its kind says");
    assert_refused(cudaMemcpy(x, on_host, 4097, cudaMemcpyHostToDevice), "where its kind says");
}
END_TEST

/* A sanitizer would take the signal for itself. */
START_TEST(the_host_cannot_read_device_memory)
{
    signal(SIGSEGV, SIG_DFL);
    on_host[0] = *(volatile char *)device_memory();
}
END_TEST

/* The matrix [[1, 3, 5], [2, 4, 6]] times [1, 10, 100], worked by hand. */
START_TEST(matrices_are_column_major)
{
    float values[] = {1, 2, 3, 4, 5, 6, 1, 10, 100, 0, 0};
    const float one = 1;
    cublasHandle_t handle = NULL;
    float *memory = (void *)device_memory();
    cublasCreate(&handle);
    cudaMemcpy(memory, values, sizeof values, cudaMemcpyHostToDevice);
    cublasGemmEx(handle, CUBLAS_OP_N, CUBLAS_OP_N, 2, 1, 3, &one, memory, CUDA_R_32F, 2, memory + 6,
                 CUDA_R_32F, 3, &one, memory + 9, CUDA_R_32F, 2, CUBLAS_COMPUTE_32F,
                 CUBLAS_GEMM_DEFAULT);
    cudaMemcpy(values, memory, sizeof values, cudaMemcpyDeviceToHost);
    ck_assert(values[9] == 531 && values[10] == 642);
}
END_TEST

void nh_add_tests(TCase *tests)
{
    NH_ADD_TABLE(tests, gemm_keeps_the_manuals_rules, gemms);
    NH_ADD_TABLE(tests, fp8_keeps_the_manuals_rules, fp8_products);
    tcase_add_test(tests, vectors_and_copies_keep_the_manuals_rules);
    tcase_add_test_raise_signal(tests, the_host_cannot_read_device_memory, SIGSEGV);
    tcase_add_test(tests, matrices_are_column_major);
}
