/* The work of one thread of any kernel. */
#ifndef NH_BACKENDS_KERNELS_ELEMENT_H
#define NH_BACKENDS_KERNELS_ELEMENT_H

#include "lib/backends/kernels/integers.h"

#define REAL float
#define NAME(function) function##f
#include "lib/backends/kernels/floats.inc"
#undef REAL
#undef NAME

#define REAL double
#define NAME(function) function
#include "lib/backends/kernels/floats.inc"
#undef REAL
#undef NAME

/* Floats narrower than f32 are computed in f32, as on a GPU. */
NH_PORTABLE void nh_kernel_thread(const nh_kernel *kernel, int64_t thread)
{
    if (!holds_floats(kernel->converted[0]))
        run_integer_thread(kernel, thread);
    else if (kernel->converted[0] == NH_F64 || kernel->dtype == NH_F64)
        run_thread(kernel, thread);
    else
        run_threadf(kernel, thread);
}

#endif
