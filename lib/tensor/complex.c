#include "lib/tensor/complex.h"

bool nh_complex_dtype_find(nh_dtype *out, nh_word name)
{
    for (nh_dtype dtype = NH_C64; dtype <= NH_C128; dtype++) {
        if (nh_dtype_is_named(dtype, name)) {
            *out = dtype;
            return true;
        }
    }
    return false;
}

nh_status nh_shape_of_pairs(nh_shape *shape, nh_error *err)
{
    if (shape->rank >= NH_MAX_RANK)
        return nh_fail(err, NH_TOO_LARGE,
                       "a complex tensor has at most %d dimensions; reshape it to fewer",
                       NH_MAX_RANK - 1);
    shape->dims[shape->rank++] = 2;
    return nh_shape_check(shape, err);
}

nh_status nh_tensor_to_pairs(nh_tensor *tensor, nh_error *err)
{
    if (!nh_is_complex(tensor->dtype))
        return NH_OK;
    tensor->dtype = nh_part_dtype(tensor->dtype);
    return nh_shape_of_pairs(&tensor->shape, err);
}

nh_tensor nh_tensor_of_pairs(nh_tensor pairs)
{
    pairs.dtype = nh_complex_dtype(pairs.dtype);
    pairs.shape.dims[--pairs.shape.rank] = 0;
    return pairs;
}

nh_label nh_complex_label(nh_dtype part, const double parts[2])
{
    const nh_label re = nh_scalar_label(part, (nh_scalar){.real = parts[0]});
    const nh_label im = nh_scalar_label(part, (nh_scalar){.real = parts[1]});
    const bool has_negative_zero =
        (parts[0] == 0 && signbit(parts[0])) || (parts[1] == 0 && signbit(parts[1]));
    if (!isfinite(parts[1]) || has_negative_zero)
        return nh_label_format("complex(%s, %s)", re.text, im.text);
    return nh_label_format("%s%s%sj", re.text, parts[1] < 0 ? "" : "+", im.text);
}
