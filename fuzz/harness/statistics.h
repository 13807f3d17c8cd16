/* What a harness has seen since it last told its supervisor. */
#ifndef NH_FUZZ_STATISTICS_H
#define NH_FUZZ_STATISTICS_H

#include "fuzz/programs/families.h"
#include "lib/base/json.h"
#include "oracles/examine.h"

typedef struct {
    int64_t count;
    int64_t sightings; /* like count, but never restarted */
    size_t shortest;   /* the length of the shortest case so far, or 0 */
    char *unsent_case;
} nh_origin;

typedef struct {
    int64_t judged;
    double worst_ulps, worst_nearness;
} nh_op_tally;

/* Starts zeroed. It is large. */
typedef struct {
    nh_origin origins[NH_CAUSE_COUNT][NH_OP_COUNT][NH_DTYPE_COUNT];
    nh_op_tally ops[NH_OP_COUNT][NH_DTYPE_COUNT];
    int64_t families[NH_FUZZ_FAMILY_COUNT]; /* of programs */
    json_t *findings, *routines, *refusals; /* counts by ID, by name and by reason */
    json_t *kernels;                        /* as in oracles/kernels.h */
} nh_statistics;

json_t *nh_statistics_kernels(nh_statistics *statistics);

/* The outcome's events, if it has any, are those of nh_outcome_find_births. */
void nh_statistics_note(nh_statistics *statistics, const nh_outcome *outcome);

void nh_statistics_count_finding(nh_statistics *statistics, const char *id);

/* {"origins": [...], "findings": {id: count}, "tally", "totals"}. The last two are parts of a
 * backend's entry in campaign.json, and `totals` of the campaign itself too. The counts restart. */
json_t *nh_statistics_drain(nh_statistics *statistics);

/* Whether a campaign logs the origins of this kind of event. */
static inline bool nh_statistics_logs(nh_kind kind)
{
    return kind == NH_KIND_NAN || kind == NH_KIND_INF || kind == NH_KIND_ZERO;
}

#endif
