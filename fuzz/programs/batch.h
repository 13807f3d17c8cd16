/* What lies behind libFuzzer's hooks: the programs that follow one choice of a parent. Some are
 * mutants of it and some are new. Reading a case takes longer than running it, so the parent is
 * read once for them all, and a child is run as it was made. */
#ifndef NH_FUZZ_PROGRAMS_BATCH_H
#define NH_FUZZ_PROGRAMS_BATCH_H

#include "fuzz/programs/generate.h"

/* A valid program within the scope, and its case. */
typedef struct {
    nh_program program;
    nh_word text; /* terminated */
} nh_test_case;

/* False if the bytes are no such case. */
bool nh_test_case_read(nh_test_case *out, nh_word bytes, const nh_scope *scope, nh_arena *arena);

typedef struct {
    const nh_generator *generator;
    nh_arena *arena;
    nh_arena_mark after_parents;
    nh_test_case parent, donor;
    bool has_parent, has_donor;
} nh_batch;

/* Each empties `arena`, and the batch then lives in it. `parent` may be any bytes. */
nh_batch nh_batch_of(nh_word parent, const nh_generator *generator, nh_arena *arena);

/* Mostly it declines, since libFuzzer asks for a crossover every other time. */
bool nh_batch_of_pair(nh_batch *out, nh_word parent, nh_word donor, const nh_generator *generator,
                      nh_random *random, nh_arena *arena);

/* Frees the child before, and all that was allocated since. False if this try gave no case of at
 * most `max_size` bytes; the next may. */
bool nh_batch_next(nh_test_case *out, const nh_batch *batch, size_t max_size, nh_random *random);

#endif
