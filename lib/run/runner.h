/* Turns a program into a trace, on the reference alone or on a backend. */
#ifndef NH_RUN_RUNNER_H
#define NH_RUN_RUNNER_H

#include <stdatomic.h>

#include "lib/backends/backend.h"
#include "lib/evaluate/trace.h"

/* The backend call in progress, for a supervisor in another process to read. */
typedef struct {
    atomic_uint_fast64_t changes; /* odd during a call */
    int step;
    double work;
    bool is_decoy; /* the call is not the step's own, but the different one before its repeat */
    nh_op op;
    char routine[64];
} nh_watch;

static inline void nh_watch_name(nh_watch *watch, const nh_step *step, const char *routine)
{
    watch->step = step->index;
    watch->work = nh_call_work(step);
    watch->is_decoy = false;
    watch->op = step->op;
    strncpy(watch->routine, routine, sizeof watch->routine - 1);
}

/* A step that ended an earlier worker. It is recorded as such and not run again, and later steps
 * of the same op and routine are skipped: they could only repeat the finding, a restart each.
 * With NH_NO_FAULT it was a decoy that ended the worker, and the program runs without repeats. */
typedef struct {
    int step;
    nh_fault fault;
    const char *detail;
} nh_fatality;

#define NH_SAVED_ROUTINE "saved"

/* Zeroed, it runs the reference alone. */
typedef struct {
    nh_backend *backend;
    nh_watch *watch;
    const nh_fatality *fatalities;
    int fatality_count;
    bool skips_repeats; /* which cost three more calls for each step */
    bool skips_fences;  /* and these two more */

    /* May be NULL. Asked before each call; one that it spares counts as skipped. */
    bool (*spares)(void *context, const nh_step *step, const nh_record *record);
    void *context;

    /* May be NULL. The step of another program that the watch names for every call. */
    const nh_step *blamed;
    /* May be NULL. They stand for the backend's results of the last steps, which are those of one
     * call, and the backend is not called. */
    const nh_named_tensor *saved;
    int saved_count;
    bool fuses; /* nothing will look at the inner steps of a composite, so they need leave no result
                 */
    nh_stop *stop; /* may be NULL */
} nh_runner;

/* Each step reads the backend's own earlier results. Where the backend lacks a step or gives no
 * result, the run goes on with the reference's. */
nh_status nh_run(nh_trace *trace, const nh_program *program, const nh_runner *runner,
                 nh_arena *arena, nh_error *err);

/* Starts a trace as a run that fuses would, and gives only its inputs their results. */
nh_status nh_run_inputs(nh_trace *trace, const nh_program *program, const nh_runner *runner,
                        nh_arena *arena, nh_error *err);

/* Calls the backend where the supervisor can see it. */
nh_status nh_runner_call(const nh_runner *runner, const nh_call *call, const char *routine,
                         bool is_decoy, nh_error *refusal);

#endif
