/* Evidence: what a report draws for a finding or an event. It is made only when a report is asked
 * for, and lies in a record's `evidence`, which has a format of its own and is no part of --json.
 * docs/reports.md lists its members. */
#ifndef NH_EVIDENCE_EVIDENCE_H
#define NH_EVIDENCE_EVIDENCE_H

#include "lib/base/json.h"
#include "oracles/examine.h"

enum { NH_EVIDENCE_FORMAT = 1 };

/* Gives evidence to the lead event of `run`, the outcome's record, and to its first finding of each
 * ID; or to the run itself, if it is the reference's and has no lead. What does not fit in memory
 * is left without, since a report must not change a result. */
void nh_evidence_add(json_t *run, const nh_outcome *outcome);

/* Evidence that is only a picture, whose reference it takes. */
json_t *nh_evidence_of_picture(json_t *picture);

/* For a campaign's table: each op that a backend may be asked to run, with the dtypes that it can
 * give. */
json_t *nh_evidence_of_ops(void);

/* Removes the evidence from a record and all its parts. */
void nh_evidence_strip(json_t *record);

#endif
