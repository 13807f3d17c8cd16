/* Envelopes of composites that only move elements. Each element must be the reference's, but where
 * the op leaves a choice among equals: ties in a sort or a pool, and repeated indices in a scatter.
 */
#ifndef NH_ORACLES_VERDICTS_COMPOSED_TIES_H
#define NH_ORACLES_VERDICTS_COMPOSED_TIES_H

#include "lib/evaluate/trace.h"
#include "oracles/verdicts/envelope.h"

typedef struct nh_choices nh_choices;

/* The step itself if it is such a composite, or the one on its own operands whose result a formula
 * gives. Otherwise NULL. */
const nh_step *nh_exact_composite_of(const nh_trace *trace, const nh_step *step);

/* The choices that `result` has made. It may be NULL. */
nh_status nh_choices_new(nh_choices **out, const nh_trace *trace, const nh_step *composite,
                         const nh_tensor *result, const nh_contract *contract, nh_arena *arena,
                         nh_error *err);

void nh_envelope_of_choice(nh_envelope *out, const nh_choices *choices, int64_t index,
                           long double reference);

#endif
