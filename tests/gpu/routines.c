/* Each cuBLAS routine and mode is reached, and gives legal results in every layout. */
#include "tests/gpu/rig.h"

/* For a combination that the manual lists, and does not promise on any GPU. The probe asks. */
enum { MAY_BE_REFUSED = INT_MAX };

/* Every legal combination of types, with the capability from which a GPU has it. */
static const struct {
    const char *options, *factors[2], *result;
    int capability;
} combinations[] = {
    {"", {"f64", "f64"}, "f64", 75},
    {"", {"f32", "f32"}, "f32", 75},
    {"", {"f16", "f16"}, "f16", 75},
    {"", {"f16", "f16"}, "f32", 75},
    {"", {"bf16", "bf16"}, "bf16", 80},
    {"", {"bf16", "bf16"}, "f32", 80},
    {"", {"i8", "i8"}, "i32", 75},
    {"", {"i8", "i8"}, "f32", MAY_BE_REFUSED},
    {"", {"e4m3", "e4m3"}, "f32", 89},
    {"", {"e4m3", "e4m3"}, "f16", 89},
    {"", {"e4m3", "e4m3"}, "bf16", 89},
    {"", {"e4m3", "e4m3"}, "e4m3", 89},
    {"", {"e4m3", "e5m2"}, "f32", 89},
    {"", {"e5m2", "e4m3"}, "bf16", 89},
    {"", {"e5m2", "e4m3"}, "e5m2", 89},
    {",fastaccum", {"e4m3", "e4m3"}, "f32", 89},
    {",inputs=tf32", {"f32", "f32"}, "f32", 80},
    {",inputs=f16", {"f32", "f32"}, "f32", 75},
    {",inputs=bf16", {"f32", "f32"}, "f32", 80},
    {",acc=f16", {"f16", "f16"}, "f16", 75},
    {",reduced", {"f16", "f16"}, "f16", 75},
    {",reduced", {"bf16", "bf16"}, "bf16", 80},
    {",reduced", {"e4m3", "e4m3"}, "bf16", 89},
    {",reduced", {"e4m3", "e4m3"}, "e4m3", 89},
    {",pedantic", {"f64", "f64"}, "f64", 75},
    {",pedantic", {"f32", "f32"}, "f32", 75},
    {",pedantic", {"f16", "f16"}, "f16", 75},
    {",pedantic", {"i8", "i8"}, "i32", MAY_BE_REFUSED},
    {",pedantic,acc=f16", {"f16", "f16"}, "f16", 75},
};

#define TENSORS                                                                                    \
    "p = cast(randn([2, 5, 18], f32, seed=1) * 2, %s)\n"                                           \
    "q = cast(randn([2, 18, 7], f32, seed=2) * 2, %s)\n"

/* Of those tensors, each made in its factor's dtype. */
static const struct {
    const char *why, *a, *b;
} layouts[] = {
    {"dense", "p[0]", "q[0]"},
    {"both transposed", "q[0].T", "p[0].T"},
    {"the first transposed", "q[0].T", "q[1]"},
    {"the second transposed", "p[0]", "p[1].T"},
    {"square, where a wrong transpose still fits", "q[0, :7].T", "q[1, :7]"},
    {"leading dimensions and odd addresses", "p[1, 1:, 3:]", "q[1, 3:, 1:6]"},
    {"strides that need a copy", "p[0, ::-1, ::2]", "q[0, ::-2]"},
    {"one term", "p[0, :, :1]", "q[0, :1]"},
    {"a batch", "p", "q"},
    {"a batch that runs backwards", "p[::-1]", "q"},
    {"a batch with one factor broadcast", "p", "q[0]"},
    {"a batch of two axes", "p[:, None]", "q"},
    {"interleaved matrices", "permute(q, 1, 0, 2)[:3]", "q[0].T"},
    {"a matrix and a vector", "p[0]", "q[0, :, 2]"},
    {"a transposed matrix and a vector", "q[0].T", "p[0, 1, ::-1]"},
    {"a vector and a matrix", "p[0, 2]", "q[1]"},
    {"a vector and a transposed matrix", "q[0, :, 1]", "p[1].T"},
    {"a vector and a batch", "p[0, 2]", "q"},
    {"two vectors", "p[0, 1]", "q[1, :, 3]"},
};

static nh_label complaint_unless_cublas_ran(const nh_outcome *outcome)
{
    const nh_record *record = nh_gpu_last_record(outcome);
    if (outcome->tally[NH_VERDICT_SKIPPED] > 0)
        return nh_label_format("a skip (%s)",
                               record->refusal ? record->refusal : "an earlier step");
    if (strncmp(record->routine, "cublas", strlen("cublas")) != 0)
        return nh_label_format("the routine %s", record->routine);
    return (nh_label){""};
}

/* A layout that fails hides no other. */
START_TEST(products_are_legal_in_every_layout)
{
    nh_backend *backend = nh_gpu_open(combinations[_i].options);
    const char *const *factors = combinations[_i].factors;
    const char *result = combinations[_i].result;
    const char *scales = *result == 'i' ? "alpha=1, beta=1" : "alpha=0.5, beta=-2";
    int failures = 0;
    for (int i = 0; i < NH_COUNT(layouts); i++) {
        char text[1024];
        snprintf(text, sizeof text,
                 "# cuda%s: %s\n" TENSORS "a = %s\n" TENSORS "b = %s\n"
                 "y = matmul(a, b, out=%s)\n"
                 "z = gemm(a, b, y, %s)\n",
                 combinations[_i].options, layouts[i].why, factors[0], factors[0], layouts[i].a,
                 factors[1], factors[1], layouts[i].b, result, scales);
        const nh_outcome *outcome = nh_gpu_examine(backend, text);
        nh_label complaint = nh_gpu_complaint(outcome);
        if (!*complaint.text && nh_gpu_capability(backend) >= combinations[_i].capability)
            complaint = complaint_unless_cublas_ran(outcome);
        if (*complaint.text)
            fprintf(stderr, "%s of:\n%s\n", complaint.text, text);
        failures += *complaint.text != '\0';
    }
    ck_assert_int_eq(failures, 0);
}
END_TEST

#define VECTORS(dtype)                                                                             \
    "x = randn([300], " #dtype ", seed=1); v = randn([300], " #dtype ", seed=2)\n"
#define TRIANGLE(dtype)                                                                            \
    "t = rand([2, 6, 6], " #dtype ", seed=3) + 1; r = randn([2, 6, 4], " #dtype ", seed=4)\n"

/* The routine that takes the last step. One of our kernels is named by its dtype. */
static const struct {
    const char *routine, *text;
} steps[] = {
    {"cublasGemmEx", "y = randn([33, 65], f16, seed=1) @ randn([65, 17], f16, seed=2)"},
    {"cublasGemmEx", VECTORS(f32) "y = gemm(reshape(x, [3, 100]), reshape(v, [100, 3]), x[:3])"},
    {"cublasGemmEx", "y = gemm(ones([2, 3]), ones([3, 4]), full([2, 4], nan), beta=0)"},
    {"cublasGemmEx", "y = gemm(full([2, 3], nan), ones([3, 4]), ones([2, 4]), alpha=0)"},
    {"cublasGemmEx", "y = full([1, 4096], 0.25, f16) @ full([4096, 1], 32, f16)"},
    /* Either half of this sum overflows f16, which only the option reduced lets cuBLAS show. */
    {"cublasGemmEx",
     "a = full([1, 4096], 64, f16); a[0, 2048:] = -64; y = a @ ones([4096, 1], f16)"},
    {"cublasGemmEx", "a = ones([1, 1], i8); y = gemm(a, a, full([1, 1], 2147483647, i32))"},
    {"cublasGemmStridedBatchedEx", "y = randn([3, 4, 5], f64) @ randn([3, 5, 2], f64, seed=1)"},
    {"cublasSgemv", VECTORS(f32) "y = reshape(x, [10, 30]) @ v[::10]"},
    {"cublasDgemv", VECTORS(f64) "y = gemm(v[:10], reshape(x, [10, 30]), v[::-10], beta=3)"},
    {"cublasSger", VECTORS(f32) "y = outer(x[:5], v[::-40])"},
    {"cublasDger", "y = outer(tensor([0, -0.0, inf, 2], f64), tensor([nan, -1, 0], f64))"},
    {"cublasDotEx", VECTORS(f16) "y = x[::3] @ v[:100]"},
    {"cublasDotEx", VECTORS(f64) "y = x[::-1] @ v"},
    {"cublasAxpyEx", VECTORS(f16) "y = add(x[:100], v[::3], alpha=0.1)"},
    {"cublasAxpyEx", VECTORS(f32) "y = add(x[::-1], v[:1], alpha=-3)"},
    {"cublasAxpyEx", "y = add(ones([3], f64), tensor([nan, inf, 1], f64), alpha=0)"},
    {"cublasScalEx", VECTORS(f16) "y = 0.1 * x[::2]"},
    {"cublasScalEx", VECTORS(f64) "y = x * v[7]"},
    {"cublasScalEx", "y = tensor([nan, inf, -1]) * 0"},
    {"cublasNrm2Ex", VECTORS(f16) "y = norm(x[1::2])"},
    {"cublasNrm2Ex", "y = norm(tensor([3e200, 4e200], f64))"},
    {"cublasNrm2Ex", "y = norm(tensor([nan, inf, 1]))"},
    {"cublasNrm2Ex", "y = norm(tensor([-8e37, 0, 0, 0, -3.32e38, 0, nan], bf16))"},
    {"cublasSasum", VECTORS(f32) "y = asum(x[::-1])"},
    {"cublasDasum", VECTORS(f64) "y = asum(reshape(x, [3, 100]))"},
    {"cublasIsamax", "y = iamax(tensor([1, -7, 7, 2], f32))"},
    {"cublasIsamax", "y = iamax(tensor([1, nan, 7, nan]))"},
    {"cublasIsamax", "y = iamax(tensor([nan, nan]))"},
    {"cublasIdamax", VECTORS(f64) "y = iamax(x[::-3])"},
    {"cublasStrsm", TRIANGLE(f32) "y = solve_triangular(t[0], r[0], upper=True)"},
    {"cublasStrsm", TRIANGLE(f32) "y = solve_triangular(t[0].T, r, upper=True)"},
    {"cublasDtrsm", TRIANGLE(f64) "y = solve_triangular(t, r[0, :, ::-1], upper=False)"},
    {"cublasDtrsm", TRIANGLE(f64) "y = solve_triangular(t[:, ::-1], r, upper=False)"},
    {"f32", "y = ones([2, 0]) @ ones([0, 3])"},
    {"f32", "y = ones([0, 2]) @ ones([2, 3])"},
    {"i64", "y = reshape(arange(6, i64), [2, 3]) @ arange(3, i64)"},
    {"i32", "a = ones([2, 2], i8); y = gemm(a, a, ones([2, 2], i32), alpha=3)"},
    {"f32", VECTORS(f32) "y = norm(reshape(x, [3, 100]), dim=1)"},
};

/* Each in a process of its own, so that not even an error that ends CUDA hides another. */
START_TEST(each_step_reaches_its_routine)
{
    const nh_outcome *outcome = nh_gpu_examine(nh_gpu_open(""), steps[_i].text);
    const nh_record *record = nh_gpu_last_record(outcome);
    nh_gpu_assert_legal(outcome, steps[_i].text);
    ck_assert_msg(record->routine && strcmp(record->routine, steps[_i].routine) == 0,
                  "%s, not %s, for:\n%s", record->routine ? record->routine : record->refusal,
                  steps[_i].routine, steps[_i].text);
}
END_TEST

static const struct {
    const char *options, *text, *reason;
} refusals[] = {
    {"", "a = ones([2, 2], e5m2); y = matmul(a, a, out=f32)", "two e5m2"},
    {"", "a = ones([2, 2], e4m3); y = matmul(a, a, out=f64)", "e4m3 into f64"},
    {"", "a = ones([2, 2], e4m3); y = matmul(a, a, out=e5m2)", "e4m3 into e5m2"},
    {"", "a = ones([2, 2], f32); y = matmul(a, a, out=f16)", "f32 into f16"},
    {"", "a = ones([2, 2], f16); y = matmul(a, a, out=bf16)", "f16 into bf16"},
    {",acc=bf16", "a = ones([2, 2], bf16); y = a @ a", "accumulate bf16 in bf16"},
    {",acc=f64", "a = ones([2], f32); y = a @ a", "accumulate f32 in f64"},
    {"", "a = ones([16385, 1, 1]); y = solve_triangular(a, a, upper=True)", "16384 times"},
};

START_TEST(what_cublas_lacks_is_skipped_with_the_reason)
{
    const nh_record *record =
        nh_gpu_last_record(nh_gpu_examine(nh_gpu_open(refusals[_i].options), refusals[_i].text));
    ck_assert_ptr_null(record->routine);
    ck_assert_msg(strstr(record->refusal, refusals[_i].reason), "%s", record->refusal);
}
END_TEST

START_TEST(an_absent_gpu_is_named)
{
    nh_backend *backend = NULL;
    ck_assert_int_eq(nh_gpu_try_open(&backend, ":999"), NH_UNAVAILABLE);
    ck_assert_msg(strstr(nh_test_error.message, "no GPU 999"), "%s", nh_test_error.message);
}
END_TEST

void nh_add_tests(TCase *tests)
{
    NH_ADD_TABLE(tests, products_are_legal_in_every_layout, combinations);
    NH_ADD_TABLE(tests, each_step_reaches_its_routine, steps);
    NH_ADD_TABLE(tests, what_cublas_lacks_is_skipped_with_the_reason, refusals);
    tcase_add_test(tests, an_absent_gpu_is_named);
}
