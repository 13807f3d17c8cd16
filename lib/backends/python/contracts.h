/* What each framework's documents allow. */
#ifndef NH_BACKENDS_PYTHON_CONTRACTS_H
#define NH_BACKENDS_PYTHON_CONTRACTS_H

#include "lib/backends/backend.h"

/* Adds what holds for every op. */
void nh_framework_contract(nh_contract *contract, const nh_spec *spec);

/* Adds what holds for this step alone. */
void nh_framework_leeway(nh_contract *contract, const nh_backend *backend, const nh_step *step);

#endif
