/* Generated operands. All but the smallest are a seeded input and a few writes, so a case stays a
 * few lines long at any size. */
#ifndef NH_FUZZ_PROGRAMS_INPUTS_H
#define NH_FUZZ_PROGRAMS_INPUTS_H

#include "fuzz/programs/distribution.h"
#include "lib/program/program.h"

typedef struct {
    nh_dtype dtype;
    nh_shape shape;
    nh_distribution distribution;
    bool is_dense;      /* otherwise it is often a view of a larger input */
    bool is_transposed; /* a dense matrix that lies by columns */
} nh_input_plan;

nh_status nh_add_input(const nh_step **out, nh_program *program, const nh_input_plan *plan,
                       nh_random *random, nh_error *err);

/* As nh_add_input, for a square matrix whose diagonal outweighs the rest of any row. Either of its
 * triangles is then well conditioned. The plan's distribution is not used. */
nh_status nh_add_dominant_matrix(const nh_step **out, nh_program *program,
                                 const nh_input_plan *plan, nh_random *random, nh_error *err);

/* Writes one special value somewhere in `operand`, or now and then two. */
nh_status nh_plant_special(nh_program *program, const nh_step *operand, nh_random *random,
                           nh_error *err);

/* Writes `value` to one element, or now and then to a line. */
nh_status nh_plant_value(nh_program *program, const nh_step *operand, nh_number value,
                         nh_random *random, nh_error *err);

/* Writes one element that no other can hide: the dtype's largest or, unless `is_finite`, NaN or
 * Inf. */
nh_status nh_plant_extreme(nh_program *program, const nh_step *operand, bool is_finite,
                           nh_random *random, nh_error *err);

/* whole[subscripts] = source. The program keeps the subscripts. */
nh_status nh_add_write(nh_program *program, const nh_step *whole, const nh_subscript *subscripts,
                       int count, const nh_step *source, nh_error *err);

#endif
