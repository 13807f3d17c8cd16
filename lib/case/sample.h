/* Valid calls of an op, drawn from the sample in its row.
 *
 * A sample is the call's arguments, perhaps after statements that end in ';'. In it:
 *
 *   {a|b|c}, {1..3}          is one of these, drawn anew at each place
 *   T(shape), B(shape)       is any tensor of the call's dtype, or of bool
 *   C(shape)                 is any complex tensor whose parts have the call's dtype
 *   P(shape), I(shape, high=)  is one of probabilities, or of indices from 0 to `high`
 *   i, j, k                  are sizes
 *   s, d                     are a shape, and one of its dimensions */
#ifndef NH_CASE_SAMPLE_H
#define NH_CASE_SAMPLE_H

#include "lib/base/random.h"
#include "lib/program/program.h"

typedef struct {
    nh_dtype dtype;
    int64_t sizes[3];
    nh_shape shape; /* of rank 1 or more */
} nh_sample_sizes;

/* Its last steps are the call. Each operand is an empty() where any values will do, an input()
 * where only those of its range are valid, and otherwise what it must be. Some draws are refused.
 */
nh_status nh_sample_draw(nh_program *out, const nh_op_info *op, const nh_sample_sizes *sizes,
                         nh_random *random, nh_arena *arena, nh_error *err);

#endif
