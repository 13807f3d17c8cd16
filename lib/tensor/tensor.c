#include "lib/tensor/tensor.h"

nh_status nh_array_new(nh_array *out, nh_dtype dtype, const nh_shape *shape, nh_arena *arena,
                       nh_error *err)
{
    *out = (nh_array){.dtype = dtype, .layout = nh_layout_dense(shape)};
    out->data = nh_arena_alloc(arena, nh_shape_count(shape), (size_t)nh_dtypes[dtype].size, err);
    return out->data ? NH_OK : NH_NO_MEMORY;
}

double nh_tensor_value(const nh_tensor *tensor, int64_t index)
{
    return nh_tensor_real(tensor, index);
}

nh_label nh_element_label(const nh_tensor *tensor, int64_t index)
{
    return nh_scalar_label(tensor->dtype, nh_scalar_load(tensor->dtype, tensor->data, index));
}
