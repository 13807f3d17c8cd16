#include "lib/backends/kernels/host.h"

#include "lib/backends/kernels/element.h"

void nh_kernel_run(const nh_kernel *kernel)
{
    const int64_t threads = nh_kernel_thread_count(kernel);
    for (int64_t thread = 0; thread < threads; thread++)
        nh_kernel_thread(kernel, thread);
}
