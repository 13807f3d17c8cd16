/* Moving steps from one program into another. */
#ifndef NH_FUZZ_PROGRAMS_SPLICE_H
#define NH_FUZZ_PROGRAMS_SPLICE_H

#include "lib/program/program.h"

/* Appends `step` of `donor` to `program`, with every step and write that its value depends on when
 * `reader`, a later step of the donor or the step itself, comes to read it. */
nh_status nh_splice(const nh_step **out, nh_program *program, const nh_program *donor,
                    const nh_step *step, const nh_step *reader, nh_error *err);

/* Copies the program without the inputs, views and writes that no op reads. */
nh_status nh_prune(nh_program *out, const nh_program *program, nh_error *err);

#endif
