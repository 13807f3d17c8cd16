/* The findings of a harness that has died or hung, from what it left in shared memory. */
#ifndef NH_FUZZ_CAMPAIGN_FATALITY_H
#define NH_FUZZ_CAMPAIGN_FATALITY_H

#include "oracles/verdicts/reasons.h"
#include "oracles/worker/process.h"

typedef struct {
    nh_family family;
    nh_op op;
    nh_label routine;
    bool is_declared; /* so its kernel goes by the routine's name */
} nh_last_call;

/* The process may be changing `watch` meanwhile. `backend` is its entry in campaign.json. */
nh_last_call nh_last_call_of(const nh_watch *watch, const json_t *backend);

nh_label nh_fatality_id(nh_last_call call, nh_fault fault);

/* As much of a finding's record as can be told. */
json_t *nh_fatality_record(nh_last_call call, nh_fault fault, const nh_ending *ending);

/* The same for a crash outside any call, which is laid to the backend as a whole. */
json_t *nh_late_crash_record(nh_last_call call, const nh_ending *ending);

#endif
