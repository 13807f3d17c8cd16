/* One harness process of a campaign: starting it, taking what it reports, and starting it again
 * after a crash, a hang or a renewal. */
#ifndef NH_FUZZ_CAMPAIGN_JOB_H
#define NH_FUZZ_CAMPAIGN_JOB_H

#include "fuzz/campaign/triage.h"
#include "lib/base/random.h"

typedef struct {
    const nh_triage *triage;
    const json_t *settings;
    const char *corpus; /* the folder */
    nh_path log;
    nh_path seen;      /* where the harness saves the call that it is about to offer */
    int64_t runs_left; /* negative for no limit */
    nh_random seeds;

    nh_process process;
    bool is_done;
    bool has_found;       /* what a search is for */
    bool has_more;        /* it should be attended again at once */
    double stop_time;     /* when it was asked to end, or 0 */
    bool has_slow_calls;  /* a call may compile a kernel, or what looked like a hang was not one */
    uint64_t progress;    /* grows with each program and each call of the process */
    nh_stopwatch stalled; /* since that last grew */
    int early_losses;     /* deaths outside any call, in a row, each soon after the one before */
    int64_t programs_since_loss;
    int64_t programs, judged, skipped, spared; /* of the process, as far as the store has them */
} nh_job;

nh_status nh_job_start(nh_job *job, nh_error *err);

/* Takes whatever the harness has sent, without waiting. */
nh_status nh_job_attend(nh_job *job, nh_error *err);

/* Asks the harness to end after its current program. If that takes long, it is cut short. */
void nh_job_stop(nh_job *job);

bool nh_job_is_loading(const nh_job *job);

#endif
