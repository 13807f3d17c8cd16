/* c64 and c128. A complex tensor is held as its *pairs*: a tensor of f32 or f64 whose last
 * dimension has each real part and its imaginary one. No element has a complex dtype, so only what
 * reads or writes a user's tensors and text meets these two. */
#ifndef NH_TENSOR_COMPLEX_H
#define NH_TENSOR_COMPLEX_H

#include "lib/tensor/tensor.h"

static inline bool nh_is_complex(nh_dtype dtype)
{
    return dtype == NH_C64 || dtype == NH_C128;
}

/* Any other dtype is its own part. */
static inline nh_dtype nh_part_dtype(nh_dtype dtype)
{
    return dtype == NH_C64 ? NH_F32 : dtype == NH_C128 ? NH_F64 : dtype;
}

static inline bool nh_is_part_dtype(nh_dtype dtype)
{
    return dtype == NH_F32 || dtype == NH_F64;
}

static inline nh_dtype nh_complex_dtype(nh_dtype part)
{
    return part == NH_F64 ? NH_C128 : NH_C64;
}

/* As nh_dtype_find, which knows only the others. */
bool nh_complex_dtype_find(nh_dtype *out, nh_word name);

/* Appends the dimension of the parts, if the limit of rank leaves room for it. */
nh_status nh_shape_of_pairs(nh_shape *shape, nh_error *err);

/* A tensor that is not complex stays as it is. */
nh_status nh_tensor_to_pairs(nh_tensor *tensor, nh_error *err);

nh_tensor nh_tensor_of_pairs(nh_tensor pairs);

/* "1.5-2j", or "complex(inf, nan)" where that would not read back. */
nh_label nh_complex_label(nh_dtype part, const double parts[2]);

#endif
