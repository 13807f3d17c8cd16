/* From a call's arrays to what cuBLAS can be told of. An operand stays where it lies unless no
 * leading dimension, batch stride or increment describes it. */
#ifndef NH_BACKENDS_CUDA_OPERANDS_H
#define NH_BACKENDS_CUDA_OPERANDS_H

#include "lib/backends/cuda/job.h"

/* An operand as matrices: its last two axes are theirs, and the others are the result's batch. */
typedef struct {
    nh_array array;
    const char *name;
} nh_stack;

/* The first two operands of a product or a solve. A vector is one row of the first, or one column
 * of the second. Sets the job's sizes, and describes its dense result. */
void nh_stacks_of(nh_stack *a, nh_stack *b, nh_job *job);

nh_stack nh_stack_transposed(const nh_stack *stack);

nh_status nh_place_stack(nh_placed *out, nh_job *job, const nh_stack *stack, nh_error *err);

/* `count` elements of operand k, from its origin. The increment is always positive. */
nh_status nh_place_vector(nh_placed *out, nh_job *job, int k, int64_t count, int64_t stride,
                          nh_error *err);

/* Likewise for all of an operand of rank 1. */
nh_status nh_place_operand(nh_placed *out, nh_job *job, int k, nh_error *err);

/* Puts operand k, broadcast to the m by n result, in the matrices at `to`. */
void nh_preload(const nh_job *job, const nh_placed *to, int k);

/* The kernels for int8 and fp8 want the first factor transposed, the second not, and every size a
 * multiple of 16. This copies both factors so, padded with zeros, and gives the result a slot. */
nh_status nh_place_padded(nh_job *job, const nh_stack *a, const nh_stack *b, nh_error *err);
int nh_padded(int size);
void nh_collect_padded(const nh_job *job, const char *image);

/* A product's scalars, which are 1 and 0 for matmul. */
typedef struct {
    nh_cublas_scalar alpha, beta;
    bool reads_c;
} nh_scales;

nh_scales nh_scales_of(const nh_job *job, nh_dtype dtype);

nh_label nh_cublas_scalar_label(nh_dtype dtype, const nh_cublas_scalar *scalar);

static inline cublasOperation_t nh_operation(bool transposed)
{
    return transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
}

static inline char nh_operation_letter(cublasOperation_t operation)
{
    return operation == CUBLAS_OP_T ? 'T' : 'N';
}

#endif
