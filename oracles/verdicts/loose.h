/* A long sum's worst case can be so wide that zeros, or twice the right result, lie within it. To
 * be inside such an envelope shows nothing, so there a result passes only if it is also as near to
 * the reference as the rounding of its terms would leave it. Any other is inconclusive. */
#ifndef NH_VERDICTS_LOOSE_H
#define NH_VERDICTS_LOOSE_H

#include "oracles/verdicts/elements.h"

/* The contract that leaves only that rounding. */
nh_contract nh_sharper_contract(const nh_contract *contract);

/* Whether the step's envelopes can be wider than that contract's. */
bool nh_may_be_loose(const nh_program *program, const nh_step *step, const nh_contract *contract);

/* Makes `finding` inconclusive if that is so. The step's elements are all inside their envelopes,
 * which `enveloper` derives. */
nh_status nh_judge_loose_step(nh_finding *finding, const nh_subject *subject,
                              nh_enveloper *enveloper, nh_error *err);

#endif
