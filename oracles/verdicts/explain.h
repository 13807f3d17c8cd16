/* A violation is explained by the weakest change of contract that would allow it. */
#ifndef NH_VERDICTS_EXPLAIN_H
#define NH_VERDICTS_EXPLAIN_H

#include "oracles/verdicts/judge.h"

/* Whether every element of the step lies inside its envelope under `contract`. */
typedef bool nh_is_allowed(const nh_contract *contract, const void *context);

/* Replaces `reason` if some change allows the step. */
void nh_explain(nh_reason *reason, const nh_step *step, const nh_contract *contract,
                nh_is_allowed *is_allowed, const void *context);

#endif
