/* Running a kernel on the host. Its pointers are then the host's. */
#ifndef NH_BACKENDS_KERNELS_HOST_H
#define NH_BACKENDS_KERNELS_HOST_H

#include "lib/backends/kernels/kernel.h"

/* Runs every block and thread that a GPU would. The ftz and fastmath builds flush f32 subnormals
 * on x86-64 and AArch64; fastmath's approximations are not imitated. */
void nh_kernel_run(const nh_kernel *kernel);

/* The same, with blocks and threads in reverse order and shared memory full of NaNs. A kernel that
 * gives other bits this way would have a race on a GPU. */
void nh_kernel_run_reversed(const nh_kernel *kernel);

#endif
