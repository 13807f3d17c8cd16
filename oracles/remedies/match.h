/* Finds a formula in a program, however it was spelt: nested or over several statements, with the
 * operands of + and * in either order, and through casts, copies and in-place arithmetic. */
#ifndef NH_REMEDIES_MATCH_H
#define NH_REMEDIES_MATCH_H

#include "lib/evaluate/trace.h"

/* Two formulas of equal value, parsed from the case language. In them
 *   - x and y stand for any tensors, and c for a typed number;
 *   - [...] stands for any views, or none;
 *   - every reduction works along the same dimensions, whichever the program chose;
 *   - keepdim=True means that the result lines up with the operand, by whatever means. */
typedef struct {
    const nh_step *naive, *stable;
} nh_identity;

typedef struct {
    const nh_identity *list;
    int count;
} nh_identities;

/* The variables are a formula's first steps, in this order. */
enum { NH_X, NH_Y, NH_C, NH_VARIABLE_COUNT };

/* A step's value as it is when step number `reader` reads it. */
typedef struct {
    const nh_step *step;
    int reader;
} nh_reading;

typedef struct {
    nh_reading variables[NH_VARIABLE_COUNT];
    const nh_step *reduction;
    unsigned axes;       /* that it works along, one bit each */
    const nh_step *view; /* [...] stands for the steps from its storage to it */
} nh_match;

/* Whether `root` computes `formula`, from variables that no write has changed by then. A function
 * in the formula, such as sigmoid(x), also matches its naive forms among `identities`. */
bool nh_match_formula(nh_match *out, const nh_step *formula, const nh_step *root,
                      const nh_trace *trace, nh_identities identities);

/* Whether every element of the step is one typed number, and which. */
bool nh_step_is_constant(double *out, const nh_step *step);

/* The a of a * a or a ** 2, or NULL. */
const nh_step *nh_squared_operand(const nh_step *step, const nh_trace *trace);

static inline bool nh_is_variable(const nh_step *formula)
{
    return formula->index < NH_VARIABLE_COUNT;
}

#endif
