/* One step on its way to a BLAS: the arrays that the library is given, and the calls. An operand
 * reaches the library where it lies unless BLAS cannot describe it. What a routine overwrites is
 * always a copy. Each copy has a guarded slot of its own, for the length of one call. */
#ifndef NH_BACKENDS_BLAS_JOB_H
#define NH_BACKENDS_BLAS_JOB_H

#include "lib/backends/blas/library.h"

typedef struct {
    const nh_blas_symbol *symbol;
    const nh_call *call;
    nh_stage *stage;
    nh_repro *repro; /* if not NULL, each call is written there and not made */
    int copies;      /* made for the next call */
} nh_blas_job;

/* Each runs the whole step, in as many calls as that takes. */
typedef nh_status nh_blas_adapter(nh_blas_job *job, nh_error *err);
nh_blas_adapter nh_blas_gemm, nh_blas_gemv, nh_blas_dot, nh_blas_ger, nh_blas_trsm;
nh_blas_adapter nh_blas_axpy, nh_blas_scal, nh_blas_reduce;

/* Moves `array` to poisoned memory with its own strides and alignment. `name` is for messages. */
nh_status nh_blas_borrow(nh_matrix *array, nh_blas_job *job, const char *name, bool is_output,
                         nh_error *err);

/* Describes a matrix that the routine reads, after copying it if need be. */
nh_status nh_blas_read_matrix(nh_storage *out, nh_matrix *matrix, nh_blas_job *job,
                              const char *name, nh_error *err);

/* Replaces a vector with a copy whose increment is positive. */
nh_status nh_blas_copy_vector(nh_matrix *vector, nh_blas_job *job, const char *name, nh_error *err);

/* How a copy of `model` is to be stored. It keeps the model's order and gaps, but a long gap
 * shrinks, so that guarding it costs no more than the call. */
nh_storage nh_blas_storage_like(const nh_matrix *model);
nh_matrix nh_blas_vector_like(const nh_matrix *model);

/* Calls the routine. Its output, or the value that it returns, goes to `result`, which is a part of
 * the step's. */
nh_status nh_blas_invoke(const nh_matrix *result, nh_blas_job *job,
                         const nh_blas_argument *arguments, nh_error *err);

/* What nh_blas_invoke does for a job with a repro. */
void nh_blas_transcribe(const nh_blas_job *job, const nh_blas_argument *arguments,
                        const nh_matrix *result);

#endif
