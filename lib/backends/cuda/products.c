/* Matrix products through cublasGemmEx. */
#include "lib/backends/cuda/device.h"
#include "lib/backends/matrix.h"

/* What cuBLAS does with an empty product is not documented, so those stay with our kernel. */
bool nh_cublas_takes(const nh_step *step)
{
    if (step->op != NH_OP_MATMUL && step->op != NH_OP_GEMM)
        return false;
    const nh_dtype factors = step->operands[0]->dtype;
    const bool legal =
        factors == step->dtype ? factors >= NH_F16 : nh_is_half(factors) && step->dtype == NH_F32;
    return legal && step->access.terms.dims[0] > 0 && nh_step_element_count(step) > 0;
}

static cudaDataType data_type(nh_dtype dtype)
{
    static const cudaDataType types[] = {CUDA_R_16F, CUDA_R_16BF, CUDA_R_32F, CUDA_R_64F};
    return types[dtype - NH_F16];
}

static bool is_format(const nh_format *format, const char *name)
{
    return format && strcmp(format->name, name) == 0;
}

/* The contract's options select the mode that they describe. `scalars` is the dtype that alpha and
 * beta must then have: cuBLAS takes them untyped, and would misread any other. */
static cublasComputeType_t compute_type(nh_dtype *scalars, const nh_product *product,
                                        const nh_contract *contract)
{
    const nh_dtype result = product->result.dtype;
    *scalars = nh_working_dtype(result);
    if (result == NH_F64)
        return CUBLAS_COMPUTE_64F;
    if (result == NH_F16 && is_format(contract->accumulator, "f16") && product->alpha == 1 &&
        (product->beta == 0 || product->beta == 1)) {
        *scalars = NH_F16;
        return CUBLAS_COMPUTE_16F;
    }
    if (product->a.dtype == NH_F32 && is_format(contract->inputs, "tf32"))
        return CUBLAS_COMPUTE_32F_FAST_TF32;
    if (product->a.dtype == NH_F32 && is_format(contract->inputs, "f16"))
        return CUBLAS_COMPUTE_32F_FAST_16F;
    if (product->a.dtype == NH_F32 && is_format(contract->inputs, "bf16"))
        return CUBLAS_COMPUTE_32F_FAST_16BF;
    return CUBLAS_COMPUTE_32F;
}

static nh_status copy_on_device(void *dense, const nh_matrix *from, nh_error *err)
{
    const nh_kernel copy = {
        .op = NH_OP_CLONE,
        .operand_count = 1,
        .operands = {from->origin},
        .stored = {from->dtype},
        .converted = {from->dtype},
        .result = dense,
        .dtype = from->dtype,
        .walk.elements = {2,
                          from->rows * from->columns,
                          {from->rows, from->columns},
                          {{from->row_stride, from->column_stride}}},
        .walk.terms = {.count = 1},
    };
    return nh_cuda_check(nh_cuda_launch(&copy), "copying a matrix", err);
}

static nh_status describe(nh_storage *out, nh_matrix *matrix, nh_device_buffer *buffer,
                          nh_error *err)
{
    if (nh_matrix_storage(out, matrix))
        return NH_OK;
    const int64_t size = matrix->rows * matrix->columns * nh_dtypes[matrix->dtype].size;
    NH_TRY(nh_device_reserve(buffer, (size_t)size, err));
    NH_TRY(copy_on_device(buffer->memory, matrix, err));
    *matrix = nh_matrix_dense(matrix, buffer->memory);
    nh_matrix_storage(out, matrix);
    return NH_OK;
}

static cublasOperation_t operation(nh_storage storage)
{
    return storage.transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
}

/* A refusal and a full GPU are no findings. */
static nh_status status_of(cublasStatus_t failure)
{
    if (failure == CUBLAS_STATUS_NOT_SUPPORTED || failure == CUBLAS_STATUS_ARCH_MISMATCH)
        return NH_UNSUPPORTED;
    return failure == CUBLAS_STATUS_ALLOC_FAILED ? NH_NO_MEMORY : NH_BACKEND_FAILED;
}

/* cuBLAS is column-major, so it computes the transposed result from the swapped factors. */
static nh_status multiply(nh_device *device, const nh_contract *contract, nh_product product,
                          nh_error *err)
{
    nh_storage a;
    nh_storage b;
    NH_TRY(describe(&a, &product.a, &device->packed[0], err));
    NH_TRY(describe(&b, &product.b, &device->packed[1], err));
    const nh_matrix *result = &product.result;
    if ((a.leading | b.leading | result->rows | result->columns | product.a.columns) > INT_MAX)
        return nh_fail(err, NH_UNSUPPORTED, "a size does not fit cuBLAS's integers");
    if (product.beta != 0)
        NH_TRY(copy_on_device(result->origin, &product.c, err));

    nh_dtype scalars = NH_F32;
    const cublasComputeType_t compute = compute_type(&scalars, &product, contract);
    _Alignas(double) char alpha[sizeof(double)];
    _Alignas(double) char beta[sizeof(double)];
    nh_scalar_store(scalars, alpha, 0, (nh_scalar){product.alpha});
    nh_scalar_store(scalars, beta, 0, (nh_scalar){product.beta});
    const cudaDataType factors = data_type(product.a.dtype);
    const cublasStatus_t status = cublasGemmEx(
        device->cublas, operation(b), operation(a), (int)result->columns, (int)result->rows,
        (int)product.a.columns, alpha, product.b.origin, factors, (int)b.leading, product.a.origin,
        factors, (int)a.leading, beta, result->origin, data_type(result->dtype),
        (int)result->columns, compute, CUBLAS_GEMM_DEFAULT);
    if (status == CUBLAS_STATUS_SUCCESS)
        return NH_OK;
    cudaGetLastError(); /* or our next launch would report this error as its own */
    return nh_fail(err, status_of(status), "cublasGemmEx failed: %s",
                   cublasGetStatusString(status));
}

nh_status nh_cublas_warm_up(nh_device *device, const nh_contract *contract, nh_error *err)
{
    enum { SLOT_BYTES = 256 };
    NH_TRY(nh_device_reserve(&device->mirror, 2 * (size_t)SLOT_BYTES, err));
    char *memory = device->mirror.memory;
    NH_TRY(nh_cuda_check(cudaMemset(memory, 0, SLOT_BYTES), "cudaMemset", err));
    for (int dtype = NH_F16; dtype <= NH_F64; dtype++) {
        const nh_matrix zero = {(nh_dtype)dtype, memory, 1, 1, 1, 1};
        const nh_product product = {
            zero, zero, .result = nh_matrix_dense(&zero, memory + SLOT_BYTES), .alpha = 1};
        const nh_status status = multiply(device, contract, product, err);
        if (status != NH_OK && status != NH_UNSUPPORTED)
            return status;
    }
    return nh_cuda_check(cudaDeviceSynchronize(), "the first product", err);
}

nh_status nh_cublas_run(nh_device *device, const nh_contract *contract, const nh_call *call,
                        nh_error *err)
{
    for (int64_t batch = 0; batch < nh_product_batch_count(call->step); batch++) {
        nh_product product = nh_product_of(call, batch);
        nh_matrix *matrices[] = {&product.a, &product.b, &product.result, &product.c};
        for (int i = 0; i < NH_COUNT(matrices) && matrices[i]->origin; i++)
            matrices[i]->origin = device->mirror.memory + (matrices[i]->origin - call->memory);
        NH_TRY(multiply(device, contract, product, err));
    }
    return NH_OK;
}
