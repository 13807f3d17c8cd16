/* The shape and dtype rules that ops.def names. Both follow PyTorch. */
#ifndef NH_PROGRAM_RULES_H
#define NH_PROGRAM_RULES_H

#include "lib/program/program.h"

nh_rule nh_shape_given, nh_shape_index, nh_shape_permute, nh_shape_expand, nh_shape_reshape,
    nh_shape_assign, nh_shape_broadcast, nh_shape_reduce, nh_shape_pick, nh_shape_scan,
    nh_shape_matmul, nh_shape_gemm, nh_shape_outer;

nh_rule nh_dtype_given, nh_dtype_typed_in, nh_dtype_counted, nh_dtype_random, nh_dtype_same,
    nh_dtype_assign, nh_dtype_cast, nh_dtype_promoted, nh_dtype_scaled, nh_dtype_numeric,
    nh_dtype_not_bool, nh_dtype_floating, nh_dtype_power, nh_dtype_bounded, nh_dtype_where,
    nh_dtype_compared, nh_dtype_total, nh_dtype_mean, nh_dtype_position, nh_dtype_matmul,
    nh_dtype_gemm, nh_dtype_recorded;

/* Each fills `err` with both shapes aligned and, if there is one, the indexing that would make
 * them meet. `spare` is the number of trailing dimensions that take no part in the broadcast. */
void nh_describe_broadcast_mismatch(nh_error *err, const nh_step *a, const nh_step *b, int spare);
void nh_describe_product_mismatch(nh_error *err, const nh_step *a, const nh_step *b);
void nh_describe_fit_mismatch(nh_error *err, const nh_step *source, const nh_shape *shape,
                              const char *destination);

#endif
