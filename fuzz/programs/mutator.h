/* What lies behind libFuzzer's hooks: from the text of one case to the text of the next. */
#ifndef NH_FUZZ_PROGRAMS_MUTATOR_H
#define NH_FUZZ_PROGRAMS_MUTATOR_H

#include "fuzz/programs/generate.h"

/* Reads a case, and tells whether it is a valid program within the scope. */
bool nh_mutator_read(nh_program *out, const char **text, const nh_scope *scope, nh_word bytes,
                     nh_arena *arena);

/* Each replaces the case in `data` by another, and returns its size. Each empties `arena`. */
size_t nh_mutator_next(uint8_t *data, size_t size, size_t max_size, const nh_generator *generator,
                       nh_random *random, nh_arena *arena);

/* Mostly it declines, by returning 0, since libFuzzer asks for it every other time. */
size_t nh_mutator_cross(uint8_t *data, size_t max_size, nh_word parent, nh_word donor,
                        const nh_generator *generator, nh_random *random, nh_arena *arena);

#endif
