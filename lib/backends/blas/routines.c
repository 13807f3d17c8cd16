#include "lib/backends/blas/routines.h"

const nh_blas_routine nh_blas_routines[NH_BLAS_ROUTINE_COUNT] = {
    {"sgemm", NH_BLAS_GEMM, NH_F32, NH_F32},   {"dgemm", NH_BLAS_GEMM, NH_F64, NH_F64},
    {"sgemv", NH_BLAS_GEMV, NH_F32, NH_F32},   {"dgemv", NH_BLAS_GEMV, NH_F64, NH_F64},
    {"sger", NH_BLAS_GER, NH_F32, NH_F32},     {"dger", NH_BLAS_GER, NH_F64, NH_F64},
    {"strsm", NH_BLAS_TRSM, NH_F32, NH_F32},   {"dtrsm", NH_BLAS_TRSM, NH_F64, NH_F64},
    {"saxpy", NH_BLAS_AXPY, NH_F32, NH_F32},   {"daxpy", NH_BLAS_AXPY, NH_F64, NH_F64},
    {"sscal", NH_BLAS_SCAL, NH_F32, NH_F32},   {"dscal", NH_BLAS_SCAL, NH_F64, NH_F64},
    {"sdot", NH_BLAS_DOT, NH_F32, NH_F32},     {"ddot", NH_BLAS_DOT, NH_F64, NH_F64},
    {"snrm2", NH_BLAS_NRM2, NH_F32, NH_F32},   {"dnrm2", NH_BLAS_NRM2, NH_F64, NH_F64},
    {"sasum", NH_BLAS_ASUM, NH_F32, NH_F32},   {"dasum", NH_BLAS_ASUM, NH_F64, NH_F64},
    {"isamax", NH_BLAS_IAMAX, NH_F32, NH_I64}, {"idamax", NH_BLAS_IAMAX, NH_F64, NH_I64},
    {"dsdot", NH_BLAS_DOT, NH_F32, NH_F64},    {"sbgemm", NH_BLAS_GEMM, NH_BF16, NH_F32},
};

static nh_blas_argument option(const nh_blas_option *chosen)
{
    return (nh_blas_argument){NH_BLAS_OPTION, chosen->name, .option = chosen};
}

nh_blas_argument nh_blas_order(bool is_column_major)
{
    static const nh_blas_option orders[] = {{"CblasRowMajor", 101, 0}, {"CblasColMajor", 102, 0}};
    return option(&orders[is_column_major]);
}

nh_blas_argument nh_blas_transpose(bool is_transposed)
{
    static const nh_blas_option forms[] = {{"CblasNoTrans", 111, 'N'}, {"CblasTrans", 112, 'T'}};
    return option(&forms[is_transposed]);
}

nh_blas_argument nh_blas_side(bool is_right)
{
    static const nh_blas_option sides[] = {{"CblasLeft", 141, 'L'}, {"CblasRight", 142, 'R'}};
    return option(&sides[is_right]);
}

nh_blas_argument nh_blas_triangle(bool is_upper)
{
    static const nh_blas_option halves[] = {{"CblasLower", 122, 'L'}, {"CblasUpper", 121, 'U'}};
    return option(&halves[is_upper]);
}

nh_blas_argument nh_blas_diagonal(bool is_unit)
{
    static const nh_blas_option kinds[] = {{"CblasNonUnit", 131, 'N'}, {"CblasUnit", 132, 'U'}};
    return option(&kinds[is_unit]);
}
