/* From a backend's call to a kernel's arguments. Host code only. */
#ifndef NH_BACKENDS_KERNELS_BIND_H
#define NH_BACKENDS_KERNELS_BIND_H

#include "lib/backends/backend.h"
#include "lib/backends/kernels/kernel.h"

/* The kernel for a step, named by its dtype, or NULL if there is none. */
const char *nh_kernel_routine(const nh_step *step);

/* `memory` is the call's memory, or its copy on a device. */
nh_kernel nh_kernel_bind(const nh_call *call, char *memory);

#endif
