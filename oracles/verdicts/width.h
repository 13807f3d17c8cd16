/* Why a step is inconclusive, and what would let it be judged. */
#ifndef NH_ORACLES_VERDICTS_WIDTH_H
#define NH_ORACLES_VERDICTS_WIDTH_H

#include "oracles/verdicts/elements.h"

/* Sets the explanation of that finding, to a constant. */
nh_status nh_explain_width(nh_finding *finding, const nh_subject *subject, nh_error *err);

#endif
