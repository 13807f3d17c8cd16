#include "lib/tensor/tensor.h"

#include "lib/tensor/complex.h"

nh_status nh_array_new(nh_array *out, nh_dtype dtype, const nh_shape *shape, nh_arena *arena,
                       nh_error *err)
{
    *out = (nh_array){.dtype = dtype, .layout = nh_layout_dense(shape)};
    out->data = nh_arena_alloc(arena, nh_shape_count(shape), (size_t)nh_dtypes[dtype].size, err);
    return out->data ? NH_OK : NH_NO_MEMORY;
}

/* In squares, so that a transposed matrix is read and written by whole cache lines. */
static inline __attribute__((always_inline)) void
copy_matrix(char *out, const char *data, const int64_t *dims, const int64_t *strides, size_t size)
{
    const int64_t side = strides[1] == 1 ? dims[1] : 32;
    for (int64_t top = 0; top < dims[0]; top += side) {
        for (int64_t left = 0; left < dims[1]; left += side) {
            const int64_t right = left + side < dims[1] ? left + side : dims[1];
            for (int64_t row = top; row < top + side && row < dims[0]; row++) {
                for (int64_t column = left; column < right; column++)
                    memcpy(out + (row * dims[1] + column) * (int64_t)size,
                           data + (row * strides[0] + column * strides[1]) * (int64_t)size, size);
            }
        }
    }
}

void nh_copy_dense(void *out, nh_dtype dtype, const void *data, const nh_layout *layout)
{
    const int rank = layout->shape.rank;
    const int size = nh_dtypes[dtype].size;
    const int64_t dims[] = {rank > 1 ? layout->shape.dims[rank - 2] : 1,
                            rank ? layout->shape.dims[rank - 1] : 1};
    const int64_t strides[] = {rank > 1 ? layout->strides[rank - 2] : 0,
                               rank ? layout->strides[rank - 1] : 0};
    for (int64_t first = 0, count = nh_shape_count(&layout->shape); first < count;
         first += dims[0] * dims[1]) {
        char *to = (char *)out + first * size;
        const char *from = (const char *)data + nh_layout_place(layout, first) * size;
        if (size == 1)
            copy_matrix(to, from, dims, strides, 1);
        else if (size == 2)
            copy_matrix(to, from, dims, strides, 2);
        else if (size == 4)
            copy_matrix(to, from, dims, strides, 4);
        else
            copy_matrix(to, from, dims, strides, (size_t)size);
    }
}

double nh_tensor_value(const nh_tensor *tensor, int64_t index)
{
    const nh_dtype dtype = nh_part_dtype(tensor->dtype);
    return nh_scalar_real(dtype, nh_scalar_load(dtype, tensor->data, index));
}

nh_label nh_element_label(const nh_tensor *tensor, int64_t index)
{
    return nh_scalar_label(tensor->dtype, nh_scalar_load(tensor->dtype, tensor->data, index));
}
