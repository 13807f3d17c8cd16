/* Pictures of a trace's steps, in which each cell has its operands. Memory is the trace's arena's.
 */
#ifndef NH_EVIDENCE_VIEWS_H
#define NH_EVIDENCE_VIEWS_H

#include "oracles/events/events.h"
#include "oracles/evidence/picture.h"
#include "oracles/verdicts/elements.h"

/* Appends the reference's result beside the backend's, with each cell's verdict and envelope. */
nh_status nh_view_add_verdicts(json_t *views, const nh_trace *trace, const nh_finding *finding,
                               nh_error *err);

/* Appends the ideal run's result beside the trace's. The element `focus` stays in sight.
 */
nh_status nh_view_add_events(json_t *views, const nh_events *events, const nh_step *step,
                             int64_t focus, int64_t most_cells, nh_error *err);

#endif
