/* One GPU with its cuBLAS handles and memory. Everything runs on the default stream. */
#ifndef NH_BACKENDS_CUDA_DEVICE_H
#define NH_BACKENDS_CUDA_DEVICE_H

#include <cublasLt.h>
#include <cublas_v2.h>
#include <cuda_runtime_api.h>

#include "lib/backends/backend.h"

enum {
    NH_FP8_CAPABILITY = 89,
    NH_WORKSPACE_BYTES = 32 << 20, /* what the cuBLAS manual recommends for Hopper */
};

typedef struct {
    char *memory;
    size_t capacity;
} nh_buffer;

typedef struct {
    const nh_spec *spec; /* its options select cuBLAS's modes */
    int capability;      /* 90 for sm_90 */
    cublasHandle_t cublas;
    cublasLtHandle_t lt;
    nh_buffer workspace, depot, bench; /* on the device; see trip.c */
    nh_buffer sent, received;          /* on the host */
    bool is_lost;                      /* after an error that fails every later call */
} nh_device;

/* Describes the device in `backend`. On failure too, the device must be closed. */
nh_status nh_device_open(nh_device *device, nh_backend *backend, nh_error *err);
void nh_device_close(nh_device *device);

/* Makes a buffer on the device at least that large. Its content is lost if it grows. */
nh_status nh_device_reserve(nh_buffer *buffer, size_t size, nh_error *err);

/* These turn the result of a call, named by `action`, into a status. A full GPU and a refusal are
 * no findings. */
nh_status nh_cuda_check(cudaError_t result, const char *action, nh_error *err);
nh_status nh_cublas_check(cublasStatus_t result, const char *action, nh_error *err);

/* Of a float, i8 or i32. */
cudaDataType nh_cuda_type(nh_dtype dtype);

#endif
