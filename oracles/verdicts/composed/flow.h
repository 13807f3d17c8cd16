/* A composite's envelope follows from its definition: ranges flow through the inner steps as values
 * would. That is done twice.
 *
 * In the tight envelope each step of a user's formula rounds to its own dtype or to a wider one,
 * and the steps of a built-in definition round in f32, or in f64 for f64. In the wide one any
 * intermediate may also be narrowed to the narrowest dtype around, and a scale may be folded into
 * an operand, which rounds it. A result outside the wide one is a violation. One outside the tight
 * one is suspect, unless the contract is `unfused`.
 *
 * Both are worst cases, since bounds by probability do not compose. Replicas tell what is likely.
 */
#ifndef NH_VERDICTS_COMPOSED_FLOW_H
#define NH_VERDICTS_COMPOSED_FLOW_H

#include "lib/evaluate/evaluation.h"
#include "lib/evaluate/terms.h"
#include "oracles/verdicts/composed/composed.h"
#include "oracles/verdicts/composed/ranges.h"

/* A quotient may be a product with a reciprocal, and rsqrt a root and a quotient. */
enum { NH_ROUNDINGS_OF_A_MAP = 2 };

typedef struct nh_flow nh_flow;

/* The domain of one of the two envelopes. */
typedef struct {
    nh_domain domain;
    nh_evaluator evaluator;
    const nh_step *composite;
    const nh_contract *contract;
    bool is_usual;
    bool has_loops; /* they give the same ranges, but for their last bits */
    const nh_format *narrowest;
    const nh_step *last;    /* whose rounding is the result's */
    const nh_step **owners; /* by step, from the first inner one */
    nh_flow *flows;         /* the same */
} nh_flow_domain;

/* It points into itself. It is cleared when the trace's arena is rewound. */
nh_status nh_flow_domain_new(nh_flow_domain **out, const nh_trace *trace, const nh_step *composite,
                             const nh_contract *contract, bool is_usual, bool has_loops,
                             nh_error *err);

/* The least and the largest of some magnitudes. */
typedef struct {
    double least, most;
} nh_scales;

/* Which of a step's values is rounded to a narrow format. */
enum { NH_OWN_RESULT = -1, NH_FOLDED_OPERAND };

typedef void nh_narrowing(nh_tile *ranges, const nh_flow *flow, const nh_format *format, int which);

/* One inner step. */
struct nh_flow {
    const nh_trace *trace;
    const nh_contract *contract;
    const nh_step *step;
    const nh_step *owner; /* the composite whose definition has it */
    bool is_wide;
    bool is_usual; /* it bounds what happens in practice, and not all that is legal */
    bool has_loops;
    nh_dtype dtype; /* as a kernel would see it, where a built-in definition says f64 */
    const nh_format *working, *accumulator;
    const nh_format *narrow; /* that its result may be rounded to as well, or NULL */
    const nh_format *narrowest;
    /* If not NULL, it makes each rounding to a narrow format, for which the ranges then leave no
     * room. */
    nh_narrowing *narrows;
    void *context; /* of that */
    /* Of a sort whose ties are open: if not 0, one order of them is taken. 1 is the stable one. */
    int tie_order;
    int reordered; /* of an addition: the roundings that another order may add to an addend */
    /* Of a sum. */
    nh_scales scale; /* of all of it, which may be folded into its factors */
    bool may_rescale;
    bool is_estimated;   /* its range is of its likely error, and no bound */
    int left_narrowings; /* of a product: how often its first factor may be rounded to its dtype */
    /* Of a convolution that may be computed by transforms. */
    double input_reach; /* by which each input may as well be off */
    bool spreads_nan;
};

static inline const nh_flow *nh_flow_of(const nh_domain *domain, const nh_step *step)
{
    return &((const nh_flow_domain *)domain)->flows[step->index - domain->first_step];
}

/* The steps of any other composite have their own dtypes, as a formula's do. */
static inline bool nh_flow_is_built_in(const nh_flow *flow)
{
    return nh_step_is_widened(flow->owner);
}

/* What values can become through `roundings` to a format that is narrower than the working one. */
void nh_flow_narrow(nh_tile *ranges, const nh_flow *flow, const nh_format *format, int roundings,
                    int which);

/* What exact results can become through `roundings` in the working format, and then as stored. */
void nh_flow_store(nh_tile *ranges, const nh_flow *flow, double roundings, bool may_flush);

/* Operands into which a scale may have been folded. */
void nh_flow_fold(nh_tile *ranges, const nh_flow *flow);

/* The format of a product's factors, if tensor cores may sum it with truncation; otherwise NULL. */
const nh_format *nh_flow_truncated_factors(const nh_flow *flow, const nh_step *step);

/* An elementwise op in the flow's arithmetic, before rounding. `b` may be NULL. */
nh_range nh_flow_apply(const nh_flow *flow, nh_op op, const nh_range *a, const nh_range *b);

/* How many roundings an addend can have met if it was the first term of `sum`, which may be any
 * step; negative if that is no such sum. */
double nh_flow_joining(const nh_flow *flow, const nh_step *sum);

/* Each `prepare` completes a flow. Each `treat` does to operand k what the step may do before its
 * own arithmetic, and says whether that is anything; with NULL it only says. The rest fill a tile.
 */
void nh_flow_prepare_map(nh_flow *flow);
bool nh_flow_treat_addend(nh_tile *ranges, const nh_flow *flow, int k);
void nh_flow_bits(nh_tile *out, const nh_flow *flow, const nh_tile *x);
void nh_flow_map(nh_tile *out, nh_walker *walker, const nh_node *node);

nh_status nh_flow_prepare_sum(nh_flow *flow, nh_error *err);
bool nh_flow_treat_factor(nh_tile *ranges, const nh_flow *flow, int k);
void nh_flow_sum(nh_tile *out, nh_walker *walker, const nh_node *node);

void nh_flow_allowance(nh_tile *out, nh_walker *walker, const nh_node *node);
void nh_flow_pick(nh_tile *out, nh_walker *walker, const nh_node *node);
void nh_flow_product(nh_tile *out, nh_walker *walker, const nh_node *node);
void nh_flow_sort(nh_tile *out, nh_walker *walker, const nh_node *node);

/* Whether a cast takes a factor of a quantised product that a tensor core may sum, and what that
 * does to its ranges. */
bool nh_flow_enters_fp8_core(const nh_flow *flow);
void nh_flow_align_subnormals(nh_tile *factors, const nh_flow *flow);

/* Widens the ranges of a quantised product's scales, which are not exact. */
void nh_flow_allow_any_scaling(nh_tile *scales);

/* Whether a cast may change its operand's range. */
bool nh_flow_cast_changes(const nh_flow *flow);

/* A reduction's tile, for the functions that do one of its elements. */
typedef struct {
    nh_tile *out;
    nh_walker *walker;
    const nh_node *node;
    const nh_flow *flow;
} nh_flow_site;

/* Gives `visit` the terms of each element of a reduction's tile. */
void nh_flow_each_element(nh_tile *out, nh_walker *walker, const nh_node *node,
                          nh_element_visitor *visit);

#endif
