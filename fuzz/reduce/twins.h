/* One fault in a template shows in sgemm and in dgemm, under two IDs. They are twins if the reduced
 * case of each, in the other's dtype, shows the other. Asking both ways keeps a broad fault of one
 * routine from hiding a narrow fault of the next. */
#ifndef NH_FUZZ_REDUCE_TWINS_H
#define NH_FUZZ_REDUCE_TWINS_H

#include "fuzz/reduce/goal.h"
#include "lib/case/case.h"

/* The dtype of the first input that is a tensor of floats; f32 if there is none. */
nh_dtype nh_twin_dtype(const nh_program *program);

/* Runs `program` in a fresh process with its inputs of floats in `dtype`. Returns the record of a
 * finding there with the verdict and the title of `like`, and leaves that case in `twin`; or NULL.
 */
json_t *nh_twin_seek(nh_case *twin, const nh_reduction_goal *goal, const nh_program *program,
                     nh_dtype dtype, const json_t *like, nh_arena *arena);

#endif
