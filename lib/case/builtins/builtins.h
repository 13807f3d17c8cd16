/* What the rows of table.c name, and the helpers that those functions share. */
#ifndef NH_CASE_BUILTINS_BUILTINS_H
#define NH_CASE_BUILTINS_BUILTINS_H

#include "lib/case/parser.h"

/* inputs.c and load.c */
nh_builtin_function nh_call_tensor, nh_call_constant, nh_call_full, nh_call_seeded,
    nh_call_manual_seed, nh_call_arange, nh_call_linspace, nh_call_eye, nh_call_input, nh_call_load;

/* views.c */
nh_builtin_function nh_call_reverse, nh_call_swap_last, nh_call_transpose, nh_call_unsqueeze,
    nh_call_squeeze, nh_call_flatten, nh_call_unflatten, nh_call_movedim, nh_call_contiguous,
    nh_call_shaped_as, nh_call_part;

/* parts.c */
nh_builtin_function nh_call_select, nh_call_slice, nh_call_narrow, nh_call_split, nh_call_unbind,
    nh_call_stack, nh_call_unfold, nh_call_diagonal, nh_call_part_of_pair;

/* conversions.c */
nh_builtin_function nh_call_itself, nh_call_nothing, nh_call_to, nh_call_cast, nh_call_float,
    nh_call_int, nh_call_item, nh_call_unavailable;

/* formulas.c */
nh_builtin_function nh_call_extreme, nh_call_square, nh_call_isnan, nh_call_classify,
    nh_call_quantify, nh_call_masked_fill, nh_call_triangle, nh_call_overwrite, nh_call_either;

/* facts.c, and the variants of its functions */
nh_builtin_function nh_call_describe, nh_call_len, nh_call_info, nh_call_limit;

enum {
    NH_FACT_SIZES,
    NH_FACT_COUNT,
    NH_FACT_RANK,
    NH_FACT_DTYPE,
    NH_FACT_STRIDES,
    NH_FACT_OFFSET,
    NH_FACT_DENSITY
};
enum { NH_FACT_MAX, NH_FACT_MIN, NH_FACT_EPS, NH_FACT_NORMAL, NH_FACT_SUBNORMAL };

static inline bool nh_is_given(const nh_value *value)
{
    return value->type != NH_VALUE_NONE;
}

/* arguments.c: argument number `i`, or `otherwise` if it was left out. */
nh_status nh_argument_dtype(nh_dtype *out, const nh_builtin_call *call, int i, nh_dtype otherwise);
nh_status nh_argument_integer(int64_t *out, const nh_builtin_call *call, int i, int64_t otherwise);
nh_status nh_argument_axis(int *out, const nh_builtin_call *call, int i, int64_t otherwise,
                           int rank);

/* The first argument; a number is taken as tensor() of it. */
nh_status nh_argument_tensor(const nh_step **out, const nh_builtin_call *call);

/* Adds a step with at most one operand. */
nh_status nh_builtin_add(nh_value *out, const nh_builtin_call *call, nh_op op,
                         const nh_step *operand, nh_args args);

/* Replaces `value` with `value OP right`. */
nh_status nh_builtin_operate(nh_value *value, const nh_builtin_call *call, nh_op op,
                             nh_value right);

/* The first argument in `dtype`: the same tensor if it has that dtype already. */
nh_status nh_builtin_cast(nh_value *out, const nh_builtin_call *call, nh_dtype dtype);

#endif
