/* From a program and a backend to everything that is known of that run. Every command that judges
 * goes through here. */
#ifndef NH_ORACLES_EXAMINE_H
#define NH_ORACLES_EXAMINE_H

#include "lib/run/runner.h"
#include "oracles/remedies/remedy.h"
#include "oracles/verdicts/judge.h"

/* Each does what the one before does, and more. */
typedef enum { NH_FOR_VERDICTS, NH_FOR_EVENTS, NH_FOR_REMEDIES } nh_depth;

/* Points into itself, so it is not copied. */
typedef struct {
    nh_family family;
    nh_trace trace;
    int tally[NH_VERDICT_COUNT]; /* of steps */
    nh_verdict *verdicts;        /* by step */
    bool *is_violated;           /* by step */
    double *nearness;            /* by step, as in nh_finding */
    double *resolutions;         /* the same */
    nh_finding *findings;
    int finding_count;
    nh_events events;
    const nh_event *lead;
    nh_remedy remedy; /* for the lead event */
} nh_outcome;

nh_status nh_examine(nh_outcome *out, const nh_program *program, const nh_runner *runner,
                     nh_depth depth, nh_arena *arena, nh_error *err);

/* Gives an outcome of NH_FOR_VERDICTS its events, with no chains followed: none is harmless, and a
 * step has one for each cause. */
nh_status nh_outcome_find_births(nh_outcome *outcome, nh_error *err);

/* The steps that got any verdict but skipped. */
int nh_outcome_judged(const nh_outcome *outcome);

#endif
