/* Holds each element of a step's result against its envelope. */
#ifndef NH_VERDICTS_ELEMENTS_H
#define NH_VERDICTS_ELEMENTS_H

#include "oracles/verdicts/error_size.h"
#include "oracles/verdicts/reasons.h"

typedef struct {
    nh_verdict verdict;
    const nh_step *step;
    nh_reason reason;
    int64_t count;        /* of the elements with this verdict; 0 for a fault of the whole call */
    int64_t index;        /* one of them */
    nh_envelope envelope; /* its envelope */
    nh_label allowed;     /* and that in words */
    const char *pattern;  /* which elements are wrong or suspect; NULL if there is nothing to say */
    /* Of any step: how much of the room between the reference and the envelope's edge the worst
     * element takes, from 0 to 1. */
    double nearness;
    nh_error_size error_size; /* of all the elements that are wrong or suspect */
} nh_finding;

/* A result that is being judged. */
typedef struct {
    const nh_trace *trace;
    const nh_tensor *result;
    const nh_contract *contract;
    nh_operands in;
    bool *is_wrong; /* by element: suspect or worse. NULL while there is none */
    int64_t wrong_count, first_wrong;
} nh_subject;

/* Fills in both, but for the finding's pattern and explanation; of a subject with nothing wrong,
 * perhaps only `is_wrong`. Memory is the trace's arena's. */
nh_status nh_judge_elements(nh_finding *out, nh_subject *subject, const nh_trace *trace,
                            const nh_step *step, const nh_tensor *result,
                            const nh_contract *contract, nh_error *err);

/* Whether its first wrong element should be NaN. A kernel that drops every NaN drops that of
 * sqrt(-1e-41) too, so flushing is no explanation for it. */
bool nh_subject_lost_nan(const nh_subject *subject);

/* The verdict on one element. */
nh_verdict nh_element_verdict(const nh_subject *subject, nh_enveloper *enveloper, int64_t index);

/* A backend other than the one that was promised. */
typedef struct {
    nh_contract contract;
    nh_deviations deviations;
    bool admits_suspects; /* otherwise the result must be what that backend gives in practice */
    bool is_about_all;    /* otherwise only the wrong elements are looked at */
} nh_hypothesis;

/* Whether that backend could have given the result, by envelopes that are narrow enough to say. */
bool nh_hypothesis_fits(const nh_hypothesis *hypothesis, const nh_subject *subject);

#endif
