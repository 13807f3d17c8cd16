/* The arguments of the kernels that the cuda and cpu backends share. The files in this folder are
 * both C and CUDA C++. They use none of the reference's arithmetic, since they are judged by it. */
#ifndef NH_BACKENDS_KERNELS_KERNEL_H
#define NH_BACKENDS_KERNELS_KERNEL_H

#include <stdbool.h>

#include "lib/program/access.h"

/* The builds of the kernels: with nvcc's defaults, with -ftz=true, and with --use_fast_math. */
typedef enum { NH_MATH_STANDARD, NH_MATH_FTZ, NH_MATH_FAST } nh_math;

typedef struct {
    nh_op op;
    nh_math math;
    int operand_count;
    const void *operands[NH_MAX_OPERANDS]; /* origins */
    nh_dtype stored[NH_MAX_OPERANDS];
    nh_dtype converted[NH_MAX_OPERANDS];
    void *result;
    nh_dtype dtype;
    bool saturate;
    nh_walk walk;
} nh_kernel;

/* A thread computes one element, or one whole line of a running total. */
NH_PORTABLE int64_t nh_kernel_thread_count(const nh_kernel *kernel)
{
    const nh_walk *walk = &kernel->walk;
    return walk->running_stride && walk->terms.count ? walk->elements.count / walk->terms.count
                                                     : walk->elements.count;
}

#endif
