/* From a backend's call to a kernel's arguments. Host code only. */
#ifndef NH_BACKENDS_KERNELS_BIND_H
#define NH_BACKENDS_KERNELS_BIND_H

#include "lib/backends/backend.h"
#include "lib/backends/kernels/kernel.h"

/* The kernel for a step, named by its dtype, or NULL if there is none. */
const char *nh_kernel_routine(const nh_step *step);

/* Whether it is a composite with no kernel of its own; see primitives.h. */
bool nh_runs_by_primitives(const nh_step *step);

/* The build that a contract's options select. */
nh_math nh_kernel_math(const nh_contract *contract);

/* `memory` is the call's memory, or its copy on a device. */
nh_kernel nh_kernel_bind(const nh_call *call, char *memory, nh_math math);

/* The kernel that copies an array in any layout to `dense`, in row-major order. */
nh_kernel nh_kernel_copy(void *dense, const nh_array *from);

#endif
