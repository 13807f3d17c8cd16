/* What lies behind libFuzzer's hooks: the programs that follow one choice of a parent. Some are
 * bred from it and some are new. Reading a case takes longer than running it, so the parent is read
 * once for them all, and a child is run as it was made. */
#ifndef NH_FUZZ_PROGRAMS_BROOD_H
#define NH_FUZZ_PROGRAMS_BROOD_H

#include "fuzz/programs/generate.h"

/* A valid program within the scope, and its case. */
typedef struct {
    nh_program program;
    nh_word text; /* terminated */
} nh_specimen;

/* False if the bytes are no such case. */
bool nh_specimen_read(nh_specimen *out, nh_word bytes, const nh_scope *scope, nh_arena *arena);

typedef struct {
    const nh_generator *generator;
    nh_arena *arena;
    nh_arena_mark after_parents;
    nh_specimen parent, donor;
    bool has_parent, has_donor;
} nh_brood;

/* Each empties `arena`, and the brood then lives in it. `parent` may be any bytes. */
nh_brood nh_brood_of(nh_word parent, const nh_generator *generator, nh_arena *arena);

/* Mostly it declines, since libFuzzer asks for a crossover every other time. */
bool nh_brood_of_pair(nh_brood *out, nh_word parent, nh_word donor, const nh_generator *generator,
                      nh_random *random, nh_arena *arena);

/* Frees the child before, and all that was allocated since. False if this try gave no case of at
 * most `max_size` bytes; the next may. */
bool nh_brood_next(nh_specimen *out, const nh_brood *brood, size_t max_size, nh_random *random);

#endif
