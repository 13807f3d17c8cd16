/* Random valid programs. Steps are drawn from the op table's rows and tried against the same rules
 * that a parsed case meets, so a new op is fuzzed as soon as it has a row. */
#ifndef NH_FUZZ_PROGRAMS_GENERATE_H
#define NH_FUZZ_PROGRAMS_GENERATE_H

#include "fuzz/programs/step.h"
#include "lib/backends/backend.h"

enum { NH_MOST_CHOICES = (NH_OP_COUNT + NH_MAX_DECLARATIONS) * NH_DTYPE_COUNT };

typedef struct {
    nh_scope scope;
    const nh_backend *backend; /* if NULL, every op counts as supported */
    int64_t age;               /* the programs that the campaign has run; sizes grow with it */
    nh_choice choices[NH_MOST_CHOICES]; /* within the scope, and run by the backend */
    int weights[NH_MOST_CHOICES];       /* of each choice and all before it */
    int choice_count;
} nh_generator;

/* Fails with NH_UNSUPPORTED if the backend runs nothing within the scope. */
nh_status nh_generator_init(nh_generator *generator, const nh_scope *scope,
                            const nh_backend *backend, nh_error *err);

/* A program within the scope, all of whose ops the backend runs. */
nh_status nh_generate(nh_program *out, const nh_generator *generator, nh_random *random,
                      nh_arena *arena, nh_error *err);

/* Appends one such op, with any inputs that it needs. */
nh_status nh_generate_step(nh_program *program, const nh_generator *generator, nh_random *random,
                           nh_error *err);

nh_choice nh_generator_choose(const nh_generator *generator, nh_random *random);

/* Whether it is a program of the kind that nh_generate makes. */
bool nh_generator_admits(const nh_generator *generator, const nh_program *program);

#endif
