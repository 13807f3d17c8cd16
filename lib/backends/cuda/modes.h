/* Which arithmetic cuBLAS uses, as the backend's options and the environment select it. */
#ifndef NH_BACKENDS_CUDA_MODES_H
#define NH_BACKENDS_CUDA_MODES_H

#include <cublas_v2.h>

#include "lib/backends/environment.h"
#include "lib/backends/spec.h"
#include "lib/tensor/scalar.h"

typedef struct {
    cublasComputeType_t type;
    const char *name;
    nh_dtype scalars; /* of alpha and beta: cuBLAS takes them untyped, and misreads any other */
} nh_compute;

/* Room for alpha or beta in any dtype. */
typedef union {
    float f32;
    double f64;
} nh_cublas_scalar;

nh_cublas_scalar nh_cublas_scalar_of(nh_dtype dtype, nh_number number);

cublasMath_t nh_math_mode(const nh_spec *spec);

/* Of a product that cuBLAS has. */
nh_compute nh_compute_for(const nh_spec *spec, nh_dtype factors, nh_dtype result);

/* Refuses a product into `dtype` if cuBLAS lacks the accumulator that acc= asks for. */
nh_status nh_check_accumulator(const nh_spec *spec, nh_dtype dtype, nh_error *err);

#endif
