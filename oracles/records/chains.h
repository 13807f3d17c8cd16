/* The records of chains: behind an event, and in answer to `run --why`. */
#ifndef NH_RECORDS_CHAINS_H
#define NH_RECORDS_CHAINS_H

#include "lib/base/json.h"
#include "lib/case/case.h"
#include "oracles/events/events.h"

/* An event's kind, cause, place and sentence. */
json_t *nh_record_birth(const nh_events *events, const nh_event *event);

/* Gives an event's record its `chain` and its `background`. */
void nh_record_add_chain(json_t *record, const nh_events *events, const nh_event *event);

typedef struct {
    const json_t *texts; /* an array of strings, or NULL */
    const nh_step **tensors;
} nh_questions;

/* Resolves each question, before the run. */
nh_status nh_questions_ask(nh_questions *out, nh_case *parsed, const json_t *texts, nh_error *err);

/* Gives a run's record its `why`, if there are questions. */
nh_status nh_record_add_answers(json_t *run, const nh_questions *questions, const nh_events *events,
                                nh_error *err);

#endif
