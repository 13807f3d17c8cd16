/* One step on its way to the device and back.
 *
 * A job's image is a copy of the call's memory, guards and all, followed by guarded scratch slots
 * for what cuBLAS cannot take where it lies. The host makes the image, so a product never depends
 * on one of our own kernels, and one transfer carries all of it. */
#ifndef NH_BACKENDS_CUDA_JOB_H
#define NH_BACKENDS_CUDA_JOB_H

#include "lib/backends/cuda/device.h"
#include "lib/backends/cuda/modes.h"

typedef struct nh_job nh_job;

/* One way to compute a step. */
typedef struct {
    const char *name; /* cuBLAS's; NULL for a kernel of ours */

    /* Completes the image and the job's arguments, or refuses the step. May be NULL. */
    nh_status (*prepare)(nh_job *job, nh_error *err);

    /* Starts the work on the device. */
    nh_status (*launch)(nh_job *job, nh_error *err);

    /* Moves the result from a scratch slot of the returned image into the call. May be NULL. */
    void (*collect)(const nh_job *job, const char *image);
} nh_cuda_routine;

/* Row-major matrices in the image. cuBLAS, which is column-major, sees each as its transpose. */
typedef struct {
    size_t offset;
    nh_dtype dtype;
    bool transposed;
    int leading;    /* or a vector's increment */
    int64_t stride; /* from one matrix of a batch to the next */
} nh_placed;

typedef struct {
    const char *name;
    size_t offset, size;
    bool is_output;
} nh_scratch;

enum { NH_MOST_SCRATCH = 4, NH_SCRATCH_POISON = 0xFF /* makes a NaN of every float dtype */ };

struct nh_job {
    nh_device *device;
    const nh_call *call;
    const nh_cuda_routine *routine;
    nh_reply *reply;
    size_t start, size; /* of the image, in the device's `sent` */
    nh_scratch scratch[NH_MOST_SCRATCH];
    int scratch_count;

    /* The routine's arguments: `result` is m by n, and k is the length of its sums. */
    int m, n, k, batches;
    nh_placed a, b, c, result;
};

/* Begins the image of a job that has its device, call, routine, reply and start. */
nh_status nh_job_begin(nh_job *job, nh_error *err);

/* An address in the image while it is being made. A new scratch slot moves the image. */
static inline char *nh_job_image(const nh_job *job, const nh_placed *placed)
{
    return job->device->sent.memory + job->start + placed->offset;
}

/* The device's address of one matrix of a batch. */
static inline void *nh_job_address(const nh_job *job, const nh_placed *placed, int batch)
{
    return job->device->bench.memory + placed->offset +
           batch * placed->stride * nh_dtypes[placed->dtype].size;
}

/* Adds a slot, full of poison, for `batches` dense matrices. `name` is for a finding. */
nh_status nh_job_scratch(nh_placed *out, nh_job *job, const char *name, nh_dtype dtype,
                         int64_t rows, int64_t columns, nh_error *err);

/* Likewise for what the routine is to write, in the place of the call's result. */
nh_status nh_job_scratch_result(nh_job *job, nh_dtype dtype, int64_t rows, int64_t columns,
                                nh_error *err);

/* Checks the scratch slots of the image that came back, and gives the rest to the call. */
void nh_job_finish(const nh_job *job, const char *image);

/* The value of a 0-d operand, as a routine takes it. */
nh_cublas_scalar nh_job_scalar(const nh_job *job, int k, nh_dtype dtype);

/* Tells cuBLAS where its scalars lie: alpha and beta on the host, or a result on the device, where
 * it is under guard. */
nh_status nh_job_point_at(const nh_job *job, cublasPointerMode_t mode, nh_error *err);

/* Refuses a job that would make one call for each of too many matrices, and so look like a hang. */
nh_status nh_job_check_loop(const nh_job *job, nh_error *err);

/* Notes the routine's arguments, for a finding. */
#define nh_job_describe(job, ...) ((job)->reply->arguments = nh_label_format(__VA_ARGS__))

/* Sends the images of the calls' jobs, runs each, and brings them back. */
void nh_trip(nh_job *jobs, const nh_shared_calls *shared);

#endif
