/* A finding is explained by the weakest change, of contract or by a deviation from it, that would
 * allow it. */
#ifndef NH_VERDICTS_EXPLAIN_H
#define NH_VERDICTS_EXPLAIN_H

#include "oracles/verdicts/elements.h"
#include "oracles/verdicts/hypothesis.h"

typedef struct {
    const nh_reason *reason; /* NULL for a cause that too many faults pass for to name one */
    nh_label text;           /* empty if nothing was found */
    nh_hypothesis hypothesis;
} nh_explanation;

/* Each looks for one kind of cause, and says whether it set `out`. */

/* A mishandled NaN, Inf, zero or subnormal. */
bool nh_explain_by_values(nh_explanation *out, const nh_subject *subject);

/* A part of the computation that is left out, whatever the values. */
bool nh_explain_by_omission(nh_explanation *out, const nh_subject *subject);

/* Arithmetic that is narrower than was promised. */
bool nh_explain_by_precision(nh_explanation *out, const nh_subject *subject, nh_verdict verdict);

/* The same for a result that only replicas fail, which know contracts and no deviations. */
bool nh_explain_by_contract(nh_explanation *out, const nh_subject *subject);

/* Replaces or adds to `text`, the explanation so far, if the error has the form of a slip: lost
 * terms, truncation, a transposition, a factor, an offset, or the finding's lean. Memory is the
 * trace's arena's. */
void nh_explain_by_resemblance(nh_label *text, const nh_subject *subject, double lean);

/* Whether the wrong elements have lost half the bits of even bf16. */
bool nh_error_is_gross(const nh_subject *subject);

/* Their error's root mean square, over that of rounding each once; 0 if it has none. */
double nh_error_in_roundings(const nh_subject *subject);

#endif
