/* What to call an element, and how to write what it was computed from. */
#ifndef NH_EVENTS_WORDS_NAMES_H
#define NH_EVENTS_WORDS_NAMES_H

#include "lib/evaluate/trace.h"

/* The write of an update such as x += y, if `step` is its arithmetic; otherwise NULL. */
const nh_step *nh_step_update(const nh_program *program, const nh_step *step);

/* The name of its op, or the one that the user gave a fused op. */
const char *nh_step_noun(const nh_step *step);

/* Where an element lies in the tensor that its statement names. In x[1:] /= 0 that is its place in
 * x; in any other step, its place in the step's own result. */
nh_shape nh_element_coordinates(const nh_program *program, const nh_step *step, int64_t index);

/* "step[0]", or "sqrt(...)[0] in den" for a part of a statement. */
nh_label nh_element_name(const nh_program *program, const nh_step *step, int64_t index);

/* "0 / 0", "log(-1)": an element of a map as it was computed. Empty for any other form. */
nh_label nh_element_formula(const nh_trace *trace, const nh_step *step, int64_t index);

/* The same with the operands' names: "g[0] / den[0]". */
nh_label nh_element_expression(const nh_trace *trace, const nh_step *step, int64_t index);

/* The element that operand k gives to a term, as "sqrt(...)[0]" or, for a number, "1e-08". */
nh_label nh_feed_name(const nh_trace *trace, const nh_feeds *feeds, int k, int64_t term);

/* One term of a sum or a pick: "a[0, 2] * b[2, 1] = 0 * inf". */
nh_label nh_term_label(const nh_trace *trace, const nh_feeds *feeds, int64_t term);

/* An element's value, or "undefined". */
nh_label nh_value_in_words(const nh_trace *trace, const nh_step *step, int64_t index);

#endif
