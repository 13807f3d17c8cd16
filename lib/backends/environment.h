/* The environment variables that change what cuBLAS computes, for whoever calls it. */
#ifndef NH_BACKENDS_ENVIRONMENT_H
#define NH_BACKENDS_ENVIRONMENT_H

#include "lib/base/error.h"
#include "lib/tensor/dtype.h"

/* All that can change a result, as the first members of a list. */
#define NH_CUDA_VARIABLES                                                                          \
    "NVIDIA_TF32_OVERRIDE", "CUBLAS_EMULATE_SINGLE_PRECISION", "CUBLAS_EMULATE_DOUBLE_PRECISION",  \
        "CUBLAS_EMULATION_STRATEGY", "CUBLAS_FIXEDPOINT_EMULATION_MANTISSA_BIT_COUNT",             \
        "CUBLAS_EMULATION_SPECIAL_VALUES_SUPPORT_MASK", "CUBLAS_WORKSPACE_CONFIG",                 \
        "CUDA_VISIBLE_DEVICES"

/* Whether cuBLAS may cut f32 to TF32, whatever the code asks for. */
bool nh_tf32_is_forced(void);

/* Whether PyTorch multiplies f32 in TF32 without being asked. */
bool nh_torch_defaults_to_tf32(void);

/* Refuses a matrix routine on `dtype` if cuBLAS is told to emulate that dtype. */
nh_status nh_check_emulation(nh_dtype dtype, nh_error *err);

#endif
