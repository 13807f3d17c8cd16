/* From what a harness saw to stored findings. A finding is reduced once it replays in a fresh
 * process. Until then, one that could fail a run is stored as it was seen. */
#ifndef NH_FUZZ_CAMPAIGN_TRIAGE_H
#define NH_FUZZ_CAMPAIGN_TRIAGE_H

#include "fuzz/campaign/store.h"
#include "fuzz/harness/history.h"
#include "fuzz/reduce/goal.h"
#include "fuzz/search/target.h"
#include "oracles/gate.h"
#include "oracles/worker/worker.h"

/* What a campaign that searches a case's inputs has besides. */
typedef struct {
    const nh_target *target;
    nh_worker *reference;
} nh_search;

/* For one backend. */
typedef struct {
    nh_store *store;
    nh_worker *worker;
    json_t *sightings; /* by ID: how often one that is not settled has been brought here */
    json_t *aliases;   /* by ID: the finding that it turned out to be */
    bool takes_f32;    /* the campaign's scope does, so a finding may be stored as its twin */
    double deadline;   /* for reducing, by nh_now */

    /* As in nh_reduction_goal. */
    bool (*is_wanted)(void *context);
    void *context;

    nh_gate *gate;
    const nh_search *search; /* or NULL */
} nh_triage;

typedef struct {
    const json_t *record; /* of the finding */
    const char *seen;     /* as for nh_intermittent_store */
    bool is_hang;
    bool has_no_step;  /* so there is nothing to replay */
    bool needs_replay; /* a busy machine or a kill from outside would look the same */
    /* After the one at fault. A step's index would not do: literals and views move in the text. */
    int later_ops;
    const char *text;
    const nh_history *history; /* of the process, before `text` */
} nh_sighting;

/* Counts the sighting. If it is of something new, that is first replayed, reduced and stored. A
 * hang that does not replay was only a slow call, and is not counted. */
nh_status nh_triage_sighting(const nh_triage *triage, const nh_sighting *sighting, nh_error *err);

/* Takes up a case that an earlier start left pending. */
nh_status nh_triage_resume(const nh_triage *triage, const char *id, const char *text,
                           nh_error *err);

/* Whether the campaign is past its end or interrupted, so that a test may have been given up. */
bool nh_triage_is_cut_short(const nh_triage *triage);

/* Whether a record, which may be NULL, is of a finding that has no repro yet, or goes beyond what a
 * known file excuses of it. */
bool nh_triage_is_worth_storing(const nh_triage *triage, const json_t *record);

/* Stores a finding's record, with the files that are in the store's draft. */
nh_status nh_triage_store(const nh_triage *triage, json_t *record, const char *repro,
                          nh_error *err);

/* Counts sightings that come without a program. */
void nh_triage_count(const nh_triage *triage, const char *id, int64_t count);

/* Whether it is open and replays, so that sightings of it need only be counted. */
bool nh_triage_is_settled(const nh_triage *triage, const char *id);

nh_reduction_goal nh_triage_goal(const nh_triage *triage, const char *id, bool is_hang);

#endif
