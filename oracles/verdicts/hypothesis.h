/* Asks whether another backend than the one that was promised could have given a result. */
#ifndef NH_ORACLES_VERDICTS_HYPOTHESIS_H
#define NH_ORACLES_VERDICTS_HYPOTHESIS_H

#include "oracles/verdicts/elements.h"

typedef struct {
    nh_contract contract;
    nh_deviations deviations;
    bool admits_suspects; /* otherwise the result must be what that backend gives in practice */
    bool is_about_all;    /* otherwise only the wrong elements are looked at */
    bool keeps_ranges;    /* a composite's are those of the contract, and need no more work */
} nh_hypothesis;

/* Whether that backend could have given the result, by envelopes that are narrow enough to say. */
bool nh_hypothesis_fits(const nh_hypothesis *hypothesis, const nh_subject *subject);

#endif
