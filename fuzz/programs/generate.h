/* Random valid programs. Steps are drawn from the op table's rows and tried against the same rules
 * that a parsed case meets, so a new op is fuzzed as soon as it has a row. */
#ifndef NH_FUZZ_PROGRAMS_GENERATE_H
#define NH_FUZZ_PROGRAMS_GENERATE_H

#include "fuzz/programs/scope.h"
#include "fuzz/programs/values.h"
#include "lib/backends/backend.h"

typedef struct {
    nh_op op;
    nh_dtype dtype; /* of the first operand */
} nh_choice;

typedef struct {
    nh_choice items[NH_OP_COUNT * NH_DTYPE_COUNT];
    int count;
} nh_choices;

typedef struct {
    nh_scope scope;
    const nh_backend *backend; /* if NULL, every op counts as supported */
    nh_choices valid;          /* within the scope */
    nh_choices supported;      /* and run by the backend */
} nh_generator;

/* Fails with NH_UNSUPPORTED if the backend runs nothing within the scope. */
nh_status nh_generator_init(nh_generator *generator, const nh_scope *scope,
                            const nh_backend *backend, nh_error *err);

/* Most steps, and always the last, are ones that the backend runs. The others feed it the results
 * of casts, divisions and functions. */
nh_status nh_generate(nh_program *out, const nh_generator *generator, nh_random *random,
                      nh_arena *arena, nh_error *err);

/* Appends one op that the backend runs, with any inputs that it needs. */
nh_status nh_generate_step(nh_program *program, const nh_generator *generator, nh_random *random,
                           nh_error *err);

/* inputs.c: appends an operand, which is often a strided view of a larger input. */
nh_status nh_generate_input(const nh_step **out, nh_program *program, nh_dtype dtype,
                            const nh_shape *shape, nh_random *random, nh_error *err);

#endif
