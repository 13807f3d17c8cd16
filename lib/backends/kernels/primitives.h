/* A composite with no kernel of its own is run by its definition, one call of a backend for each
 * step. Those that the reference has in f64 are run in f32, unless the composite is in f64 too. */
#ifndef NH_BACKENDS_KERNELS_PRIMITIVES_H
#define NH_BACKENDS_KERNELS_PRIMITIVES_H

#include "lib/backends/backend.h"

typedef nh_status nh_primitive_runner(nh_backend *backend, const nh_call *call, nh_error *err);

nh_status nh_run_by_primitives(nh_backend *backend, const nh_call *call, nh_primitive_runner *run,
                               nh_error *err);

#endif
