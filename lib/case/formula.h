/* A fused op's formula: statements of the case language, of which the last gives the results. */
#ifndef NH_CASE_FORMULA_H
#define NH_CASE_FORMULA_H

#include "lib/base/put.h"
#include "lib/case/case.h"

/* Letters, digits and '_', starting with no digit. */
bool nh_is_identifier(nh_word word);

/* The formula as the inside of a string in double quotes: on one line, and without comments. */
void nh_formula_print(nh_buffer *buffer, const char *text);

/* But for spaces, comments and the marks between statements. */
bool nh_formulas_are_same(const char *a, const char *b);

typedef nh_status nh_name_visitor(void *context, nh_word name, nh_loc loc, nh_error *err);

/* Visits each use of a name that may be an operand: one that the formula reads and has not bound.
 */
nh_status nh_formula_each_free_name(const char *text, nh_name_visitor *visit, void *context,
                                    nh_arena *arena, nh_error *err);

/* A program that ends in the formula: its op if it has only one, and otherwise a fused step for
 * each result.
 */
nh_status nh_formula_program(nh_program *out, const char *text, const nh_named_tensor *operands,
                             int count, nh_arena *arena, nh_error *err);

#endif
