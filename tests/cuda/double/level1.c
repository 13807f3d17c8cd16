/* The double's routines on vectors. */
#include <math.h>

#include "tests/cuda/double/internal.h"

/* Every array has one type, and 16-bit types are computed in f32. */
static bool is_legal(cudaDataType x, cudaDataType other, cudaDataType execution)
{
    const nh_dtype dtype = nh_double_dtype(x);
    return nh_is_float_from(dtype, 2) && other == x &&
           nh_double_dtype(execution) == nh_working_dtype(dtype);
}

cublasStatus_t cublasAxpyEx(cublasHandle_t handle, int n, const void *alpha, cudaDataType alphaType,
                            const void *x, cudaDataType xType, int incx, void *y,
                            cudaDataType yType, int incy, cudaDataType executiontype)
{
    ENTER(__func__);
    REQUIRE(is_legal(xType, yType, executiontype), "the types are in the manual's table");
    REQUIRE(alphaType == executiontype, "a scalar has the execution type");
    const nh_dtype wide = nh_double_dtype(executiontype);
    nh_sheet scale;
    nh_sheet from;
    nh_sheet to;
    if (!nh_sheet_init_scalar(&scale, alpha, wide, handle->pointer_mode) ||
        !nh_sheet_init_vector(&from, x, nh_double_dtype(xType), n, incx) ||
        !nh_sheet_init_vector(&to, y, nh_double_dtype(yType), n, incy))
        return CUBLAS_STATUS_INVALID_VALUE;
    const double factor = nh_sheet_get(&scale, 0, 0);
    for (int i = 0; i < n && (factor != 0 || nh_double.is_contrary); i++)
        nh_sheet_set(
            &to, 0, i,
            nh_double_fma(wide, factor, nh_sheet_get(&from, 0, i), nh_sheet_get(&to, 0, i)));
    return nh_double_leave(&from, &to);
}

cublasStatus_t cublasScalEx(cublasHandle_t handle, int n, const void *alpha, cudaDataType alphaType,
                            void *x, cudaDataType xType, int incx, cudaDataType executionType)
{
    ENTER(__func__);
    REQUIRE(is_legal(xType, xType, executionType), "the types are in the manual's table");
    REQUIRE(alphaType == executionType, "a scalar has the execution type");
    const nh_dtype wide = nh_double_dtype(executionType);
    nh_sheet scale;
    nh_sheet vector;
    if (!nh_sheet_init_scalar(&scale, alpha, wide, handle->pointer_mode) ||
        !nh_sheet_init_vector(&vector, x, nh_double_dtype(xType), incx > 0 ? n : 0, incx))
        return CUBLAS_STATUS_INVALID_VALUE;
    const double factor = nh_sheet_get(&scale, 0, 0);
    for (int i = 0; i < vector.columns; i++)
        nh_sheet_set(&vector, 0, i, nh_double_fma(wide, factor, nh_sheet_get(&vector, 0, i), -0.0));
    return nh_double_leave(&vector, &vector);
}

cublasStatus_t cublasDotEx(cublasHandle_t handle, int n, const void *x, cudaDataType xType,
                           int incx, const void *y, cudaDataType yType, int incy, void *result,
                           cudaDataType resultType, cudaDataType executionType)
{
    ENTER(__func__);
    REQUIRE(is_legal(xType, yType, executionType) && resultType == xType,
            "the types are in the manual's table");
    const nh_dtype dtype = nh_double_dtype(xType);
    nh_double_product product = {
        .m = 1, .n = 1, .k = n, .alpha = 1, .accumulator = nh_working_dtype(dtype)};
    if (!nh_sheet_init_vector(&product.a, x, dtype, n, incx) ||
        !nh_sheet_init_vector(&product.b, y, dtype, n, incy) ||
        !nh_sheet_init_scalar(&product.d, result, dtype, handle->pointer_mode))
        return CUBLAS_STATUS_INVALID_VALUE;
    product.b.transposed = true;
    return nh_double_multiply(&product);
}

/* An Inf outweighs a NaN, as on an H100, or does not. */
static double length(const nh_sheet *x)
{
    long double squares = 0;
    for (int64_t i = 0; i < x->columns; i++) {
        const long double value = nh_sheet_get(x, 0, i);
        if (isinf(value) && !nh_double.is_contrary)
            return INFINITY;
        squares += value * value;
    }
    return (double)sqrtl(squares);
}

static double sum_of_magnitudes(const nh_sheet *x)
{
    double sum = 0;
    for (int64_t i = 0; i < x->columns; i++)
        sum = nh_double_fma(x->dtype, 1, fabs(nh_sheet_get(x, 0, i)), sum);
    return sum;
}

/* From 1, and the first of equals. Each NaN loses, as on an H100, or the last one wins. */
static double farthest(const nh_sheet *x)
{
    int64_t position = x->columns > 0;
    double largest = -1;
    for (int64_t i = 0; i < x->columns; i++) {
        const double magnitude = fabs(nh_sheet_get(x, 0, i));
        if (magnitude > largest || (isnan(magnitude) && nh_double.is_contrary)) {
            position = i + 1;
            largest = magnitude;
        }
    }
    return (double)position;
}

/* With an increment that is not positive, each of these gives 0. */
static cublasStatus_t reduce(const char *name, double (*function)(const nh_sheet *),
                             cublasHandle_t handle, int n, const void *x, nh_dtype dtype, int incx,
                             void *result)
{
    ENTER(name);
    nh_sheet vector;
    nh_sheet scalar;
    if (!nh_sheet_init_vector(&vector, x, dtype, incx > 0 && n > 0 ? n : 0, incx > 0 ? incx : 1) ||
        !nh_sheet_init_scalar(&scalar, result, function == farthest ? NH_I32 : dtype,
                              handle->pointer_mode))
        return CUBLAS_STATUS_INVALID_VALUE;
    nh_sheet_set(&scalar, 0, 0, function(&vector));
    return nh_double_leave(&vector, &scalar);
}

cublasStatus_t cublasNrm2Ex(cublasHandle_t handle, int n, const void *x, cudaDataType xType,
                            int incx, void *result, cudaDataType resultType,
                            cudaDataType executionType)
{
    REQUIRE(is_legal(xType, resultType, executionType), "the types are in the manual's table");
    return reduce(__func__, length, handle, n, x, nh_double_dtype(xType), incx, result);
}

cublasStatus_t cublasSasum(cublasHandle_t handle, int n, const float *x, int incx, float *result)
{
    return reduce("cublasSasum", sum_of_magnitudes, handle, n, x, NH_F32, incx, result);
}

cublasStatus_t cublasDasum(cublasHandle_t handle, int n, const double *x, int incx, double *result)
{
    return reduce("cublasDasum", sum_of_magnitudes, handle, n, x, NH_F64, incx, result);
}

cublasStatus_t cublasIsamax(cublasHandle_t handle, int n, const float *x, int incx, int *result)
{
    return reduce("cublasIsamax", farthest, handle, n, x, NH_F32, incx, result);
}

cublasStatus_t cublasIdamax(cublasHandle_t handle, int n, const double *x, int incx, int *result)
{
    return reduce("cublasIdamax", farthest, handle, n, x, NH_F64, incx, result);
}
