/* One harness process of a campaign: starting it, taking what it reports, and starting it again
 * after a crash or a hang. */
#ifndef NH_FUZZ_JOB_H
#define NH_FUZZ_JOB_H

#include "fuzz/campaign/triage.h"
#include "lib/base/random.h"

typedef struct {
    nh_triage triage;
    const json_t *settings;
    int number;
    int64_t runs_left; /* negative for no limit */
    nh_random seeds;

    nh_process process;
    bool is_stopping, is_done;
    bool skips_corpus; /* a process ended while replaying it, and so would the next */
    uint64_t progress; /* grows with each program and each call of the process */
    double progress_at;
    int64_t programs, judged, skipped; /* of the process, as far as the store has them */
} nh_job;

nh_status nh_job_start(nh_job *job, nh_error *err);

/* Takes whatever the harness has sent, without waiting. */
nh_status nh_job_attend(nh_job *job, nh_error *err);

/* Asks the harness to end after its current program. */
void nh_job_stop(nh_job *job);

#endif
