/* The double's cublasGemmEx and cublasGemmStridedBatchedEx. */
#include <stdlib.h>
#include <string.h>

#include "tests/cuda/double/internal.h"

/* The manual's table of real types. The scalars have the accumulator's type. */
typedef struct {
    cublasComputeType_t compute, pedantic;
    nh_dtype accumulator, factors, result;
} combination;

static const combination combinations[] = {
    {CUBLAS_COMPUTE_16F, CUBLAS_COMPUTE_16F_PEDANTIC, NH_F16, NH_F16, NH_F16},
    {CUBLAS_COMPUTE_32I, CUBLAS_COMPUTE_32I_PEDANTIC, NH_I32, NH_I8, NH_I32},
    {CUBLAS_COMPUTE_32F, CUBLAS_COMPUTE_32F_PEDANTIC, NH_F32, NH_F16, NH_F16},
    {CUBLAS_COMPUTE_32F, CUBLAS_COMPUTE_32F_PEDANTIC, NH_F32, NH_F16, NH_F32},
    {CUBLAS_COMPUTE_32F, CUBLAS_COMPUTE_32F_PEDANTIC, NH_F32, NH_BF16, NH_BF16},
    {CUBLAS_COMPUTE_32F, CUBLAS_COMPUTE_32F_PEDANTIC, NH_F32, NH_BF16, NH_F32},
    {CUBLAS_COMPUTE_32F, CUBLAS_COMPUTE_32F_PEDANTIC, NH_F32, NH_I8, NH_F32},
    {CUBLAS_COMPUTE_32F, CUBLAS_COMPUTE_32F_PEDANTIC, NH_F32, NH_F32, NH_F32},
    {CUBLAS_COMPUTE_32F_FAST_TF32, CUBLAS_COMPUTE_32F_FAST_TF32, NH_F32, NH_F32, NH_F32},
    {CUBLAS_COMPUTE_32F_FAST_16F, CUBLAS_COMPUTE_32F_FAST_16F, NH_F32, NH_F32, NH_F32},
    {CUBLAS_COMPUTE_32F_FAST_16BF, CUBLAS_COMPUTE_32F_FAST_16BF, NH_F32, NH_F32, NH_F32},
    {CUBLAS_COMPUTE_64F, CUBLAS_COMPUTE_64F_PEDANTIC, NH_F64, NH_F64, NH_F64},
};

static const combination *find(cublasComputeType_t compute, nh_dtype factors, nh_dtype result)
{
    for (int i = 0; i < NH_COUNT(combinations); i++) {
        const combination *it = &combinations[i];
        if ((it->compute == compute || it->pedantic == compute) && it->factors == factors &&
            it->result == result)
            return it;
    }
    return NULL;
}

static bool is_set_to(const char *variable, const char *value)
{
    const char *set = getenv(variable);
    return set && strcmp(set, value) == 0;
}

/* Emulated f64 may be far less accurate than f64; here it is as coarse as f32. */
static const nh_format *cut_of(cublasComputeType_t compute, nh_dtype factors)
{
    if (factors == NH_F64 && is_set_to("CUBLAS_EMULATE_DOUBLE_PRECISION", "1"))
        return &nh_dtypes[NH_F32].format;
    if (compute == CUBLAS_COMPUTE_32F_FAST_16F)
        return &nh_dtypes[NH_F16].format;
    if (compute == CUBLAS_COMPUTE_32F_FAST_16BF)
        return &nh_dtypes[NH_BF16].format;
    if (factors != NH_F32 || is_set_to("NVIDIA_TF32_OVERRIDE", "0"))
        return NULL;
    return compute == CUBLAS_COMPUTE_32F_FAST_TF32 || is_set_to("NVIDIA_TF32_OVERRIDE", "1")
               ? &nh_tf32
               : NULL;
}

typedef struct {
    const char *address;
    cudaDataType type;
    int leading;
    long long stride;
    cublasOperation_t operation;
} operand;

static const char *member(const operand *batch, int index)
{
    return batch->address + index * batch->stride * nh_dtypes[nh_double_dtype(batch->type)].size;
}

static bool init_member(nh_sheet *out, const operand *batch, int index, int64_t rows,
                        int64_t columns)
{
    return nh_sheet_init(out, member(batch, index), nh_double_dtype(batch->type), rows, columns,
                         batch->leading, batch->operation);
}

/* The strictest reading: what the integer tensor kernels need, since some GPUs have no others. */
static bool suits_int8(const nh_double_product *product, const operand *abc, int index)
{
    const uintptr_t addresses =
        (uintptr_t)member(&abc[0], index) | (uintptr_t)member(&abc[1], index);
    const int64_t sizes =
        product->m | product->k | abc[0].leading | abc[1].leading | abc[2].leading;
    return addresses % 4 == 0 && sizes % 4 == 0 && abc[0].operation == CUBLAS_OP_T &&
           abc[1].operation == CUBLAS_OP_N;
}

static cublasStatus_t multiply_each(nh_double_product *product, const operand *abc, int count)
{
    REQUIRE(count >= 0, "no size is negative");
    REQUIRE(count <= 1 || (abc[0].stride > 0 && abc[1].stride > 0), "a batch stride is positive");
    REQUIRE(count <= 1 || abc[2].stride >= abc[2].leading * (product->n - 1) + product->m,
            "results do not overlap");
    for (int i = 0; i < count; i++) {
        REQUIRE(abc[0].type != CUDA_R_8I || suits_int8(product, abc, i),
                "int8 is transposed and not, in multiples of 4");
        if (!init_member(&product->a, &abc[0], i, product->m, product->k) ||
            !init_member(&product->b, &abc[1], i, product->k, product->n) ||
            !init_member(&product->c, &abc[2], i, product->m, product->n))
            return CUBLAS_STATUS_INVALID_VALUE;
        product->d = product->c;
        nh_double_multiply(product);
    }
    return CUBLAS_STATUS_SUCCESS;
}

static cublasStatus_t gemm(cublasHandle_t handle, nh_double_product product, const void *alpha,
                           const void *beta, const operand *abc, int count,
                           cublasComputeType_t compute, cublasGemmAlgo_t algorithm)
{
    const combination *types =
        find(compute, nh_double_dtype(abc[0].type), nh_double_dtype(abc[2].type));
    REQUIRE(types && abc[0].type == abc[1].type, "the types are in the manual's table");
    REQUIRE(algorithm == CUBLAS_GEMM_DEFAULT, "the algorithm leaves the arithmetic alone");
    if (types->factors == NH_BF16 && nh_double.capability < 80)
        return CUBLAS_STATUS_NOT_SUPPORTED;
    if (types->result == NH_I32 && count > 1 && nh_double.is_contrary) /* as before CUDA 13.1 */
        return CUBLAS_STATUS_NOT_SUPPORTED;
    nh_sheet scales[2];
    if (!nh_sheet_init_scalar(&scales[0], alpha, types->accumulator, handle->pointer_mode) ||
        !nh_sheet_init_scalar(&scales[1], beta, types->accumulator, handle->pointer_mode))
        return CUBLAS_STATUS_INVALID_VALUE;
    product.alpha = nh_sheet_get(&scales[0], 0, 0);
    product.beta = nh_sheet_get(&scales[1], 0, 0);
    product.accumulator = types->accumulator;
    product.cut = cut_of(compute, types->factors);
    product.splits_in_output = !(nh_double.math & CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION);
    nh_double.compute = compute;
    return multiply_each(&product, abc, count);
}

cublasStatus_t cublasGemmEx(cublasHandle_t handle, cublasOperation_t transa,
                            cublasOperation_t transb, int m, int n, int k, const void *alpha,
                            const void *A, cudaDataType Atype, int lda, const void *B,
                            cudaDataType Btype, int ldb, const void *beta, void *C,
                            cudaDataType Ctype, int ldc, cublasComputeType_t computeType,
                            cublasGemmAlgo_t algo)
{
    ENTER(__func__);
    const operand abc[] = {
        {A, Atype, lda, 0, transa}, {B, Btype, ldb, 0, transb}, {C, Ctype, ldc, 0, CUBLAS_OP_N}};
    return gemm(handle, (nh_double_product){.m = m, .n = n, .k = k}, alpha, beta, abc, 1,
                computeType, algo);
}

cublasStatus_t cublasGemmStridedBatchedEx(cublasHandle_t handle, cublasOperation_t transa,
                                          cublasOperation_t transb, int m, int n, int k,
                                          const void *alpha, const void *A, cudaDataType Atype,
                                          int lda, long long strideA, const void *B,
                                          cudaDataType Btype, int ldb, long long strideB,
                                          const void *beta, void *C, cudaDataType Ctype, int ldc,
                                          long long strideC, int batchCount,
                                          cublasComputeType_t computeType, cublasGemmAlgo_t algo)
{
    ENTER(__func__);
    const operand abc[] = {{A, Atype, lda, strideA, transa},
                           {B, Btype, ldb, strideB, transb},
                           {C, Ctype, ldc, strideC, CUBLAS_OP_N}};
    return gemm(handle, (nh_double_product){.m = m, .n = n, .k = k}, alpha, beta, abc, batchCount,
                computeType, algo);
}
