/* A valid program that differs a little from another. */
#ifndef NH_FUZZ_PROGRAMS_MUTATE_H
#define NH_FUZZ_PROGRAMS_MUTATE_H

#include "fuzz/programs/generate.h"

/* Changes values, a size or a dtype, or appends a step. The result is within the generator's scope;
 * where no change of `parent` is, it is a new program. */
nh_status nh_mutate(nh_program *out, const nh_program *parent, const nh_generator *generator,
                    nh_random *random, nh_arena *arena, nh_error *err);

#endif
