/* Whether a finding that once replayed still does. */
#ifndef NH_FUZZ_CAMPAIGN_FIXED_H
#define NH_FUZZ_CAMPAIGN_FIXED_H

#include "fuzz/campaign/triage.h"

/* Whether a stored finding's repro runs on this backend, and shows no such finding. */
bool nh_repro_is_fixed(const nh_triage *triage, const json_t *finding);

#endif
