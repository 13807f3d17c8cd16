/* Calls that are invalid on purpose. */
#ifndef NH_FUZZ_PROGRAMS_REFUSALS_H
#define NH_FUZZ_PROGRAMS_REFUSALS_H

#include "fuzz/programs/generate.h"

/* Two lines to follow a case: a call of an op that the backend runs, with a size or a dtype that
 * its rules refuse, and the `expect error` for it. Empty if the rules took what was drawn. */
nh_label nh_draw_refused_call(const nh_generator *generator, nh_random *random, nh_arena *arena);

#endif
