/* NVIDIA's own cuBLASLt, not the double, accepts our descriptors. It needs no GPU for that. */
#include "lib/backends/cuda/routines/fp8.h"
#include "tests/support/support.h"

static int64_t layout_attribute(cublasLtMatrixLayout_t layout, cublasLtMatrixLayoutAttribute_t name)
{
    int64_t value = 0;
    size_t written = 0;
    ck_assert_int_eq(cublasLtMatrixLayoutGetAttribute(layout, name, &value, sizeof value, &written),
                     CUBLAS_STATUS_SUCCESS);
    return value;
}

/* A row-major 32 by 64 times 64 by 16. */
START_TEST(cublaslt_reads_back_what_it_was_told)
{
    nh_spec spec;
    nh_lt_problem problem;
    int8_t fast = 0;
    size_t written = 0;
    NH_MUST(nh_spec_parse(&spec, "cuda,fastaccum", &nh_test_error));
    const nh_job job = {
        .device = &(nh_device){.spec = &spec},
        .a = {.dtype = NH_E4M3, .leading = 64, .stride = 32 * 64},
        .b = {.dtype = NH_E4M3, .leading = 64, .stride = 16 * 64},
        .c = {.dtype = NH_BF16, .leading = 16, .stride = 32 * 16},
        .result = {.dtype = NH_E4M3, .leading = 16, .stride = 32 * 16},
    };
    NH_MUST(nh_lt_problem_init(&problem, &job, &nh_test_error));
    ck_assert_int_eq(cublasLtMatmulDescGetAttribute(&problem.operation,
                                                    CUBLASLT_MATMUL_DESC_FAST_ACCUM, &fast,
                                                    sizeof fast, &written),
                     CUBLAS_STATUS_SUCCESS);
    ck_assert_int_eq(fast, 1);
    ck_assert_int_eq(layout_attribute(&problem.a, CUBLASLT_MATRIX_LAYOUT_ROWS), 64);
    ck_assert_int_eq(layout_attribute(&problem.a, CUBLASLT_MATRIX_LAYOUT_COLS), 16);
    ck_assert_int_eq(layout_attribute(&problem.b, CUBLASLT_MATRIX_LAYOUT_COLS), 32);
    ck_assert_int_eq(layout_attribute(&problem.d, CUBLASLT_MATRIX_LAYOUT_ROWS), 16);
}
END_TEST

void nh_add_tests(TCase *tests)
{
    tcase_add_test(tests, cublaslt_reads_back_what_it_was_told);
}
