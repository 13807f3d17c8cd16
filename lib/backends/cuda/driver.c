/* The cuda backend: our kernels, and cuBLAS for the matrix products that it takes. */
#include <stdlib.h>

#include "config.h"
#include "lib/backends/cuda/device.h"
#include "lib/backends/kernels/bind.h"

nh_status nh_cuda_check(cudaError_t result, const char *action, nh_error *err)
{
    if (result == cudaSuccess)
        return NH_OK;
    cudaGetLastError(); /* or the next launch would report this error as its own */
    return nh_fail(err, result == cudaErrorMemoryAllocation ? NH_NO_MEMORY : NH_BACKEND_FAILED,
                   "%s failed: %s", action, cudaGetErrorString(result));
}

nh_status nh_device_reserve(nh_device_buffer *buffer, size_t size, nh_error *err)
{
    if (size <= buffer->capacity)
        return NH_OK;
    void *memory = buffer->memory;
    *buffer = (nh_device_buffer){0};
    NH_TRY(nh_cuda_check(cudaFree(memory), "cudaFree", err));
    NH_TRY(nh_cuda_check(cudaMalloc(&memory, size), "cudaMalloc", err));
    *buffer = (nh_device_buffer){memory, size};
    return NH_OK;
}

static nh_status find_device(nh_error *err)
{
    int driver = 0;
    int count = 0;
    if (cudaDriverGetVersion(&driver) != cudaSuccess || driver == 0)
        return nh_fail(err, NH_UNAVAILABLE, "no driver");
    const cudaError_t result = cudaGetDeviceCount(&count);
    if (result == cudaErrorStubLibrary)
        return nh_fail(err, NH_UNAVAILABLE, "no driver: only the toolkit's stub of libcuda");
    if (result == cudaErrorInsufficientDriver)
        return nh_fail(err, NH_UNAVAILABLE, "the driver is for CUDA %d.%d, and this needs %d.%d",
                       driver / 1000, driver % 1000 / 10, CUDART_VERSION / 1000,
                       CUDART_VERSION % 1000 / 10);
    if (result != cudaSuccess)
        return nh_fail(err, NH_UNAVAILABLE, "%s", cudaGetErrorString(result));
    return count > 0 ? NH_OK : nh_fail(err, NH_UNAVAILABLE, "no GPU");
}

/* A GPU that the kernels were not built for must be unavailable, and not a finding on each step. */
static nh_status try_kernel(nh_device *device, nh_error *err)
{
    NH_TRY(nh_device_reserve(&device->mirror, 2, err));
    const nh_kernel copy = {
        .op = NH_OP_CLONE,
        .operand_count = 1,
        .operands = {device->mirror.memory},
        .result = device->mirror.memory + 1,
        .walk = {.elements = {.count = 1}, .terms = {.count = 1}},
    };
    NH_TRY(nh_cuda_check(nh_cuda_launch(&copy), "the first kernel", err));
    return nh_cuda_check(cudaDeviceSynchronize(), "the first kernel", err);
}

/* Each can change what cuBLAS computes, so a finding must name those that are set. */
static void append_environment(nh_label *version)
{
    static const char *const names[] = {
        "NVIDIA_TF32_OVERRIDE",
        "CUBLAS_EMULATE_SINGLE_PRECISION",
        "CUBLAS_EMULATE_DOUBLE_PRECISION",
        "CUBLAS_EMULATION_STRATEGY",
        "CUBLAS_FIXEDPOINT_EMULATION_MANTISSA_BIT_COUNT",
        "CUBLAS_EMULATION_SPECIAL_VALUES_SUPPORT_MASK",
        "CUBLAS_WORKSPACE_CONFIG",
    };
    for (int i = 0; i < NH_COUNT(names); i++) {
        const char *value = getenv(names[i]);
        if (value)
            nh_label_append(version, ", %s=%s", names[i], value);
    }
}

static nh_status describe(nh_backend *backend, cublasHandle_t cublas, nh_error *err)
{
    struct cudaDeviceProp properties;
    int driver = 0;
    int library = 0;
    NH_TRY(nh_cuda_check(cudaGetDeviceProperties(&properties, 0), "cudaGetDeviceProperties", err));
    NH_TRY(nh_cuda_check(cudaDriverGetVersion(&driver), "cudaDriverGetVersion", err));
    if (cublasGetVersion(cublas, &library) != CUBLAS_STATUS_SUCCESS)
        return nh_fail(err, NH_UNAVAILABLE, "cuBLAS does not give its version");
    backend->hardware =
        nh_label_format("%.200s, sm_%d%d", properties.name, properties.major, properties.minor);
    backend->version =
        nh_label_format("CUDA %d.%d, driver for %d.%d, cuBLAS %d.%d.%d", CUDART_VERSION / 1000,
                        CUDART_VERSION % 1000 / 10, driver / 1000, driver % 1000 / 10,
                        library / 10000, library / 100 % 100, library % 100);
    append_environment(&backend->version);
    return NH_OK;
}

static nh_status start_cublas(nh_device *device, nh_error *err)
{
    cublasStatus_t status = cublasCreate(&device->cublas);
    /* Otherwise a split sum may be finished in the result's dtype, outside our contract. */
    if (status == CUBLAS_STATUS_SUCCESS)
        status =
            cublasSetMathMode(device->cublas, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION);
    if (status != CUBLAS_STATUS_SUCCESS)
        return nh_fail(err, NH_UNAVAILABLE, "cuBLAS: %s", cublasGetStatusString(status));
    return NH_OK;
}

static void cuda_close(nh_backend *backend)
{
    nh_device *device = backend->state;
    if (device->cublas)
        cublasDestroy(device->cublas);
    cudaFree(device->mirror.memory);
    for (int i = 0; i < NH_COUNT(device->packed); i++)
        cudaFree(device->packed[i].memory);
}

static nh_status cuda_open(nh_backend *backend, nh_error *err)
{
    if (backend->contract.flushes)
        return nh_fail(err, NH_UNAVAILABLE, "the kernels are not built for ftz");
    NH_TRY(find_device(err));
    nh_device *device = NULL;
    NH_TRY(NH_NEW(device, 1, &backend->arena, err));
    backend->state = device;
    if (try_kernel(device, err) != NH_OK || start_cublas(device, err) != NH_OK ||
        nh_cublas_warm_up(device, &backend->contract, err) != NH_OK ||
        describe(backend, device->cublas, err) != NH_OK) {
        cuda_close(backend);
        return NH_UNAVAILABLE;
    }
    nh_contract_add_nvidia(&backend->contract);
    return NH_OK;
}

static const char *cuda_routine(const nh_backend *backend, const nh_step *step)
{
    (void)backend;
    return nh_cublas_takes(step) ? "gemmex" : nh_kernel_routine(step);
}

/* All of the call's memory goes and comes back, so the runner's guards watch the device too. */
static nh_status run_mirrored(nh_backend *backend, const nh_call *call, nh_error *err)
{
    nh_device *device = backend->state;
    NH_TRY(nh_device_reserve(&device->mirror, call->memory_size, err));
    char *mirror = device->mirror.memory;
    NH_TRY(
        nh_cuda_check(cudaMemcpy(mirror, call->memory, call->memory_size, cudaMemcpyHostToDevice),
                      "the upload", err));
    if (nh_cublas_takes(call->step)) {
        NH_TRY(nh_cublas_run(device, &backend->contract, call, err));
    } else {
        const nh_kernel kernel = nh_kernel_bind(call, mirror, nh_kernel_math(&backend->contract));
        NH_TRY(nh_cuda_check(nh_cuda_launch(&kernel), "the launch", err));
    }
    NH_TRY(nh_cuda_check(cudaDeviceSynchronize(), "the kernel", err));
    return nh_cuda_check(
        cudaMemcpy(call->memory, mirror, call->memory_size, cudaMemcpyDeviceToHost), "the download",
        err);
}

/* After an error such as an illegal address, only the step that caused it is to blame. */
static nh_status cuda_run(nh_backend *backend, const nh_call *call, nh_error *err)
{
    nh_device *device = backend->state;
    if (device->is_lost)
        return nh_fail(err, NH_UNSUPPORTED, "an earlier error ended CUDA for this process");
    const nh_status status = run_mirrored(backend, call, err);
    device->is_lost = status == NH_BACKEND_FAILED && cudaDeviceSynchronize() != cudaSuccess;
    return status;
}

NH_API const nh_driver nh_cuda_driver = {NH_VERSION, cuda_open, cuda_routine, cuda_run, cuda_close};
