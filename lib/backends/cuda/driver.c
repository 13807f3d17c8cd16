/* The cuda backend: cuBLAS for the steps that it has a routine for, and our kernels for the rest.
 */
#include "config.h"
#include "lib/backends/cuda/launch.h"
#include "lib/backends/cuda/routines/routines.h"
#include "lib/backends/kernels/bind.h"
#include "lib/backends/kernels/primitives.h"

static nh_status launch_kernel(nh_job *job, nh_error *err)
{
    const nh_device *device = job->device;
    const nh_kernel kernel =
        nh_kernel_bind(job->call, device->bench.memory, nh_kernel_math(&device->spec->contract));
    return nh_cuda_check(nh_cuda_launch(&kernel), "the launch", err);
}

static const nh_cuda_routine own_kernel = {.launch = launch_kernel};

/* What cuBLAS does with an empty array is not documented, and its sizes are ints, padding and all.
 * It has none of the rare dtypes. */
static bool suits_cublas(const nh_step *array)
{
    const int64_t most = INT_MAX - 16;
    const int64_t count = nh_shape_count(nh_step_shape(array));
    return !nh_dtypes[array->dtype].is_rare && count > 0 && count <= most &&
           nh_layout_extent(&array->layout).count <= most;
}

/* Of a definition's steps, cuBLAS gets only the matrix products. */
static const nh_cuda_routine *choose_routine(const nh_spec *spec, const nh_step *step)
{
    static const nh_cuda_routine *(*const offers[])(const nh_spec *, const nh_step *) = {
        nh_level1_routine, nh_level2_routine, nh_trsm_routine, nh_fp8_routine, nh_gemm_routine};
    bool suits = suits_cublas(step) && (!step->is_inner || nh_step_multiplies_matrices(step));
    for (int k = 0; k < step->operand_count; k++)
        suits = suits && suits_cublas(step->operands[k]);
    for (int i = 0; suits && i < NH_COUNT(offers); i++) {
        const nh_cuda_routine *routine = offers[i](spec, step);
        if (routine)
            return routine;
    }
    return &own_kernel;
}

static const char *cuda_routine(const nh_backend *backend, const nh_step *step)
{
    const nh_cuda_routine *routine = choose_routine(&backend->spec, step);
    return routine->name ? routine->name : nh_kernel_routine(step);
}

static void cuda_run_shared(nh_backend *backend, const nh_shared_calls *shared)
{
    nh_job jobs[NH_MOST_SHARED_CALLS];
    for (int i = 0; i < shared->count; i++) {
        const nh_call *call = &shared->calls[i];
        jobs[i] = (nh_job){.device = backend->state,
                           .call = call,
                           .routine = choose_routine(&backend->spec, call->step),
                           .reply = &shared->replies[i]};
    }
    nh_trip(jobs, shared);
}

static nh_status cuda_run(nh_backend *backend, const nh_call *call, nh_error *err)
{
    if (nh_runs_by_primitives(call->step))
        return nh_run_by_primitives(backend, call, cuda_run, err);
    nh_reply reply = {.status = NH_OK};
    cuda_run_shared(backend, &(nh_shared_calls){.calls = call, .replies = &reply, .count = 1});
    return nh_reply_deliver(&reply, backend, err);
}

/* cuBLAS's manual promises that nrm2 avoids overflow and underflow on the way. */
static void add_routines_promises(nh_contract *contract, const nh_backend *backend,
                                  const nh_step *step)
{
    contract->scales_norms = step->op == NH_OP_NORM && choose_routine(&backend->spec, step)->name;
}

static void cuda_close(nh_backend *backend)
{
    nh_device_close(backend->state);
}

static nh_status cuda_open(nh_backend *backend, nh_error *err)
{
    static const char *const variables[] = {NH_CUDA_VARIABLES, NULL};
    nh_device *device = NULL;
    NH_TRY(NH_NEW(device, 1, &backend->arena, err));
    backend->state = device;
    if (nh_device_open(device, backend, err) != NH_OK) {
        cuda_close(backend);
        return NH_UNAVAILABLE;
    }
    backend->variables = variables;
    backend->is_slow_to_load = true;
    nh_contract_add_nvidia(&backend->contract);
    backend->contract.has_product_modes = true;
    if (nh_tf32_is_forced())
        nh_contract_add_tf32(&backend->contract);
    return NH_OK;
}

NH_API const nh_driver nh_cuda_driver = {
    .version = NH_VERSION,
    .open = cuda_open,
    .routine = cuda_routine,
    .run = cuda_run,
    .close = cuda_close,
    .run_shared = cuda_run_shared,
    .add_leeway = add_routines_promises,
};
