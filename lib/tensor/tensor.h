/* Dense tensors, and the strided arrays that backends are given. */
#ifndef NH_TENSOR_TENSOR_H
#define NH_TENSOR_TENSOR_H

#include <string.h>

#include "lib/base/arena.h"
#include "lib/tensor/scalar.h"
#include "lib/tensor/shape.h"

/* Writable memory in any layout. The layout's places count from `data`. */
typedef struct {
    nh_dtype dtype;
    nh_layout layout;
    void *data;
} nh_array;

/* A dense array of zeros. */
nh_status nh_array_new(nh_array *out, nh_dtype dtype, const nh_shape *shape, nh_arena *arena,
                       nh_error *err);

/* The address of the element whose indices are all 0. */
static inline void *nh_array_origin(const nh_array *array)
{
    return (char *)array->data + array->layout.offset * nh_dtypes[array->dtype].size;
}

/* `array` must be dense. */
static inline nh_tensor nh_array_tensor(const nh_array *array)
{
    return (nh_tensor){array->dtype, array->layout.shape, nh_array_origin(array)};
}

static inline nh_number nh_tensor_number(const nh_tensor *tensor, int64_t index)
{
    return (nh_number){tensor->dtype, nh_scalar_load(tensor->dtype, tensor->data, index)};
}

/* nh_tensor_value, in line. */
static inline double nh_tensor_real(const nh_tensor *tensor, int64_t index)
{
    return nh_scalar_real(tensor->dtype, nh_scalar_load(tensor->dtype, tensor->data, index));
}

static inline size_t nh_tensor_bytes(const nh_tensor *tensor)
{
    return (size_t)nh_shape_count(&tensor->shape) * (size_t)nh_dtypes[tensor->dtype].size;
}

/* Copies one element's bits. Fixed sizes let the compiler do without a call. */
static inline void nh_element_copy(nh_dtype dtype, void *to, int64_t to_index, const void *from,
                                   int64_t from_index)
{
    const int size = nh_dtypes[dtype].size;
    char *target = (char *)to + to_index * size;
    const char *source = (const char *)from + from_index * size;
    if (size == 4)
        memcpy(target, source, 4);
    else if (size == 8)
        memcpy(target, source, 8);
    else if (size == 2)
        memcpy(target, source, 2);
    else
        *target = *source;
}

/* Copies the elements that lie in `layout`, in row-major order. */
void nh_copy_dense(void *out, nh_dtype dtype, const void *data, const nh_layout *layout);

/* One element, as the case language spells it. */
nh_label nh_element_label(const nh_tensor *tensor, int64_t index);

#endif
