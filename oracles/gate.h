/* What makes a run fail: violations that are not known, and whatever --fail-on adds. A user's own
 * kernel must be shown right, so it also fails if it is suspect or never conclusive. */
#ifndef NH_ORACLES_GATE_H
#define NH_ORACLES_GATE_H

#include "lib/base/json.h"
#include "oracles/verdicts/judge.h"

/* The command's exit statuses. */
typedef enum {
    NH_EXIT_FINE,
    NH_EXIT_FAILED,
    NH_EXIT_BAD_INPUT,
    NH_EXIT_NOT_JUDGED, /* a backend that was asked for is unavailable, or judged no step */
} nh_exit;

/* Bad input outweighs a failure, and a failure an idle backend. */
nh_exit nh_exit_worse(nh_exit a, nh_exit b);

/* Starts zeroed. */
typedef struct {
    json_t *known;   /* as in known.h */
    json_t *seen;    /* its IDs that have occurred */
    json_t *fail_on; /* by name: the verdicts and the kinds of event */
} nh_gate;

/* Adds a known file. */
nh_status nh_gate_load_known(nh_gate *gate, const char *path, nh_error *err);

/* Adds one verdict or kind of event. */
nh_status nh_gate_fail_on(nh_gate *gate, nh_word name, nh_error *err);

bool nh_gate_fails_on(const nh_gate *gate, const char *name);

bool nh_gate_names_a_kind(const nh_gate *gate);

/* A finding record's verdict; ok if it has none that is known. */
nh_verdict nh_verdict_of(const json_t *finding);

/* Sets a finding record's `listed`, `known`, `known_line` and `fails`, and returns the last. */
bool nh_gate_check_finding(nh_gate *gate, json_t *finding);

/* The same for a run record, with its findings and events. */
bool nh_gate_check_run(nh_gate *gate, json_t *run);

/* The known IDs that have not occurred. */
json_t *nh_gate_unseen(const nh_gate *gate);

void nh_gate_clear(nh_gate *gate);

#endif
