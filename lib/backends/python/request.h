/* A call as Python reads it, in python/nanhound/_worker/calls.py. */
#ifndef NH_BACKENDS_PYTHON_REQUEST_H
#define NH_BACKENDS_PYTHON_REQUEST_H

#include "lib/backends/backend.h"
#include "lib/base/json.h"

/* Of the op by its name, or of `declaration` if that is not NULL. Places count in elements from the
 * start of the call's memory. */
json_t *nh_python_request(const nh_call *call, const nh_declaration *declaration);

#endif
