/* The shape rules, dtype rules and definitions that ops.def names. All follow PyTorch. */
#ifndef NH_PROGRAM_RULES_H
#define NH_PROGRAM_RULES_H

#include "lib/program/program.h"

#define NH_OP(id, name, parameters, form, error_class, shape_rule, dtype_rule, ...)                \
    nh_rule shape_rule, dtype_rule;
#define NH_COMPOSITE_OP(id, name, parameters, error_class, dtype_rule, definition, ...)            \
    nh_rule nh_shape_body, dtype_rule;                                                             \
    nh_definition nh_define_##definition;
#define NH_DEFINED_OP(id, name, definition, error_class, dtype_rule, ...)                          \
    nh_rule dtype_rule;                                                                            \
    nh_definition nh_define_##definition;                                                          \
    extern const nh_parameter nh_parameters_of_##definition[];
#include "lib/program/ops.def"

/* Refuses a map that would compute in u64 and has no row in u64_maps.def. */
nh_rule nh_check_u64;

/* Checks a shape, and makes the step a dense tensor of it. */
nh_status nh_step_set_shape(nh_step *step, const nh_shape *shape, nh_error *err);

/* Each fills `err` with both shapes aligned and, if there is one, the indexing that would make
 * them meet. `spare` is the number of trailing dimensions that take no part in the broadcast. */
void nh_describe_broadcast_mismatch(nh_error *err, const nh_step *a, const nh_step *b, int spare);
void nh_describe_product_mismatch(nh_error *err, const nh_step *a, const nh_step *b);
void nh_describe_fit_mismatch(nh_error *err, const nh_step *source, const nh_shape *shape,
                              const char *destination);

#endif
