/* A violation is explained by a change of contract that would allow the whole result. */
#ifndef NH_VERDICTS_EXPLAIN_H
#define NH_VERDICTS_EXPLAIN_H

#include "oracles/verdicts/judge.h"

typedef struct {
    const nh_step *step;
    const nh_tensor *result;
    const nh_contract *contract; /* the one that was broken */
    /* Whether every element of the result lies inside its envelope under `weaker`. */
    bool (*is_allowed)(const nh_contract *weaker, const nh_habits *habits, const void *context);
    const void *context;
} nh_violation;

/* Replaces `reason` if a mishandled special value explains the violation. A loss of precision is
 * only returned as text, empty if there is none: faults of many kinds pass for one on some inputs,
 * so it would give one fault many IDs. */
nh_label nh_explain(nh_reason *reason, const nh_violation *violation);

#endif
