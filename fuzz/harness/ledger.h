/* What a harness has seen since it last told its supervisor. */
#ifndef NH_FUZZ_LEDGER_H
#define NH_FUZZ_LEDGER_H

#include "lib/base/json.h"
#include "oracles/examine.h"

typedef struct {
    int64_t count;
    int64_t sightings; /* like count, but never restarted */
    size_t shortest;   /* the length of the shortest case so far, or 0 */
    char *unsent_case;
} nh_origin;

/* Starts zeroed. It is large. */
typedef struct {
    nh_origin origins[NH_CAUSE_COUNT][NH_OP_COUNT][NH_DTYPE_COUNT];
    int64_t judged[NH_OP_COUNT][NH_DTYPE_COUNT];
    json_t *findings; /* counts by ID */
} nh_ledger;

void nh_ledger_note(nh_ledger *ledger, const nh_outcome *outcome);

/* {"origins": [...], "judged": {op: {dtype: steps}}, "findings": {id: count}}; the counts restart.
 */
json_t *nh_ledger_drain(nh_ledger *ledger);

/* Whether a campaign logs the origins of this kind of event. */
static inline bool nh_ledger_logs(nh_kind kind)
{
    return kind == NH_KIND_NAN || kind == NH_KIND_INF || kind == NH_KIND_ZERO;
}

#endif
