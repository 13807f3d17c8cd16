/* Whatever goes wrong on the device is noticed, and makes one finding on the right step. */
#include "tests/cuda/double/double.h"
#include "tests/gpu/rig.h"

#define GEMM "y = randn([3, 4]) @ randn([4, 5], seed=1)"
#define PACKED "y = randn([3, 4])[::-1, ::-1] @ randn([4, 5], seed=1)"
#define INT8 "y = matmul(ones([3, 4], i8), ones([4, 5], i8), out=i32)"
#define FP8 "y = matmul(ones([3, 4], e4m3), ones([4, 5], e4m3), out=f32)"
#define IAMAX "y = iamax(randn([9]))"
#define THREE "x = randn([4, 4]); a = exp(x); b = x @ x; c = norm(x)"

static const struct {
    nh_mishap mishap;
    const char *victim, *text, *id, *detail;
} mishaps[] = {
    {NH_OVERRUNS, "cublasGemmEx", GEMM, "matmul-cublasGemmEx-out-of-bounds", "past the end"},
    {NH_UNDERRUNS, "cublasGemmEx", GEMM, "matmul-cublasGemmEx-out-of-bounds", "before the result"},
    {NH_SCRIBBLES, "cublasGemmEx", GEMM, "matmul-cublasGemmEx-changed-input", "operand 2"},
    {NH_IDLES, "cublasGemmEx", GEMM, "matmul-cublasGemmEx-unwritten", NULL},
    {NH_OVERRUNS, "cublasGemmEx", INT8, "matmul-cublasGemmEx-out-of-bounds", "end of the copy"},
    {NH_SCRIBBLES, "cublasGemmEx", INT8, "matmul-cublasGemmEx-changed-input", "copy of operand 2"},
    {NH_IDLES, "cublasGemmEx", INT8, "matmul-cublasGemmEx-unwritten", NULL},
    {NH_UNDERRUNS, "cublasLtMatmul", FP8, "matmul-cublasLtMatmul-out-of-bounds", "before the copy"},
    {NH_IDLES, "cublasLtMatmul", FP8, "matmul-cublasLtMatmul-unwritten", NULL},
    {NH_OVERRUNS, "cublasIsamax", IAMAX, "iamax-cublasIsamax-out-of-bounds", "end of the copy"},
    {NH_IDLES, "cublasIsamax", IAMAX, "iamax-cublasIsamax-unwritten", NULL},
    {NH_IDLES, "kernel", "y = exp(ones([3]))", "exp-unwritten", NULL},
    {NH_TEARS, "upload", PACKED, "torn-transfer", "copy of an upload differs"},
    {NH_TEARS, "download", GEMM, "torn-transfer", "two downloads"},
    {NH_FAILS, "cublasGemmEx", GEMM, "matmul-cublasGemmEx-error", "EXECUTION_FAILED"},
    {NH_STICKS, "cublasGemmEx", GEMM "; z = exp(y)", "matmul-cublasGemmEx-error", "ended CUDA"},

    /* An error is allowed where an element is undefined, but not one that ends CUDA. */
    {NH_STICKS, "kernel", "y = tensor([1, 2]) // tensor([0, 1])", "floor_divide-error", NULL},

    /* Steps that share a transfer still answer each for itself. */
    {NH_OVERRUNS, "cublasGemmEx", THREE, "matmul-cublasGemmEx-out-of-bounds", NULL},
    {NH_FAILS, "cublasGemmEx", THREE, "matmul-cublasGemmEx-error", NULL},
    {NH_STICKS, "cublasGemmEx", THREE, "matmul-cublasGemmEx-error", NULL},
    {NH_TEARS, "upload", THREE, "torn-transfer", NULL},
};

START_TEST(a_mishap_makes_one_finding)
{
    nh_backend *backend = nh_gpu_open("");
    nh_double.mishap = mishaps[_i].mishap;
    nh_double.victim = mishaps[_i].victim;
    const nh_outcome *outcome = nh_gpu_examine(backend, mishaps[_i].text);
    ck_assert_int_eq(outcome->finding_count, 1);
    const nh_finding *finding = outcome->findings;
    ck_assert_int_eq(finding->verdict, NH_VERDICT_VIOLATION);
    const nh_label id = nh_finding_id(finding, &outcome->trace, outcome->family);
    ck_assert_str_eq(id.text + strlen("cuda-"), mishaps[_i].id);
    if (mishaps[_i].detail)
        ck_assert_msg(strstr(finding->reason.explanation, mishaps[_i].detail), "%s",
                      finding->reason.explanation);
}
END_TEST

static const nh_mishap failures[] = {NH_FAILS, NH_STICKS};

/* Counts from the next call. */
static void doom_call(int number, nh_mishap mishap)
{
    nh_double_reset();
    nh_double.mishap = mishap;
    nh_double.victim_number = number;
}

START_TEST(any_failed_call_while_opening_makes_the_backend_unavailable)
{
    nh_backend *backend = NULL;
    int number = 1;
    for (;; number++) {
        doom_call(number, failures[_i]);
        const nh_status status = nh_gpu_try_open(&backend, "");
        if (!nh_double.struck)
            break;
        ck_assert_msg(status == NH_UNAVAILABLE, "%s failed unnoticed", nh_double.struck);
        ck_assert(failures[_i] == NH_STICKS || nh_double.allocations_held == 0);
    }
    ck_assert_int_gt(number, 15);
}
END_TEST

/* Every routine, alone and in shared transfers. */
static const char every_call[] =
    "x = randn([2, 2]); v = x[0]; d = cast(v, f64); t = randn([2, 2, 2]); e = ones([1, 1], e4m3)\n"
    "x @ x; t @ t; x @ v; outer(v, v); v @ v; add(v, v, alpha=2); v * 2; norm(v); asum(d); "
    "iamax(v)\n"
    "solve_triangular(x, x, upper=True); e @ e";

START_TEST(any_failed_call_while_running_makes_one_finding)
{
    const nh_program *program = &nh_test_parse(every_call)->program;
    const nh_arena_mark start = nh_arena_here(&nh_test_arena);
    int number = 1;
    for (;; number++) {
        nh_outcome outcome;
        nh_double_reset();
        nh_backend *backend = nh_gpu_open("");
        nh_double.mishap = failures[_i];
        nh_double.victim_number = nh_double.calls + number;
        const nh_status status =
            nh_examine(&outcome, program, &(nh_runner){.backend = backend, .skips_repeats = true},
                       NH_FOR_VERDICTS, &nh_test_arena, &nh_test_error);
        if (!nh_double.struck)
            break;
        if (failures[_i] == NH_FAILS && strcmp(nh_double.struck, "cudaMalloc") == 0)
            ck_assert_int_eq(status, NH_NO_MEMORY);
        else
            ck_assert_msg(status == NH_OK && outcome.tally[NH_VERDICT_VIOLATION] == 1,
                          "call %d, of %s, made %d violations", number, nh_double.struck,
                          outcome.tally[NH_VERDICT_VIOLATION]);
        nh_arena_rewind(&nh_test_arena, start);
    }
    ck_assert_int_gt(number, 80);
}
END_TEST

/* A lost context that made no finding would leave a worker to skip every later step. */
START_TEST(a_context_lost_in_a_repeat_makes_one_finding)
{
    const nh_arena_mark start = nh_arena_here(&nh_test_arena);
    for (int number = 1; number == 1 || nh_double.struck; number++) {
        nh_arena_rewind(&nh_test_arena, start);
        nh_double_reset();
        nh_backend *backend = nh_gpu_open("");
        nh_double.mishap = NH_STICKS;
        nh_double.victim_number = nh_double.calls + number;
        const nh_outcome *outcome = nh_gpu_examine(backend, GEMM);
        ck_assert_int_eq(outcome->tally[NH_VERDICT_VIOLATION], nh_double.struck != NULL);
    }
}
END_TEST

void nh_add_tests(TCase *tests)
{
    NH_ADD_TABLE(tests, a_mishap_makes_one_finding, mishaps);
    NH_ADD_TABLE(tests, any_failed_call_while_opening_makes_the_backend_unavailable, failures);
    NH_ADD_TABLE(tests, any_failed_call_while_running_makes_one_finding, failures);
    tcase_add_test(tests, a_context_lost_in_a_repeat_makes_one_finding);
}
