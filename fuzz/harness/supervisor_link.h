/* A harness's end of the channel to its supervisor; harness.h has the messages. */
#ifndef NH_FUZZ_HARNESS_SUPERVISOR_LINK_H
#define NH_FUZZ_HARNESS_SUPERVISOR_LINK_H

#include "fuzz/harness/harness.h"
#include "fuzz/harness/statistics.h"
#include "lib/base/channel.h"

/* Starts zeroed. It is large. */
typedef struct {
    nh_channel channel;
    nh_harness_state *state;
    json_t *orders;
    json_t *sightings; /* by ID */
    nh_statistics statistics;
    int64_t runs; /* 0 for no limit */
    double last_report;
    int64_t next_report; /* in programs */
} nh_supervisor_link;

/* Waits for the orders. */
nh_status nh_supervisor_attach(nh_supervisor_link *supervisor, nh_error *err);

/* Sends {kind: the error's message}. */
void nh_supervisor_tell(nh_supervisor_link *supervisor, const char *kind, const nh_error *error);

/* The finding's record. With `saves_call`, the operands and results of a wrong call go to the file
 * `seen`, since no replay may show them again. */
json_t *nh_supervisor_sighting(nh_supervisor_link *supervisor, const nh_outcome *outcome,
                               const nh_finding *finding, bool saves_call);

/* Offers or counts each finding. All else is counted only for a program that `is_new`. */
void nh_supervisor_note(nh_supervisor_link *supervisor, const nh_outcome *outcome, bool is_new);

/* Between programs. Sends the statistics if they are due or `is_urgent`, and ends the process if
 * its work is done. */
void nh_supervisor_report(nh_supervisor_link *supervisor, bool is_urgent);

#endif
