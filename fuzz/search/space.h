/* The values that a case leaves to the search. A point is one double for each element of each
 * input(), in the program's order. */
#ifndef NH_FUZZ_SEARCH_SPACE_H
#define NH_FUZZ_SEARCH_SPACE_H

#include "lib/base/random.h"
#include "lib/program/program.h"

typedef struct {
    const nh_step *step;
    int64_t first, count; /* its part of a point */
    double low, high;
    double least; /* a magnitude under this is tiny for the range; 0 if the range has no zero */
    nh_array values;
} nh_input_range;

typedef struct {
    const nh_program *program;
    nh_input_range *ranges;
    int count;
    int64_t size; /* of a point */
    bool *varies; /* by step: it depends on a range */
} nh_space;

/* NOLINTBEGIN(bugprone-macro-parentheses): `range` is declared here */
#define NH_EACH_RANGE(range, space)                                                                \
    for (const nh_input_range *range = (space)->ranges; range < (space)->ranges + (space)->count;  \
         range++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* From here on, each input() of the program holds what nh_space_load last gave it. */
nh_status nh_space_init(nh_space *space, nh_program *program, nh_error *err);

void nh_space_load(const nh_space *space, const double *point);

bool nh_space_has_tiny(const nh_space *space, const double *point);

static inline void nh_point_copy(const nh_space *space, double *to, const double *from)
{
    memcpy(to, from, (size_t)space->size * sizeof *to);
}

static inline bool nh_points_equal(const nh_space *space, const double *a, const double *b)
{
    return memcmp(a, b, (size_t)space->size * sizeof *a) == 0;
}

/* The nearest value that both the range and its dtype hold. */
double nh_input_fit(const nh_input_range *range, double value);

/* The distance from `value` to its neighbours in the dtype. */
double nh_input_spacing(const nh_input_range *range, double value);

double nh_input_uniform(const nh_input_range *range, nh_random *random);

#endif
