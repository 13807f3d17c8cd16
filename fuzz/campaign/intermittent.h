/* Findings that were seen, and have not replayed, as a race does not. No repro can show that one is
 * fixed, so it is followed by how many calls of its kernel lie between its sightings. */
#ifndef NH_FUZZ_CAMPAIGN_INTERMITTENT_H
#define NH_FUZZ_CAMPAIGN_INTERMITTENT_H

#include "fuzz/campaign/triage.h"

/* Stores a finding as the harness recorded it, or counts it if it is stored. `seen` is the path of
 * the file with its call's tensors, which may not be there. Any other file of the repro is in the
 * store's draft. */
nh_status nh_intermittent_store(const nh_triage *triage, const json_t *record, const char *repro,
                                const char *seen, nh_error *err);

/* Takes note of more calls: those in `kernels`, as a harness counts them, or else `total` of any.
 */
void nh_intermittent_add_calls(const nh_triage *triage, const json_t *kernels, int64_t total);

#endif
