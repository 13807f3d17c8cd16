/* The double's cuBLASLt, for fp8 alone. Each descriptor keeps its settings in its first words. */
#include <string.h>

#include "tests/cuda/double/internal.h"

enum { TYPE, ROWS, COLUMNS, LEADING };       /* of a layout */
enum { IS_F32, TRANSA, TRANSB, FAST_ACCUM }; /* of an operation */
enum { WORKSPACE, SCHEMES };                 /* of a preference, and of an algorithm */

static struct cublasLtContext {
    char unused;
} context;

size_t cublasLtGetVersion(void)
{
    return CUBLAS_VERSION;
}

cublasStatus_t cublasLtCreate(cublasLtHandle_t *lightHandle)
{
    ENTER(__func__);
    *lightHandle = &context;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtDestroy(cublasLtHandle_t lightHandle)
{
    REQUIRE(lightHandle == &context, "the handle was created");
    return CUBLAS_STATUS_SUCCESS;
}

/* Like the real one, it accepts any shape. */
cublasStatus_t cublasLtMatrixLayoutInit_internal(cublasLtMatrixLayout_t matLayout, size_t size,
                                                 cudaDataType type, uint64_t rows, uint64_t cols,
                                                 int64_t ld)
{
    ENTER("cublasLtMatrixLayoutInit");
    REQUIRE(size == sizeof *matLayout, "a descriptor has its size");
    *matLayout = (cublasLtMatrixLayoutOpaque_t){{type, rows, cols, (uint64_t)ld}};
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulDescInit_internal(cublasLtMatmulDesc_t matmulDesc, size_t size,
                                               cublasComputeType_t computeType,
                                               cudaDataType_t scaleType)
{
    ENTER("cublasLtMatmulDescInit");
    REQUIRE(size == sizeof *matmulDesc, "a descriptor has its size");
    *matmulDesc = (cublasLtMatmulDescOpaque_t){
        {[IS_F32] = computeType == CUBLAS_COMPUTE_32F && scaleType == CUDA_R_32F}};
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulPreferenceInit_internal(cublasLtMatmulPreference_t pref, size_t size)
{
    ENTER("cublasLtMatmulPreferenceInit");
    REQUIRE(size == sizeof *pref, "a descriptor has its size");
    *pref = (cublasLtMatmulPreferenceOpaque_t){{[SCHEMES] = CUBLASLT_REDUCTION_SCHEME_MASK}};
    return CUBLAS_STATUS_SUCCESS;
}

static cublasStatus_t set(uint64_t *word, size_t size, const void *value, size_t given)
{
    REQUIRE(given == size, "an attribute has its exact size");
    *word = 0;
    memcpy(word, value, size);
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t matmulDesc,
                                              cublasLtMatmulDescAttributes_t attr, const void *buf,
                                              size_t sizeInBytes)
{
    ENTER(__func__);
    if (attr == CUBLASLT_MATMUL_DESC_FAST_ACCUM)
        return set(&matmulDesc->data[FAST_ACCUM], sizeof(int8_t), buf, sizeInBytes);
    REQUIRE(attr == CUBLASLT_MATMUL_DESC_TRANSA || attr == CUBLASLT_MATMUL_DESC_TRANSB,
            "the double knows the attribute");
    return set(&matmulDesc->data[attr == CUBLASLT_MATMUL_DESC_TRANSA ? TRANSA : TRANSB],
               sizeof(int32_t), buf, sizeInBytes);
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t pref,
                                                    cublasLtMatmulPreferenceAttributes_t attr,
                                                    const void *buf, size_t sizeInBytes)
{
    ENTER(__func__);
    if (attr == CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES)
        return set(&pref->data[WORKSPACE], sizeof(uint64_t), buf, sizeInBytes);
    REQUIRE(attr == CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, "the double knows the attribute");
    return set(&pref->data[SCHEMES], sizeof(uint32_t), buf, sizeInBytes);
}

static nh_dtype dtype_of(const cublasLtMatrixLayoutOpaque_t *layout)
{
    return nh_double_dtype((cudaDataType)layout->data[TYPE]);
}

static bool has_legal_types(const cublasLtMatrixLayout_t *abcd)
{
    const nh_dtype a = dtype_of(abcd[0]);
    const nh_dtype b = dtype_of(abcd[1]);
    const nh_dtype c = dtype_of(abcd[2]);
    const nh_dtype d = dtype_of(abcd[3]);
    const bool narrows = d == NH_E4M3 || (d == NH_E5M2 && a != b);
    return nh_is_fp8(a) && nh_is_fp8(b) && (a == NH_E4M3 || b == NH_E4M3) &&
           (nh_is_half(c) ? d == c || narrows : c == NH_F32 && d == c);
}

static cublasStatus_t check(cublasLtHandle_t handle, const cublasLtMatmulDescOpaque_t *operation,
                            const cublasLtMatrixLayout_t *abcd)
{
    const uint64_t *a = abcd[0]->data;
    const uint64_t *b = abcd[1]->data;
    REQUIRE(handle == &context, "the handle was created");
    REQUIRE(nh_double.capability >= 89, "the GPU has fp8");
    REQUIRE(operation->data[IS_F32], "fp8 is computed and scaled in f32");
    REQUIRE(operation->data[TRANSA] == CUBLAS_OP_T && operation->data[TRANSB] == CUBLAS_OP_N,
            "fp8 is transposed and not");
    REQUIRE(has_legal_types(abcd), "the types are in the manual's table");
    REQUIRE(a[ROWS] == b[ROWS], "the layouts agree");
    for (int i = 0; i < 4; i++) {
        const uint64_t *layout = abcd[i]->data;
        const uint64_t size = (uint64_t)nh_dtypes[dtype_of(abcd[i])].size;
        REQUIRE(i < 2 || (layout[ROWS] == a[COLUMNS] && layout[COLUMNS] == b[COLUMNS]),
                "the layouts agree");
        REQUIRE((layout[ROWS] * size | layout[LEADING] * size) % 16 == 0,
                "a column and a leading dimension span multiples of 16 bytes");
    }
    return CUBLAS_STATUS_SUCCESS;
}

/* An idle heuristic finds nothing. */
cublasStatus_t cublasLtMatmulAlgoGetHeuristic(
    cublasLtHandle_t lightHandle, cublasLtMatmulDesc_t operationDesc, cublasLtMatrixLayout_t Adesc,
    cublasLtMatrixLayout_t Bdesc, cublasLtMatrixLayout_t Cdesc, cublasLtMatrixLayout_t Ddesc,
    cublasLtMatmulPreference_t preference, int requestedAlgoCount,
    cublasLtMatmulHeuristicResult_t heuristicResultsArray[], int *returnAlgoCount)
{
    ENTER(__func__);
    REQUIRE(requestedAlgoCount > 0, "an algorithm is asked for");
    *returnAlgoCount = nh_double_mishap() != NH_IDLES;
    heuristicResultsArray[0] = (cublasLtMatmulHeuristicResult_t){
        .algo = {{preference->data[WORKSPACE], preference->data[SCHEMES]}},
        .workspaceSize = preference->data[WORKSPACE]};
    return check(lightHandle, operationDesc,
                 (cublasLtMatrixLayout_t[]){Adesc, Bdesc, Cdesc, Ddesc});
}

static bool splits_in_output(const cublasLtMatmulAlgo_t *algorithm)
{
    return algorithm->data[SCHEMES] & ~(uint64_t)CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE;
}

cublasStatus_t cublasLtMatmulAlgoConfigGetAttribute(const cublasLtMatmulAlgo_t *algo,
                                                    cublasLtMatmulAlgoConfigAttributes_t attr,
                                                    void *buf, size_t sizeInBytes,
                                                    size_t *sizeWritten)
{
    ENTER(__func__);
    const int32_t value = attr == CUBLASLT_ALGO_CONFIG_SPLITK_NUM ? 1 + splits_in_output(algo) : 0;
    REQUIRE(sizeInBytes == sizeof value, "an attribute has its exact size");
    memcpy(buf, &value, sizeof value);
    *sizeWritten = sizeof value;
    return CUBLAS_STATUS_SUCCESS;
}

static bool init_sheet(nh_sheet *out, const void *address,
                       const cublasLtMatrixLayoutOpaque_t *layout)
{
    return nh_sheet_init(out, address, dtype_of(layout), (int64_t)layout->data[ROWS],
                         (int64_t)layout->data[COLUMNS], (int64_t)layout->data[LEADING],
                         CUBLAS_OP_N);
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t lightHandle, cublasLtMatmulDesc_t computeDesc,
                              const void *alpha, const void *A, cublasLtMatrixLayout_t Adesc,
                              const void *B, cublasLtMatrixLayout_t Bdesc, const void *beta,
                              const void *C, cublasLtMatrixLayout_t Cdesc, void *D,
                              cublasLtMatrixLayout_t Ddesc, const cublasLtMatmulAlgo_t *algo,
                              void *workspace, size_t workspaceSizeInBytes, cudaStream_t stream)
{
    ENTER(__func__);
    REQUIRE(algo && !stream, "the algorithm is the heuristic's, and the stream exists");
    REQUIRE(((uintptr_t)A | (uintptr_t)B | (uintptr_t)C | (uintptr_t)D | (uintptr_t)workspace) %
                    256 ==
                0,
            "memory is aligned to the 256 bytes that the heuristic assumed");
    REQUIRE(workspaceSizeInBytes >= algo->data[WORKSPACE] &&
                (workspaceSizeInBytes == 0 || nh_double_reach(workspace, workspaceSizeInBytes)),
            "the algorithm's workspace lies on the device");
    REQUIRE(C != D || Cdesc == Ddesc, "C and D share memory only with one descriptor");
    nh_sheet scales[2];
    nh_double_product product = {.accumulator = NH_F32, .splits_in_output = splits_in_output(algo)};
    if (check(lightHandle, computeDesc, (cublasLtMatrixLayout_t[]){Adesc, Bdesc, Cdesc, Ddesc}) !=
            CUBLAS_STATUS_SUCCESS ||
        !nh_sheet_init_scalar(&scales[0], alpha, NH_F32, CUBLAS_POINTER_MODE_HOST) ||
        !nh_sheet_init_scalar(&scales[1], beta, NH_F32, CUBLAS_POINTER_MODE_HOST) ||
        !init_sheet(&product.a, A, Adesc) || !init_sheet(&product.b, B, Bdesc) ||
        !init_sheet(&product.c, C, Cdesc) || !init_sheet(&product.d, D, Ddesc))
        return CUBLAS_STATUS_INVALID_VALUE;
    product.a.transposed = true;
    product.m = product.d.rows;
    product.n = product.d.columns;
    product.k = product.a.rows;
    product.alpha = nh_sheet_get(&scales[0], 0, 0);
    product.beta = nh_sheet_get(&scales[1], 0, 0);
    return nh_double_multiply(&product);
}
