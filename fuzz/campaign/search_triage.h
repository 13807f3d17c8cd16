/* From a point at which a search saw something to a stored finding. An event counts
 * only once its repro shows it in a fresh process. */
#ifndef NH_FUZZ_CAMPAIGN_SEARCH_TRIAGE_H
#define NH_FUZZ_CAMPAIGN_SEARCH_TRIAGE_H

#include "fuzz/campaign/triage.h"

typedef struct {
    const char *id;
    const json_t *record; /* of a finding that counts even if it does not replay; or NULL */
    const char *seen;     /* as for nh_intermittent_store */
    bool is_event, is_hang, is_fatal;
    int step; /* in which a fatal one ended the harness */
    const double *point;
} nh_claim;

/* Stores or counts it. `finding` is the store's record, or NULL if it has none. */
nh_status nh_triage_claim(json_t **finding, const nh_triage *triage, const nh_claim *claim,
                          nh_error *err);

/* Whether a run's record has the event that a stored finding is about. */
bool nh_event_recurs(const json_t *run, const json_t *finding);

#endif
