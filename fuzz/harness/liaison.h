/* A harness's dealings with its supervisor; harness.h has the messages. */
#ifndef NH_FUZZ_HARNESS_LIAISON_H
#define NH_FUZZ_HARNESS_LIAISON_H

#include "fuzz/harness/harness.h"
#include "fuzz/harness/ledger.h"
#include "lib/base/channel.h"

/* Starts zeroed. It is large. */
typedef struct {
    nh_channel channel;
    nh_harness_state *state;
    json_t *orders;
    json_t *sightings; /* by ID */
    nh_ledger ledger;
    int64_t runs; /* 0 for no limit */
    double last_ledger;
    int64_t next_ledger; /* in programs */
} nh_liaison;

/* Waits for the orders. */
nh_status nh_liaison_attach(nh_liaison *liaison, nh_error *err);

/* Sends {kind: the error's message}. */
void nh_liaison_tell(nh_liaison *liaison, const char *kind, const nh_error *error);

/* The finding's record. With `saves_call`, the operands and results of a wrong call go to the file
 * `seen`, since no replay may show them again. */
json_t *nh_liaison_sighting(nh_liaison *liaison, const nh_outcome *outcome,
                            const nh_finding *finding, bool saves_call);

/* Offers or counts each finding. All else is counted only for a program that `is_new`. */
void nh_liaison_note(nh_liaison *liaison, const nh_outcome *outcome, bool is_new);

/* Between programs. Sends the ledger if it is due or `is_urgent`, and ends the process if its work
 * is done. */
void nh_liaison_report(nh_liaison *liaison, bool is_urgent);

#endif
