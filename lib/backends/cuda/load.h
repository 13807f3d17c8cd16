/* The cuda backend is a module that is loaded on demand: cuBLAS is hundreds of megabytes, and most
 * machines lack it. */
#ifndef NH_BACKENDS_CUDA_LOAD_H
#define NH_BACKENDS_CUDA_LOAD_H

#include "lib/backends/backend.h"

/* Loads the module and NVIDIA's libraries, which need no driver for that. */
nh_status nh_cuda_load(const nh_driver **out, nh_error *err);

/* Takes far less time than loading. */
bool nh_cuda_has_driver(void);

#endif
