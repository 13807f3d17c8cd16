/* A program in outline: its steps as a graph, each with the range of its values. */
#ifndef NH_EVIDENCE_OUTLINE_H
#define NH_EVIDENCE_OUTLINE_H

#include "lib/base/json.h"
#include "oracles/examine.h"

typedef struct {
    const nh_outcome *outcome;
    const nh_step *focus; /* the first bad step, or NULL */

    /* By step. */
    bool *on_chain;
    int (*sources)[2 * NH_MAX_OPERANDS + 3]; /* the steps that it reads; -1 after the last */
    nh_dtype *limits; /* the dtype that must hold its values: for a number, its reader's */
    int *rows;        /* its place in the record, or -1 */
} nh_outline;

/* Memory is the trace's arena's. */
nh_status nh_outline_init(nh_outline *out, const nh_outcome *outcome, const nh_step *focus,
                          nh_error *err);

/* Puts on the chain the steps that are computed from one on it. */
void nh_outline_spread_chain(nh_outline *outline);

/* Puts on the chain the views that lie between two steps on it. */
void nh_outline_join_chain(nh_outline *outline);

/* Gives `evidence` its `steps`. Of a long program those are the chain's and the focus's neighbours.
 */
void nh_outline_record(json_t *evidence, const nh_outline *outline);

/* "den", or "sqrt(...)" for a part of a statement. */
nh_label nh_outline_name(const nh_step *step);

#endif
