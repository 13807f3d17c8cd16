/* Loading operands into the dtype that an op takes, and storing its results. */
#ifndef NH_BACKENDS_KERNELS_MEMORY_H
#define NH_BACKENDS_KERNELS_MEMORY_H

#include "lib/backends/kernels/narrow.h"

/* For long functions with many uses. Inlined at all of them, they take nvcc minutes. */
#ifdef __CUDACC__
#define NH_OUT_OF_LINE static __noinline__ __host__ __device__
#else
#define NH_OUT_OF_LINE static inline
#endif

NH_PORTABLE int64_t read_integer(nh_dtype dtype, const void *array, int64_t at)
{
    switch (dtype) {
    case NH_BOOL:
        return ((const uint8_t *)array)[at] != 0;
    case NH_I8:
        return ((const int8_t *)array)[at];
    case NH_U8:
        return ((const uint8_t *)array)[at];
    case NH_I16:
        return ((const int16_t *)array)[at];
    case NH_I32:
        return ((const int32_t *)array)[at];
    case NH_U16:
        return ((const uint16_t *)array)[at];
    case NH_U32:
        return ((const uint32_t *)array)[at];
    default:
        return ((const int64_t *)array)[at];
    }
}

NH_PORTABLE void write_integer(nh_dtype dtype, void *array, int64_t at, int64_t value)
{
    if (dtype == NH_BOOL)
        ((uint8_t *)array)[at] = value != 0;
    else if (dtype == NH_I8 || dtype == NH_U8)
        ((uint8_t *)array)[at] = (uint8_t)value;
    else if (dtype == NH_I16 || dtype == NH_U16)
        ((int16_t *)array)[at] = (int16_t)value;
    else if (dtype == NH_I32 || dtype == NH_U32)
        ((int32_t *)array)[at] = (int32_t)value;
    else
        ((int64_t *)array)[at] = value;
}

NH_PORTABLE double read_float(nh_dtype dtype, const void *array, int64_t at)
{
    if (dtype == NH_F64)
        return ((const double *)array)[at];
    if (dtype == NH_F32)
        return ((const float *)array)[at];
    if (nh_is_half(dtype))
        return narrow_value(dtype, ((const uint16_t *)array)[at]);
    return narrow_value(dtype, ((const uint8_t *)array)[at]);
}

NH_PORTABLE double round_float(nh_dtype dtype, double value)
{
    if (dtype == NH_F64)
        return value;
    return dtype == NH_F32 ? (double)(float)value : narrow_value(dtype, narrow_bits(dtype, value));
}

NH_PORTABLE int64_t wrap_integer(nh_dtype dtype, int64_t value)
{
    switch (dtype) {
    case NH_BOOL:
        return value != 0;
    case NH_I8:
        return (int8_t)value;
    case NH_U8:
        return (uint8_t)value;
    case NH_I16:
        return (int16_t)value;
    case NH_I32:
        return (int32_t)value;
    case NH_U16:
        return (uint16_t)value;
    case NH_U32:
        return (uint32_t)value;
    default:
        return value;
    }
}

/* A double that rounds to `dtype` as the integer would. Where a double cannot hold it all, the low
 * bits are folded into one, so that the second rounding sees no false tie. */
NH_PORTABLE double integer_for_rounding(nh_dtype dtype, nh_dtype from, int64_t value)
{
    const int64_t folded = (value & ~0x7FFLL) | ((value & 0x7FF) ? 0x800 : 0);
    if (value < 0 && nh_exceeds_i64(from))
        return (double)(uint64_t)(dtype == NH_F64 ? value : folded);
    if (dtype == NH_F64 || (value < (1LL << 53) && value > -(1LL << 53)))
        return (double)value;
    return (double)folded;
}

/* A GPU's flushing builds also flush an f32 on its way to f64 or from it, and a bf16 is widened by
 * way of f32. The host's own mode cannot be used for that, since it would flush f64 too. */
NH_PORTABLE double as_converted(const nh_kernel *kernel, nh_dtype dtype, double value)
{
    const bool flushes = kernel->math != NH_MATH_STANDARD && (dtype == NH_F32 || dtype == NH_BF16);
    return flushes && fabs(value) < FLT_MIN ? copysign(0.0, value) : value;
}

NH_OUT_OF_LINE double load_float(const nh_kernel *kernel, int k, int64_t at)
{
    const nh_dtype from = kernel->stored[k];
    const nh_dtype to = kernel->converted[k];
    if (to == NH_BOOL) /* a mask */
        return (double)read_integer(from, kernel->operands[k], at);
    if (!nh_is_float(from))
        return round_float(
            to, integer_for_rounding(to, from, read_integer(from, kernel->operands[k], at)));
    const double value = as_converted(kernel, from, read_float(from, kernel->operands[k], at));
    return from == to ? value : round_float(to, value);
}

NH_OUT_OF_LINE int64_t load_integer(const nh_kernel *kernel, int k, int64_t at)
{
    return wrap_integer(kernel->converted[k],
                        read_integer(kernel->stored[k], kernel->operands[k], at));
}

/* C leaves a float outside the integer's range undefined, so it never reaches the cast. */
NH_OUT_OF_LINE void store_float(const nh_kernel *kernel, int64_t at, double value)
{
    const nh_dtype dtype = kernel->dtype;
    if (kernel->saturate && fabs(value) > largest_finite(dtype))
        value = copysign(largest_finite(dtype), value);
    if (dtype == NH_BOOL)
        write_integer(dtype, kernel->result, at, value != 0);
    else if (nh_exceeds_i64(dtype))
        write_integer(dtype, kernel->result, at,
                      value > 0 && value < 0x1p64 ? (int64_t)(uint64_t)value : 0);
    else if (!nh_is_float(dtype))
        write_integer(dtype, kernel->result, at,
                      value >= -0x1p63 && value < 0x1p63 ? (int64_t)value : 0);
    else if (dtype == NH_F64)
        ((double *)kernel->result)[at] = value;
    else if (dtype == NH_F32)
        ((float *)kernel->result)[at] =
            (float)as_converted(kernel, dtype, round_float(dtype, value));
    else if (nh_is_half(dtype))
        ((uint16_t *)kernel->result)[at] = narrow_bits(dtype, value);
    else
        ((uint8_t *)kernel->result)[at] = (uint8_t)narrow_bits(dtype, value);
}

NH_OUT_OF_LINE void store_integer(const nh_kernel *kernel, int64_t at, int64_t value)
{
    if (nh_is_float(kernel->dtype))
        store_float(kernel, at, integer_for_rounding(kernel->dtype, kernel->converted[0], value));
    else
        write_integer(kernel->dtype, kernel->result, at, value);
}

NH_OUT_OF_LINE int64_t offset_after(const nh_loop *loop, int k, int64_t turn)
{
    return nh_loop_offset(loop, k, turn);
}

/* One operand's terms for one turn of the outer loop. */
typedef struct {
    const nh_kernel *kernel;
    int operand;
    int64_t origin, length;
} nh_row;

NH_PORTABLE nh_row row_of(const nh_kernel *kernel, int k, int64_t turn)
{
    const nh_loop *elements = &kernel->walk.elements;
    nh_row row = {kernel, k, offset_after(elements, k, turn), kernel->walk.terms.count};
    if (kernel->has_segments) {
        const int64_t start = load_integer(kernel, 1, offset_after(elements, 1, turn));
        row.origin += offset_after(&kernel->walk.terms, k, start);
        row.length = load_integer(kernel, 2, offset_after(elements, 2, turn)) - start;
    }
    return row;
}

NH_PORTABLE int64_t place_in(const nh_row *row, int64_t term)
{
    return row->origin + offset_after(&row->kernel->walk.terms, row->operand, term);
}

/* One operand's matrix in one batch. */
typedef struct {
    const nh_kernel *kernel;
    int operand;
    int64_t origin;
    const nh_plane *plane;
} nh_sheet;

NH_PORTABLE nh_sheet sheet_of(const nh_kernel *kernel, int k, int64_t batch)
{
    const nh_sheet sheet = {kernel, k, offset_after(&kernel->walk.elements, k, batch),
                            &kernel->planes[k]};
    return sheet;
}

#endif
