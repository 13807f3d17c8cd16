#include "lib/backends/cuda/device.h"

#include <stdlib.h>

#include "lib/backends/cuda/launch.h"
#include "lib/backends/cuda/modes.h"
#include "lib/backends/kernels/bind.h"

nh_status nh_cuda_check(cudaError_t result, const char *action, nh_error *err)
{
    if (result == cudaSuccess)
        return NH_OK;
    cudaGetLastError(); /* or the next launch would report this error as its own */
    return nh_fail(err, result == cudaErrorMemoryAllocation ? NH_NO_MEMORY : NH_BACKEND_FAILED,
                   "%s failed: %s (%s)", action, cudaGetErrorString(result),
                   cudaGetErrorName(result));
}

nh_status nh_cublas_check(cublasStatus_t result, const char *action, nh_error *err)
{
    if (result == CUBLAS_STATUS_SUCCESS)
        return NH_OK;
    cudaGetLastError(); /* as above */
    if (result == CUBLAS_STATUS_NOT_SUPPORTED || result == CUBLAS_STATUS_ARCH_MISMATCH)
        return nh_fail(err, NH_UNSUPPORTED, "%s refuses the call on this GPU (%s)", action,
                       cublasGetStatusName(result));
    return nh_fail(err, result == CUBLAS_STATUS_ALLOC_FAILED ? NH_NO_MEMORY : NH_BACKEND_FAILED,
                   "%s failed: %s", action, cublasGetStatusName(result));
}

cudaDataType nh_cuda_type(nh_dtype dtype)
{
    static const cudaDataType types[NH_DTYPE_COUNT] = {
        [NH_I8] = CUDA_R_8I,        [NH_I32] = CUDA_R_32I, [NH_E4M3] = CUDA_R_8F_E4M3,
        [NH_E5M2] = CUDA_R_8F_E5M2, [NH_F16] = CUDA_R_16F, [NH_BF16] = CUDA_R_16BF,
        [NH_F32] = CUDA_R_32F,      [NH_F64] = CUDA_R_64F,
    };
    return types[dtype];
}

nh_status nh_device_reserve(nh_buffer *buffer, size_t size, nh_error *err)
{
    enum { GRAIN = 1 << 20 };
    if (size <= buffer->capacity)
        return NH_OK;
    NH_TRY(nh_cuda_check(cudaFree(buffer->memory), "cudaFree", err));
    *buffer = (nh_buffer){0};
    const size_t capacity = (size + GRAIN - 1) / GRAIN * GRAIN;
    void *memory = NULL;
    NH_TRY(nh_cuda_check(cudaMalloc(&memory, capacity), "cudaMalloc", err));
    *buffer = (nh_buffer){memory, capacity};
    return NH_OK;
}

/* "13.0" */
static nh_label release_label(int version)
{
    return nh_label_format("%d.%d", version / 1000, version % 1000 / 10);
}

static nh_status select_device(int *driver, int ordinal, nh_error *err)
{
    int count = 0;
    if (cudaDriverGetVersion(driver) != cudaSuccess || *driver == 0)
        return nh_fail(err, NH_UNAVAILABLE, "no driver");
    const cudaError_t result = cudaGetDeviceCount(&count);
    if (result == cudaErrorStubLibrary)
        return nh_fail(err, NH_UNAVAILABLE, "no driver: only the toolkit's stub of libcuda");
    if (result == cudaErrorInsufficientDriver)
        return nh_fail(err, NH_UNAVAILABLE, "the driver is for CUDA %s, and this needs %s",
                       release_label(*driver).text, release_label(CUDART_VERSION).text);
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    const nh_label filter =
        visible ? nh_label_format(" with CUDA_VISIBLE_DEVICES=%s", visible) : (nh_label){""};
    if (result == cudaErrorNoDevice)
        return nh_fail(err, NH_UNAVAILABLE, "no GPU%s", filter.text);
    NH_TRY(nh_cuda_check(result, "cudaGetDeviceCount", err));
    if (ordinal >= count)
        return nh_fail(err, NH_UNAVAILABLE, "no GPU %d: CUDA sees %s%s, and counts from 0", ordinal,
                       nh_count_label(count, "GPU").text, filter.text);
    return nh_cuda_check(cudaSetDevice(ordinal), "cudaSetDevice", err);
}

/* The runtime knows only which CUDA a driver is for. Its own number, as in 580.65.06, is the
 * kernel module's. */
static nh_label driver_label(int version)
{
    nh_label label = {"driver"};
    char number[32];
    FILE *file = fopen("/sys/module/nvidia/version", "re");
    if (file && fscanf(file, "%31[0-9.]", number) == 1)
        nh_label_append(&label, " %s", number);
    if (file)
        fclose(file);
    nh_label_append(&label, " for CUDA %s", release_label(version).text);
    return label;
}

static nh_label library_label(size_t version)
{
    return nh_label_format("%zu.%zu.%zu", version / 10000, version / 100 % 100, version % 100);
}

static nh_status describe(nh_device *device, nh_backend *backend, int driver, nh_error *err)
{
    struct cudaDeviceProp gpu;
    int runtime = 0;
    int cublas = 0;
    NH_TRY(nh_cuda_check(cudaGetDeviceProperties(&gpu, device->spec->device),
                         "cudaGetDeviceProperties", err));
    NH_TRY(nh_cuda_check(cudaRuntimeGetVersion(&runtime), "cudaRuntimeGetVersion", err));
    NH_TRY(nh_cublas_check(cublasGetVersion(device->cublas, &cublas), "cublasGetVersion", err));
    device->capability = gpu.major * 10 + gpu.minor;
    backend->hardware = nh_label_format("%.200s, sm_%d, %d SMs", gpu.name, device->capability,
                                        gpu.multiProcessorCount);
    backend->version =
        nh_label_format("%s, runtime %s, cuBLAS %s, cuBLASLt %s", driver_label(driver).text,
                        release_label(runtime).text, library_label((size_t)cublas).text,
                        library_label(cublasLtGetVersion()).text);
    return NH_OK;
}

/* A workspace of our own makes cuBLAS's choice of kernels the same in every process. */
static nh_status start_cublas(nh_device *device, nh_error *err)
{
    NH_TRY(nh_cublas_check(cublasCreate(&device->cublas), "cublasCreate", err));
    NH_TRY(nh_cublas_check(cublasLtCreate(&device->lt), "cublasLtCreate", err));
    NH_TRY(nh_cublas_check(cublasSetMathMode(device->cublas, nh_math_mode(device->spec)),
                           "cublasSetMathMode", err));
    NH_TRY(nh_device_reserve(&device->workspace, NH_WORKSPACE_BYTES, err));
    return nh_cublas_check(
        cublasSetWorkspace(device->cublas, device->workspace.memory, NH_WORKSPACE_BYTES),
        "cublasSetWorkspace", err);
}

/* A GPU that the kernels were not built for must be unavailable, and not a finding on each step. */
static nh_status try_kernel(const nh_device *device, char *result, nh_error *err)
{
    const nh_array zero = {.dtype = NH_F32, .data = device->bench.memory};
    nh_kernel copy = nh_kernel_copy(result, &zero);
    copy.math = nh_kernel_math(&device->spec->contract);
    NH_TRY(nh_cuda_check(nh_cuda_launch(&copy), "the first kernel", err));
    return nh_cuda_check(cudaDeviceSynchronize(), "the first kernel", err);
}

/* cuBLAS loads its kernels on first use, which a step's timeout could take for a hang. */
static nh_status try_products(const nh_device *device, char *result, nh_error *err)
{
    const char *zeros = device->bench.memory;
    static const nh_dtype dtypes[] = {NH_F16, NH_BF16, NH_F32, NH_F64};
    for (int i = 0; i < NH_COUNT(dtypes); i++) {
        const nh_dtype dtype = dtypes[i];
        const cudaDataType type = nh_cuda_type(dtype);
        const nh_compute compute = nh_compute_for(device->spec, dtype, dtype);
        const nh_cublas_scalar one = nh_cublas_scalar_of(compute.scalars, nh_real_number(1));
        const nh_cublas_scalar zero = {0};
        const nh_status status = nh_cublas_check(
            cublasGemmEx(device->cublas, CUBLAS_OP_N, CUBLAS_OP_N, 1, 1, 1, &one, zeros, type, 1,
                         zeros, type, 1, &zero, result, type, 1, compute.type, CUBLAS_GEMM_DEFAULT),
            "the first cublasGemmEx", err);
        if (status != NH_OK && status != NH_UNSUPPORTED)
            return status;
    }
    return nh_cuda_check(cudaDeviceSynchronize(), "the first cublasGemmEx", err);
}

static nh_status warm_up(nh_device *device, nh_error *err)
{
    const size_t slot = 256;
    NH_TRY(nh_device_reserve(&device->bench, 2 * slot, err));
    NH_TRY(nh_cuda_check(cudaMemset(device->bench.memory, 0, slot), "cudaMemset", err));
    NH_TRY(try_kernel(device, device->bench.memory + slot, err));
    return try_products(device, device->bench.memory + slot, err);
}

nh_status nh_device_open(nh_device *device, nh_backend *backend, nh_error *err)
{
    int driver = 0;
    *device = (nh_device){.spec = &backend->spec};
    NH_TRY(select_device(&driver, device->spec->device, err));
    NH_TRY(start_cublas(device, err));
    NH_TRY(describe(device, backend, driver, err));
    return warm_up(device, err);
}

/* An error here has no step to be blamed on, and the process is about to end. */
void nh_device_close(nh_device *device)
{
    if (device->lt)
        cublasLtDestroy(device->lt);
    if (device->cublas)
        cublasDestroy(device->cublas);
    const nh_buffer on_device[] = {device->workspace, device->depot, device->bench};
    for (int i = 0; i < NH_COUNT(on_device); i++) {
        if (on_device[i].memory)
            cudaFree(on_device[i].memory);
    }
    free(device->sent.memory);
    free(device->received.memory);
}
