/* Cases on every backend of a pool, as the record that `nanhound run` reports. */
#ifndef NH_ORACLES_SUITE_H
#define NH_ORACLES_SUITE_H

#include "oracles/worker_pool.h"

/* Starts as (nh_suite){pool, gate}. */
typedef struct {
    nh_worker_pool *pool;
    nh_gate *gate;
    json_t *questions; /* of --why: an array of strings, or NULL */
    bool skips_remedies;
    bool wants_evidence;
    json_t *cases;
    nh_exit exit;
} nh_suite;

/* Runs the case in the file at `path`, or `text` under that name, and returns its record, which the
 * suite keeps. A case that cannot be run has an `error` there, and the suite goes on. */
const json_t *nh_suite_run(nh_suite *suite, const char *path, const char *text);

/* The whole record; the suite is then spent. */
json_t *nh_suite_finish(nh_suite *suite);

/* Where the files lie that the case at `path` loads. It is NULL for a case given as text. */
nh_status nh_suite_folder(nh_path *out, const char *path, nh_error *err);

#endif
