/* An fp8 product as cuBLASLt is told of it. Making this needs no GPU. */
#ifndef NH_BACKENDS_CUDA_FP8_H
#define NH_BACKENDS_CUDA_FP8_H

#include "lib/backends/cuda/job.h"

typedef struct {
    cublasLtMatmulDescOpaque_t operation;
    cublasLtMatrixLayoutOpaque_t a, b, c, d;
    cublasLtMatmulPreferenceOpaque_t preference;
} nh_lt_problem;

/* Of a job whose operands have their places. */
nh_status nh_lt_problem_init(nh_lt_problem *out, const nh_job *job, nh_error *err);

#endif
