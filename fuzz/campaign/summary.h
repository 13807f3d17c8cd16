/* The record of a campaign, with the gate's word on it. */
#ifndef NH_FUZZ_CAMPAIGN_SUMMARY_H
#define NH_FUZZ_CAMPAIGN_SUMMARY_H

#include "fuzz/campaign/store.h"
#include "oracles/gate.h"

/* A gate that nothing can trip would pass for a check, so it is refused. */
nh_status nh_summary_check_gate(const nh_gate *gate, nh_error *err);

/* As nh_gate_check_finding, on a copy. An event fails unless the gate names only other kinds. */
bool nh_summary_fails(nh_gate *gate, const json_t *finding);

/* As nh_store_record, with `known_unseen`, `exit`, and each backend's `never_called` and
 * `never_judged`. */
json_t *nh_summary_record(const nh_store *store, nh_gate *gate);

#endif
