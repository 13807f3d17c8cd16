/* What replicas add to the verdict of the envelopes. */
#ifndef NH_ORACLES_VERDICTS_REPLICAS_FINDING_H
#define NH_ORACLES_VERDICTS_REPLICAS_FINDING_H

#include "oracles/verdicts/elements.h"

/* After nh_judge_elements. They make a result suspect that errs more than they do, and pass an
 * inconclusive one that does not, if a gross error would have shown. Memory is the trace's arena's.
 */
nh_status nh_judge_by_replicas(nh_finding *finding, nh_subject *subject, nh_error *err);

/* Whether they would plainly pass the subject under that contract, or have nothing to say. */
bool nh_replicas_admit(const nh_subject *subject, const nh_contract *contract);

#endif
