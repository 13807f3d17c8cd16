/* Holds each element of a step's result against its envelope. */
#ifndef NH_VERDICTS_ELEMENTS_H
#define NH_VERDICTS_ELEMENTS_H

#include "oracles/verdicts/error_size.h"
#include "oracles/verdicts/reasons.h"
#include "oracles/verdicts/screen.h"

typedef struct {
    nh_verdict verdict;
    const nh_step *step;
    nh_reason reason;
    int64_t count;        /* of the elements with this verdict; 0 for a fault of the whole call */
    bool is_estimated;    /* some elements of a large step stood for others in that count */
    int64_t index;        /* one of them */
    nh_envelope envelope; /* its envelope */
    nh_label allowed;     /* and that in words */
    const char *pattern;  /* which elements are wrong or suspect; NULL if there is nothing to say */
    /* Of any step: how much of the room between the reference and the envelope's edge the worst
     * element takes, from 0 to 1. */
    double nearness;
    nh_error_size error_size; /* of all the elements that are wrong or suspect */
    /* Their error's root mean square, over that of one rounding of each; 0 if it has none. */
    double roundings;
    /* If replicas found it: the same over theirs, and the share of the result that is in the error,
     * if that is beyond them too. Otherwise 0. */
    double excess, lean;
    double resolution; /* of a saved result that passes; see resolution.h */
} nh_finding;

/* A result that is being judged. */
typedef struct {
    const nh_trace *trace;
    const nh_tensor *result;
    const nh_contract *contract;
    nh_operands in;
    bool is_reference;       /* bit for bit */
    bool is_beyond_replicas; /* and inside its envelopes */
    bool *is_wrong;          /* by element: suspect or worse. NULL while there is none */
    int64_t wrong_count, first_wrong;
    /* The wrong elements that explanations look at: all, or of a large step some that are evenly
     * spread among them. They are in the order of nh_walk_element. */
    int64_t *sample;
    int64_t sample_count;
    nh_screen screen;
    nh_bounder *bounder; /* of a composite, under the contract */
} nh_subject;

/* Fills in both as far as the envelopes can, but for the finding's pattern and explanation. Memory
 * is the trace's arena's. */
nh_status nh_judge_elements(nh_finding *out, nh_subject *subject, const nh_trace *trace,
                            const nh_step *step, const nh_tensor *result,
                            const nh_contract *contract, nh_error *err);

/* Marks one more element as wrong, and once all are marked, takes the sample of them. */
nh_status nh_subject_mark(nh_subject *subject, int64_t index, nh_error *err);
nh_status nh_subject_take_sample(nh_subject *subject, nh_error *err);

/* Whether its first wrong element should be NaN. A kernel that drops every NaN drops that of
 * sqrt(-1e-41) too, so flushing is no explanation for it. */
bool nh_subject_lost_nan(const nh_subject *subject);

/* One element's verdict. The rest is set as far as the verdict needed it. */
typedef struct {
    nh_verdict verdict;
    nh_reason reason;
    double nearness;
    bool is_loose; /* its envelope admits a gross error */
    nh_error_size error_size;
    nh_envelope envelope;
} nh_ruling;

void nh_judge_element(nh_ruling *out, const nh_subject *subject, nh_enveloper *enveloper,
                      int64_t index);

/* The turns of nh_walk_element at which an element may not be plainly right:
 *     for (int64_t turn = -1, index; nh_subject_next(&turn, &index, subject);) */
bool nh_subject_next(int64_t *turn, int64_t *index, const nh_subject *subject);

#endif
