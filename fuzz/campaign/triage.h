/* From a program that a harness flagged to stored findings. A finding counts only once it replays
 * in a fresh process. */
#ifndef NH_FUZZ_TRIAGE_H
#define NH_FUZZ_TRIAGE_H

#include "fuzz/campaign/store.h"
#include "oracles/worker/worker.h"

typedef struct {
    nh_store *store;
    nh_worker *worker;
    double deadline; /* for reducing, by nh_now */
} nh_triage;

/* Replays `text`, and reduces and stores each of its findings that is new. */
nh_status nh_triage_case(const nh_triage *triage, const char *text, nh_error *err);

#endif
