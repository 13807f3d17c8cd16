/* The options, the environment and the GPU select what they should, and steps share transfers. */
#include <stdlib.h>

#include "tests/cuda/double/double.h"
#include "tests/gpu/rig.h"

#define SQUARE(dtype) "x = randn([4, 4], " #dtype "); y = x @ x"
#define FP8 "x = ones([2, 2], e4m3); y = x @ x"

enum { WIDE = CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION };

static const struct {
    const char *options, *text;
    cublasComputeType_t compute;
    int math;
} modes[] = {
    {"", SQUARE(f32), CUBLAS_COMPUTE_32F, WIDE},
    {"", SQUARE(f16), CUBLAS_COMPUTE_32F, WIDE},
    {",acc=f16", SQUARE(f16), CUBLAS_COMPUTE_16F, WIDE},
    {",acc=f16", "x = ones([4], f16); y = x @ x", CUBLAS_COMPUTE_16F, WIDE},
    {",inputs=tf32", SQUARE(f32), CUBLAS_COMPUTE_32F_FAST_TF32, WIDE},
    {",inputs=tf32", "x = ones([4, 4]); y = x @ x[0]", CUBLAS_COMPUTE_32F_FAST_TF32, WIDE},
    {",inputs=tf32", SQUARE(f64), CUBLAS_COMPUTE_64F, WIDE},
    {",inputs=f16", SQUARE(f32), CUBLAS_COMPUTE_32F_FAST_16F, WIDE},
    {",inputs=bf16", SQUARE(f32), CUBLAS_COMPUTE_32F_FAST_16BF, WIDE},
    {",reduced", SQUARE(bf16), CUBLAS_COMPUTE_32F, CUBLAS_DEFAULT_MATH},
    {",pedantic", SQUARE(f32), CUBLAS_COMPUTE_32F_PEDANTIC, CUBLAS_PEDANTIC_MATH | WIDE},
    {",pedantic", SQUARE(f64), CUBLAS_COMPUTE_64F_PEDANTIC, CUBLAS_PEDANTIC_MATH | WIDE},
    {",pedantic,acc=f16", SQUARE(f16), CUBLAS_COMPUTE_16F_PEDANTIC, CUBLAS_PEDANTIC_MATH | WIDE},
};

START_TEST(an_option_selects_its_mode)
{
    nh_gpu_examine(nh_gpu_open(modes[_i].options), modes[_i].text);
    ck_assert_int_eq(nh_double.compute, modes[_i].compute);
    ck_assert_int_eq(nh_double.math, modes[_i].math);
}
END_TEST

/* A mode of the product must neither excuse another op nor ask more of it than it was told. */
static const struct {
    const char *options, *text;
} other_ops[] = {
    {",acc=f16", "y = sum(rand([4096]))"},
    {",acc=f16", "y = sum(rand([4096], f16))"},
    {",acc=f16", "y = softmax(randn([4096], f16), 0)"},
    {",acc=f16", "x = rand([2, 4096]); y = x @ x.T"},
    {",acc=f16", "x = rand([2, 4096], f16); y = matmul(x, x.T, out=f32)"},
    {",acc=bf16", "y = norm(rand([4096]))"},
    {",acc=f64", "y = cumsum(rand([4096]), 0)"},
};

START_TEST(a_mode_of_the_product_changes_no_other_op)
{
    const nh_outcome *outcome =
        nh_gpu_examine(nh_gpu_open(other_ops[_i].options), other_ops[_i].text);
    ck_assert_msg(outcome->tally[NH_VERDICT_OK] == 1, "%s", other_ops[_i].text);
}
END_TEST

/* The double follows these variables, so a contract that ignored one would give a violation. */
static const struct {
    const char *variable, *value, *options, *text;
    bool is_skipped;
} environments[] = {
    {"NVIDIA_TF32_OVERRIDE", "1", "", SQUARE(f32), false},
    {"NVIDIA_TF32_OVERRIDE", "1", ",pedantic", SQUARE(f32), false},
    {"NVIDIA_TF32_OVERRIDE", "1", ",inputs=f32", SQUARE(f32), false},
    {"NVIDIA_TF32_OVERRIDE", "0", ",inputs=tf32", SQUARE(f32), false},
    {"NVIDIA_TF32_OVERRIDE", "1", "", "x = ones([2, 2]); solve_triangular(x, x, upper=True)", true},
    {"CUBLAS_EMULATE_DOUBLE_PRECISION", "1", "", SQUARE(f64), true},
    {"CUBLAS_EMULATE_DOUBLE_PRECISION", "0", "", SQUARE(f64), false},
    {"CUBLAS_EMULATE_DOUBLE_PRECISION", "1", "", SQUARE(f32), false},
    {"CUBLAS_EMULATE_SINGLE_PRECISION", "1", "", SQUARE(f32), true},
};

START_TEST(the_environment_raises_no_false_alarm)
{
    ck_assert_int_eq(setenv(environments[_i].variable, environments[_i].value, 1), 0);
    const nh_outcome *outcome =
        nh_gpu_examine(nh_gpu_open(environments[_i].options), environments[_i].text);
    const char *refusal = nh_gpu_last_record(outcome)->refusal;
    nh_gpu_assert_legal(outcome, environments[_i].text);
    ck_assert_int_eq(refusal && strstr(refusal, environments[_i].variable),
                     environments[_i].is_skipped);
}
END_TEST

static const struct {
    int capability;
    nh_mishap mishap;
    const char *victim, *options, *text, *reason;
} refusals[] = {
    {80, NH_BEHAVES, NULL, "", FP8, "need sm_89, and this GPU is sm_80"},
    {90, NH_BEHAVES, NULL, ",pedantic", FP8, "no pedantic product"},
    {75, NH_BEHAVES, NULL, "", SQUARE(bf16), "cublasGemmEx refuses"},
    {90, NH_REFUSES, "cublasLtMatmulAlgoGetHeuristic", "", FP8, "refuses"},
    {90, NH_IDLES, "cublasLtMatmulAlgoGetHeuristic", "", FP8, "no algorithm"},
};

START_TEST(what_a_gpu_lacks_is_skipped_with_the_reason)
{
    nh_double.capability = refusals[_i].capability;
    nh_double.mishap = refusals[_i].mishap;
    nh_double.victim = refusals[_i].victim;
    const nh_record *record =
        nh_gpu_last_record(nh_gpu_examine(nh_gpu_open(refusals[_i].options), refusals[_i].text));
    ck_assert(!record->routine && strstr(record->refusal, refusals[_i].reason));
}
END_TEST

START_TEST(a_number_picks_the_gpu)
{
    nh_backend *backend = NULL;
    nh_double.gpus = 2;
    ck_assert_ptr_nonnull(strstr(nh_gpu_open(":1")->hardware.text, "double 1"));
    ck_assert_int_eq(nh_double.device, 1);
    ck_assert_int_eq(nh_gpu_try_open(&backend, ":2"), NH_UNAVAILABLE);
    ck_assert_ptr_nonnull(strstr(nh_test_error.message, "no GPU 2: CUDA sees 2 GPUs"));
}
END_TEST

#define FOUR "exp(x); x @ x; x * 2; sum(x); "

static const struct {
    const char *why, *text;
    int steps, trips;
} programs[] = {
    {"operands, scalars, guards and copies go as one", "gemm(x[::-1], x[:, ::-1], x, alpha=2)", 1,
     1},
    {"independent steps", FOUR FOUR FOUR FOUR FOUR FOUR FOUR FOUR, 32, 1},
    {"more than one trip holds", FOUR FOUR FOUR FOUR FOUR FOUR FOUR FOUR FOUR, 36, 2},
    {"a step waits for its operand", "sqrt(exp(-x))", 3, 3},
    {"two chains go side by side", "sqrt(exp(-x)); tanh(sin(x + 1))", 6, 3},
    {"no step passes a write", "y = exp(x); x[0] = 5; z = sin(x)", 2, 2},
    {"large steps go alone", "y = ones([20000]); -y; abs(y)", 2, 2},
};

START_TEST(small_steps_share_transfers)
{
    nh_outcome outcome;
    char text[512];
    snprintf(text, sizeof text, "x = randn([4, 4]); %s", programs[_i].text);
    NH_MUST(nh_examine(&outcome, &nh_test_parse(text)->program,
                       &(nh_runner){.backend = nh_gpu_open(""), .skips_repeats = true},
                       NH_FOR_VERDICTS, &nh_test_arena, &nh_test_error));
    ck_assert_int_eq(outcome.tally[NH_VERDICT_OK], programs[_i].steps);
    ck_assert_msg(
        nh_double.uploads == programs[_i].trips && nh_double.downloads == nh_double.uploads,
        "%s: %d uploads, %d downloads", programs[_i].why, nh_double.uploads, nh_double.downloads);
}
END_TEST

void nh_add_tests(TCase *tests)
{
    NH_ADD_TABLE(tests, an_option_selects_its_mode, modes);
    NH_ADD_TABLE(tests, a_mode_of_the_product_changes_no_other_op, other_ops);
    NH_ADD_TABLE(tests, the_environment_raises_no_false_alarm, environments);
    NH_ADD_TABLE(tests, what_a_gpu_lacks_is_skipped_with_the_reason, refusals);
    tcase_add_test(tests, a_number_picks_the_gpu);
    NH_ADD_TABLE(tests, small_steps_share_transfers, programs);
}
