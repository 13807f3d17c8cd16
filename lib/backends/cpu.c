/* The cuda backend's kernels, run on the host. */
#include "config.h"
#include "lib/backends/kernels/bind.h"
#include "lib/backends/kernels/host.h"
#include "lib/backends/kernels/primitives.h"

static nh_status cpu_open(nh_backend *backend, nh_error *err)
{
    (void)err;
    backend->version = nh_label_format("nanhound %s kernels with the host's libm", NH_VERSION);
    backend->contract.library = &nh_glibc_math;
    return NH_OK;
}

static const char *cpu_routine(const nh_backend *backend, const nh_step *step)
{
    (void)backend;
    return nh_kernel_routine(step);
}

static nh_status cpu_run(nh_backend *backend, const nh_call *call, nh_error *err)
{
    if (nh_runs_by_primitives(call->step))
        return nh_run_by_primitives(backend, call, cpu_run, err);
    const nh_kernel kernel = nh_kernel_bind(call, call->memory, NH_MATH_STANDARD);
    nh_kernel_run(&kernel);
    return NH_OK;
}

const nh_driver nh_cpu_driver = {
    .version = NH_VERSION, .open = cpu_open, .routine = cpu_routine, .run = cpu_run};
