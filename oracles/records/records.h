/* Result records: outcomes as JSON. Reports read these and nothing else, and `--json` writes them.
 * docs/formats.md describes each field. Every function returns a new reference. */
#ifndef NH_RECORDS_RECORDS_H
#define NH_RECORDS_RECORDS_H

#include "lib/base/json.h"
#include "lib/case/case.h"
#include "oracles/examine.h"

enum { NH_RECORD_FORMAT = 1 };

/* What events and findings share: where an element is. A negative index is the whole step. */
json_t *nh_record_place(const nh_program *program, const nh_step *step, int64_t index);

json_t *nh_record_finding(const nh_outcome *outcome, const nh_finding *finding);

/* One backend's run of one program: its tally, events and findings. */
json_t *nh_record_run(const nh_outcome *outcome, const char *backend);

/* The result of each `expect` line that is about `backend`; NULL means the reference. */
nh_status nh_record_expectations(json_t **out, const nh_case *parsed, const nh_outcome *outcome,
                                 const char *backend, nh_error *err);

/* An `expect` line with its status, and what was found or why it was skipped. */
json_t *nh_record_expectation(const nh_expectation *expectation, const char *status,
                              const char *message);

/* What each print() shows. */
json_t *nh_record_printed(const nh_case *parsed, const nh_trace *trace);

json_t *nh_record_error(const nh_error *error);

/* `backend` is NULL if it is unavailable, and `reason` then says why. */
json_t *nh_record_backend(const char *name, const nh_backend *backend, const char *reason);

#endif
