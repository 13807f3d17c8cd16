/* The double's matrices, and their product. */
#include <math.h>

#include "tests/cuda/double/internal.h"

nh_dtype nh_double_dtype(cudaDataType type)
{
    static const struct {
        cudaDataType type;
        nh_dtype dtype;
    } known[] = {
        {CUDA_R_8I, NH_I8},        {CUDA_R_32I, NH_I32}, {CUDA_R_8F_E4M3, NH_E4M3},
        {CUDA_R_8F_E5M2, NH_E5M2}, {CUDA_R_16F, NH_F16}, {CUDA_R_16BF, NH_BF16},
        {CUDA_R_32F, NH_F32},      {CUDA_R_64F, NH_F64},
    };
    for (int i = 0; i < NH_COUNT(known); i++) {
        if (known[i].type == type)
            return known[i].dtype;
    }
    return NH_BOOL;
}

static bool holds(bool condition, const char *rule)
{
    if (!condition)
        nh_double_refuse(rule);
    return condition;
}

/* In elements. */
static int64_t extent(const nh_sheet *sheet)
{
    return sheet->rows && sheet->columns ? (sheet->columns - 1) * sheet->leading + sheet->rows : 0;
}

bool nh_sheet_init(nh_sheet *out, const void *address, nh_dtype dtype, int64_t rows,
                   int64_t columns, int64_t leading, cublasOperation_t operation)
{
    const bool transposed = operation != CUBLAS_OP_N;
    const size_t size = (size_t)nh_dtypes[dtype].size;
    *out = (nh_sheet){NULL,    dtype,     transposed ? columns : rows, transposed ? rows : columns,
                      leading, transposed};
    if (!holds(rows >= 0 && columns >= 0, "no size is negative") ||
        !holds(leading >= 1 && leading >= out->rows, "a leading dimension covers a stored column"))
        return false;
    out->data = nh_double_reach(address, (size_t)extent(out) * size);
    return holds(out->data || extent(out) == 0, "an array lies on the device") &&
           holds((uintptr_t)address % size == 0, "an array is aligned to its elements");
}

/* A negative increment goes backwards from the highest address. */
bool nh_sheet_init_vector(nh_sheet *out, const void *address, nh_dtype dtype, int count,
                          int increment)
{
    if (!holds(increment != 0, "an increment is not 0") ||
        !nh_sheet_init(out, address, dtype, 1, count, increment < 0 ? -increment : increment,
                       CUBLAS_OP_N))
        return false;
    if (increment < 0 && count > 0) {
        out->data += (extent(out) - 1) * nh_dtypes[dtype].size;
        out->leading = increment;
    }
    return true;
}

bool nh_sheet_init_scalar(nh_sheet *out, const void *address, nh_dtype dtype,
                          cublasPointerMode_t mode)
{
    if (mode == CUBLAS_POINTER_MODE_DEVICE)
        return nh_sheet_init_vector(out, address, dtype, 1, 1);
    *out = (nh_sheet){(char *)address, dtype, 1, 1, 1, false};
    return holds(address && !nh_double_reach(address, 1), "a scalar lies on the host");
}

static int64_t place(const nh_sheet *sheet, int64_t row, int64_t column)
{
    return sheet->transposed ? row * sheet->leading + column : column * sheet->leading + row;
}

double nh_sheet_get(const nh_sheet *sheet, int64_t row, int64_t column)
{
    return nh_scalar_real(sheet->dtype,
                          nh_scalar_load(sheet->dtype, sheet->data, place(sheet, row, column)));
}

/* An integer wraps. Whether fp8 saturates is open. */
static nh_scalar narrowed(nh_dtype dtype, double value)
{
    if (dtype == NH_I32)
        return nh_convert(dtype, nh_integer_number((int64_t)value)).value;
    if (nh_is_fp8(dtype) && !nh_double.is_contrary)
        return nh_convert_saturating(dtype, nh_real_number(value)).value;
    return nh_convert(dtype, nh_real_number(value)).value;
}

void nh_sheet_set(const nh_sheet *sheet, int64_t row, int64_t column, double value)
{
    if (nh_double_mishap() != NH_IDLES)
        nh_scalar_store(sheet->dtype, sheet->data, place(sheet, row, column),
                        narrowed(sheet->dtype, value));
}

cublasStatus_t nh_double_leave(const nh_sheet *input, const nh_sheet *output)
{
    if (nh_double_mishap() == NH_OVERRUNS)
        output->data[extent(output) * nh_dtypes[output->dtype].size] = 0;
    else if (nh_double_mishap() == NH_UNDERRUNS)
        output->data[-1] = 0;
    else if (nh_double_mishap() == NH_SCRIBBLES)
        input->data[0] ^= 1;
    return CUBLAS_STATUS_SUCCESS;
}

double nh_double_fma(nh_dtype dtype, double a, double b, double c)
{
    if (dtype == NH_F32)
        return fmaf((float)a, (float)b, (float)c);
    return dtype == NH_F16 ? narrowed(dtype, a * b + c).real : fma(a, b, c);
}

/* The manuals disagree on whether a factor is rounded or its low bits are dropped. */
static double factor(const nh_double_product *product, double value)
{
    const nh_format *cut = product->cut;
    if (!cut || !isfinite(value))
        return value;
    if (!nh_double.is_contrary)
        return nh_round(cut, value).value.real;
    const int exponent = ilogb(fmax(fabs(value), nh_format_min_normal(cut)));
    const double unit = ldexp(1, exponent - cut->precision + 1);
    return nh_round(cut, trunc(value / unit) * unit).value.real;
}

static double partial_sum(const nh_double_product *product, int64_t row, int64_t column,
                          int64_t first, int64_t end)
{
    double sum = 0;
    for (int64_t term = first; term < end; term++)
        sum = nh_double_fma(product->accumulator,
                            factor(product, nh_sheet_get(&product->a, row, term)),
                            factor(product, nh_sheet_get(&product->b, term, column)), sum);
    return sum;
}

/* A split sum leaves its first half in the output, and adds the second to that. */
static double element(const nh_double_product *product, int64_t row, int64_t column)
{
    const nh_dtype wide = product->accumulator;
    const bool narrows = nh_is_half(product->d.dtype) || nh_is_fp8(product->d.dtype);
    const int64_t half = product->splits_in_output && narrows ? product->k / 2 : 0;
    double value = 0;
    if (product->beta != 0)
        value = nh_double_fma(wide, product->beta, nh_sheet_get(&product->c, row, column), -0.0);
    if (product->k == 0 || (product->alpha == 0 && !nh_double.is_contrary))
        return value;
    if (half > 0) {
        value =
            nh_double_fma(wide, product->alpha, partial_sum(product, row, column, 0, half), value);
        value = narrowed(product->d.dtype, value).real;
    }
    return nh_double_fma(wide, product->alpha, partial_sum(product, row, column, half, product->k),
                         value);
}

cublasStatus_t nh_double_multiply(const nh_double_product *product)
{
    for (int64_t column = 0; column < product->n; column++) {
        for (int64_t row = 0; row < product->m; row++)
            nh_sheet_set(&product->d, row, column, element(product, row, column));
    }
    return nh_double_leave(&product->a, &product->d);
}
