#ifndef NH_BACKENDS_CUDA_LAUNCH_H
#define NH_BACKENDS_CUDA_LAUNCH_H

#include <cuda_runtime_api.h>

#include "lib/backends/kernels/kernel.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Starts a kernel, whose pointers are the device's, on the current device's default stream, in the
 * build that its `math` names. It touches only its operands and its result, and an empty result
 * launches nothing. The status is the launch's: a fault in the kernel shows at the next wait. */
cudaError_t nh_cuda_launch(const nh_kernel *kernel);

/* The builds that it chooses from. */
cudaError_t nh_cuda_launch_standard(const nh_kernel *kernel);
cudaError_t nh_cuda_launch_ftz(const nh_kernel *kernel);
cudaError_t nh_cuda_launch_fastmath(const nh_kernel *kernel);

#ifdef __cplusplus
}
#endif

#endif
