/* Some of the reference's values of an inner step, whether or not the trace has them. */
#ifndef NH_EVALUATE_VALUES_H
#define NH_EVALUATE_VALUES_H

#include "lib/evaluate/tile.h"
#include "lib/evaluate/trace.h"

/* Those in `box` of a step that is no view, as for nh_evaluate_box. Those of a built-in composite's
 * step are estimates. Memory is the trace's arena's. */
nh_status nh_values_of(nh_tile *out, const nh_trace *trace, const nh_step *step,
                       const nh_layout *box, nh_error *err);

/* Reads the factors of a matrix product's elements. It starts with -1 for each offset. */
typedef struct {
    const nh_trace *trace;
    const nh_step *product;
    int64_t offsets[2]; /* of the factors that it read last, which the next element may share */
    nh_tile factors[2];
} nh_term_reader;

/* Only the tiles' values and counts are set. */
nh_status nh_read_terms(nh_tile out[2], nh_term_reader *reader, int64_t index, nh_error *err);

/* Operand k as the trace has it, or else all of its storage, computed in the trace's arena. An
 * empty one may have no data. */
nh_status nh_operand_values(nh_tensor *out, const nh_trace *trace, const nh_step *reader, int k,
                            nh_error *err);

#endif
