/* Running a kernel on the host. */
#ifndef NH_BACKENDS_KERNELS_HOST_H
#define NH_BACKENDS_KERNELS_HOST_H

#include "lib/backends/kernels/kernel.h"

/* Runs every block and thread that a GPU would. The kernel's pointers are the host's. */
void nh_kernel_run(const nh_kernel *kernel);

#endif
