/* The goal of a reduction: a finding or an event that each smaller case must still show. */
#ifndef NH_FUZZ_REDUCE_GOAL_H
#define NH_FUZZ_REDUCE_GOAL_H

#include "oracles/worker/worker.h"

typedef struct {
    nh_worker *worker;
    const char *id;      /* of the finding; or NULL, and */
    const json_t *event; /* the lead event of a run */
    const json_t *known; /* or NULL. A new fault must not shrink into one that these lines excuse */
    bool is_hang;
    bool wants_evidence; /* in the record that confirms it */
    bool needs_fresh;    /* it depends on earlier calls, so no process may serve twice */

    double effort;   /* as in nh_property */
    double deadline; /* for reducing, by nh_now */
    double cutoff;   /* for confirming, likewise; 0 for none */

    /* May be NULL. Asked many times a second. False ends a reduction at once, and gives its
     * confirmation a second more. */
    bool (*is_wanted)(void *context);
    void *context;
} nh_reduction_goal;

/* The record of a run of `text`, or NULL. Calls are timed in haste, so a hang is not yet proved. */
json_t *nh_goal_run(const nh_reduction_goal *goal, const char *text, const char *folder);

/* The goal's own record in such a run, or NULL. */
json_t *nh_goal_seek(const nh_reduction_goal *goal, const char *text);

typedef struct {
    const char *text;
    bool has_tensors; /* it loads some */
    json_t *record;   /* of the goal in that case, confirmed; NULL if it could not be */
    int steps;        /* that compute */
    int64_t elements;
    bool is_cut_short;
} nh_reduced;

/* Reduces the program in which `seen` is the goal's record. Large inputs go to the file at the
 * path `tensors`, which the case loads from its own folder; if that is NULL, it lists them. */
nh_status nh_goal_reduce(nh_reduced *out, const nh_reduction_goal *goal, const nh_program *program,
                         const json_t *seen, const char *tensors, nh_arena *arena, nh_error *err);

/* Only `steps` and `elements`. */
nh_reduced nh_reduced_size(const nh_program *program);

#endif
