/* The cuda backend's state, shared by its driver and its matrix products. */
#ifndef NH_BACKENDS_CUDA_DEVICE_H
#define NH_BACKENDS_CUDA_DEVICE_H

#include <cublas_v2.h>

#include "lib/backends/backend.h"
#include "lib/backends/cuda/launch.h"

typedef struct {
    char *memory;
    size_t capacity;
} nh_device_buffer;

typedef struct {
    cublasHandle_t cublas;
    nh_device_buffer mirror;    /* of the call's memory, guards and all */
    nh_device_buffer packed[2]; /* factors whose strides cuBLAS cannot take */
    bool is_lost;               /* after an error that fails every later call of the process */
} nh_device;

/* Turns the result of a runtime call, named by `action`, into a status. */
nh_status nh_cuda_check(cudaError_t result, const char *action, nh_error *err);

/* The content is lost when the buffer grows. */
nh_status nh_device_reserve(nh_device_buffer *buffer, size_t size, nh_error *err);

bool nh_cublas_takes(const nh_step *step);

/* Runs one product in each dtype, so that loading cuBLAS's kernels is not taken for a hang. */
nh_status nh_cublas_warm_up(nh_device *device, const nh_contract *contract, nh_error *err);

/* The call's memory is already in the mirror. */
nh_status nh_cublas_run(nh_device *device, const nh_contract *contract, const nh_call *call,
                        nh_error *err);

#endif
