/* A composite's envelope follows from its definition: ranges flow through the inner steps as values
 * would. That is done twice.
 *
 * In the tight envelope each step of a user's formula rounds to its own dtype or to a wider one,
 * and the steps of a built-in definition round in f32, or in f64 for f64. In the wide one any
 * intermediate may also be narrowed to the narrowest dtype around, and a scale may be folded into
 * an operand, which rounds it. A result outside the wide one is a violation. One outside the tight
 * one is suspect, unless the contract is `unfused`.
 *
 * Both are worst cases but for the first and the last sum of a formula. Probabilistic bounds do not
 * compose: repeated values make errors add up. */
#ifndef NH_VERDICTS_COMPOSED_FLOW_H
#define NH_VERDICTS_COMPOSED_FLOW_H

#include "oracles/verdicts/composed/composed.h"

/* A quotient may be a product with a reciprocal, and rsqrt a root and a quotient. */
enum { NH_ROUNDINGS_OF_A_MAP = 2 };

/* One inner step, with the ranges of its operands. */
typedef struct {
    const nh_trace *trace;
    const nh_contract *contract;
    const nh_step *owner; /* the composite whose definition has it */
    bool is_wide;
    bool is_usual;  /* it bounds what happens in practice, and not all that is legal */
    nh_dtype dtype; /* as a kernel would see it, where a built-in definition says f64 */
    const nh_format *working, *accumulator;
    const nh_format *narrow; /* that its result may be rounded to as well, or NULL */
    const nh_format *narrowest;
    nh_operands in;
    const nh_range *operands[NH_MAX_OPERANDS]; /* laid out as in.tensors */
    bool is_exact;                             /* each of them is one value */
} nh_flow;

static inline bool nh_flow_is_built_in(const nh_flow *flow)
{
    return !flow->owner->args.formula;
}

static inline const nh_range *nh_flow_operand(const nh_flow *flow, const nh_feeds *feeds, int k,
                                              int64_t term)
{
    return &flow->operands[k][nh_feeds_index(feeds, k, term)];
}

/* What exact results can become through `roundings` in the working format, and then as stored. */
nh_range nh_flow_stored(const nh_flow *flow, nh_range range, int roundings, bool may_flush);

/* An elementwise op in the flow's arithmetic, before rounding. `b` may be NULL. */
nh_range nh_flow_apply(const nh_flow *flow, nh_op op, const nh_range *a, const nh_range *b);

/* An operand into which a scale may have been folded. */
nh_range nh_flow_folded(const nh_flow *flow, nh_range range);

/* An addend that may have been a sum's first term, and so have met each of its roundings. */
nh_range nh_flow_joined(const nh_flow *flow, nh_range addend, const nh_step *sum);

/* The first factors of a product, if they are weights that a kernel usually narrows. */
typedef struct {
    uint16_t *patterns; /* the bits of each as narrowed; NULL for any other step */
    double *groups;     /* by pattern; all zero between elements */
    int group_count;
} nh_weights;

nh_status nh_weights_init(nh_weights *out, const nh_flow *flow, nh_error *err);

/* How far that moves one element in practice. */
double nh_weights_reach(const nh_weights *weights, const nh_flow *flow, const nh_feeds *feeds);

/* Each fills `out` with the ranges of the step's elements. */
void nh_flow_map(nh_range *out, const nh_flow *flow);
nh_status nh_flow_sum(nh_range *out, nh_flow *flow, nh_error *err);
void nh_flow_pick(nh_range *out, const nh_flow *flow);
void nh_flow_product(nh_range *out, const nh_flow *flow);

#endif
