/* The envelopes of composites, prod and solve_triangular admit right kernels on any values, and
 * tell the usual mistakes from them. */
#include "tests/oracles/fused.h"
#include "tests/oracles/rig.h"
#include "tests/oracles/samples.h"

/* In a formula, x is a row, q one query, k and v its keys and values, and a and b a system. */
typedef struct {
    nh_fused_kernel *kernel;
    const char *formula;
    const char *backend;
} right_kernel;

static const right_kernel right_kernels[] = {
    {nh_softmax_online, "softmax(x, 0)", "cpu"},
    {nh_log_softmax_shifted, "log_softmax(x, 0)", "cpu"},
    {nh_logsumexp_shifted, "logsumexp(x, 0)", "cpu"},
    {nh_var_welford, "var(x)", "cpu"},
    {nh_layer_norm_affine, "layer_norm(x)", "cpu"},
    {nh_layer_norm_without_eps, "layer_norm(x, eps=0.0)", "cpu"},
    {nh_rms_norm_divided, "rms_norm(x)", "cpu"},
    {nh_gelu_erfc, "gelu(x)", "cpu"},
    {nh_silu_divided, "silu(x)", "cpu"},
    {nh_softplus_symmetric, "softplus(x)", "cpu"},
    {nh_attention_flash, "attention(q, k, v)", "cpu"},
    {nh_prod_pairwise, "prod(x)", "cpu"},
    {nh_solve_by_columns, "solve_triangular(a, b, upper=False)", "cpu"},
    {nh_softmax_base_2, "softmax(x, 0)", "cpu,unfused"},
    {nh_rms_norm_narrow, "rms_norm(x)", "cpu,unfused"},
    {nh_attention_narrow, "attention(q, k, v)", "cpu,unfused"},
};

static const char *random_program(nh_random *random, const char *formula)
{
    static const nh_dtype dtypes[] = {NH_F16, NH_BF16, NH_F32};
    const nh_dtype dtype = NH_RANDOM_PICK(random, dtypes);
    const int n = nh_random_between(random, 1, nh_random_one_in(random, 8) ? 24 : 5);
    nh_sample sample;
    FILE *text = nh_sample_start(&sample);
    if (strstr(formula, "(q")) {
        nh_sample_tensor(text, random, "q", dtype, 1, NH_HEAD_SIZE);
        nh_sample_tensor(text, random, "k", dtype, n, NH_HEAD_SIZE);
        nh_sample_tensor(text, random, "v", dtype, n, NH_HEAD_SIZE);
    } else if (strstr(formula, "(a")) {
        nh_sample_tensor(text, random, "a", dtype, n, n);
        nh_sample_tensor(text, random, "b", dtype, n, 1);
    } else {
        nh_sample_tensor(text, random, "x", dtype, 0, n);
    }
    fprintf(text, "y = %s\n", formula);
    return nh_sample_finish(&sample);
}

static const nh_finding *judge(const char *text, nh_backend *backend)
{
    static const nh_finding fine = {.verdict = NH_VERDICT_OK};
    const nh_outcome *outcome = nh_rig_examine(&nh_test_parse(text)->program, backend);
    ck_assert_int_eq(nh_outcome_judged(outcome), 1);
    return outcome->finding_count ? outcome->findings : &fine;
}

START_TEST(a_right_kernel_raises_no_alarm)
{
    const right_kernel *it = &right_kernels[_i];
    const long rounds = nh_sample_rounds(300);
    nh_backend *backend = nh_rig_open(it->backend, "", &nh_fused_driver);
    nh_random random = {(uint64_t)_i};
    nh_fused_chosen = it->kernel;
    for (long round = 0; round < rounds; round++) {
        const nh_arena_mark mark = nh_arena_here(&nh_test_arena);
        const char *text = random_program(&random, it->formula);
        const nh_finding *finding = judge(text, backend);
        ck_assert_msg(finding->verdict < NH_VERDICT_SUSPECT, "%s at %d, allowing %s, in\n%.3000s",
                      nh_verdict_names[finding->verdict], (int)finding->index,
                      finding->allowed.text, text);
        nh_arena_rewind(&nh_test_arena, mark);
    }
}
END_TEST

#define ROW(dtype, rest) "x = randn([100], " dtype ")\n" rest
#define KEYS(count, dtype)                                                                         \
    "q = randn([1, 16], " dtype ")\nk = randn([" count ", 16], " dtype ", seed=1)\n"               \
    "v = randn([" count ", 16], " dtype ", seed=2)\ny = attention(q, k, v)"
#define SYSTEM "y = solve_triangular(randn([9, 9]), randn([9, 1], seed=1), upper=False)"

static const struct {
    const char *why;
    nh_fused_kernel *kernel;
    const char *program;
    nh_verdict verdict;
} verdicts[] = {
    /* clang-format off */
    {"an online softmax",         nh_softmax_online, ROW("f32", "y = softmax(x, 0)"), NH_VERDICT_OK},
    {"one that never rescales",   nh_softmax_never_rescaled, ROW("f32", "y = softmax(x, 0)"), NH_VERDICT_VIOLATION},
    {"padding that is not -Inf",  nh_softmax_padded, ROW("f32", "y = softmax(x, 0)"), NH_VERDICT_VIOLATION},
    {"the same in bf16",          nh_softmax_padded, ROW("bf16", "y = softmax(x, 0)"), NH_VERDICT_SUSPECT},
    {"no shift",                  nh_softmax_unshifted, "y = softmax(tensor([90, 89], f32), 0)", NH_VERDICT_VIOLATION},
    {"a scale folded in",         nh_softmax_base_2, "y = softmax(tensor([9000, 9001], f32), 0)", NH_VERDICT_SUSPECT},
    {"Welford's variance",        nh_var_welford, ROW("f32", "y = var(x + 1000)"), NH_VERDICT_OK},
    {"variance by subtraction",   nh_var_by_subtraction, ROW("f32", "y = var(x + 1000)"), NH_VERDICT_VIOLATION},
    {"gelu by erfc",              nh_gelu_erfc, ROW("f32", "y = gelu(x)"), NH_VERDICT_OK},
    {"gelu by tanh",              nh_gelu_tanh, ROW("f32", "y = gelu(x)"), NH_VERDICT_VIOLATION},
    {"squares in f32",            nh_rms_norm_divided, "y = rms_norm(tensor([300, 1], f16))", NH_VERDICT_OK},
    {"squares in f16",            nh_rms_norm_narrow, "y = rms_norm(tensor([300, 1], f16))", NH_VERDICT_SUSPECT},
    {"squares that overflow f32", nh_rms_norm_divided, "y = rms_norm(tensor([1e20, 1], f32))", NH_VERDICT_DIVERGENCE},
    {"a variance that underflows", nh_layer_norm_without_eps, "y = layer_norm(tensor([1e-30, 3e-30, 4e-30], bf16), eps=0.0)", NH_VERDICT_DIVERGENCE},
    {"a sigmoid that is lost",    nh_silu_divided, "y = silu(tensor([-89], f32))", NH_VERDICT_DIVERGENCE},
    {"200 keys in f16",           nh_attention_flash, KEYS("200", "f16"), NH_VERDICT_OK},
    {"192 of them",               nh_attention_short, KEYS("200", "f16"), NH_VERDICT_VIOLATION},
    {"2048 keys in bf16",         nh_attention_flash, KEYS("2048", "bf16"), NH_VERDICT_OK},
    {"2040 of them",              nh_attention_short, KEYS("2048", "bf16"), NH_VERDICT_SUSPECT},
    {"a product",                 nh_prod_pairwise, "y = prod(tensor([1.1, 1.2, 1.000001], f32))", NH_VERDICT_OK},
    {"without its last factor",   nh_prod_short, "y = prod(tensor([1.1, 1.2, 1.000001], f32))", NH_VERDICT_VIOLATION},
    {"a partial overflow",        nh_prod_pairwise, "y = prod(tensor([1e30, 1e-30, 1e30], f32))", NH_VERDICT_DIVERGENCE},
    {"a solve",                   nh_solve_by_columns, SYSTEM, NH_VERDICT_OK},
    {"a solve in TF32",           nh_solve_in_tf32, SYSTEM, NH_VERDICT_VIOLATION},
    {"a reciprocal overflows",    nh_solve_by_columns, "t = full([1, 1], 1e-40)\ny = solve_triangular(t, t, upper=False)", NH_VERDICT_DIVERGENCE},
    {"0 / 0 is skipped",          nh_solve_by_columns, "t = zeros([1, 1])\ny = solve_triangular(t, t, upper=False)", NH_VERDICT_DIVERGENCE},
    /* clang-format on */
};

START_TEST(a_mistake_is_told_from_rounding)
{
    nh_fused_chosen = verdicts[_i].kernel;
    const nh_finding *finding =
        judge(verdicts[_i].program, nh_rig_open("cpu", "", &nh_fused_driver));
    ck_assert_msg(finding->verdict == verdicts[_i].verdict, "%s: %s, allowing %s", verdicts[_i].why,
                  nh_verdict_names[finding->verdict], finding->allowed.text);
}
END_TEST

static void zeros(float *y, const nh_fused_row *row)
{
    memset(y, 0, (size_t)row->n * sizeof *y);
}

static const struct {
    const char *program;
    nh_verdict verdict;
} zeros_for_nan[] = {
    {"y = softmax(tensor([-inf, -inf], f32), 0)", NH_VERDICT_DIVERGENCE},
    {"y = gelu(tensor([-inf], f32))", NH_VERDICT_DIVERGENCE},
    {"y = softmax(tensor([-inf, nan], f32), 0)", NH_VERDICT_VIOLATION},
    {"y = softmax(tensor([inf, 1], f32), 0)", NH_VERDICT_VIOLATION},
    {"y = layer_norm(tensor([-inf, 1], f32))", NH_VERDICT_VIOLATION},
};

START_TEST(only_a_masks_nan_may_be_zero)
{
    nh_fused_chosen = zeros;
    ck_assert_int_eq(
        judge(zeros_for_nan[_i].program, nh_rig_open("cpu", "", &nh_fused_driver))->verdict,
        zeros_for_nan[_i].verdict);
}
END_TEST

void nh_add_tests(TCase *tests)
{
    NH_ADD_TABLE(tests, a_right_kernel_raises_no_alarm, right_kernels);
    NH_ADD_TABLE(tests, a_mistake_is_told_from_rounding, verdicts);
    NH_ADD_TABLE(tests, only_a_masks_nan_may_be_zero, zeros_for_nan);
}
