/* The members of records that speak of a backend's library. */
#ifndef NH_RECORDS_LIBRARY_H
#define NH_RECORDS_LIBRARY_H

#include "lib/base/json.h"
#include "oracles/verdicts/judge.h"

/* Adds `library_call` to a finding's record, and on request `c_program`, where the backend gives
 * them. The record already has its title and explanation. */
void nh_record_library_call(json_t *record, const nh_trace *trace, const nh_finding *finding,
                            bool with_program);

/* Adds `exports` and `uncalled` to the record of a backend that lists them. */
void nh_record_exports(json_t *record, const nh_backend *backend);

#endif
