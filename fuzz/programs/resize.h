/* Changing one size throughout a program. */
#ifndef NH_FUZZ_PROGRAMS_RESIZE_H
#define NH_FUZZ_PROGRAMS_RESIZE_H

#include "lib/program/program.h"

/* Gives `axis` of `step`'s result the length `size`, along with every axis that must match it.
 * Listed inputs lose their last elements, or their first if `keep_end`, and grow by repeating.
 * Fails where the program does not stay valid. */
nh_status nh_program_resize(nh_program *out, const nh_program *program, const nh_step *step,
                            int axis, int64_t size, bool keep_end, nh_arena *arena, nh_error *err);

/* Halves every axis of an input that has either length, rounding up. It fails likewise. */
nh_status nh_program_halve(nh_program *out, const nh_program *program, int64_t first,
                           int64_t second, nh_arena *arena, nh_error *err);

#endif
