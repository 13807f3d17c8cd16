#include "lib/backends/cuda/launch.h"

cudaError_t nh_cuda_launch(const nh_kernel *kernel)
{
    if (kernel->grid.blocks == 0) /* CUDA takes an empty grid for an error */
        return cudaSuccess;
    if (kernel->math == NH_MATH_FAST)
        return nh_cuda_launch_fastmath(kernel);
    return kernel->math == NH_MATH_FTZ ? nh_cuda_launch_ftz(kernel)
                                       : nh_cuda_launch_standard(kernel);
}
