/* What kind of number a dtype holds. These are tests of one bit in a constant, so that they cost
 * nothing in a loop, and a GPU's kernels can use them too. */
#ifndef NH_TENSOR_DTYPE_TRAITS_H
#define NH_TENSOR_DTYPE_TRAITS_H

#include <stdbool.h>

#include "lib/base/portable.h"
#include "nanhound.h"

/* In promotion's order. */
typedef enum { NH_BOOLEAN, NH_INTEGER, NH_FLOAT, NH_COMPLEX } nh_category;

/* NOLINTBEGIN(bugprone-macro-parentheses): each row adds a term to one expression */
enum {
#define NH_DTYPE(...) +1
    NH_DTYPE_COUNT = 0
#include "lib/tensor/dtypes.def"
#undef NH_DTYPE
};

/* A set of dtypes, as bits: the floats of `least` to `most` bytes. */
NH_PORTABLE unsigned nh_floats_of_size(int least, int most)
{
#define NH_DTYPE(id, bytes, category, ...)                                                         \
    | (unsigned)(category == NH_FLOAT && least <= bytes && bytes <= most) << NH_##id
    return 0U
#include "lib/tensor/dtypes.def"
        ;
#undef NH_DTYPE
}
/* NOLINTEND(bugprone-macro-parentheses) */

/* Whether it is a float of at least so many bytes. */
NH_PORTABLE bool nh_is_float_from(nh_dtype dtype, int bytes)
{
    return nh_floats_of_size(bytes, 8) >> dtype & 1;
}

NH_PORTABLE bool nh_is_float(nh_dtype dtype)
{
    return nh_is_float_from(dtype, 1);
}

/* Whether it is a float of one byte, as e2m1 is too. */
NH_PORTABLE bool nh_is_fp8(nh_dtype dtype)
{
    return nh_floats_of_size(1, 1) >> dtype & 1;
}

NH_PORTABLE bool nh_is_half(nh_dtype dtype)
{
    return nh_floats_of_size(2, 2) >> dtype & 1;
}

/* Whether it is a float that is narrower than f32. */
NH_PORTABLE bool nh_is_narrow_float(nh_dtype dtype)
{
    return nh_floats_of_size(1, 2) >> dtype & 1;
}

/* Whether it is an integer whose 64 bits are to be read without a sign. */
NH_PORTABLE bool nh_exceeds_i64(nh_dtype dtype)
{
    return dtype == NH_U64;
}

/* The dtype in which kernels work on `dtype`. */
NH_PORTABLE nh_dtype nh_working_dtype(nh_dtype dtype)
{
    return nh_is_narrow_float(dtype) ? NH_F32 : dtype;
}

#endif
