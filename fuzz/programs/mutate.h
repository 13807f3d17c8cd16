/* A valid program that differs a little from another, or takes after two. Each function gives one
 * that the generator admits; where no change of the parents is, that is a new program. */
#ifndef NH_FUZZ_PROGRAMS_MUTATE_H
#define NH_FUZZ_PROGRAMS_MUTATE_H

#include "fuzz/programs/generate.h"

/* Changes a size, a dtype, a number or an operand, plants a special value, or appends a step. */
nh_status nh_mutate(nh_program *out, const nh_program *parent, const nh_generator *generator,
                    nh_random *random, nh_arena *arena, nh_error *err);

/* Gives a step of `parent` an operand or a result from `donor`, resized to fit, or else appends a
 * step of the donor's. */
nh_status nh_cross(nh_program *out, const nh_program *parent, const nh_program *donor,
                   const nh_generator *generator, nh_random *random, nh_arena *arena,
                   nh_error *err);

#endif
