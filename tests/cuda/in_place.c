/* Linked with --wrap=nh_backend_open, this opens the host code that was linked with the double,
 * where the product would load its module. */
#include "lib/backends/backend.h"

extern const nh_driver nh_cuda_driver;

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names */
__typeof__(nh_backend_open) __real_nh_backend_open, __wrap_nh_backend_open;

nh_status __wrap_nh_backend_open(nh_backend *backend, const nh_spec *spec, nh_error *err)
{
    if (spec->family == NH_FAMILY_CUDA)
        return nh_backend_open_driver(backend, spec, &nh_cuda_driver, err);
    return __real_nh_backend_open(backend, spec, err);
}
/* NOLINTEND(bugprone-reserved-identifier) */
