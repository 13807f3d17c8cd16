/* A replica is one way in which a right kernel might have computed a step. It is the flow of the
 * tight envelope, but each inner step's range is made one value in it, at random, before the next
 * step reads it. So errors add up, cancel and are magnified as a kernel's would be. */
#ifndef NH_ORACLES_VERDICTS_REPLICAS_REPLICA_H
#define NH_ORACLES_VERDICTS_REPLICAS_REPLICA_H

#include "oracles/verdicts/composed/flow.h"
#include "oracles/verdicts/jumps.h"
#include "oracles/verdicts/loops/noise.h"
#include <stdatomic.h>

/* Replica 0 is the ideal run, which takes the centre of each range. Each odd one is *amplified*:
 * its errors are this many times as large, so that it crosses any kink or jump that a kernel could.
 */
enum { NH_IDEAL = 0, NH_AMPLIFICATION = 8 };

static inline bool nh_is_amplified(int number)
{
    return number % 2;
}

typedef struct {
    nh_flow_domain *flow;
    void (*find_ranges)(nh_tile *out, nh_walker *walker, const nh_node *node);
    nh_step region; /* the composite, or one around a step that is none */
    nh_jumps jumps;
    /* Of the means in the ideal run whose terms rise or fall steadily: the most that one could
     * drift if it were a running mean. */
    _Atomic double drift;
    _Atomic(const nh_step *) first_ramp; /* of those means */
    int number;
} nh_replica;

/* Whether replicas can say more of the step than its envelopes do. */
bool nh_has_replicas(const nh_trace *trace, const nh_step *step, const nh_contract *contract);

/* It points into itself, and lasts until the trace's arena is rewound. */
nh_status nh_replica_new(nh_replica **out, const nh_trace *trace, const nh_step *step,
                         const nh_contract *contract, nh_error *err);

/* The box's elements in the replica of that number, before their last rounding. An element that is
 * not one finite number is NaN. */
nh_status nh_replica_evaluate(double *out, nh_replica *replica, int number, const nh_layout *box,
                              nh_error *err);

/* What that takes, in the units of a plan. */
nh_status nh_replica_cost(double *out, const nh_replica *replica, const nh_layout *box,
                          nh_error *err);

/* Of a replica's last rounding, which is never amplified. */
nh_noise nh_last_noise_of(int number);

/* NaN unless the element is one finite number. */
static inline double nh_replica_value(const nh_tile *tile, int i)
{
    const nh_range range = nh_ranges_at(tile, i);
    return nh_range_is_finite(&range) && range.low == range.high ? range.low : NAN;
}

/* sums.c: whether a rounding to a half type dwarfs the errors of a product's additions, so that a
 * figure from the count of its terms will do for those. That is several times as fast. */
bool nh_replica_may_estimate(const nh_flow *flow);

/* Whether the node is a sum whose terms replicas follow, and for such a one its totals,
 * each a range as wide as its likely error. */
bool nh_replica_follows(const nh_flow *flow, const nh_node *node);
void nh_replica_sum(nh_tile *out, nh_walker *walker, const nh_node *node, nh_noise noise);

#endif
