#include "lib/backends/cuda/modes.h"

#include <string.h>

#define COMPUTE(type, scalars)                                                                     \
    ((nh_compute){CUBLAS_COMPUTE_##type, "CUBLAS_COMPUTE_" #type, scalars})

nh_cublas_scalar nh_cublas_scalar_of(nh_dtype dtype, nh_number number)
{
    nh_cublas_scalar scalar = {.f64 = 0};
    nh_scalar_store(dtype, &scalar, 0, nh_convert(dtype, number).value);
    return scalar;
}

cublasMath_t nh_math_mode(const nh_spec *spec)
{
    const cublasMath_t mode = spec->contract.pedantic ? CUBLAS_PEDANTIC_MATH : CUBLAS_DEFAULT_MATH;
    if (spec->contract.splits_in_output)
        return mode;
    return mode | CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION;
}

static bool is_format_of(const nh_format *format, nh_dtype dtype)
{
    /* By name, since the options were parsed against another module's copy of the table. */
    return format && strcmp(format->name, nh_dtypes[dtype].format.name) == 0;
}

nh_compute nh_compute_for(const nh_spec *spec, nh_dtype factors, nh_dtype result)
{
    const nh_contract *asked = &spec->contract;
    if (result == NH_I32)
        return asked->pedantic ? COMPUTE(32I_PEDANTIC, NH_I32) : COMPUTE(32I, NH_I32);
    if (result == NH_F64)
        return asked->pedantic ? COMPUTE(64F_PEDANTIC, NH_F64) : COMPUTE(64F, NH_F64);
    if (factors == NH_F16 && result == NH_F16 && is_format_of(asked->accumulator, NH_F16))
        return asked->pedantic ? COMPUTE(16F_PEDANTIC, NH_F16) : COMPUTE(16F, NH_F16);
    if (factors == NH_F32 && is_format_of(asked->inputs, NH_F16))
        return COMPUTE(32F_FAST_16F, NH_F32);
    if (factors == NH_F32 && is_format_of(asked->inputs, NH_BF16))
        return COMPUTE(32F_FAST_16BF, NH_F32);
    if (factors == NH_F32 && asked->inputs && asked->inputs->precision == nh_tf32.precision)
        return COMPUTE(32F_FAST_TF32, NH_F32);
    return asked->pedantic ? COMPUTE(32F_PEDANTIC, NH_F32) : COMPUTE(32F, NH_F32);
}

nh_status nh_check_accumulator(const nh_spec *spec, nh_dtype dtype, nh_error *err)
{
    const nh_format *asked = spec->contract.accumulator;
    if (nh_is_float(dtype) &&
        (is_format_of(asked, NH_BF16) || (is_format_of(asked, NH_F64) && dtype != NH_F64)))
        return nh_fail(err, NH_UNSUPPORTED, "cuBLAS cannot accumulate %s in %s",
                       nh_dtypes[dtype].name, asked->name);
    return NH_OK;
}
