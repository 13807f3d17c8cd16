/* The few operand elements that tell most about one result element. */
#ifndef NH_EVIDENCE_OPERANDS_H
#define NH_EVIDENCE_OPERANDS_H

#include "lib/base/json.h"
#include "lib/evaluate/trace.h"

/* Each as [name, dtype, bits]. A sum gives its `most_terms` largest terms, with any NaN or Inf
 * first. A composite gives what those terms lead to outside its definition. */
json_t *nh_telling_operands(const nh_trace *trace, const nh_step *step, int64_t index,
                            int most_terms);

#endif
