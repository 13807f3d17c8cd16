/* Operands whose values a declared kernel limits. */
#ifndef NH_FUZZ_PROGRAMS_LIMITED_H
#define NH_FUZZ_PROGRAMS_LIMITED_H

#include "fuzz/programs/distribution.h"
#include "lib/backends/backend.h"

typedef struct {
    const nh_declared_operand *operand;
    nh_instance instance;
} nh_limited;

/* Whether operand k of the step is one. `backend` may be NULL. */
bool nh_find_limited(nh_limited *out, const nh_backend *backend, const nh_step *step, int k);

/* Each fails if the limits leave no value at these sizes, and the operand has elements. */
nh_status nh_draw_limited(nh_distribution *out, const nh_limited *limited, nh_random *random,
                          nh_error *err);
nh_status nh_add_limited_number(const nh_step **out, nh_program *program, const nh_limited *limited,
                                nh_random *random, nh_error *err);

/* As nh_plant_special, with an end of the limits in place of a value outside them. */
nh_status nh_plant_limited(nh_program *program, const nh_step *tensor, const nh_limited *limited,
                           nh_random *random, nh_error *err);

#endif
