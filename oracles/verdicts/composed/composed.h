/* Envelopes of the ops that are more than one rounding or one sum: composites, prod and
 * solve_triangular. */
#ifndef NH_VERDICTS_COMPOSED_COMPOSED_H
#define NH_VERDICTS_COMPOSED_COMPOSED_H

#include "lib/run/trace.h"
#include "oracles/verdicts/composed/range.h"
#include "oracles/verdicts/envelope.h"

/* One element's values, before they are rounded to its dtype. */
struct nh_bounds {
    nh_range legal;
    nh_range usual;       /* a legal value beyond this is suspect */
    nh_range unspecified; /* neither right nor wrong by the backend's documents */
    bool is_too_wide;
};

/* The bounds of each element of a composite, in the trace's arena. NULL for any other step. */
nh_status nh_bounds_of_step(const nh_bounds **out, const nh_trace *trace, const nh_step *step,
                            const nh_contract *contract, nh_error *err);

/* Its parts, by error class. */
nh_status nh_bounds_by_formula(nh_bounds *out, const nh_trace *trace, const nh_step *step,
                               const nh_contract *contract, nh_error *err);
nh_status nh_bounds_by_residual(nh_bounds *out, const nh_trace *trace, const nh_step *step,
                                const nh_contract *contract, nh_error *err);

void nh_envelope_of_bounds(nh_envelope *out, const nh_enveloper *enveloper, int64_t index,
                           long double reference);

void nh_envelope_of_product(nh_envelope *out, const nh_feeds *feeds, const nh_contract *contract);

/* The format in which the step's sums or products are kept. */
static inline const nh_format *nh_accumulator_of(const nh_step *step, const nh_contract *contract)
{
    return contract->accumulator ? contract->accumulator
                                 : &nh_dtypes[nh_working_dtype(step->dtype)].format;
}

#endif
