/* Events in words. */
#ifndef NH_EVENTS_WORDING_H
#define NH_EVENTS_WORDING_H

#include "oracles/events/events.h"

/* Where an element lies in the tensor that its statement names. In x[1:] /= 0 that is its place in
 * x; in any other step, its place in the step's own result. */
nh_shape nh_element_coordinates(const nh_program *program, const nh_step *step, int64_t index);

/* "step[0]", or "sqrt(...)[0] in den" for a part of a statement. */
nh_label nh_element_name(const nh_program *program, const nh_step *step, int64_t index);

/* "0 / 0", "log(-1)": an element of a map as it was computed. Empty for any other form. */
nh_label nh_element_formula(const nh_trace *trace, const nh_step *step, int64_t index);

/* "NaN first appears in step[0]: 0 / 0" */
nh_label nh_event_title(const nh_events *events, const nh_event *event);

/* "den[0] is 0 because 1e-08 underflows f16 (smallest value 6.0e-08)" */
nh_label nh_event_sentence(const nh_events *events, const nh_event *event);

/* "f16[3]: 1 NaN, 1 Inf" */
nh_label nh_step_census(const nh_events *events, const nh_step *step);

#endif
