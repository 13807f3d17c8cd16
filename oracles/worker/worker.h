/* One backend in a process of its own. The command never loads a backend: it sends a worker the
 * text of a case and gets the record of the run back. */
#ifndef NH_WORKER_WORKER_H
#define NH_WORKER_WORKER_H

#include "oracles/examine.h"
#include "oracles/worker/process.h"

/* For a backend to load, which for a framework means to be imported. */
enum { NH_LOAD_SECONDS = 300 };

typedef struct {
    double timeout; /* seconds for one small backend call */
    size_t memory_cap;
} nh_limits;

#define NH_DEFAULT_LIMITS ((nh_limits){.timeout = 5, .memory_cap = NH_DEFAULT_MEMORY_CAP})

typedef struct {
    json_t *description; /* as from nh_record_backend */
    nh_limits limits;
    nh_process process;
    double slow_start; /* the longest that a first call has been seen to take, in seconds */
    bool is_used;      /* its process has been sent a case */
    bool may_be_used;  /* for now, a used process will do if the backend is slow to load */
} nh_worker;

/* Fails only for a bad spec or a broken installation: an unavailable backend is described as such.
 */
nh_status nh_worker_start(nh_worker *worker, const char *backend, nh_limits limits, nh_error *err);

const char *nh_worker_name(const nh_worker *worker);
bool nh_worker_is_available(const nh_worker *worker);

typedef struct {
    const char *text; /* a decoded case */
    nh_depth depth;
    const char *folder; /* as in nh_parse_options */
    json_t *questions;  /* for `why`: an array of strings, or NULL */
    bool skips_repeats; /* as in nh_runner */
    bool wants_evidence;

    /* A call that passes the timeout is a hang only if it does so again in a fresh process that has
     * answered a small call. A hasty request takes the first time for proof, and one whose
     * `hung_step` has had its first time elsewhere starts with the second. */
    bool is_hasty, has_hung;
    int hung_step;

    /* May be NULL. Asked many times a second while there is no answer; false gives the request up.
     */
    bool (*keeps_waiting)(void *context);
    void *context;
    bool has_memory_option; /* the command takes --max-memory */
} nh_request;

/* The record of a run, with `expectations` and, from the reference, `printed`. A crash or a hang in
 * the backend is a finding in it, and the run goes on in a new process. */
nh_status nh_worker_examine(json_t **run, nh_worker *worker, const nh_request *request,
                            nh_error *err);

/* For a call that is expected to hang, where a mistake costs little. */
static inline double nh_hasty_timeout(double timeout)
{
    return timeout > 1 ? timeout / 50 : 0.02;
}

/* What a small call may take: the timeout, and more for a backend that is slow to start. */
double nh_worker_patience(const nh_worker *worker, double timeout);

/* Makes the next examination start in a fresh process, but see `may_be_used`. */
void nh_worker_retire(nh_worker *worker);

void nh_worker_clear(nh_worker *worker);

#endif
