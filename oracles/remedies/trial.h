/* Reruns a proposal, and compares its outputs with the original's. */
#ifndef NH_REMEDIES_TRIAL_H
#define NH_REMEDIES_TRIAL_H

#include "oracles/remedies/proposal.h"

typedef enum {
    NH_NO_CURE,
    NH_CURES_OUTPUT, /* the ailing one; others that were harmed before still are */
    NH_CURES_ALL,
} nh_cure;

/* The program computes just what it says, and only its author knows what was meant. */
static inline bool nh_is_structural(nh_cause cause)
{
    return cause == NH_BROADCAST_OUTER || cause == NH_ZERO_TIMES_ZERO || cause == NH_ZERO_EMPTY;
}

/* A cure harms no output that was well. With `must_agree` it also leaves the outputs' ideal values
 * as they were, wherever those were finite. */
nh_status nh_proposal_try(nh_cure *out, const nh_proposal *proposal, const nh_runner *runner,
                          bool must_agree, nh_error *err);

#endif
