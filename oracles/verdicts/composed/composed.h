/* Envelopes of the ops that are more than one rounding or one sum: composites, prod and
 * solve_triangular. */
#ifndef NH_VERDICTS_COMPOSED_COMPOSED_H
#define NH_VERDICTS_COMPOSED_COMPOSED_H

#include "lib/evaluate/trace.h"
#include "oracles/verdicts/composed/range.h"
#include "oracles/verdicts/envelope.h"

/* One element's values, before they are rounded to its dtype. */
typedef struct {
    nh_range legal;
    nh_range usual;       /* a legal value beyond this is suspect */
    nh_range unspecified; /* neither right nor wrong by the backend's documents */
} nh_bounds;

/* The bounds of a composite's elements under one contract, which must outlast it. It lives in the
 * trace's arena, and is NULL for any other step. Those of a large step are derived as they are
 * asked for, a block at a time. */
nh_status nh_bounder_new(nh_bounder **out, const nh_trace *trace, const nh_step *step,
                         const nh_contract *contract, nh_error *err);

/* The same by vector loops at any size, since the last bits of an explanation decide nothing. */
nh_status nh_bounder_of_hypothesis(nh_bounder **out, const nh_trace *trace, const nh_step *step,
                                   const nh_contract *contract, nh_error *err);

/* For a large step, whose bounder does not see all its elements: whether most are too wide. */
void nh_bounder_set_too_wide(nh_bounder *bounder, bool are_most);

/* For one that is asked only whether values are usual, and need not be told what else is legal. */
void nh_bounder_keep_to_usual(nh_bounder *bounder);

/* An envelope that could not be derived allows nothing, and this then has the cause. It takes NULL.
 */
nh_status nh_bounder_status(const nh_bounder *bounder, nh_error *err);

void nh_envelope_of_bounds(nh_envelope *out, const nh_enveloper *enveloper, int64_t index,
                           long double reference);

/* A range says nothing once it is as wide as its values are large; but a result near zero rightly
 * keeps the error of the operands that cancelled to give it. So a width counts from this on. */
double nh_least_too_wide(const nh_trace *trace, const nh_step *step);

static inline bool nh_is_too_wide(double low, double high, double least)
{
    const double size = fabs(low) < fabs(high) ? fabs(low) : fabs(high);
    return high > low && high - low >= (size > least ? size : least);
}

/* Of each element of a triangular solve. */
nh_status nh_bounds_by_residual(nh_bounds *out, const nh_trace *trace, const nh_step *step,
                                const nh_contract *contract, nh_error *err);

void nh_envelope_of_product(nh_envelope *out, const nh_feeds *feeds, const nh_contract *contract);

/* The format in which the step's sums or products are kept. */
static inline const nh_format *nh_accumulator_of(const nh_step *step, const nh_contract *contract)
{
    return contract->accumulator ? contract->accumulator
                                 : &nh_dtypes[nh_working_dtype(step->dtype)].format;
}

#endif
