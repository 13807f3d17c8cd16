/* The only file that nvcc compiles. */
#include "lib/backends/cuda/launch.h"
#include "lib/backends/kernels/element.h"

enum { BLOCK_SIZE = 128, MOST_BLOCKS = 65535 };

static __global__ void run_kernel(const nh_kernel kernel, const int64_t threads)
{
    const int64_t stride = (int64_t)gridDim.x * blockDim.x;
    for (int64_t thread = (int64_t)blockIdx.x * blockDim.x + threadIdx.x; thread < threads;
         thread += stride)
        nh_kernel_thread(&kernel, thread);
}

cudaError_t nh_cuda_launch(const nh_kernel *kernel)
{
    const int64_t threads = nh_kernel_thread_count(kernel);
    if (threads == 0) /* an empty grid is an error */
        return cudaSuccess;
    const int64_t blocks = (threads + BLOCK_SIZE - 1) / BLOCK_SIZE;
    run_kernel<<<(unsigned)(blocks < MOST_BLOCKS ? blocks : MOST_BLOCKS), BLOCK_SIZE>>>(*kernel,
                                                                                        threads);
    return cudaGetLastError();
}
