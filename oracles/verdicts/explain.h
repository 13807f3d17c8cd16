/* A finding is explained by the weakest change, of contract or of habit, that would allow it. */
#ifndef NH_VERDICTS_EXPLAIN_H
#define NH_VERDICTS_EXPLAIN_H

#include "oracles/verdicts/elements.h"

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

#endif
